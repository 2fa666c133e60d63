"""The protocol of an aggregation, and the bootstrap that works on any of them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ...scenes.common.types import Floats
from ..base import MetricSpec, MetricValues, Statistics
from ..evaluation_set import EvaluationSet
from ..uncertainty.estimates import Estimates, MetricEstimates, MetricKey


class Aggregation(Protocol):
    """An evaluator's rule for combining clips. `statistics` always has one row per clip of the evaluation set."""

    @property
    def evaluation_set(self) -> EvaluationSet: ...

    def aggregate(self, statistics: Statistics, variant: str, unit_weights: Floats) -> MetricValues:
        """Return values shaped (1 + slices, weightings): the headline value, then each slice's.

        `unit_weights` is shaped (weightings, resampling units). A row of ones gives the point estimate.
        """

    def compute_scene_values(self, statistics: Statistics, variant: str) -> tuple[MetricValues, MetricValues]:
        """Return each scene's values and, where they are means over classes, the number of classes in each."""

    def compute_class_values(self, statistics: Statistics, variant: str) -> MetricValues:
        """Return each class's values over all scenes."""


def compute_replicates(aggregation: Aggregation, statistics: Statistics, variant: str) -> MetricValues:
    """Return values shaped (1 + slices, 1 + resamples), whose first column is the point estimate."""
    distinct_weights, row_indices = aggregation.evaluation_set.design.unique_weights
    values = aggregation.aggregate(statistics, variant, distinct_weights)
    return {name: array[:, row_indices] for name, array in values.items()}


def create_estimates(
    replicates: MetricValues, metrics: Sequence[MetricSpec], evaluation_set: EvaluationSet
) -> MetricEstimates:
    """Return the estimates of `metrics` from the result of `compute_replicates`."""
    slices = evaluation_set.slices
    groups = [("", ""), *((one.factor, one.level) for one in slices)]
    freedom = np.tile(evaluation_set.max_degrees_of_freedom, len(metrics))
    rows = np.concatenate([replicates[metric.name] for metric in metrics]).T
    return MetricEstimates(
        keys=[MetricKey(metric.name, *group) for metric in metrics for group in groups],
        estimates=Estimates.from_resamples(rows, evaluation_set.design, freedom),
        specs={metric.name: metric for metric in metrics},
        partial_slices=frozenset((one.factor, one.level) for one in slices if not one.scene_mask.all()),
        missing_interval_reason=evaluation_set.units.missing_interval_reason,
    )
