"""Pooled aggregation: sum the statistics of all clips, then compute each metric once."""

from dataclasses import dataclass

import numpy as np

from ...scenes.common.types import Floats
from ..base import Evaluator, MetricValues, Statistics
from ..evaluation_set import EvaluationSet
from ..uncertainty.pooled import add_pseudocounts, resample_totals
from ..uncertainty.units import sum_by_group


@dataclass(frozen=True)
class PooledAggregation:
    evaluator: Evaluator
    evaluation_set: EvaluationSet

    def aggregate(self, statistics: Statistics, variant: str, unit_weights: Floats) -> MetricValues:
        """See `Aggregation.aggregate`. The headline value is that of the slice of all scenes."""
        statistics, clips = self._pool_classes(statistics), self.evaluation_set
        by_slice = []
        for one in clips.slices:
            clip_mask = one.scene_mask[clips.scene_indices]
            selected = {name: array[clip_mask] for name, array in statistics.items()}
            totals = resample_totals(selected, clips.unit_indices[clip_mask], unit_weights)
            add_pseudocounts(totals, unit_weights)
            by_slice.append(self.evaluator.compute_metrics(totals, variant))
        return {name: np.array([values[name] for values in (by_slice[0], *by_slice)]) for name in by_slice[0]}

    def compute_scene_values(self, statistics: Statistics, variant: str) -> tuple[MetricValues, MetricValues]:
        """See `Aggregation.compute_scene_values`."""
        totals = sum_by_group(self._pool_classes(statistics), self.evaluation_set.scene_indices)
        return self.evaluator.compute_metrics(totals, variant), {}

    def compute_class_values(self, statistics: Statistics, variant: str) -> MetricValues:
        """See `Aggregation.compute_class_values`."""
        totals = {name: array.sum(axis=0, dtype=float) for name, array in statistics.items()}
        return self.evaluator.compute_class_metrics(totals, variant)

    def _pool_classes(self, statistics: Statistics) -> Statistics:
        if not self.evaluator.pools_classes:
            return statistics
        return {name: array @ np.ones((array.shape[1], 1)) for name, array in statistics.items()}
