"""Turn the cached predictions of a run's systems into its tables and files."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..metrics.evaluation_set import EvaluationSet
from ..reports.storage.run_directory import FileWriters
from ..reports.storage.schema import BASELINE_CONDITION, PREDICTIONS_FILE, REFERENCES_FILE, RunInfo
from ..reports.storage.shards import ShardFile, write_shards
from ..scenes.common.filesystem import attribute_write_errors, create_scratch_directory
from ..scenes.common.progress import ProgressReporter
from ..scenes.common.types import Ints
from .evaluation.inputs import EvaluationInputs
from .evaluation.plugins import MetricPlugin
from .evaluation.repeats import average_rows
from .evaluation.stage import evaluate_predictions
from .evaluation.statistics_cache import StatisticsCache
from .evaluation.tables import iter_result_tables
from .execution.prediction_store import PredictionStore, compute_prediction_digests, list_prediction_stores
from .execution.prepared_system import PreparedSystem
from .execution.reference_store import ReferenceStore
from .execution.shard_cache import CachedShard
from .execution.worker_pool import ExecutionBackend
from .experiment import EvaluationTask, Experiment
from .model_export import create_model_writers
from .plan import Plan
from .submission_export import create_submission_writers, find_submission_failure
from .worst_clips import iter_worst_clip_tables


def record_outcomes(plan: Plan, info: RunInfo, failures: Mapping[str, str]) -> dict[int, PreparedSystem]:
    """Add each system's failure or prediction digests to `info`. Return the successful systems by their index there."""
    systems_by_name = {system.name: system for system in plan.systems}
    successful_systems = {}
    for index, system_info in enumerate(info.systems):
        system_info.failure = system_info.failure or failures.get(system_info.name)
        if system_info.failure:
            continue
        system = systems_by_name[system_info.name]
        system_info.failure = find_submission_failure(system, plan.experiment)
        if not system_info.failure:
            system_info.prediction_digests = compute_prediction_digests(system, plan.experiment)
            successful_systems[index] = system
    return successful_systems


@contextmanager
def collect_outputs(
    plan: Plan,
    info: RunInfo,
    systems: Mapping[int, PreparedSystem],
    references: ReferenceStore,
    metric_plugins: Sequence[MetricPlugin],
    backend: ExecutionBackend,
    progress: ProgressReporter,
) -> Iterator[tuple[Iterator[tuple[str, pd.DataFrame]], FileWriters]]:
    """Evaluate the successful `systems`, and yield the `tables` and `file_writers` of `write_run`.

    Both are lazy, and are valid only in the block. A metric's failure is recorded in `info`.
    """
    experiment, settings = plan.experiment, plan.benchmark.settings
    with create_scratch_directory() as directory:
        inputs = _write_evaluation_inputs(directory, experiment, info, systems, references)
        if systems:
            result_tables = evaluate_predictions(inputs, metric_plugins, backend, progress)
        else:
            result_tables = iter_result_tables(inputs, StatisticsCache(inputs).load, {})
        first_repeats = {index: systems[index] for index, *_ in info.system_indices.values() if index in systems}
        tables = chain(
            {"metadata": experiment.metadata, **experiment.tables}.items(),
            result_tables,
            [("timings", _create_timing_table(systems, info, experiment))],
            iter_worst_clip_tables(first_repeats, experiment, StatisticsCache(inputs), settings.share_audio),
        )
        file_writers: dict[str, Callable[[Path], object]] = {
            path.relative_to(directory).as_posix(): partial(shutil.copyfile, path)
            for path in directory.rglob("*.parquet")
        }
        for index, system in systems.items():
            file_writers.update(create_model_writers(system, index, experiment))
            file_writers.update(create_submission_writers(system, index, experiment, settings.submission_layout))
        yield tables, file_writers


def _write_evaluation_inputs(
    directory: Path,
    experiment: Experiment,
    info: RunInfo,
    systems: Mapping[int, PreparedSystem],
    references: ReferenceStore,
) -> EvaluationInputs:
    """Join the cached shards into the run's Parquet files, under `directory`."""

    def write_file(name: str, shards_by_task: Iterable[tuple[EvaluationTask, Iterable[CachedShard]]]) -> ShardFile:
        def iter_row_groups() -> Iterator[tuple[str, Ints, pa.Table]]:
            for task, shards in shards_by_task:
                metadata_rows = experiment.get_clip_indices(task)
                yield from ((task.condition, metadata_rows[shard.clip_indices], shard.table) for shard in shards)

        path = directory / name
        path.parent.mkdir(exist_ok=True)
        with attribute_write_errors(path):
            write_shards(path, iter_row_groups())
        return ShardFile(path)

    tasks = [task for task in experiment.tasks if not task.perturbation]
    write_file(REFERENCES_FILE, [(task, references.iter_shards(task.test)) for task in tasks])
    predictions = {
        index: write_file(
            PREDICTIONS_FILE.format(system=index),
            [(store.task, store.iter_shards()) for store in list_prediction_stores(system, experiment)],
        )
        for index, system in systems.items()
    }
    evaluation_set = EvaluationSet(experiment.metadata, experiment.dataset_info.classes)
    return EvaluationInputs(info, evaluation_set, ShardFile(directory / REFERENCES_FILE), predictions)


def _create_timing_table(systems: Mapping[int, PreparedSystem], info: RunInfo, experiment: Experiment) -> pd.DataFrame:
    """Return the timings of each system, averaged over its repeats."""
    rows = []
    tasks = experiment.baseline_tasks
    for index, system in systems.items():
        name = info.systems[index].repeat_of or system.name
        inference_seconds = sum(
            shard.seconds for task in tasks for shard in PredictionStore(system, task).iter_shards()
        )
        training_seconds = np.nan
        if system.capabilities.is_trainable:
            training_seconds = sum(system.with_training_set(task.train).cache.training_seconds for task in tasks)
        rows.append((name, BASELINE_CONDITION, "inference_time", inference_seconds / experiment.duration))
        rows.append((name, BASELINE_CONDITION, "training_time", training_seconds))
    keys = ["system", "condition", "metric"]
    return average_rows(pd.DataFrame(rows, columns=[*keys, "value"]), keys)
