"""The worker processes of one pool on one machine: those that take its tasks, and one for each GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Semaphore
from typing import Any

from .gpu_calls import GpuCallRequest, TransferDirectoryRequest
from .gpus import Gpu, find_gpus
from .worker_process import WorkerProcess


class ProcessSet:
    """Starts a worker process whenever a thread calls it while all others are busy."""

    def __init__(self, directory: Path, cache_directory: Path) -> None:
        self._directory = directory
        self._cache_directory = cache_directory
        self._processes: dict[tuple[str, int], WorkerProcess] = {}
        """By "cpu" or "gpu", and index."""
        self._busy_keys: set[tuple[str, int]] = set()
        self._lock = Lock()
        self._gpus: list[Gpu] | None = None
        self._idle_gpus = Semaphore(0)
        self._transfer_directory: TemporaryDirectory[str] | None = None
        self._is_closed = False

    def call[Result](self, task: Callable[[], Result]) -> Result:
        """Execute `task` in an idle process."""
        with self._reserve_process("cpu") as process:
            return process.call(task, self._handle_request)

    def close(self) -> None:
        """Kill all processes, and reject further tasks."""
        with self._lock:
            self._is_closed = True
            processes, self._processes = self._processes, {}
        for process in processes.values():
            process.close()
        if self._transfer_directory:
            self._transfer_directory.cleanup()

    def _handle_request(self, request: TransferDirectoryRequest | GpuCallRequest) -> Any:
        try:
            if isinstance(request, TransferDirectoryRequest):
                return self._prepare_gpus()
            with self._idle_gpus, self._reserve_process("gpu") as process:
                return process.call(request.task)
        except Exception as error:  # the worker waits for a response, and raises it
            return error

    def _prepare_gpus(self) -> Path | None:
        with self._lock:
            if self._gpus is None and not self._is_closed:
                self._gpus = find_gpus()
                if self._gpus:
                    self._transfer_directory = TemporaryDirectory(prefix="seldbench-", ignore_cleanup_errors=True)
                    self._idle_gpus.release(len(self._gpus))
        return Path(self._transfer_directory.name) if self._transfer_directory else None

    @contextmanager
    def _reserve_process(self, kind: str) -> Iterator[WorkerProcess]:
        with self._lock:
            if self._is_closed:
                raise ChildProcessError("the task was cancelled, because its worker pool is closed")
            # Always the first idle one, so that a limit on concurrency also limits how many load a model.
            key = next((kind, index) for index in count() if (kind, index) not in self._busy_keys)
            if key not in self._processes:
                gpu = self._gpus[key[1]] if kind == "gpu" and self._gpus else None
                self._processes[key] = WorkerProcess(self._directory, cache_directory=self._cache_directory, gpu=gpu)
            process = self._processes[key]
            self._busy_keys.add(key)
        try:
            yield process
        finally:
            with self._lock:
                self._busy_keys.remove(key)
