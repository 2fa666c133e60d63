"""The aggregation of Trowitzsch et al. (2019): a nested mean within each scene, then a mean over scenes.

A cell is one scene, class and target file. The headline value of a stream-wise metric follows the paper's Table II: a
plain mean of the scenes with each number of sources, then the mean of those. All other values follow its figures, and
are means by the scenes' weights.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from os import process_cpu_count

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...scenes.common.types import Floats, Ints
from ..base import MetricValues, Statistics, compute_nanmean
from ..blockwise.rates import METRIC_NAMES, STREAM_WISE, SUPPORT_CELLS, compute_cell_values, compute_derived_metrics
from ..evaluation_set import EvaluationSet
from .nested_mean import NestedMean

_ROWS_PER_BATCH = 128
"""Scenes x classes whose resamples fit into the processor's cache."""
_SCENES_PER_TASK = 80
_MAX_THREAD_COUNT = 4


@dataclass(frozen=True)
class NestedMeanAggregation:
    """For the blockwise statistics of a dataset with one clip per scene and target file."""

    evaluation_set: EvaluationSet

    def aggregate(self, statistics: Statistics, variant: str, unit_weights: Floats) -> MetricValues:
        """See `Aggregation.aggregate`."""
        means = _compute_group_means(self._compute_cells(statistics), self._create_mean(unit_weights), self._groups)
        return {name: self._prepend_headline(name, values) for name, values in means.items()}

    def compute_scene_values(self, statistics: Statistics, variant: str) -> tuple[MetricValues, MetricValues]:
        """See `Aggregation.compute_scene_values`."""
        cells = self._compute_cells(statistics)
        values = {name: array[:, 0] for name, array in self._compute_point_estimates(cells).items()}
        class_counts = {name: (~np.isnan(array)).any(axis=2).sum(axis=1) for name, array in cells.items()}
        return values, {
            name: np.where(np.isnan(values[name]), 0.0, class_counts[SUPPORT_CELLS[name]]) for name in values
        }

    def compute_class_values(self, statistics: Statistics, variant: str) -> MetricValues:
        """See `Aggregation.compute_class_values`."""
        cells = {name: array.reshape(-1, 1, array.shape[2]) for name, array in self._compute_cells(statistics).items()}
        by_class = {}
        for name, values in self._compute_point_estimates(cells).items():
            by_scene = values.reshape(len(self.evaluation_set.scenes), -1)
            with np.errstate(invalid="ignore"):
                means = self._groups @ np.nan_to_num(by_scene) / (self._groups @ ~np.isnan(by_scene))
            by_class[name] = self._prepend_headline(name, means)[0]
        return by_class

    @cached_property
    def _file_indices(self) -> Ints:
        """For each clip, the index of its target file. The files of one file class are adjacent."""
        return np.asarray(self.evaluation_set.metadata.groupby(["file_class", "file"]).ngroup())

    @cached_property
    def _groups(self) -> Floats:
        """Groups x scenes: the scenes' weights in each slice, then a mask for each number of sources."""
        scenes = self.evaluation_set.scenes
        by_slice = [one.scene_mask * scenes["weight"].to_numpy() for one in self.evaluation_set.slices]
        source_counts = scenes["n_sources"].to_numpy()
        return np.array([*by_slice, *(source_counts == count for count in np.unique(source_counts))], float)

    def _prepend_headline(self, name: str, group_means: Floats) -> Floats:
        by_slice, by_source_count = np.split(group_means, [len(self.evaluation_set.slices)])
        return np.vstack([compute_nanmean(by_source_count, axis=0) if name in STREAM_WISE else by_slice[0], by_slice])

    def _compute_cells(self, statistics: Statistics) -> dict[str, Floats]:
        """Return the values that the nested mean averages, shaped (scenes, classes, files)."""
        scene_indices, cells = self.evaluation_set.scene_indices, {}
        for name, values in compute_cell_values(statistics).items():
            cells[name] = np.full((scene_indices.max() + 1, values.shape[1], self._file_indices.max() + 1), np.nan)
            cells[name][scene_indices, :, self._file_indices] = values
        return cells

    def _create_mean(self, unit_weights: Floats) -> NestedMean:
        first_clips = np.unique(self._file_indices, return_index=True)[1]
        file_classes = pd.factorize(self.evaluation_set.metadata["file_class"].iloc[first_clips])[0]
        return NestedMean(unit_weights[:, self.evaluation_set.unit_indices[first_clips]].T.copy(), file_classes)

    def _compute_point_estimates(self, cells: dict[str, Floats]) -> MetricValues:
        unit_count = self.evaluation_set.unit_indices.max() + 1
        return compute_derived_metrics(self._create_mean(np.ones((1, unit_count))).compute(cells))


def _compute_group_means(cells: dict[str, Floats], nested_mean: NestedMean, groups: Floats) -> MetricValues:
    """Return each metric's weighted mean over groups of scenes, shaped (groups, weightings)."""
    scene_count, class_count, _ = cells["dr_tw"].shape
    batch_size = max(_ROWS_PER_BATCH // class_count, 1)

    def sum_scenes(first_scene: int) -> Floats:
        scenes = slice(first_scene, first_scene + _SCENES_PER_TASK)
        task_cells = {name: array[scenes] for name, array in cells.items()}
        terms = np.empty((2, len(METRIC_NAMES), len(task_cells["dr_tw"]), nested_mean.weighting_count))
        batches = [slice(start, start + batch_size) for start in range(0, terms.shape[2], batch_size)]
        for batch in batches:
            values = compute_derived_metrics(
                nested_mean.compute({name: one[batch] for name, one in task_cells.items()})
            )
            for name, total, weight in zip(METRIC_NAMES, *terms[:, :, batch], strict=True):
                weight[:] = is_known = ~np.isnan(values[name])
                total[:] = np.where(is_known, values[name], 0)
        return groups[:, scenes] @ terms

    # The products are small, so BLAS threads would mostly wait for each other, and for long on a busy machine.
    with threadpool_limits(1), ThreadPoolExecutor(min(process_cpu_count() or 1, _MAX_THREAD_COUNT)) as pool:
        total, weight = reduce(iadd, pool.map(sum_scenes, range(0, scene_count, _SCENES_PER_TASK)))
    with np.errstate(invalid="ignore"):
        return dict(zip(METRIC_NAMES, total / weight, strict=True))
