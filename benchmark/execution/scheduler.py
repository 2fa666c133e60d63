"""Schedule the training and inference tasks that are missing from the cache."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter

from filelock import FileLock, Timeout

from ...scenes.common.filesystem import create_scratch_directory
from ...scenes.common.progress import ProgressReporter
from ..experiment import Experiment
from .inference import run_inference
from .input_tracking import MISSING, find_changed_inputs
from .parallel_training import select_parallel_stages, train_stages
from .prepared_system import PreparedSystem
from .reference_store import ReferenceStore
from .replay import replay_tasks
from .stage_resources import StageResources, open_stage_resources
from .stages import Stage, find_interrupted_tasks, find_untrained_systems, format_reuse, has_reusable_work, plan_stages
from .system_cache import SystemCache, remove_directory, remove_stale_files
from .task_payload import write_task_payload
from .training import train_systems
from .worker_context import SystemExecutionError
from .worker_pool import ExecutionBackend

logger = logging.getLogger(__name__)


@dataclass
class Scheduler:
    """Executes the stages of one command."""

    backend: ExecutionBackend
    progress: ProgressReporter
    references: ReferenceStore | None = None
    """If given, it is filled too."""
    failures: dict[str, str] = field(default_factory=dict)
    """The error message of each system that failed."""
    timings: dict[str, float] = field(default_factory=lambda: {"training": 0.0, "testing": 0.0})
    """Wall time in seconds."""
    _computed_variants: set[str] = field(default_factory=set)
    """The `variant_key` of each system for which this command did work."""
    _reused_variants: set[str] = field(default_factory=set)
    """The `variant_key` of each system whose earlier work this command uses."""
    _unverified_variants: set[str] = field(default_factory=set)
    """The `variant_key` of each system whose cached predictions must still pass a replay."""
    _trained_caches: set[SystemCache] = field(default_factory=set)
    """The caches whose model this command trained."""

    @contextmanager
    def fill_caches(
        self, experiment: Experiment, systems: Sequence[PreparedSystem], fresh: bool = False
    ) -> Iterator[None]:
        """Compute all missing predictions. The caches of `systems` stay locked until the block ends.

        Args:
            experiment: The tasks to predict.
            systems: The systems to train and test. A system's failure is recorded in `failures`.
            fresh: Whether to discard all cached work of `systems` first.
        """
        remove_stale_files()
        stages = plan_stages(experiment, systems)
        with ExitStack() as locks:
            self._prepare_caches(stages, fresh, locks)
            for stage in stages:
                self._record_cached_work(stage)
            self._train_in_parallel(stages)
            for stage in stages:
                self._run_stage(stage)
            successful_systems = [system for system in systems if system.name not in self.failures]
            self._compute_missing_references(experiment)
            self._report_reuse(successful_systems, stages)
            yield
            self._mark_finished(stages)

    def _prepare_caches(self, stages: Sequence[Stage], fresh: bool, locks: ExitStack) -> None:
        """Lock all caches, and delete the work that this command may not reuse."""
        systems_by_cache = {system.cache: system for stage in stages for system in stage.systems}
        systems_by_checkpoint_cache = {
            system.get_checkpoint_cache(stage.tasks[0].train): system
            for stage in stages
            for system in stage.systems
            if system.capabilities.is_trainable
        }
        owners = systems_by_checkpoint_cache | systems_by_cache
        for cache in sorted(owners, key=lambda cache: cache.directory):  # one order for all runs prevents deadlock
            self._lock_cache(cache, owners[cache].name, locks)
        if fresh:
            for cache in systems_by_checkpoint_cache:
                remove_directory(cache.directory)
        for cache, system in systems_by_cache.items():
            cache.pickled_system_path.unlink(missing_ok=True)  # of a killed run
            if fresh or not system.is_cache_valid():
                reason = "fresh is set" if fresh else "it is empty, or an input has changed"
                logger.info("%s: resetting the cache %s, because %s", system.name, cache.directory, reason)
                cache.reset(system.inspection)
            elif not system.spec.is_reusable:
                logger.info("%s: discarding its finished work, because its entry has no `version`", system.name)
                # A replay verifies predictions only: `fit` might now give another model or other checkpoints.
                cache.remove_finished_predictions()
                cache.remove_training()
            else:
                logger.info("%s: cache hit in %s", system.name, cache.directory)

    def _lock_cache(self, cache: SystemCache, system_name: str, locks: ExitStack) -> None:
        cache.lock_path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(cache.lock_path)
        try:
            locks.enter_context(lock.acquire(blocking=False))
        except Timeout:
            self._report(f"Waiting for another run that is working on {system_name}")
            locks.enter_context(lock.acquire())

    def _record_cached_work(self, stage: Stage) -> None:
        for system in stage.systems:
            if find_interrupted_tasks(system, stage.tasks):
                self._unverified_variants.add(system.variant_key)
            if has_reusable_work(system, stage.tasks):
                self._reused_variants.add(system.variant_key)

    def _train_in_parallel(self, stages: Sequence[Stage]) -> None:
        """Train the models for which there are several GPUs or hosts. `_run_stage` trains the others."""
        pending_stages = [Stage(self._find_pending_systems(stage), stage.tasks) for stage in stages]
        if not (parallel_stages := select_parallel_stages(pending_stages, self.backend)):
            return
        self._trained_caches |= {system.cache for stage in parallel_stages for system in stage.systems}
        with self._measure_time("training"):
            failures = train_stages(parallel_stages, self.backend, self.progress)
        for error in failures:
            self._record_training_failure([system for stage in stages for system in stage.systems], error)

    def _run_stage(self, stage: Stage) -> None:
        """Repeat attempts until each system has finished or failed."""
        while pending := self._find_pending_systems(stage):
            try:
                self._execute_attempt(Stage(pending, stage.tasks))
            except SystemExecutionError as error:
                self._record_failure(error.system, error.message)
        modified_inputs = {system.name: _find_modified_input(system) for system in stage.systems}
        for system in stage.systems:
            system.cache.pickled_system_path.unlink(missing_ok=True)
            if input_name := modified_inputs[system.name]:
                system.cache.reset(system.inspection)
                advice = "repeat the command, or if the system writes inside it, list that path under `outputs`"
                self._record_failure(system.name, f"because {input_name} changed during the run; {advice}")

    def _find_pending_systems(self, stage: Stage) -> list[PreparedSystem]:
        """Return one system for each incomplete variant. Systems that differ only in their names are one variant."""
        systems_by_variant = {
            system.variant_key: system
            for system in stage.systems
            if system.name not in self.failures
            and (system.variant_key in self._unverified_variants or any(map(system.find_missing_shards, stage.tasks)))
        }
        return list(systems_by_variant.values())

    def _execute_attempt(self, stage: Stage) -> None:
        """Train and test in a new pool. The cached predictions of an unverified variant are replayed first."""
        systems, tasks = stage
        logger.info("Starting the stage of %s: %d task(s)", ", ".join(system.name for system in systems), len(tasks))
        self._computed_variants |= {system.variant_key for system in systems}
        with open_stage_resources(systems[0], tasks, self.backend, self.progress) as resources:
            with self._measure_time("training"):
                if not self._train_systems(systems, resources):
                    return
            with self._measure_time("testing"):
                for system in systems:
                    if system.variant_key in self._unverified_variants:
                        is_valid = self._verify_predictions(system, resources)
                        self._unverified_variants.remove(system.variant_key)
                        if not is_valid and system.cache.has_model and system.cache not in self._trained_caches:
                            system.cache.remove_training()
                            return  # the workers have loaded the cached model, so the next attempt starts new ones
                for system in systems:
                    if not system.spec.is_built_in:
                        started_keys = {
                            system.get_prediction_key(task) for task in tasks if system.find_missing_shards(task)
                        }
                        system.cache.set_unfinished_keys(system.cache.get_unfinished_keys() | started_keys)
                run_inference(systems, resources, self.references)

    def _train_systems(self, systems: Sequence[PreparedSystem], resources: StageResources) -> bool:
        """Train each missing model once. Return False if one fails."""
        untrained_systems = find_untrained_systems(systems)
        self._trained_caches |= {system.cache for system in untrained_systems}
        try:
            train_systems(untrained_systems, resources)
        except SystemExecutionError as error:
            self._record_training_failure(systems, error)
            return False
        return True

    def _record_training_failure(self, systems: Sequence[PreparedSystem], error: SystemExecutionError) -> None:
        """Fail all of `systems` that share a model with the system of `error`."""
        failed_caches = {system.cache for system in systems if system.name == error.system}
        for system in systems:
            if system.cache in failed_caches and system.name not in self.failures:
                self._record_failure(system.name, error.message)

    def _verify_predictions(self, system: PreparedSystem, resources: StageResources) -> bool:
        """Replay the interrupted tasks. On a mismatch, delete all predictions of the system and return False."""
        task_indices = find_interrupted_tasks(system, resources.tasks)
        if resources.pool.call(partial(replay_tasks, resources.payload_path, system, task_indices)):
            logger.info("%s: a replay reproduced the predictions of the interrupted run", system.name)
            return True
        self._report(f"{system.name} predicts differently than before the interruption, so it starts again")
        remove_directory(system.cache.predictions_directory)
        self._reused_variants.discard(system.variant_key)
        return False

    def _compute_missing_references(self, experiment: Experiment) -> None:
        """Render the shards whose predictions were cached without their references."""
        tasks = experiment.tasks
        if not (self.references and any(self.references.find_missing_shards(task.test) for task in tasks)):
            return
        with (
            create_scratch_directory() as directory,
            write_task_payload(tasks, directory) as payload_path,
            self.backend.open_pool(Path.cwd(), payload_path) as pool,
            self._measure_time("testing"),
        ):
            run_inference((), StageResources(tasks, payload_path, self.backend, pool, self.progress), self.references)

    def _report_reuse(self, systems: Sequence[PreparedSystem], stages: Sequence[Stage]) -> None:
        staged_systems = [system for stage in stages for system in stage.systems]
        computed = {system.name for system in staged_systems if system.variant_key in self._computed_variants}
        reused = {system.name for system in staged_systems if system.variant_key in self._reused_variants}
        for line in format_reuse(systems, computed, reused):
            self._report(line)

    def _mark_finished(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            for system in stage.systems:
                if system.name not in self.failures:
                    finished_keys = set(map(system.get_prediction_key, stage.tasks))
                    system.cache.set_unfinished_keys(system.cache.get_unfinished_keys() - finished_keys)

    def _record_failure(self, system_name: str, message: str) -> None:
        self.failures.setdefault(system_name, message)
        self._report(f"{system_name} failed {message.splitlines()[0]}")

    def _report(self, message: str) -> None:
        logger.info("%s", message)
        self.progress.print_message(message)

    @contextmanager
    def _measure_time(self, phase: str) -> Iterator[None]:
        start_time = perf_counter()
        try:
            yield
        finally:
            self.timings[phase] += perf_counter() - start_time


def _find_modified_input(system: PreparedSystem) -> str | None:
    """Return an input that changed during the run. A module that was deleted had been generated, and is ignored."""
    changes = find_changed_inputs(system.cache.get_inputs(), system.spec)
    return next((name for name, state in changes.items() if state != MISSING or name in system.spec.files), None)
