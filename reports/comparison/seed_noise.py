"""How large a loss the choice of training seeds explains, on a fixed test set."""

from collections.abc import Sequence
from math import nan, sqrt

import numpy as np

from ...metrics.uncertainty.student_t import compute_critical_value
from .paired_tests import Change

PRIMARY_SHARE = 0.5
"""The share of the gate's `significance` for the primary metric under the baseline condition."""
SECONDARY_SHARE = 0.4
"""The share for all other metrics and conditions."""
SLICE_SHARE = 0.1
"""The share for the slices, where any system has seed noise."""


def has_seed_noise(change: Change) -> bool:
    """Return whether the repeats of either side differ."""
    return change.before_sd > 0 or change.after_sd > 0


def compute_seed_noise(change: Change, significance: float) -> float:
    """Return the loss that equally good systems exceed with the probability `significance`; 0 without repeats.

    This is a one-sided t-test with the pooled variance of both sides, so one side may have a single repeat. Two
    repeats against one have 1 degree of freedom, with which no loss would fail. They get 2, and in return at least the
    standard error of the paired test, since two repeats can be close by chance.
    """
    if not has_seed_noise(change):
        return 0
    sides = (change.before_repeats, change.before_sd), (change.after_repeats, change.after_sd)
    if not all(count >= 1 for count, _ in sides):
        return nan
    freedom = sum(count - 1 for count, _ in sides)
    variance = sum((count - 1) * sd**2 for count, sd in sides if count > 1) / freedom
    standard_error = sqrt(variance * sum(1 / count for count, _ in sides))
    if freedom == 1:
        freedom, standard_error = 2, float(np.fmax(standard_error, change.standard_error))
    return float(compute_critical_value(freedom, 2 * significance)) * standard_error


def compute_gate_noise(changes: Sequence[Change], is_primary: Sequence[bool], significance: float) -> list[float]:
    """Return the seed noise of each of a gate's `changes`, with a weighted Bonferroni correction over all of them."""
    noisy = [primary for change, primary in zip(changes, is_primary, strict=True) if has_seed_noise(change)]
    shares = {
        True: PRIMARY_SHARE / max(noisy.count(True), 1),
        False: SECONDARY_SHARE / max(noisy.count(False), 1),
    }
    return [
        compute_seed_noise(change, significance * shares[primary])
        for change, primary in zip(changes, is_primary, strict=True)
    ]
