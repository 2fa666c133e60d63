"""The workers and the payload with which a group of systems is trained and tested."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...scenes.common.progress import ProgressReporter
from ..experiment import EvaluationTask
from .prepared_system import PreparedSystem
from .task_payload import write_task_payload
from .worker_pool import ExecutionBackend, WorkerPool


@dataclass(frozen=True)
class StageResources:
    tasks: Sequence[EvaluationTask]
    """They have the same training set."""
    payload_path: Path
    """The task payload of `tasks`."""
    backend: ExecutionBackend
    pool: WorkerPool
    progress: ProgressReporter


@contextmanager
def open_stage_resources(
    system: PreparedSystem, tasks: Sequence[EvaluationTask], backend: ExecutionBackend, progress: ProgressReporter
) -> Iterator[StageResources]:
    """Yield a new pool for `system`, or for the process group of which it is a member."""
    spec = system.spec
    with (
        write_task_payload(tasks, system.cache.directory) as payload_path,
        backend.open_pool(spec.directory, payload_path, spec.files, spec.package) as pool,
    ):
        yield StageResources(tasks, payload_path, backend, pool, progress)
