"""Run the evaluation stage, for `run` and `rescore`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from ...scenes.common.filesystem import create_scratch_directory
from ...scenes.common.progress import ProgressReporter
from ..execution.task_payload import load_task_payload, write_task_payload
from ..execution.worker_pool import ExecutionBackend
from .analysis_tables import create_analysis_tables
from .inputs import EvaluationInputs, ShardPair, SystemCondition
from .plugins import MetricPlugin, evaluate_plugin
from .statistics_cache import StatisticsCache
from .tables import Tables, iter_result_tables

_MIN_PARALLEL_CLIP_COUNT = 5000
"""Fewer clips are counted in less time than worker processes take to start."""


def evaluate_predictions(
    inputs: EvaluationInputs,
    plugins: Sequence[MetricPlugin],
    backend: ExecutionBackend,
    progress: ProgressReporter,
    stored_tables: Mapping[SystemCondition, Tables] | None = None,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Compute all statistics now, and return an iterator that builds the run's result tables from them.

    A plugin's failure is recorded in `inputs.info.metric_failures`. `stored_tables` are results to include unchanged.
    """
    cache, extra_tables = StatisticsCache(inputs), defaultdict(list)
    with create_scratch_directory() as directory, write_task_payload(inputs, directory) as payload_path:
        if inputs.info.is_labelled:
            _fill_cache(cache, payload_path, backend, progress)
        if spec := inputs.analysis_spec:
            for subject in inputs.subjects:
                extra_tables[subject].append(
                    create_analysis_tables(inputs, subject, spec, cache.load_analysis(subject))
                )
        for subject, tables in (stored_tables or {}).items():
            extra_tables[subject].append(tables)
        for plugin in plugins:
            with progress.show_activity(f"Computing {plugin.name}"):
                tables_by_subject, failure = evaluate_plugin(plugin, inputs, payload_path, backend)
            for subject, tables in tables_by_subject.items():
                extra_tables[subject].append(tables)
            if failure:
                inputs.info.metric_failures[plugin.name] = failure
    return iter_result_tables(inputs, cache.load, extra_tables)


def _fill_cache(
    cache: StatisticsCache, payload_path: Path, backend: ExecutionBackend, progress: ProgressReporter
) -> None:
    groups, shards = cache.find_missing(), cache.inputs.references.shards
    clip_count = sum(shards[pair.reference_group].clip_count for pairs in groups for pair in pairs)
    if backend.jobs <= 1 or clip_count < _MIN_PARALLEL_CLIP_COUNT:
        for pairs in progress.track(groups, "Scoring", len(groups)):
            cache.compute(pairs)
        return
    with backend.open_local_pool(payload_path.parent) as pool:
        list(progress.track(pool.map(partial(_compute_group, payload_path), groups), "Scoring", len(groups)))


def _compute_group(payload_path: Path, pairs: Sequence[ShardPair]) -> None:
    StatisticsCache(load_task_payload(payload_path)).compute(pairs)
