"""Search the rows that share a query's key, such as a clip and frame, for all queries at once.

Memory is proportional to the number of rows, and not to the number of pairs.
"""

from collections.abc import Sequence

import numpy as np

from ...scenes.common.types import Array, Bools, Floats, Ints
from ...scenes.dcase.frames import compute_group_indices, expand_ranges, find_run_starts
from ..dcase.matching import CostFunction

NOT_FOUND = -1


class RowIndex:
    """Rows by their integer keys. A cost function gets row indices and query indices, and is infinite to exclude."""

    def __init__(self, keys: Array) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._sorted_keys = np.append(keys[self._order], np.iinfo(np.int64).max)  # every search ends at this key

    def find_nearest(self, query_keys: Array, compute_cost: CostFunction) -> tuple[Ints, Floats]:
        """Return for each query the row of least cost among those with its key, or `NOT_FOUND`, and that cost."""
        rows, costs = np.full(len(query_keys), NOT_FOUND), np.full(len(query_keys), np.inf)
        queries, positions = np.arange(len(query_keys)), np.searchsorted(self._sorted_keys, query_keys)
        while len(remaining := np.flatnonzero(self._sorted_keys[positions] == query_keys)):
            queries, positions, query_keys = queries[remaining], positions[remaining], query_keys[remaining]
            new_rows = self._order[positions]
            new_costs = compute_cost(new_rows, queries)
            is_better = np.flatnonzero(new_costs < costs[queries])
            improved = queries[is_better]
            rows[improved], costs[improved] = new_rows[is_better], new_costs[is_better]
            positions += 1
        return rows, costs

    def match_greedily(
        self, query_keys: Array, priorities: Floats, compute_cost: CostFunction, max_costs: Sequence[float]
    ) -> Ints:
        """Let the queries, by descending priority, each take the nearest free row within a maximum cost.

        Among equal priorities, the query that is nearest to a row goes first. Returns the row of each query, or
        `NOT_FOUND`, shaped (max_costs, queries).
        """
        nearest_rows, nearest_costs = self.find_nearest(query_keys, compute_cost)
        matches = np.full((len(max_costs), len(query_keys)), NOT_FOUND)
        for rows, max_cost in zip(matches, max_costs, strict=True):
            queries = np.flatnonzero(nearest_costs <= max_cost)
            rows[queries] = chosen_rows = nearest_rows[queries]
            # Only the keys in which several queries have the same nearest row need to be matched in order.
            is_contested = np.bincount(chosen_rows, minlength=len(self._order)) > 1
            queries = queries[self._propagate_marks(is_contested)[chosen_rows]]
            queries = queries[np.lexsort([nearest_costs[queries], -priorities[queries], query_keys[queries]])]
            rows[queries] = self._match_in_order(queries, query_keys[queries], compute_cost, max_cost)
        return matches

    def _propagate_marks(self, is_marked: Bools) -> Bools:
        """Return for each row whether any row with its key is marked."""
        keys, result = self._sorted_keys[np.flatnonzero(is_marked[self._order])], np.zeros(len(is_marked), bool)
        keys = keys[find_run_starts(keys)]
        _, positions = expand_ranges(*(np.searchsorted(self._sorted_keys, keys, side) for side in ("left", "right")))
        result[self._order[positions]] = True
        return result

    def _match_in_order(self, queries: Ints, keys: Array, compute_cost: CostFunction, max_cost: float) -> Ints:
        """Match the first query of every key, then the second, and so on. `keys` must be ascending."""
        ranks = compute_group_indices(np.diff(find_run_starts(keys), append=len(keys)))
        matches, is_taken = np.full(len(queries), NOT_FOUND), np.zeros(len(self._order), bool)
        for rank in range(ranks.max(initial=-1) + 1):
            current = np.flatnonzero(ranks == rank)

            def compute_free_cost(rows: Array, indices: Array, selected: Array = queries[current]) -> Array:
                return np.where(is_taken[rows], np.inf, compute_cost(rows, selected[indices]))

            rows, costs = self.find_nearest(keys[current], compute_free_cost)
            matches[current] = np.where(costs <= max_cost, rows, NOT_FOUND)
            is_taken[rows[costs <= max_cost]] = True
        return matches
