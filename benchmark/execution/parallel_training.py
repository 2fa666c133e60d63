"""Train the models of several folds, repeats and systems at once, where there are GPUs or Dask workers for them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from ...scenes.common.progress import ProgressReporter
from .prepared_system import PreparedSystem
from .stage_resources import open_stage_resources
from .stages import Stage, find_untrained_systems
from .training import extract_features, fit_model, remove_scratch_directories
from .worker_context import SystemExecutionError
from .worker_pool import ExecutionBackend


def select_parallel_stages(stages: Sequence[Stage], backend: ExecutionBackend) -> list[Stage]:
    """Return `stages` with only the untrained systems that can train beside another. Empty if fewer than two can."""
    selected_stages = []
    for systems, tasks in stages:
        if selected := [one for one in find_untrained_systems(systems) if _count_concurrent_fits(one, backend) > 1]:
            selected_stages.append(Stage(selected, tasks))
    return selected_stages if sum(len(stage.systems) for stage in selected_stages) > 1 else []


def train_stages(
    stages: Sequence[Stage], backend: ExecutionBackend, progress: ProgressReporter
) -> list[SystemExecutionError]:
    """Train the systems of a result of `select_parallel_stages`, and return the failures.

    A system that another's failure interrupts is left untrained.
    """
    thread_count = max(_count_concurrent_fits(system, backend) for stage in stages for system in stage.systems)
    trainer = _ParallelTrainer(backend, progress, thread_count)
    trainer.call_in_threads([partial(trainer.train_stage, stage) for stage in stages])
    if trainer.fatal_errors:
        raise trainer.fatal_errors[0]
    return trainer.failures


def _count_concurrent_fits(system: PreparedSystem, backend: ExecutionBackend) -> int:
    return backend.count_concurrent_fits(system.training_needs)


@dataclass
class _ParallelTrainer:
    backend: ExecutionBackend
    progress: ProgressReporter
    thread_count: int
    failures: list[SystemExecutionError] = field(default_factory=list)
    fatal_errors: list[BaseException] = field(default_factory=list)
    """The errors that are no system's. All but the first result from the cancellation that it caused."""

    def train_stage(self, stage: Stage) -> None:
        with open_stage_resources(stage.systems[0], stage.tasks, self.backend, self.progress) as resources:
            if not self._call_system(partial(extract_features, stage.systems, resources)):
                return
            fits = [partial(fit_model, system, resources) for system in stage.systems]
            self.call_in_threads([partial(self._call_system, fit) for fit in fits])
            if not find_untrained_systems(stage.systems):
                remove_scratch_directories(stage.systems, resources)

    def call_in_threads(self, functions: Sequence[Callable[[], object]]) -> None:
        """Wait for all `functions`. An exception in any, or an interrupt, kills the workers of all."""
        with ThreadPoolExecutor(self.thread_count) as executor:
            self._cancel_on_error(lambda: list(executor.map(self._cancel_on_error, functions)))

    def _call_system(self, function: Callable[[], None]) -> bool:
        """Return whether `function` succeeds, and otherwise record the failure."""
        try:
            function()
        except SystemExecutionError as error:
            self.failures.append(error)
            return False
        return True

    def _cancel_on_error(self, function: Callable[[], object]) -> None:
        try:
            if not self.fatal_errors:
                function()
        except BaseException as error:
            self.fatal_errors.append(error)
            self.backend.cancel_work()
