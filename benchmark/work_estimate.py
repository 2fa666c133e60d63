"""List the work that a run would do, and estimate its duration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from ..scenes.common.progress import format_duration
from ..scenes.datasets.base import Dataset
from .config import BenchmarkSource
from .execution.inference_tasks import predict_batch
from .execution.prepared_system import PreparedSystem
from .execution.replay import replay_task
from .execution.stages import Stage, find_interrupted_tasks, format_reuse, plan_stages
from .execution.training_tasks import extract_clip
from .execution.worker_context import SystemExecutionError
from .execution.worker_pool import ExecutionBackend, Worker
from .experiment import EvaluationTask
from .plan import create_plan, prepare_evaluation
from .system_objects import SystemArgument

MAX_PROBE_CLIP_COUNT = 12
MAX_PROBE_SECONDS = 2

_Requests = Sequence[tuple[PreparedSystem, EvaluationTask]]


@dataclass(frozen=True)
class StepEstimate:
    """One pass over a dataset, by the systems that share it."""

    systems: tuple[str, ...]
    description: str
    clip_count: int
    audio_hours: float
    cached_fraction: float
    remaining_seconds: float
    """The estimated wall time, from processing a few clips."""
    is_lower_bound: bool
    """Whether `remaining_seconds` omits what cannot be probed: fitting, and the inference of an untrained system."""

    def __str__(self) -> str:
        return (
            f"{', '.join(self.systems)}: {self.description}: {self.clip_count:,} clips, "
            f"{self.audio_hours:,.1f} hours of audio, {self.cached_fraction:.0%} done, "
            f"about {format_duration(self.remaining_seconds)}"
        )


@dataclass(frozen=True)
class DryRunEstimate:
    """The result of `dry_run`. Its text is the output of `run --dry-run`."""

    data: str
    worker_count: int
    steps: list[StepEstimate]
    failures: dict[str, str]
    reuse: list[str]
    """For each system, whether a run would reuse, resume or compute it."""

    def __str__(self) -> str:
        failure_lines = [f"FAILED {name} {message}" for name, message in self.failures.items()]
        duration = format_duration(sum(step.remaining_seconds for step in self.steps))
        total = f"Estimated time on {self.worker_count} worker(s): {duration}"
        if any(step.is_lower_bound for step in self.steps):
            total += ", plus fitting and the inference of untrained systems"
        return "\n".join([self.data, *self.reuse, *map(str, self.steps), *failure_lines, total])


def dry_run(
    benchmark: BenchmarkSource,
    *,
    systems: SystemArgument | Sequence[SystemArgument] = (),
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> DryRunEstimate:
    """Validate a benchmark as `run` would, and estimate its work. Nothing is trained, and no run is written.

    The arguments are those of `run`.
    """
    backend = ExecutionBackend(jobs)
    worker_count = max(1, backend.jobs)
    plan = create_plan(benchmark, systems, overrides, jobs)
    prepare_evaluation(plan, backend)
    steps = []
    failures = plan.failures
    computed: set[str] = set()
    reused: set[str] = set()
    for stage in plan_stages(plan.experiment, plan.systems):
        spec = stage.systems[0].spec
        try:
            cached_names = {system.name for system in stage.systems if _can_use_cache(system, stage.tasks, backend)}
            with backend.open_worker(spec.directory, plugin_package=spec.package) as worker:
                steps += _StageEstimator(stage, cached_names, worker, worker_count).estimate_steps()
        except SystemExecutionError as error:
            failures[error.system] = error.message
            continue
        reused |= cached_names
        computed |= {
            system.name
            for system in stage.systems
            if system.name not in cached_names or any(map(system.find_missing_shards, stage.tasks))
        }
    reuse = format_reuse([system for system in plan.systems if system.name not in failures], computed, reused)
    return DryRunEstimate(plan.experiment.description, worker_count, steps, failures, reuse)


def _can_use_cache(system: PreparedSystem, tasks: Sequence[EvaluationTask], backend: ExecutionBackend) -> bool:
    """Return whether a run would keep the cached work. Where only training could tell, assume that it would not."""
    if not system.is_cache_valid():
        return False
    interrupted_tasks = [tasks[index] for index in find_interrupted_tasks(system, tasks)]
    if not interrupted_tasks:
        return system.spec.is_reusable
    if system.capabilities.is_trainable and not (system.spec.is_reusable and system.cache.model_directory.exists()):
        return False
    with backend.open_worker(system.spec.directory, plugin_package=system.spec.package) as worker:
        return all(worker.call(partial(replay_task, system, task)) for task in interrupted_tasks)


@dataclass(frozen=True)
class _StageEstimator:
    stage: Stage
    cached_names: set[str]
    """The systems whose cached work a run would keep."""
    worker: Worker
    worker_count: int

    @property
    def trained_names(self) -> set[str]:
        """The systems that can predict without training."""
        return {
            system.name
            for system in self.stage.systems
            if not system.capabilities.is_trainable
            or (system.name in self.cached_names and system.cache.model_directory.exists())
        }

    def estimate_steps(self) -> list[StepEstimate]:
        """Return the training step, if any system learns, and one step for each test set."""
        test_sets = {task.test.fingerprint: task.test for task in self.stage.tasks}
        steps = list(map(self._estimate_inference, test_sets.values()))
        if learners := [system for system in self.stage.systems if system.capabilities.is_trainable]:
            needs_models = any(step.cached_fraction < 1 for step in steps)
            steps.insert(0, self._estimate_training(learners, needs_models))
        return steps

    def _estimate_inference(self, test: Dataset) -> StepEstimate:
        requests = [
            (system, task)
            for task in self.stage.tasks
            for system in self.stage.systems
            if task.test.fingerprint == test.fingerprint and system.supports_task(task)
        ]
        missing_shards = {
            shard
            for system, task in requests
            for shard in (system.find_missing_shards(task) if system.name in self.cached_names else test.shards)
        }
        can_probe = all(system.name in self.trained_names or system.has_extraction for system in self.stage.systems)
        description = "test " + ", ".join(dict.fromkeys(task.condition for _, task in requests))
        return self._create_step(description, test, requests, len(missing_shards), can_probe)

    def _estimate_training(self, learners: list[PreparedSystem], needs_models: bool) -> StepEstimate:
        task = self.stage.tasks[0]
        pending = [system for system in learners if needs_models and system.name not in self.trained_names]
        missing_shards = {
            shard
            for system in pending
            for shard in task.train.shards
            if system.name not in self.cached_names or not system.cache.get_extract_path(shard).exists()
        }
        shard_count = max(1, len(missing_shards)) if pending else 0  # with all extracts cached, `fit` still remains
        requests = [(system, task) for system in pending or learners]
        return self._create_step("train", task.train, requests, shard_count, can_probe=False)

    def _create_step(
        self, description: str, dataset: Dataset, requests: _Requests, missing_shard_count: int, can_probe: bool
    ) -> StepEstimate:
        missing_fraction = missing_shard_count / len(dataset.shards)
        remaining_seconds = 0.0
        if missing_fraction:
            real_time_factor = self.worker.call(
                partial(_measure_real_time_factor, dataset, requests, self.trained_names)
            )
            parallelism = min(self.worker_count, len(dataset.shards))
            remaining_seconds = missing_fraction * dataset.duration * real_time_factor / parallelism
        return StepEstimate(
            systems=tuple(dict.fromkeys(system.name for system, _ in requests)),
            description=description,
            clip_count=len(dataset),
            audio_hours=dataset.duration / 3600,
            cached_fraction=1 - missing_fraction,
            remaining_seconds=remaining_seconds,
            is_lower_bound=missing_fraction > 0 and not can_probe,
        )


def _measure_real_time_factor(dataset: Dataset, requests: _Requests, trained_names: set[str]) -> float:
    """In a worker, return the seconds of work per second of audio. An untrained system only extracts features."""

    def process_clip(index: int) -> float:
        clip = dataset.load_clip(index)
        for system, task in requests:
            if system.name in trained_names:
                predict_batch(system, task, [clip])
            elif system.has_extraction:
                extract_clip(system, dataset.info, clip)
        return clip.rendering.duration

    process_clip(0)  # warms up imports and caches
    start_time = perf_counter()
    audio_seconds = 0.0
    for step in range(1, MAX_PROBE_CLIP_COUNT + 1):
        audio_seconds += process_clip(step * (len(dataset) - 1) // MAX_PROBE_CLIP_COUNT)
        if perf_counter() - start_time > MAX_PROBE_SECONDS:
            break
    return (perf_counter() - start_time) / audio_seconds
