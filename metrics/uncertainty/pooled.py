"""The bootstrap of statistics that add over clips. It needs no pandas, so `score` shares it with the run tables."""

from collections.abc import Callable

import numpy as np

from ...scenes.common.types import Array, Floats, Ints
from ..base import MetricValues, Statistics
from .bootstrap import PSEUDOCOUNT_ROWS
from .estimates import Estimates
from .units import ClipSelection, ResamplingUnits, sum_by_group

_PSEUDOCOUNT_WEIGHT = 1e-12


def resample_totals(statistics: Statistics, unit_indices: Ints, unit_weights: Floats) -> Statistics:
    """Sum arrays shaped (clips, classes) under `unit_weights` (weightings, units), to (weightings, classes)."""
    by_unit = sum_by_group(statistics, unit_indices)
    boundaries = np.cumsum([array.shape[1] for array in by_unit.values()])[:-1]
    # In column-major order, the sums over classes that metrics take are several times as fast.
    matrix = (np.hstack(list(by_unit.values())).T @ unit_weights.T[np.unique(unit_indices)]).T
    return dict(zip(by_unit, np.hsplit(matrix, boundaries), strict=True))


def add_pseudocounts(totals: Statistics, unit_weights: Floats) -> None:
    """Let classes that have `references` and no `pairs` be matched in every second resample of `totals`, in place.

    Such a class has an LE of 180° in every resample, though one match on other clips would replace that. It gets a
    vanishing share of the mean counts of all classes, which changes only ratios of 0 to 0. The point estimate, whose
    `unit_weights` are all 1, never changes.
    """
    if not {"references", "pairs", "angle"} <= totals.keys():
        return
    for index in np.flatnonzero(totals["references"].any(axis=0) & ~totals["pairs"].any(axis=0)):
        is_matched = np.zeros(len(unit_weights), bool)
        is_matched[PSEUDOCOUNT_ROWS] = True
        is_matched &= (totals["references"][:, index] > 0) & (unit_weights != 1).any(axis=1)
        for array in totals.values():
            if array.shape == totals["pairs"].shape:
                array[:, index] += _PSEUDOCOUNT_WEIGHT * array[0].mean() * is_matched


def estimate_pooled(
    statistics: Statistics,
    compute_values: Callable[[Statistics], MetricValues],
    units: ResamplingUnits,
    clips: ClipSelection = slice(None),
    presence: Array | None = None,
) -> dict[str, Estimates]:
    """Return each metric's estimates on `clips`.

    Args:
        statistics: Arrays shaped (all clips, classes).
        compute_values: Maps sums shaped (resamples, classes) to values shaped (resamples,) or (resamples, classes).
        units: Those of all clips.
        clips: The clips to pool.
        presence: For values by class: whether each of all clips contains each class. The units that do give the
            degrees of freedom.
    """
    unit_indices, freedom = units.indices[clips], np.array(units.get_degrees_of_freedom(clips))
    if presence is not None:
        support = np.count_nonzero(sum_by_group({"": presence[clips]}, unit_indices)[""], axis=0)
        freedom = np.minimum(freedom, support - 1)
    selected = {name: array[clips] for name, array in statistics.items()}
    totals = resample_totals(selected, unit_indices, units.design.weights)
    if presence is None:
        add_pseudocounts(totals, units.design.weights)
    estimates = {}
    for name, values in compute_values(totals).items():
        rows = values.reshape(len(values), -1)
        estimates[name] = Estimates.from_resamples(rows, units.design, np.broadcast_to(freedom, rows.shape[1]))
    return estimates
