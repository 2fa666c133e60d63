"""SIMD kernels for order statistics: the L-moments of many columns, and the median."""

import numpy as np
from numba import njit

from ...scenes.common.types import Ints, Samples
from ..simd import (
    WIDTH,
    broadcast_scalar,
    load_vector,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    reduce_sum,
    select_if_greater,
    store_vector,
)

ORDER_COUNT = 3
"""The orders of differences over time: the values themselves, their first and their second differences."""
MOMENT_COUNT = 3
"""The L-mean λ1, the L-scale λ2 and the L-skewness τ3."""


def create_sorting_network(size: int) -> Ints:
    """Return the comparators (pairs of indices) that sort `size` values, by Batcher's merge exchange.

    The sequence of comparisons does not depend on the values, so all SIMD lanes can execute it together.
    """
    comparators = []
    highest_bit = 1 << ((size - 1).bit_length() - 1)
    for shift in range(highest_bit.bit_length()):
        bit = highest_bit >> shift
        span, bit_value, distance = highest_bit, 0, bit
        while distance:
            comparators += [(index, index + distance) for index in range(size - distance) if index & bit == bit_value]
            span, bit_value, distance = span // 2, bit, span - bit
    return np.array(comparators)


@njit(cache=True, error_model="numpy")
def compute_l_moments(table: Samples, network: Ints, scratch: Samples, out: Samples) -> None:
    """Compute the L-moments of each column of `table`, and of its first and second differences.

    Args:
        table: Rows x columns. The column count is a multiple of `WIDTH`.
        network: The result of `create_sorting_network(len(table))`.
        scratch: At least rows x `ORDER_COUNT` x `WIDTH`.
        out: Receives `ORDER_COUNT` x (λ1, λ2, τ3) x columns. A constant column has τ3 = 0.
    """
    row_count = len(table)
    for column in range(0, table.shape[1], WIDTH):
        previous_value = previous_difference = broadcast_scalar(0)
        for row in range(row_count):
            value = load_vector(table, (row, column))
            difference = value - previous_value
            # Differences have fewer rows than the column. They are padded with infinity, which sorts to the end.
            store_vector(scratch, (row, 0, 0), value)
            store_vector(scratch, (row, 1, 0), difference if row > 0 else broadcast_scalar(np.inf))
            store_vector(
                scratch, (row, 2, 0), difference - previous_difference if row > 1 else broadcast_scalar(np.inf)
            )
            previous_value, previous_difference = value, difference

        for comparator in range(len(network)):
            first_row, second_row = network[comparator, 0], network[comparator, 1]
            for order in range(ORDER_COUNT):
                a, b = load_vector(scratch, (first_row, order, 0)), load_vector(scratch, (second_row, order, 0))
                store_vector(scratch, (first_row, order, 0), minimum(a, b))
                store_vector(scratch, (second_row, order, 0), maximum(b, a))

        for order in range(ORDER_COUNT):
            n = row_count - order
            # b0, b1 and b2 are the probability-weighted moments. Subtracting the median avoids cancellation.
            median = load_vector(scratch, (n // 2, order, 0))
            b0 = b1 = b2 = broadcast_scalar(0)
            for rank in range(n):
                value = load_vector(scratch, (rank, order, 0)) - median
                b0 = b0 + value
                b1 = b1 + value * rank
                b2 = b2 + value * (rank * (rank - 1))
            b0 = b0 * (1 / n)
            b1 = b1 * (1 / (n * (n - 1)))
            b2 = b2 * (1 / (n * (n - 1) * (n - 2)))
            l_scale = 2 * b1 - b0
            store_vector(out, (order, 0, column), b0 + median)
            store_vector(out, (order, 1, column), l_scale)
            store_vector(out, (order, 2, column), select_if_greater(l_scale, 0, (6 * (b2 - b1) + b0) / l_scale, 0))


@njit(cache=True)
def compute_median_above(values: Samples, threshold: float) -> float:
    """Return the median of the `values` above `threshold`, or 0 if there are none.

    `len(values)` is a multiple of `2 * WIDTH`. The median is found by bisection, as counting vectorizes well.
    """
    low = np.float32(threshold)
    count = _count_above(values, low)
    if not count:
        return 0.0
    # Invariant: more than half of the `count` values exceed `low`, and at most half exceed `high`.
    high = _find_neighbors(values, np.float32(np.inf))[0]
    count_above_high = 0
    while count_above_high < count // 2:
        midpoint = np.float32(0.5) * (low + high)
        if not low < midpoint < high:
            break  # several values equal the median
        count_above_midpoint = _count_above(values, midpoint)
        if count_above_midpoint > count // 2:
            low = midpoint
        else:
            high, count_above_high = midpoint, count_above_midpoint
    lower, upper = _find_neighbors(values, high)
    return float((lower + upper) / 2 if 2 * count_above_high == count else lower)


@njit(cache=True)
def _count_above(values: Samples, threshold: np.float32) -> int:
    even_counts = odd_counts = broadcast_scalar(0)  # two accumulators halve the dependency chain
    for index in range(0, len(values), 2 * WIDTH):
        even_counts = select_if_greater(load_vector(values, (index,)), threshold, even_counts + 1, even_counts)
        odd_counts = select_if_greater(load_vector(values, (index + WIDTH,)), threshold, odd_counts + 1, odd_counts)
    return int(reduce_sum(even_counts + odd_counts))


@njit(cache=True)
def _find_neighbors(values: Samples, threshold: np.float32) -> tuple[np.float32, np.float32]:
    """Return the greatest of the `values` up to `threshold`, and the least of those above it."""
    lower, upper = broadcast_scalar(-np.inf), broadcast_scalar(np.inf)
    for index in range(0, len(values), WIDTH):
        value = load_vector(values, (index,))
        lower = maximum(select_if_greater(value, threshold, -np.inf, value), lower)
        upper = minimum(select_if_greater(value, threshold, value, np.inf), upper)
    return reduce_max(lower), reduce_min(upper)
