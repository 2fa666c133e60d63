"""Match the predicted energy maps of one clip with its references, in each frame and class."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...scenes.common.types import Array, Bools, Floats, Ints
from ...scenes.dcase.acoustic_images import ImageItems
from ...scenes.dcase.frames import pack_frame_key
from ..base import CORRECTED, OFFICIAL
from ..dcase.matching import group_into_cells
from .energy_maps import EPSILON, render_energy_maps

IOU_THRESHOLDS = np.array([0.25, 0.5, 0.75])
_MIN_DEVIATION = 1e-12
"""A map with a smaller standard deviation is flat, and has no correlation."""
_BATCH_ITEM_COUNT = 128
"""Maps are rendered in batches of about this many, which fit the processor's cache."""


@dataclass(frozen=True)
class ImageMatches:
    """One variant's result for each predicted item."""

    is_hit: Bools
    """Shaped (items, thresholds)."""
    correlation: Floats
    """Pearson's r with the matched reference. NaN if there is none, or if r is undefined."""


def match_images(references: ImageItems, predictions: ImageItems) -> dict[str, ImageMatches]:
    """Return the matches of each variant."""
    results = {
        variant: ImageMatches(
            np.zeros((len(predictions), len(IOU_THRESHOLDS)), bool), np.full(len(predictions), np.nan)
        )
        for variant in (CORRECTED, OFFICIAL)
    }
    for batch in _iter_cell_batches(references, predictions):
        maps_by_variant = render_energy_maps(
            [
                items.polygons[index]
                for cell in batch
                for items, indices in zip((references, predictions), cell, strict=True)
                for index in indices
            ]
        )
        start = 0
        for reference_indices, indices in batch:
            middle = start + len(reference_indices)
            stop = middle + len(indices)
            previous_maps = None
            for variant, maps in maps_by_variant.items():
                if maps is not previous_maps:
                    comparison, previous_maps = _compare_maps(maps[start:middle], maps[middle:stop]), maps
                _store_matches(results[variant], indices, comparison, predictions.score[indices], variant)
            start = stop
    return results


def _iter_cell_batches(references: ImageItems, predictions: ImageItems) -> Iterator[list[tuple[Ints, Ints]]]:
    """Yield the reference and prediction indices of each frame and class that has both. No other needs a map."""
    cells = group_into_cells(*(pack_frame_key(items.label, items.frame) for items in (references, predictions)))
    batch, item_count = [], 0
    for cell in np.flatnonzero(cells.reference_count * cells.prediction_count).tolist():
        middle = cells.start[cell] + cells.reference_count[cell]
        stop = middle + cells.prediction_count[cell]
        batch.append((cells.row_indices[cells.start[cell] : middle], cells.row_indices[middle:stop]))
        item_count += stop - cells.start[cell]
        if item_count >= _BATCH_ITEM_COUNT:
            yield batch
            batch, item_count = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Comparison:
    """The maps of one frame and class, paired for the greatest total IoU."""

    iou: Floats
    """References x predictions."""
    reference_indices: Ints
    prediction_indices: Ints
    correlations: list[float]
    """For each pair. NaN for a flat reference, and infinity for a flat prediction alone."""


def _compare_maps(reference_maps: Array, predicted_maps: Array) -> _Comparison:
    iou = np.zeros((len(reference_maps), len(predicted_maps)))
    predicted_sums = predicted_maps.sum(axis=1)
    supports = [np.flatnonzero(reference_map > 0) for reference_map in reference_maps]
    for index, support in enumerate(supports):
        energy = reference_maps[index, support]
        intersections = np.minimum(energy, predicted_maps[:, support]).sum(axis=1)
        unions = energy.sum() + predicted_sums - intersections
        np.divide(intersections, unions, out=iou[index], where=unions >= EPSILON)
    rows, columns = linear_sum_assignment(iou, maximize=True)
    correlations = [
        _compute_correlation(reference_maps[row, supports[row]], predicted_maps[column, supports[row]])
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
    ]
    return _Comparison(iou, rows, columns, correlations)


def _compute_correlation(reference: Array, prediction: Array) -> float:
    size = len(reference)
    if size < 2:
        return np.nan
    centred = np.array([reference, prediction], float)
    centred -= centred.sum(axis=1, keepdims=True) / size
    (reference_squares, products), (_, predicted_squares) = centred.dot(centred.T).tolist()
    if reference_squares < size * _MIN_DEVIATION**2:
        return np.nan
    if predicted_squares < size * _MIN_DEVIATION**2:
        return np.inf
    return float(products / (reference_squares * predicted_squares) ** 0.5)


def _store_matches(result: ImageMatches, indices: Ints, comparison: _Comparison, scores: Floats, variant: str) -> None:
    paired = indices[comparison.prediction_indices]
    flat_value = np.nan if variant == OFFICIAL else 0
    result.correlation[paired] = [flat_value if value == np.inf else value for value in comparison.correlations]
    if variant == OFFICIAL or len(indices) == 1:
        paired_iou = comparison.iou[comparison.reference_indices, comparison.prediction_indices]
        result.is_hit[paired] = paired_iou[:, None] >= IOU_THRESHOLDS
    else:
        result.is_hit[indices] = _match_by_score(comparison.iou, scores)


def _match_by_score(iou: Floats, scores: Floats) -> Bools:
    """Let each prediction take its best free reference, by falling score and then by falling IoU, as COCO does."""
    is_hit = np.zeros((len(scores), len(IOU_THRESHOLDS)), bool)
    is_free = np.ones((len(IOU_THRESHOLDS), len(iou)), bool)
    for prediction in np.lexsort((-iou.max(axis=0), -scores)):
        free_iou = is_free * iou[:, prediction]
        is_hit[prediction] = is_matched = free_iou.max(axis=1) >= IOU_THRESHOLDS
        is_free[is_matched, free_iou.argmax(axis=1)[is_matched]] = False
    return is_hit
