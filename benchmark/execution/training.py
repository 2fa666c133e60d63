"""Coordinate the training of a group of systems: one shared pass for `extract_for_fit`, then each system's `fit`."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path

from .cluster import WorkerLostError
from .prepared_system import PreparedSystem
from .stage_resources import StageResources
from .system_cache import remove_directory
from .training_clips import MapRequest
from .training_tasks import ExtractionJob, TrainingResult, execute_map_call, extract_shard, fit_system

logger = logging.getLogger(__name__)

_MAX_ATTEMPT_COUNT = 3
"""For a `fit` whose Dask worker is lost."""


def train_systems(systems: Sequence[PreparedSystem], resources: StageResources) -> None:
    """Store each system's model in its cache. The extracts of an earlier attempt are kept."""
    extract_features(systems, resources)
    for system in systems:
        fit_model(system, resources)
    remove_scratch_directories(systems, resources)


def extract_features(systems: Sequence[PreparedSystem], resources: StageResources) -> None:
    """Cache the missing results of `extract_for_fit`, for those of `systems` that have it."""
    systems = [system for system in systems if system.has_extraction]
    jobs = []
    for shard in resources.tasks[0].train.shards if systems else ():
        if pending := [system for system in systems if not system.cache.get_extract_path(shard).exists()]:
            jobs.append(ExtractionJob(shard, pending))
    if jobs:
        logger.info("Extracting features from %d training shard(s)", len(jobs))
    completed = resources.pool.map(partial(extract_shard, resources.payload_path), jobs)
    for job, results in resources.progress.track(completed, "Training clips", len(jobs)):
        for system, result in zip(job.systems, results, strict=True):
            _record_result(system, result).rename(system.cache.get_extract_path(job.shard))


def fit_model(system: PreparedSystem, resources: StageResources) -> None:
    """Call `fit` in a new worker, as soon as a GPU or a host is free, and cache the model."""
    system.cache.remove_finished_predictions()  # the predictions of two models must not mix
    for attempt_count in count(1):
        try:
            result = _fit_in_new_worker(system, resources)
            break
        except WorkerLostError:
            if attempt_count == _MAX_ATTEMPT_COUNT:
                raise
    if model_directory := _record_result(system, result):
        model_directory.rename(system.cache.model_directory)
    remove_directory(system.cache.extracts_directory)


def remove_scratch_directories(systems: Sequence[PreparedSystem], resources: StageResources) -> None:
    """Delete `clips.scratch`, which the systems of a process group share."""
    for system in systems:
        remove_directory(system.get_checkpoint_cache(resources.tasks[0].train).extracts_directory)


def _fit_in_new_worker(system: PreparedSystem, resources: StageResources) -> TrainingResult[Path | None]:
    spec, backend = system.spec, resources.backend
    one_thread = not spec.resources.has_multithreaded_fit
    with (
        backend.open_training_worker(
            system.training_needs, resources.pool, spec.directory, one_thread, spec.package
        ) as worker,
        resources.progress.show_activity(f"Training {system.name}"),
    ):
        logger.info("Training %s in %s", system.name, system.cache.directory)
        return worker.call(
            partial(fit_system, resources.payload_path, system), partial(_handle_map_request, system, resources)
        )


def _handle_map_request(system: PreparedSystem, resources: StageResources, request: MapRequest) -> list[bytes]:
    """Execute the calls of `clips.map` in the pool, and return their pickled results in order."""
    calls = request.pickled_calls
    pickled_results = [b""] * len(calls)
    completed = resources.pool.map(partial(execute_map_call, system), enumerate(calls), request.max_concurrency)
    for (index, _), result in resources.progress.track(completed, f"Fitting {system.name}", len(calls)):
        pickled_results[index] = _record_result(system, result)
    return pickled_results


def _record_result[Value](system: PreparedSystem, result: TrainingResult[Value]) -> Value:
    """Record the inputs and the time of `result`, and return its value."""
    system.cache.add_inputs(result.new_inputs)
    system.cache.add_training_seconds(result.seconds)
    return result.value
