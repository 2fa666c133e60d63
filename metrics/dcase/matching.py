"""Match reference rows with predicted rows one to one, at minimum cost, in all frames at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from math import perm

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.frames import FrameTable, find_run_starts, pack_frame_key

CostFunction = Callable[[Array, Array], Array]
"""Returns the cost of matching reference rows with predicted rows, given as index arrays that broadcast."""

_MAX_ENUMERATED_ASSIGNMENTS = 24
"""A cell with more possible assignments is solved by SciPy."""
_MAX_CHUNK_COSTS = 250_000
"""The maximum number of cost matrix entries that are computed at once, which bounds the memory."""


@dataclass(frozen=True)
class Cells:
    """Reference and predicted rows, grouped into cells by a key such as clip, class and frame."""

    key: Array
    """Ascending."""
    reference_count: Array
    prediction_count: Array
    start: Array
    """The index in `row_indices` at which each cell starts."""
    row_indices: Array
    """For each cell, the indices of its reference rows and then of its predicted rows, each in file order."""


@dataclass(frozen=True)
class Pairs:
    """The matched rows, in the order of their cells."""

    cell: Array
    reference_row: Array
    predicted_row: Array
    reference_position: Array
    """The index of the reference row among those of its cell."""


def pack_class_keys(rows: FrameTable, class_count: int) -> Array:
    """Return one key per row for its clip, class and frame."""
    return pack_frame_key(rows.clip * class_count + rows.label, rows.frame)


def group_into_cells(reference_keys: Array, prediction_keys: Array) -> Cells:
    """Group the rows of both tables by their integer keys."""
    keys = np.concatenate([reference_keys, prediction_keys])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    starts = find_run_starts(keys)
    is_prediction = order >= len(reference_keys)
    bounds = np.append(starts, len(keys))
    prediction_counts = np.diff(np.append(0, is_prediction.cumsum())[bounds])
    order -= is_prediction * len(reference_keys)
    return Cells(keys[starts], np.diff(bounds) - prediction_counts, prediction_counts, starts, order)


def match_rows(cells: Cells, compute_cost: CostFunction, *, break_ties_as_scipy: bool = False) -> Pairs:
    """Find the minimum-cost assignment of each cell.

    Most cells have at most one row of each table. The others are solved in batches of equal cost matrix shape.
    """
    pair_counts = np.minimum(cells.reference_count, cells.prediction_count)
    pair_cells = np.arange(len(pair_counts)).repeat(pair_counts)
    first_pairs = pair_counts.cumsum() - pair_counts
    reference_positions, prediction_positions = np.zeros((2, len(pair_cells)), np.int64)

    ambiguous_cells = np.flatnonzero(cells.reference_count * cells.prediction_count > 1)
    packed_shapes = cells.reference_count[ambiguous_cells] << 32 | cells.prediction_count[ambiguous_cells]
    for packed_shape in set(packed_shapes.tolist()):
        batch = ambiguous_cells[packed_shapes == packed_shape]
        reference_count, prediction_count = divmod(packed_shape, 1 << 32)
        chunk_size = max(1, _MAX_CHUNK_COSTS // (reference_count * prediction_count))
        for chunk in np.split(batch, np.arange(chunk_size, len(batch), chunk_size)):
            rows = cells.row_indices[cells.start[chunk] + np.arange(reference_count + prediction_count)[:, None]]
            costs = compute_cost(rows[:reference_count, None], rows[None, reference_count:])
            pairs = first_pairs[chunk, None] + np.arange(min(reference_count, prediction_count))
            reference_positions[pairs], prediction_positions[pairs] = _solve_assignments(costs, break_ties_as_scipy)

    starts = cells.start[pair_cells]
    return Pairs(
        cell=pair_cells,
        reference_row=cells.row_indices[starts + reference_positions],
        predicted_row=cells.row_indices[starts + cells.reference_count[pair_cells] + prediction_positions],
        reference_position=reference_positions,
    )


def _solve_assignments(costs: Array, break_ties_as_scipy: bool) -> Array:
    """Return the chosen rows and columns, shaped (2, cells, pairs), of `costs` shaped (rows, columns, cells)."""
    smaller_size, larger_size = sorted(costs.shape[:2])
    if perm(larger_size, smaller_size) > _MAX_ENUMERATED_ASSIGNMENTS:
        return _solve_with_scipy(costs)
    assignments = _enumerate_assignments(*costs.shape[:2])
    total_costs = costs[assignments[0], assignments[1]].sum(axis=1)
    best_assignments: Array = assignments[:, total_costs.argmin(axis=0)]
    if break_ties_as_scipy:
        is_tied = (total_costs <= total_costs.min(axis=0) + 1e-9).sum(axis=0) > 1
        if is_tied.any():
            best_assignments[:, is_tied] = _solve_with_scipy(costs[..., is_tied])
    return best_assignments


@cache
def _enumerate_assignments(row_count: int, column_count: int) -> Array:
    """Return the rows and columns of every assignment, shaped (2, assignments, pairs)."""
    if row_count > column_count:
        return _enumerate_assignments(column_count, row_count)[::-1]
    columns = np.array(list(permutations(range(column_count), row_count)))
    return np.stack([np.broadcast_to(np.arange(row_count), columns.shape), columns])


def _solve_with_scipy(costs: Array) -> Array:
    from scipy.optimize import linear_sum_assignment  # slow to import, and often not needed

    matrices = np.ascontiguousarray(costs.transpose(2, 0, 1))
    return np.array([linear_sum_assignment(matrix) for matrix in matrices]).transpose(1, 0, 2)
