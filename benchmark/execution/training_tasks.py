"""In a worker: extract features from training clips, fit a system, and execute the calls of `clips.map`."""

import pickle
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import cloudpickle

from ...scenes.clip import DatasetInfo, LabeledClip
from ...scenes.common.filesystem import attribute_write_errors, write_atomically
from ...scenes.datasets.base import Dataset
from ...systems.feature_cache import get_attributed_time
from ...systems.protocol import ExtractedArrays
from .input_tracking import Inputs
from .prepared_system import PreparedSystem
from .system_loader import (
    collect_new_inputs,
    hash_attributes,
    load_training_instance,
    pickle_instance,
    seed_global_generators,
)
from .task_payload import load_task_payload
from .training_clips import TrainingClipSequence, convert_training_clip
from .worker_context import monitor_system_call


class ExtractionJob(NamedTuple):
    """A training shard, and the systems whose cache lacks its extracts."""

    shard: range
    systems: list[PreparedSystem]


class TrainingResult[Value](NamedTuple):
    value: Value
    new_inputs: Inputs
    seconds: float
    """The time spent in the system's code."""


def extract_clip(system: PreparedSystem, dataset_info: DatasetInfo, clip: LabeledClip) -> tuple[Any, float]:
    """Return the result of the system's `extract_for_fit` for `clip`, and the seconds that it took."""
    instance = load_training_instance(system)
    training_clip = convert_training_clip(system, dataset_info, clip)
    with monitor_system_call(system.name, f"on training {clip.description}", system.spec.time_limit):
        seed_global_generators(system, training_clip.seed)
        start_time = get_attributed_time()
        return instance.extract_for_fit(training_clip), get_attributed_time() - start_time


def extract_shard(payload_path: Path, job: ExtractionJob) -> list[TrainingResult[Path]]:
    """Render the shard once, and return a temporary directory with the extracts of each of `job.systems`."""
    train = _load_training_set(payload_path)
    extracts: list[list[Any]] = [[] for _ in job.systems]
    durations = [0.0] * len(job.systems)
    for clip in train.iter_clips(job.shard):
        for index, system in enumerate(job.systems):
            arrays, seconds = extract_clip(system, train.info, clip)
            extracts[index].append(arrays)
            durations[index] += seconds
    results = []
    for system, system_extracts, seconds in zip(job.systems, extracts, durations, strict=True):
        directory = system.cache.create_temporary_directory()
        with (
            monitor_system_call(system.name, "while storing what extract_for_fit returned"),
            attribute_write_errors(directory),
        ):
            ExtractedArrays.write(directory, system_extracts)
        results.append(TrainingResult(directory, collect_new_inputs(system), seconds))
    return results


def fit_system(payload_path: Path, system: PreparedSystem) -> TrainingResult[Path | None]:
    """Train `system`. Return a temporary directory with its model or, if it has no `save`, pickle it in its cache."""
    train = _load_training_set(payload_path)
    instance = load_training_instance(system)
    extract_paths = tuple(map(system.cache.get_extract_path, train.shards)) if system.has_extraction else ()
    clips = TrainingClipSequence(system, train, system.get_checkpoint_cache(train), ExtractedArrays(extract_paths))
    initial_digests = hash_attributes(system, instance)
    with monitor_system_call(system.name, "in fit", system.spec.fit_time_limit):
        seed_global_generators(system, clips.seed)
        start_time = get_attributed_time()
        instance.fit(clips)
        seconds = get_attributed_time() - start_time - sum(clips.map_durations)
    if system.capabilities.can_save_model:
        directory = system.cache.create_temporary_directory()
        with monitor_system_call(system.name, "in save", system.spec.time_limit), attribute_write_errors(directory):
            instance.save(directory)
        return TrainingResult(directory, collect_new_inputs(system), seconds)
    with monitor_system_call(system.name, "while copying it to the workers (methods save and load avoid that)"):
        pickled_instance = pickle_instance(system, instance, initial_digests)
    with write_atomically(system.cache.pickled_system_path) as temporary_path:
        temporary_path.write_bytes(pickled_instance)
    return TrainingResult(None, collect_new_inputs(system), seconds)


def execute_map_call(system: PreparedSystem, indexed_call: tuple[int, bytes]) -> TrainingResult[bytes]:
    """Execute one pickled call of a `MapRequest`, with its index as the seed, and return the pickled result."""
    index, pickled_call = indexed_call
    load_training_instance(system)  # imports the modules to which the pickle refers
    with monitor_system_call(system.name, "in fit", system.spec.fit_time_limit):
        seed_global_generators(system, system.spec.derive_seed(index))
        start_time = perf_counter()
        pickled_result = cloudpickle.dumps(pickle.loads(pickled_call)())
        seconds = perf_counter() - start_time
    return TrainingResult(pickled_result, collect_new_inputs(system), seconds)


def _load_training_set(payload_path: Path) -> Dataset:
    """The payload is a list of evaluation tasks with the same training set."""
    train: Dataset = load_task_payload(payload_path)[0].train
    return train
