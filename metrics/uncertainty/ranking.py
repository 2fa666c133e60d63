"""Rank systems, with 95% ranges of their ranks and pairwise tests. Each `Estimates` has one value per system."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Floats, Ints
from ..base import compute_nanmean
from .bootstrap import SEED
from .estimates import ALPHA, ROUNDING, Estimates
from .student_t import compute_critical_value


class Ranking(NamedTuple):
    """Arrays with one value per system."""

    scores: Floats
    """The metric's value, or the sum of ranks."""
    ranks: Ints
    best_ranks: Ints
    worst_ranks: Ints
    p_values: Floats
    """Systems x systems: two-sided, uncorrected p-values of the paired differences. NaN where there is no test."""

    @property
    def order(self) -> list[int]:
        """The system indices, best first."""
        return sorted(range(len(self.ranks)), key=lambda index: self.ranks[index])


def rank_by_metric(estimates: Estimates, higher_is_better: bool) -> Ranking:
    """Rank by one metric. Only systems that differ after a Bonferroni correction narrow a range of ranks."""
    system_count = len(estimates.value)
    p_values = np.array([(estimates - estimates[[index]]).p_value for index in range(system_count)])
    costs = -estimates.value if higher_is_better else estimates.value
    is_significant = p_values * (system_count - 1) < ALPHA
    better_counts = (is_significant & (costs < costs[:, None])).sum(axis=1)
    worse_counts = (is_significant & (costs > costs[:, None])).sum(axis=1)
    return Ranking(estimates.value, _compute_ranks(costs), 1 + better_counts, system_count - worse_counts, p_values)


def rank_by_rank_sum(metrics: Sequence[tuple[Estimates, bool]]) -> Ranking:
    """Rank by the sum of ranks, as DCASE does, in every resample. `metrics` has (estimates, higher_is_better) pairs."""
    costs = [_resample_costs(estimates, higher_is_better) for estimates, higher_is_better in metrics]
    sums = np.sum([_compute_ranks(one) for one in costs], axis=0)
    ranks, system_count = _compute_ranks(sums), sums.shape[1]
    if any(np.isnan(estimates.standard_error).any() for estimates, _ in metrics):
        p_values = np.full((system_count, system_count), np.nan)
        return Ranking(sums[0], ranks[0], np.full(system_count, 1), np.full(system_count, system_count), p_values)
    no_worse_share = (sums[1:, :, None] <= sums[1:, None, :]).mean(axis=0)
    best_ranks = np.quantile(ranks[1:], ALPHA / 2, axis=0, method="lower")
    worst_ranks = np.quantile(system_count + 1 - _compute_ranks(-sums[1:]), 1 - ALPHA / 2, axis=0, method="higher")
    p_values = np.minimum(2 * np.minimum(no_worse_share, no_worse_share.T), 1)
    return Ranking(sums[0], ranks[0], np.minimum(best_ranks, ranks[0]), np.maximum(worst_ranks, ranks[0]), p_values)


def _resample_costs(estimates: Estimates, higher_is_better: bool) -> Floats:
    """Return the values, then their resamples with the spread of Student's t, shaped (1 + resamples, systems).

    One factor for all systems keeps them paired. Each system also gets a random seed effect, which has the same sign
    in every metric. A system with one repeat gets the mean seed variance of the others.
    """
    sign, counts = -1 if higher_is_better else 1, estimates.repeat_count
    factor = np.median(compute_critical_value(estimates.degrees_of_freedom, ALPHA)) / NormalDist().inv_cdf(
        1 - ALPHA / 2
    )
    typical_variance = np.nan_to_num(compute_nanmean(np.where(counts > 1, estimates.seed_variance * counts, np.nan)))
    seed_variance = np.where(counts > 1, estimates.seed_variance, typical_variance)
    draws = np.random.default_rng([SEED, 1]).standard_t(max((counts - 1).sum(), 1), estimates.deviations.shape)
    resamples = sign * (estimates.value + factor * estimates.deviations) + np.sqrt(seed_variance) * draws
    return np.vstack([sign * estimates.value, resamples])


def _compute_ranks(costs: Floats | Ints) -> Ints:
    """Rank along the last axis, lowest first. Ties share the better rank."""
    ranks: Ints = 1 + (costs[..., None, :] < costs[..., None] - ROUNDING).sum(axis=-1)
    return ranks
