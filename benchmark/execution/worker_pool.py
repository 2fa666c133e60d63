"""Distribute tasks over workers: local processes, one process for each thread of a Dask cluster, or this process."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any, Protocol, Self
from uuid import uuid4

from joblib import cpu_count

from ...scenes.common.errors import ConfigError
from ...scenes.common.filesystem import get_cache_directory
from .cluster import (
    ClusterSession,
    ClusterWorker,
    close_cluster_processes,
    connect_client,
    open_session,
    run_cluster_task,
)
from .in_process_worker import InProcessWorker
from .process_set import ProcessSet
from .training_slots import Host, TrainingNeeds, TrainingSlots, inspect_host
from .worker_process import WorkerProcess


class Worker(Protocol):
    """Executes one task at a time, and keeps its `WorkerContext` between tasks."""

    def call[Result](self, task: Callable[[], Result], handle_request: Callable[[Any], Any] | None = None) -> Result:
        """Execute `task`. `handle_request` responds, in the caller, to what it passes to `send_request`."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class WorkerPool:
    """Workers that have the same working directory, and serve one group of plugins."""

    submit_task: Callable[[Callable[[], Any]], Future[Any]]
    max_pending_count: int | None = None
    """The most tasks that are submitted and not yet yielded."""
    session: ClusterSession | None = None
    """That of a pool on a Dask cluster."""

    def call[Result](self, task: Callable[[], Result]) -> Result:
        """Execute `task` in one worker, and return its result."""
        result: Result = self.submit_task(task).result()
        return result

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], max_concurrency: int | None = None
    ) -> Iterator[tuple[Item, Result]]:
        """Yield (item, `function(item)`) in the order of completion, with at most `max_concurrency` calls at a time."""
        limit = self.max_pending_count or max_concurrency
        remaining_items = iter(items)
        futures: dict[Future[Result], Item] = {}
        try:
            while True:
                for item in islice(remaining_items, limit - len(futures) if limit else None):
                    futures[self.submit_task(partial(function, item))] = item
                if not futures:
                    return
                for future in wait(futures, return_when=FIRST_COMPLETED).done:
                    yield futures.pop(future), future.result()
        finally:
            for future in futures:
                future.cancel()


class ExecutionBackend:
    """Creates the workers of a command.

    Args:
        jobs: The number of local worker processes, by default one for each core. With 0, tasks run in this process.
        scheduler: The address of a Dask scheduler, whose workers then form the pools of `open_pool`.
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and jobs < 0:
            raise ConfigError(f"jobs must be at least 0; got {jobs}")
        if jobs == 0 and scheduler:
            raise ConfigError(f"jobs=0 runs every task in this process, so it excludes a scheduler; got '{scheduler}'")
        self.jobs: int = cpu_count() if jobs is None else jobs
        self._client = connect_client(scheduler) if scheduler else None
        self._hosts: dict[str | None, Host] = {}
        self._training_slots = TrainingSlots(self._list_hosts, max(1, self.jobs))
        self._idle_cores = Semaphore(self.jobs)
        """Shared by the local pools, several of which are open while systems train in parallel."""
        self._close_functions: list[Callable[[], object]] = []
        self._is_cancelled = False
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()

    @property
    def is_in_process(self) -> bool:
        return self.jobs == 0

    def open_worker(
        self, directory: Path, *, one_thread: bool = True, plugin_package: str | None = None
    ) -> closing[Worker]:
        """Return a context manager for one new worker on this machine. See `InProcessWorker` for the arguments."""
        if self.is_in_process:
            return closing(InProcessWorker(directory, one_thread, plugin_package))
        return closing(WorkerProcess(directory, one_thread))

    def count_concurrent_fits(self, needs: TrainingNeeds) -> int:
        """Return how many fits with `needs` can run at once. A cluster counts even before its first worker joins."""
        if self.is_in_process or not (needs.uses_gpu or self._client):
            return 1
        return max(self._training_slots.count_concurrent_fits(needs), 2 if self._client else 1)

    @contextmanager
    def open_training_worker(
        self, needs: TrainingNeeds, pool: WorkerPool, directory: Path, one_thread: bool, plugin_package: str | None
    ) -> Iterator[Worker]:
        """Wait for a GPU or a host with capacity for `needs`, by preference this one, and yield a new worker."""
        if self.is_in_process:
            with self.open_worker(directory, one_thread=one_thread, plugin_package=plugin_package) as worker:
                yield worker
            return
        with self._training_slots.reserve_slot(needs) as slot:
            create_process = partial(WorkerProcess, directory, one_thread, gpu=slot.gpu)
            if slot.address:
                assert pool.session
                worker = ClusterWorker(self._client, pool.session, slot.address, create_process)
            else:
                worker = create_process()
            with self._close_on_exit(worker.close):
                yield worker

    def cancel_work(self) -> None:
        """From any thread, kill all pools and training workers, so that the threads that wait for them raise."""
        self._training_slots.close()
        with self._lock:
            self._is_cancelled = True
            close_functions = list(self._close_functions)
        for close in close_functions:
            close()

    @contextmanager
    def open_pool(
        self,
        directory: Path,
        payload_path: Path,
        input_paths: Iterable[str | Path] = (),
        plugin_package: str | None = None,
    ) -> Iterator[WorkerPool]:
        """Yield workers whose working directory is `directory`, on the cluster if there is one.

        Dask workers must be able to read `directory`, `input_paths`, and every path in the pickle `payload_path`.
        """
        if not self._client:
            with self.open_local_pool(directory, plugin_package) as pool:
                yield pool
            return
        with open_session(self._client, payload_path, [directory, *input_paths]) as session:
            pool_id = uuid4().hex
            executor = self._client.get_executor(pure=False)
            with self._close_on_exit(partial(self._client.run, close_cluster_processes, pool_id, on_error="ignore")):
                yield WorkerPool(
                    partial(executor.submit, run_cluster_task, pool_id, directory, session), session=session
                )

    @contextmanager
    def open_local_pool(self, directory: Path, plugin_package: str | None = None) -> Iterator[WorkerPool]:
        """Yield workers on this machine whose working directory is `directory`, even if there is a cluster."""
        with ExitStack() as stack:
            if self.is_in_process:
                worker = stack.enter_context(self.open_worker(directory, plugin_package=plugin_package))
                yield WorkerPool(partial(_execute_now, worker), max_pending_count=1)
            else:
                executor = ThreadPoolExecutor(self.jobs)
                stack.callback(executor.shutdown, cancel_futures=True)
                processes = ProcessSet(directory, get_cache_directory())
                stack.enter_context(self._close_on_exit(processes.close))
                yield WorkerPool(lambda task: executor.submit(self._call_on_idle_core, processes, task))

    def _call_on_idle_core[Result](self, processes: ProcessSet, task: Callable[[], Result]) -> Result:
        with self._idle_cores:
            return processes.call(task)

    def _list_hosts(self) -> list[Host]:
        """Return this machine, then the current Dask workers. Each is inspected once."""
        if None not in self._hosts:
            self._hosts[None] = inspect_host()
        addresses = list(self._client.nthreads()) if self._client else []
        if self._client and (new_addresses := [address for address in addresses if address not in self._hosts]):
            for address, host in self._client.run(inspect_host, workers=new_addresses, on_error="ignore").items():
                self._hosts[address] = host._replace(address=address)
        return [self._hosts[address] for address in (None, *addresses) if address in self._hosts]

    @contextmanager
    def _close_on_exit(self, close: Callable[[], object]) -> Iterator[None]:
        """Call `close` when the block ends, and also in `cancel_work`."""
        try:
            with self._lock:
                self._close_functions.append(close)
                if self._is_cancelled:
                    raise CancelledError
            yield
        finally:
            with self._lock:
                self._close_functions.remove(close)
            close()


def _execute_now[Result](worker: Worker, task: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(worker.call(task))
    return future
