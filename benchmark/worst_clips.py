"""Select the clips on which each system has the most wrong block decisions per second."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..metrics.base import CORRECTED
from ..metrics.blockwise.counts import COUNT_NAMES
from ..metrics.families import get_family_name
from ..reports.storage.schema import BASELINE_CONDITION
from ..scenes.common.types import Floats
from .clip_tables import ClipResult, create_clip_tables
from .evaluation.inputs import SystemCondition
from .evaluation.statistics_cache import StatisticsCache
from .execution.prediction_store import PredictionStore
from .execution.prepared_system import PreparedSystem
from .experiment import Experiment

WORST_CLIP_COUNT = 3


def iter_worst_clip_tables(
    systems: Mapping[int, PreparedSystem], experiment: Experiment, statistics: StatisticsCache, share_audio: bool
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the tables `clips` and `clip_events`, if blocks are scored and any of `systems` (by index) classifies."""
    classifiers = {index: system for index, system in systems.items() if system.capabilities.classifies}
    if classifiers and any(get_family_name(spec) == "blockwise" for spec in experiment.evaluators):
        results = (
            result
            for index, system in classifiers.items()
            for result in _find_worst_clips(system, experiment, _load_block_counts(statistics, index))
        )
        yield from create_clip_tables(results, share_audio).items()


def _load_block_counts(statistics: StatisticsCache, system_index: int) -> list[Floats]:
    """Return an array of clips x classes for each of `COUNT_NAMES`, under the baseline condition."""
    by_evaluator = statistics.load(SystemCondition(system_index, BASELINE_CONDITION))
    candidates = (clip_statistics.get_variant(CORRECTED) for clip_statistics in by_evaluator.values())
    arrays = next(arrays for arrays in candidates if arrays.keys() >= set(COUNT_NAMES))
    return [arrays[name] for name in COUNT_NAMES]


def _find_worst_clips(system: PreparedSystem, experiment: Experiment, counts: list[Floats]) -> Iterator[ClipResult]:
    from ..metrics.blockwise.counting import count_errors  # imports numba

    clip_totals = np.column_stack([array.sum(axis=1) for array in counts])
    error_counts, decision_counts = np.array([count_errors(totals[None]) for totals in clip_totals]).T
    errors_per_second = error_counts / experiment.metadata["duration"].to_numpy()
    rows_by_task = {task: experiment.get_clip_indices(task) for task in experiment.baseline_tasks}
    for row in np.argsort(-errors_per_second, kind="stable")[:WORST_CLIP_COUNT]:
        task = next(task for task, rows in rows_by_task.items() if row in rows)
        clip_index = rows_by_task[task].tolist().index(row)
        yield ClipResult(
            system.name,
            task.test.load_clip(clip_index),
            experiment.metadata.iloc[row],
            task.test.audio_sharing,
            PredictionStore(system, task).load_events(clip_index),
            error_counts[row],
            decision_counts[row],
        )
