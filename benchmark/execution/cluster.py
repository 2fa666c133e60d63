"""Run tasks on a Dask cluster, after validating that each of its workers can read the run's input paths."""

import json
import os
import pickle
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock, Thread
from time import sleep
from typing import Any
from uuid import uuid4

from ...scenes.common.errors import ConfigError
from ...scenes.common.filesystem import get_cache_directory
from .process_set import ProcessSet
from .worker_process import WorkerProcess
from .worker_protocol import MessageType, run_task

_CLIENT_POLL_INTERVAL_SECONDS = 2

_resources: dict[str, Any] = {}
"""In a Dask worker, each `ProcessSet` or `WorkerProcess` by id; None once it is closed. Tasks share no other state."""
_resources_lock = Lock()


class WorkerLostError(ChildProcessError):
    """The Dask worker of a `ClusterWorker` has left the cluster."""


@dataclass(frozen=True)
class ClusterSession:
    """Sent with each task. Its methods run in a Dask worker."""

    client_id: str
    cache_directory: Path
    manifest_path: Path
    """A JSON list of the input paths. Its name is unique, so a worker that finds it shares the cache directory."""

    def validate_paths(self) -> None:
        if not os.access(self.manifest_path, os.R_OK):
            unreadable = [f"SELDBENCH_CACHE ({self.cache_directory})"]
        else:
            unreadable = [path for path in json.loads(self.manifest_path.read_text()) if not os.access(path, os.R_OK)]
        if unreadable:
            others = f" and {len(unreadable) - 1} other input path(s)" if len(unreadable) > 1 else ""
            raise ConfigError(
                f"the Dask worker on {socket.gethostname()} cannot read {unreadable[0]}{others}; "
                "use a file system that all workers mount at the same path"
            )

    def monitor_client(self, is_finished: Callable[[], bool], on_disconnect: Callable[[], None]) -> None:
        """Call `on_disconnect` from a thread if the coordinator leaves the scheduler before `is_finished()`."""
        from distributed import get_client

        worker_client = get_client()

        def poll_scheduler() -> None:
            while not is_finished():
                with suppress(OSError, RuntimeError):  # a worker that loses its scheduler exits, as do its children
                    if not worker_client.run_on_scheduler(_is_connected, self.client_id):
                        on_disconnect()
                sleep(_CLIENT_POLL_INTERVAL_SECONDS)

        Thread(target=poll_scheduler, daemon=True).start()


def connect_client(scheduler: str) -> Any:
    """Return a `distributed.Client` of the scheduler at the address `scheduler`."""
    try:
        from distributed import Client
    except ImportError:
        raise ConfigError("--scheduler needs Dask: install seldbench with the extra [cluster]") from None
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConfigError(f"--scheduler {scheduler}: cannot connect to a Dask scheduler ({error})") from None


@contextmanager
def open_session(client: Any, payload_path: Path, input_paths: Iterable[str | Path]) -> Iterator[ClusterSession]:
    """Wait for a worker, then validate `input_paths` and the paths in the pickle `payload_path` on all workers."""
    paths = dict.fromkeys(Path(path).absolute() for path in (*input_paths, *_find_pickled_paths(payload_path)))
    session = ClusterSession(
        client.id, get_cache_directory(), payload_path.with_name(f"input-paths-{uuid4().hex}.json")
    )
    try:
        session.manifest_path.write_text(json.dumps([str(path) for path in paths if path.exists()]))
        if not client.nthreads():
            print(f"Waiting for a Dask worker to join {client.scheduler.address}", file=sys.stderr, flush=True)
            # An adaptive cluster starts a worker only for a pending task, so `wait_for_workers` would never return.
            client.submit(session.validate_paths, pure=False).result()
        # A worker that disconnects meanwhile is no error.
        for result in client.run(session.validate_paths, on_error="return").values():
            if isinstance(result, ConfigError):
                raise result
        yield session
    finally:
        session.manifest_path.unlink(missing_ok=True)


class ClusterWorker:
    """A `Worker` in a child process of the Dask worker at `address`, where `create_process` starts it."""

    def __init__(
        self, client: Any, session: ClusterSession, address: str, create_process: Callable[..., WorkerProcess]
    ) -> None:
        self._client = client
        self._session = session
        self._address = address
        self._create_process: Callable[[], WorkerProcess] | None = partial(
            create_process, cache_directory=session.cache_directory
        )
        self._id = uuid4().hex

    def call[Result](self, task: Callable[[], Result], handle_request: Callable[[Any], Any] | None = None) -> Result:
        """See `Worker.call`. Raise `WorkerLostError` if the Dask worker is gone."""
        result: Result = run_task(self._exchange_messages, task, handle_request)
        return result

    def close(self) -> None:
        if self._address in self._client.nthreads():
            self._client.run(close_cluster_processes, self._id, workers=[self._address], on_error="ignore")

    def _exchange_messages(self, message: Any) -> tuple[MessageType, Any]:
        step = partial(_exchange_in_dask_worker, self._id, self._session, self._create_process, message)
        self._create_process = None
        future = self._client.submit(step, workers=[self._address], key=f"fit-{uuid4().hex}")
        # The scheduler would wait indefinitely for a worker with that address.
        while self._address in self._client.nthreads():
            with suppress(TimeoutError):
                future.exception(_CLIENT_POLL_INTERVAL_SECONDS)
            if future.done():
                response: tuple[MessageType, Any] = future.result()
                return response
        future.cancel()
        raise WorkerLostError(f"the Dask worker {self._address} was lost during training")


def run_cluster_task[Result](
    pool_id: str, directory: Path, session: ClusterSession, task: Callable[[], Result]
) -> Result:
    """In a thread of a Dask worker, execute `task` in one of the pool's processes."""
    return _get_resource(pool_id, session, partial(ProcessSet, directory, session.cache_directory)).call(task)


def close_cluster_processes(resource_id: str) -> None:
    """In a Dask worker, kill the processes of a pool or a `ClusterWorker`, and reject its remaining tasks."""
    with _resources_lock:
        resource = _resources.get(resource_id)
        _resources[resource_id] = None
    if resource:
        resource.close()


def _exchange_in_dask_worker(
    worker_id: str, session: ClusterSession, create_process: Callable[[], WorkerProcess] | None, message: Any
) -> tuple[MessageType, Any]:
    from distributed import secede

    process = _get_resource(worker_id, session, create_process)
    secede()  # the calls of another `fit`'s `clips.map` must not queue behind this one
    return process.exchange_messages(message)


def _get_resource[Resource](
    resource_id: str, session: ClusterSession, create: Callable[[], Resource] | None
) -> Resource:
    with _resources_lock:
        if resource_id not in _resources:  # this Dask worker's first task; it may have joined late
            if not create:
                raise WorkerLostError(f"the Dask worker on {socket.gethostname()} was restarted during training")
            session.validate_paths()
            _resources[resource_id] = create()
            session.monitor_client(lambda: not _resources[resource_id], partial(close_cluster_processes, resource_id))
        resource: Resource | None = _resources[resource_id]
    if not resource:
        raise CancelledError
    return resource


def _is_connected(client_id: str, dask_scheduler: Any) -> bool:
    return client_id in dask_scheduler.clients


def _find_pickled_paths(pickle_path: Path) -> list[Path]:
    """Return every `Path` in a pickle, such as those of recordings, annotations and decoded sounds."""
    paths: list[Path] = []

    def record_path(*segments: str) -> Path:
        paths.append(Path(*segments))
        return paths[-1]

    class PathUnpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            value = super().find_class(module, name)
            return record_path if isinstance(value, type) and issubclass(value, Path) else value

    with pickle_path.open("rb") as file:
        PathUnpickler(file).load()
    return paths
