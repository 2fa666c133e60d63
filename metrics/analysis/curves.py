"""Precision, recall and F at every score threshold, and the metrics `ap` and `best_f`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Array, Floats
from ...scenes.dcase.frames import find_run_starts
from ..average_precision import ScoredItems, ThresholdCounts, count_at_thresholds, integrate_precision, select_evenly
from ..base import MetricValues, compute_nanmean, compute_ratio
from .definitions import AP_TOLERANCE_FACTORS

_MAIN_CRITERION = AP_TOLERANCE_FACTORS.index(1)
_MAX_STORED_POINTS = 200


class Curve(NamedTuple):
    """The frame-wise rates of the predictions whose score is at least each threshold."""

    threshold: Floats
    """Each distinct score, descending."""
    precision: Floats
    recall: Floats
    frame_f: Floats

    def downsample_points(self) -> Curve:
        """Return at most 200 evenly spaced points, and the point with the highest F."""
        if len(self.threshold) <= _MAX_STORED_POINTS:
            return self
        points = np.union1d(select_evenly(len(self.threshold), _MAX_STORED_POINTS), [self.frame_f.argmax()])
        return Curve(*(column[points] for column in self))


@dataclass(frozen=True)
class ThresholdCurves:
    items: ScoredItems
    reference_counts: Array
    """The reference frames of each class."""
    average: str
    """How `overall` combines the classes: "micro" or "macro"."""

    @cached_property
    def by_class(self) -> list[Curve]:
        return [
            _create_curve(counts.threshold, counts.hits[_MAIN_CRITERION], counts.predictions, references)
            for counts, references in zip(self._class_counts, self.reference_counts, strict=True)
        ]

    @cached_property
    def overall(self) -> Curve:
        """The curve of one threshold for all classes. A macro mean omits the classes with nothing to count."""
        thresholds = np.concatenate([counts.threshold for counts in self._class_counts])
        order = np.argsort(-thresholds, kind="stable")
        last_points = np.append(find_run_starts(thresholds[order]), len(order))[1:] - 1

        def sum_classes(by_class: list[Array]) -> Floats:
            """Sum step functions, each of which is 0 above its highest threshold."""
            steps = np.concatenate([np.diff(values, prepend=0) for values in by_class])
            return np.asarray(steps[order].cumsum()[last_points], float)

        thresholds = thresholds[order[last_points]]
        if self.average == "micro":
            hits = sum_classes([counts.hits[_MAIN_CRITERION] for counts in self._class_counts])
            predictions = sum_classes([counts.predictions for counts in self._class_counts])
            return _create_curve(thresholds, hits, predictions, self.reference_counts.sum())
        has_references = self.reference_counts > 0
        is_predicted = [np.ones(len(curve.threshold)) for curve in self.by_class]
        false_class_counts = sum_classes([one * ~has for one, has in zip(is_predicted, has_references, strict=True)])
        return Curve(
            thresholds,
            sum_classes([curve.precision for curve in self.by_class]) / sum_classes(is_predicted),
            compute_ratio(sum_classes([np.nan_to_num(curve.recall) for curve in self.by_class]), has_references.sum()),
            sum_classes([curve.frame_f for curve in self.by_class]) / (has_references.sum() + false_class_counts),
        )

    @cached_property
    def average_precisions(self) -> Floats:
        """Shaped (`AP_TOLERANCE_FACTORS`, classes). It is NaN for a class without references."""
        by_class = zip(self._class_counts, self.reference_counts, strict=True)
        return np.stack([integrate_precision(one.predictions, one.hits, count) for one, count in by_class], axis=-1)

    def get_points(self, classes: Sequence[str]) -> dict[str, Array]:
        """Return the columns of the table `precision_recall`. The `label` of the overall curve is None."""
        curves = [curve.downsample_points() for curve in (self.overall, *self.by_class)]
        labels = np.array([None, *classes], object).repeat([len(curve.threshold) for curve in curves])
        return {"label": labels, **dict(zip(Curve._fields, np.hstack(curves), strict=True))}

    def compute_metrics(self) -> dict[str, float]:
        """Return `ap` and `best_f`."""
        return {
            "ap": float(compute_nanmean(self.average_precisions.mean(axis=0))),
            "best_f": _get_best_f(self.overall, self.reference_counts.sum()),
        }

    def compute_class_metrics(self) -> MetricValues:
        """Return `ap` and `best_f` of each class, which has its own best threshold."""
        best_f = np.array(list(map(_get_best_f, self.by_class, self.reference_counts, strict=True)))
        return {"ap": self.average_precisions.mean(axis=0), "best_f": best_f}

    @cached_property
    def _class_counts(self) -> list[ThresholdCounts]:
        return list(map(count_at_thresholds, self.items.iter_classes(len(self.reference_counts))))


def _create_curve(thresholds: Floats, hits: Array, predictions: Array, references: Array) -> Curve:
    return Curve(thresholds, hits / predictions, compute_ratio(hits, references), 2 * hits / (references + predictions))


def _get_best_f(curve: Curve, reference_count: float) -> float:
    return float(curve.frame_f.max(initial=0)) if reference_count else np.nan
