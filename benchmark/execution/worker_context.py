"""The state of the worker that executes the current task, and the attribution of its errors to a plugin."""

import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from ...scenes.common.errors import InputError, SeldbenchError


class SystemExecutionError(SeldbenchError):
    """A plugin raised an exception, timed out, crashed or returned an invalid value.

    Attributes:
        system: The name of the system or metric.
        message: Where and why it failed. It continues the phrase "NAME failed", and may end in a traceback.
    """

    def __init__(self, system: str, message: str) -> None:
        super().__init__(system, message)
        self.system = system
        self.message = message

    def __str__(self) -> str:
        return f"{self.system} failed {self.message}"


@dataclass
class WorkerContext:
    """What a backend provides to the tasks of one worker."""

    send_request: Callable[[Any], Any]
    """Passes a request to the coordinator, and returns the response."""
    monitor_call: Callable[[str, str, float | None], AbstractContextManager[None]] = lambda *_: nullcontext()
    """Takes the arguments of `monitor_system_call`, and reports the call to the coordinator's watchdog."""
    propagated_exceptions: tuple[type[BaseException], ...] = ()
    """Exceptions that are never a plugin's failure."""
    _values: dict[Hashable, Any] = field(default_factory=dict)

    def get_or_create[Value](self, key: Hashable, create_value: Callable[[], Value]) -> Value:
        """Return the value of `key`, which is created on first use and kept for the worker's later tasks."""
        if key not in self._values:
            self._values[key] = create_value()
        value: Value = self._values[key]
        return value

    @contextmanager
    def install_as_current(self) -> Iterator[None]:
        """Make this the result of `get_worker_context` in the block."""
        _active_contexts.append(self)
        try:
            yield
        finally:
            _active_contexts.pop()


_active_contexts: list[WorkerContext] = []
"""A stack, because in-process workers nest. A ContextVar would be invisible to the threads that a plugin starts."""


def get_worker_context() -> WorkerContext:
    """Return the context of the worker that executes the current task."""
    if not _active_contexts:
        raise RuntimeError("no worker is active; call this function through a Worker or a WorkerPool")
    return _active_contexts[-1]


@contextmanager
def attribute_errors(system: str, location: str) -> Iterator[None]:
    """Convert any exception in the block to a SystemExecutionError of `system`, with `location` as its prefix."""
    propagated_exceptions = get_worker_context().propagated_exceptions
    try:
        yield
    except SystemExecutionError:  # attributed by a nested block
        raise
    except propagated_exceptions:
        raise
    except InputError as error:
        raise SystemExecutionError(system, f"{location}: {error}") from error
    except BaseException as error:
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise SystemExecutionError(system, f"{location}: {cause}\n{traceback.format_exc()}".strip()) from error


@contextmanager
def monitor_system_call(system: str, location: str, timeout: float | None = None) -> Iterator[None]:
    """Like `attribute_errors`. In a worker process, `system` also fails on a crash, or after `timeout` seconds."""
    with get_worker_context().monitor_call(system, location, timeout), attribute_errors(system, location):
        yield
