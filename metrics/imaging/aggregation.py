"""Mask mAP and Pearson's r of DCASE 2026, from the matches of all clips."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...scenes.common.types import Array, Bools, Floats
from ..average_precision import ScoredItems, compute_average_precision, resample_average_precision
from ..base import OFFICIAL, MetricSpec, MetricValues, Statistics, compute_nanmean, compute_ratio, create_rate_spec
from ..evaluation_set import EvaluationSet

VERSION = "1"
"""Change it whenever the same files would give other values."""
_AP_NAMES = ("ap25", "ap50", "ap75")
"""One for each of `matching.IOU_THRESHOLDS`."""
METRICS = (
    create_rate_spec(
        "map",
        "mAP",
        "Mask mean average precision: the mean of AP at a soft IoU of 0.25, 0.5 and 0.75 between energy maps.",
        is_plotted=True,
    ),
    MetricSpec(
        "pearson_r",
        "r",
        "Pearson's r between matched energy maps, over the cells in which the reference has energy.",
        higher_is_better=True,
        minimum=-1,
        maximum=1,
        is_plotted=True,
    ),
    *(
        replace(create_rate_spec(name, name.upper(), f"Average precision at an IoU of 0.{name[2:]}."), tolerance=None)
        for name in _AP_NAMES
    ),
)


@dataclass(frozen=True)
class ImageAggregation:
    """An `Aggregation`. AP is no function of sums over clips, so it also holds every matched prediction.

    Its `statistics` are `references`, `correlation_sum` and `correlation_count`, shaped (clips, classes).
    """

    evaluation_set: EvaluationSet
    items: Mapping[str, ScoredItems]
    """By variant, in file order."""
    average: str
    """`macro` or `micro`."""
    _slice_values: dict[Hashable, MetricValues] = field(default_factory=dict, init=False, repr=False)
    """Resampling is slow. Slices often have the same clips, and a run needs each for its tables and its replicates."""
    metrics = METRICS

    def aggregate(self, statistics: Statistics, variant: str, unit_weights: Floats) -> MetricValues:
        """See `Aggregation.aggregate`."""
        clips = self.evaluation_set
        items, statistics = self._pool_classes(self.items[variant], statistics)
        by_slice = []
        for one in clips.slices:
            key = variant, one.scene_mask.tobytes(), hash(unit_weights.tobytes())
            if key not in self._slice_values:
                clip_mask = one.scene_mask[clips.scene_indices]
                self._slice_values[key] = self._resample(items, statistics, variant, clip_mask, unit_weights)
            by_slice.append(self._slice_values[key])
        return {name: np.array([values[name] for values in (by_slice[0], *by_slice)]) for name in by_slice[0]}

    def compute_scene_values(self, statistics: Statistics, variant: str) -> tuple[MetricValues, MetricValues]:
        """See `Aggregation.compute_scene_values`. Each clip is a scene."""
        items, statistics = self._pool_classes(self.items[variant], statistics)
        bounds = np.searchsorted(items.clip, np.arange(len(statistics["references"]) + 1))
        precision = [
            _compute_exact_precision(items[bounds[clip] : bounds[clip + 1]], counts, variant)
            for clip, counts in enumerate(statistics["references"])
        ]
        return _average_classes(_create_class_values(np.array(precision), statistics)), {}

    def compute_class_values(self, statistics: Statistics, variant: str) -> MetricValues:
        """See `Aggregation.compute_class_values`."""
        return _compute_class_values(self.items[variant], statistics, variant)

    def compute_overall_values(self, statistics: Statistics, variant: str) -> MetricValues:
        """Return the values of all clips, as scalars."""
        return _average_classes(_compute_class_values(*self._pool_classes(self.items[variant], statistics), variant))

    def _pool_classes(self, items: ScoredItems, statistics: Statistics) -> tuple[ScoredItems, Statistics]:
        if self.average == "macro":
            return items, statistics
        sums = {name: array.sum(axis=1, keepdims=True) for name, array in statistics.items()}
        return replace(items, label=np.zeros_like(items.label)), sums

    def _resample(
        self, items: ScoredItems, statistics: Statistics, variant: str, clip_mask: Bools, unit_weights: Floats
    ) -> MetricValues:
        items, units = items[clip_mask[items.clip]], self.evaluation_set.unit_indices
        statistics = {name: array * clip_mask[:, None] for name, array in statistics.items()}
        references = statistics["references"]
        precision = resample_average_precision(items, references, units, unit_weights)
        if variant == OFFICIAL:
            counts = references.sum(axis=0)
            precision += _compute_exact_precision(items, counts, variant) - compute_average_precision(items, counts)
        totals = {name: unit_weights[:, units] @ array for name, array in statistics.items()}
        return _average_classes(_create_class_values(precision.clip(0, 1), totals))


def _compute_class_values(items: ScoredItems, statistics: Statistics, variant: str) -> MetricValues:
    totals = {name: array.sum(axis=0) for name, array in statistics.items()}
    return _create_class_values(_compute_exact_precision(items, totals["references"], variant), totals)


def _create_class_values(precision: Floats, totals: Statistics) -> MetricValues:
    """`precision` is shaped (..., thresholds, classes), and `totals` (..., classes)."""
    return {
        "map": precision.mean(axis=-2),
        "pearson_r": compute_ratio(totals["correlation_sum"], totals["correlation_count"]),
        **{name: precision[..., index, :] for index, name in enumerate(_AP_NAMES)},
    }


def _average_classes(values: MetricValues) -> MetricValues:
    return {name: compute_nanmean(array) for name, array in values.items()}


def _compute_exact_precision(items: ScoredItems, reference_counts: Array, variant: str) -> Floats:
    """Return AP shaped (thresholds, classes). The script ranks equal scores apart, and keeps recall in float32."""
    if variant != OFFICIAL:
        return compute_average_precision(items, reference_counts)
    precision = np.full((len(_AP_NAMES), len(reference_counts)), np.nan)
    order = np.argsort(-items.score, kind="stable")
    for label in np.flatnonzero(reference_counts):
        hit_counts = items.is_hit[order[items.label[order] == label]].T.cumsum(axis=1)
        for index, hits in enumerate(hit_counts):
            recall = hits.astype(np.float32) / np.float32(reference_counts[label])
            envelope = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
            precision[index, label] = np.append(envelope, 0)[np.searchsorted(recall, np.linspace(0, 1, 101))].mean()
    return precision
