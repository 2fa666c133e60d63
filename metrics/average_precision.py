"""Precision-recall curves and the 101-point average precision (AP) of scored items. Equal scores are one threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from ..scenes.common.types import Array, Bools, Floats, Ints
from ..scenes.dcase.frames import find_run_starts

_RECALL_STEP_COUNT = 100
_MAX_RESAMPLED_THRESHOLDS = 50


@dataclass(frozen=True)
class ScoredItems:
    """Predictions that have been matched with references, as arrays of equal length."""

    clip: Ints
    label: Ints
    score: Floats
    is_hit: Bools
    """Items x criteria, such as angular tolerances or IoU thresholds."""
    weight: Array
    """The number of equal predictions for which an item stands."""

    def __getitem__(self, rows: Array | slice) -> ScoredItems:
        """Return the items that a mask, an index array or a slice selects."""
        return ScoredItems(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, batches: Sequence[ScoredItems]) -> ScoredItems:
        """Return the items of one or more `batches`, in order."""
        return cls(*(np.concatenate([getattr(one, field.name) for one in batches]) for field in fields(cls)))

    def iter_classes(self, class_count: int) -> Iterator[ScoredItems]:
        """Yield the items of each class, by descending score."""
        order = np.argsort(-self.score)
        order = order[np.argsort(self.label[order].astype(np.int16), kind="stable")]  # a radix sort
        bounds = np.append(0, np.bincount(self.label, minlength=class_count).cumsum())
        return (self[order[bounds[label] : bounds[label + 1]]] for label in range(class_count))


class ThresholdCounts(NamedTuple):
    """The counts of the items whose score is at least each threshold."""

    threshold: Floats
    """Descending."""
    predictions: Array
    hits: Array
    """Criteria x thresholds."""


def count_at_thresholds(items: ScoredItems) -> ThresholdCounts:
    """Return the counts at each distinct score of `items`, which must be sorted by descending score."""
    last_items = np.append(find_run_starts(items.score), len(items.score))[1:] - 1
    hits = (items.is_hit.T * items.weight).cumsum(axis=1)
    return ThresholdCounts(items.score[last_items], items.weight.cumsum()[last_items], hits[:, last_items])


def integrate_precision(predictions: Array, hits: Array, reference_count: Array | float) -> Floats:
    """Return the mean, over the recalls 0, 0.01, ..., 1, of the highest precision at that recall or above.

    Args:
        predictions: Cumulative counts shaped (..., thresholds), by descending threshold.
        hits: Likewise. The shapes broadcast.
        reference_count: Shaped (...). The result is NaN where it is 0.
    """
    references = np.where(np.greater(reference_count, 0), reference_count, np.nan)
    precision = hits / np.where(predictions > 0, predictions, 1)
    envelope = np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]
    reached_counts = np.floor(hits * _RECALL_STEP_COUNT / references[..., None] + 1e-9) + 1
    area = (envelope * np.diff(reached_counts, prepend=0)).sum(axis=-1) / (_RECALL_STEP_COUNT + 1)
    return np.where(np.isnan(references), np.nan, area)


def compute_average_precision(items: ScoredItems, reference_counts: Array) -> Floats:
    """Return the exact AP, shaped (criteria, classes), given `reference_counts` shaped (classes,).

    A class without references is NaN. For a micro average, pass items whose labels are all 0, and one total count.
    """
    by_class = zip(map(count_at_thresholds, items.iter_classes(len(reference_counts))), reference_counts, strict=True)
    return np.stack([integrate_precision(one.predictions, one.hits, count) for one, count in by_class], axis=-1)


def resample_average_precision(
    items: ScoredItems, reference_counts: Array, unit_indices: Ints, unit_weights: Array
) -> Floats:
    """Return the AP of each resample, shaped (resamples, criteria, classes).

    A class with more than 50 distinct scores is resampled at 50 of them, and its values are shifted by the error of
    that grid on the whole set. A row of ones in `unit_weights` therefore gives the exact AP.

    Args:
        items: The items of all clips.
        reference_counts: Shaped (clips, classes).
        unit_indices: The resampling unit of each clip.
        unit_weights: Shaped (resamples, units).
    """
    unit_count = unit_weights.shape[1]
    weights = np.vstack([np.ones(unit_count), unit_weights])
    values = []
    for class_items, references in zip(items.iter_classes(reference_counts.shape[1]), reference_counts.T, strict=True):
        exact = count_at_thresholds(class_items)
        thresholds = exact.threshold[select_evenly(len(exact.threshold), _MAX_RESAMPLED_THRESHOLDS)]
        cells = unit_indices[class_items.clip] * len(thresholds) + np.searchsorted(-thresholds, -class_items.score)
        counts = [
            np.bincount(cells, class_items.weight * mask, unit_count * len(thresholds))
            for mask in (True, *class_items.is_hit.T)
        ]
        totals = weights @ np.reshape(counts, (len(counts), unit_count, len(thresholds))).cumsum(axis=-1)
        resampled = integrate_precision(
            totals[0], totals[1:], weights @ np.bincount(unit_indices, references, unit_count)
        )
        grid_error = resampled[:, 0] - integrate_precision(exact.predictions, exact.hits, references.sum())
        values.append((resampled.T[1:] - grid_error).clip(0, 1))
    return np.stack(values, axis=-1)


def select_evenly(count: int, max_count: int) -> Ints:
    """Return at most `max_count` evenly spaced indices below `count`, including the first and the last."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.int64)
