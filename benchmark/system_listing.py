"""List the systems that a benchmark file can use by name."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..scenes.common.errors import InputError
from ..systems.registry import SystemSpec, find_named_systems
from .execution.worker_context import SystemExecutionError
from .execution.worker_pool import ExecutionBackend
from .plan import inspect_system

_START_TIMEOUT_SECONDS = 120
_THREAD_COUNT = 4


@dataclass(frozen=True)
class InstalledSystem:
    name: str
    target: str
    """`module:Class`."""
    note: str
    """Its audio formats and whether it is oracle-assisted, or why it cannot be created."""


def list_systems() -> list[InstalledSystem]:
    """Return the built-in systems and those of installed packages. Each of the latter is created in a new process."""
    targets = dict(sorted(find_named_systems().items()))
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        notes = list(executor.map(_describe_system, targets, targets.values()))
    return list(map(InstalledSystem, targets, targets.values(), notes, strict=True))


def _describe_system(name: str, target: str) -> str:
    spec = SystemSpec(name, target, Path.cwd(), time_limit=_START_TIMEOUT_SECONDS)
    try:
        capabilities = inspect_system(spec, ExecutionBackend()).capabilities
    except SystemExecutionError as error:
        return f"broken {error.message.splitlines()[0]}"
    except InputError as error:
        return f"cannot start without changes: {error}"
    formats = ", ".join(capabilities.formats)
    return f"{formats}, oracle-assisted" if capabilities.needs_directions else formats
