"""95% jackknife intervals as the DCASE organisers compute them. Omitting a clip subtracts its counts."""

from collections.abc import Callable

import numpy as np

from ..base import MetricValues, Statistics
from .student_t import compute_critical_value


def compute_jackknife_intervals(
    statistics: Statistics, compute_metrics: Callable[[Statistics], MetricValues]
) -> MetricValues:
    """Return the lower and upper bound of each metric along a new last axis. The bounds are not clipped.

    Args:
        statistics: Arrays with one row per clip. With one clip, the bounds are NaN.
        compute_metrics: Maps sums with any leading axes to metric values.
    """
    sums = {name: array.sum(axis=0) for name, array in statistics.items()}
    clip_count = len(next(iter(statistics.values())))
    estimates = compute_metrics(sums)
    leave_one_out_values = compute_metrics({name: sums[name] - array for name, array in statistics.items()})
    quantile = compute_critical_value(clip_count - 1)
    intervals = {}
    for name, values in leave_one_out_values.items():
        centre = estimates[name] - (clip_count - 1) * (values.mean(axis=0) - estimates[name])
        half_width = quantile * np.sqrt((clip_count - 1) * values.var(axis=0))
        intervals[name] = np.stack([centre - half_width, centre + half_width], axis=-1)
    return intervals
