"""A worker that executes tasks in the calling thread, where a debugger works. It enforces no timeouts."""

import importlib
import linecache
import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...scenes.common import plugin_loading
from ...scenes.common.filesystem import get_cache_directory
from .input_tracking import get_module_file, is_plugin_module
from .worker_context import WorkerContext


@dataclass(frozen=True)
class _InterpreterState:
    """The global state that a worker process would have to itself."""

    directory: Path
    environment: dict[str, str]
    search_path: list[str]
    dont_write_bytecode: bool
    plugin_modules: dict[str, ModuleType]


class InProcessWorker:
    """A `Worker` that swaps in its own working directory, environment, `sys.path` and plugin modules for each task.

    So each worker imports a plugin's modules again, as a new process would. Libraries are shared with the caller.

    Args:
        directory: Its working directory.
        one_thread: Whether numerical libraries get one thread, unless `OMP_NUM_THREADS` is set.
        plugin_package: An installed top-level package that counts as the plugin's own code.
    """

    def __init__(self, directory: Path, one_thread: bool = True, plugin_package: str | None = None) -> None:
        self._one_thread = one_thread and not os.environ.get("OMP_NUM_THREADS")
        self._plugin_package = plugin_package
        environment = {**os.environ, "SELDBENCH_CACHE": str(get_cache_directory())}
        # The entry "" is the caller's working directory, which must not follow a change of directory.
        search_path = [entry or str(Path.cwd()) for entry in sys.path]
        self._state = _InterpreterState(directory.absolute(), environment, search_path, sys.dont_write_bytecode, {})
        self._handle_request: Callable[[Any], Any] | None = None
        self._context = WorkerContext(self._send_request, propagated_exceptions=(KeyboardInterrupt,))
        importlib.invalidate_caches()
        linecache.checkcache()

    def call[Result](self, task: Callable[[], Result], handle_request: Callable[[Any], Any] | None = None) -> Result:
        """See `Worker.call`."""
        self._handle_request = handle_request
        with ExitStack() as stack:
            stack.enter_context(_preserve_random_states())
            if self._one_thread:
                stack.enter_context(_limit_threads())
            caller_state = self._swap_state(self._state)
            try:
                with self._context.install_as_current():
                    return task()
            finally:
                self._state = self._swap_state(caller_state)

    def close(self) -> None:
        """Release the systems that the worker has loaded."""
        self._context = WorkerContext(self._send_request)

    def _send_request(self, request: Any) -> Any:
        return self._handle_request(request) if self._handle_request else None

    def _swap_state(self, state: _InterpreterState) -> _InterpreterState:
        """Install `state`, and return the state that it replaces."""
        previous_directory = Path.cwd()
        os.chdir(state.directory)
        modules = {name: sys.modules.pop(name) for name in _list_plugin_modules(self._plugin_package)}
        previous = _InterpreterState(
            previous_directory, dict(os.environ), list(sys.path), sys.dont_write_bytecode, modules
        )
        for name in os.environ.keys() - state.environment.keys():
            del os.environ[name]
        os.environ.update(state.environment.items() - previous.environment.items())
        sys.path[:] = state.search_path
        sys.dont_write_bytecode = state.dont_write_bytecode
        sys.modules.update(state.plugin_modules)
        plugin_loading.clear_import_cache()
        return previous


def _list_plugin_modules(plugin_package: str | None) -> list[str]:
    """Return the loaded modules that are no library's, by whole packages. Compiled packages cannot be loaded twice."""
    packages = set()
    compiled_packages = set()
    for name in list(sys.modules):
        if (file := get_module_file(name)) and is_plugin_module(name, file, plugin_package):
            package = name.partition(".")[0]
            packages.add(package)
            if file.endswith(tuple(EXTENSION_SUFFIXES)):
                compiled_packages.add(package)
    # A library may create modules whose file is elsewhere, such as `torch.ops` with the relative path "_ops.py".
    packages = {
        package
        for package in packages - compiled_packages
        if not (file := get_module_file(package)) or is_plugin_module(package, file, plugin_package)
    }
    return [name for name in list(sys.modules) if name.partition(".")[0] in packages]


@contextmanager
def _preserve_random_states() -> Iterator[None]:
    """Restore the global generators of `random`, NumPy and PyTorch when the block ends."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
            stack.enter_context(torch.random.fork_rng(devices))
        yield


@contextmanager
def _limit_threads() -> Iterator[None]:
    """Give the loaded numerical libraries one thread, so that they round as in a worker process."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield
