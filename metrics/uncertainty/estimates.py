"""Values with their bootstrap resamples and seed variance, and the intervals and paired tests that follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Bools, Floats, Ints
from ..base import MetricSpec, compute_nanmean
from .bootstrap import PSEUDOCOUNT_ROWS, BootstrapDesign
from .student_t import compute_critical_value, compute_two_sided_p_value

ALPHA = 0.05
ROUNDING = 1e-9
"""A smaller difference counts as none."""
_MAX_UNDEFINED_SHARE = 0.05
"""With strata, an estimate that is NaN in a larger share of the resamples has no interval."""
_INTERVAL_DECIMALS = 12
"""Removes the differences between matrix products of different shapes, so that all tables have the same ends."""


class MetricKey(NamedTuple):
    """A metric on one slice or, without a factor, its headline value."""

    metric: str
    factor: str = ""
    level: str = ""


@dataclass(frozen=True, eq=False)
class Estimates:
    """Several estimates on one test set. All that rests on too few resampling units is NaN.

    The last axis of every array is the estimates.
    """

    design: BootstrapDesign
    value: Floats
    """With repeats, their mean."""
    deviations: Floats
    """Resamples x estimates: each resample's value less the mean of all resamples."""
    max_degrees_of_freedom: Floats
    """For each estimate, the number of units behind it less the number of their strata."""
    bias: Floats
    """The bias of `value`, as the resamples show it. It is large where rare classes drop out of a macro mean."""
    repeat_count: Floats
    sd: Floats
    """The sample standard deviation of the repeats' values. NaN with one repeat, and for a difference."""
    seed_variance: Floats
    """The variance of `value` between training seeds, as far as `deviations` do not contain it."""
    seed_variance_error: Floats
    """Its term in Satterthwaite's formula: the square of the variance between seeds, over its degrees of freedom."""

    @classmethod
    def from_resamples(cls, rows: Floats, design: BootstrapDesign, max_degrees_of_freedom: Floats) -> Estimates:
        """Create estimates from their values under each row of `design.weights`, shaped (1 + resamples, estimates)."""
        value, is_undefined = rows[0], np.isnan(rows[1:])
        resamples, undefined_share = np.where(is_undefined, value, rows[1:]), is_undefined.mean(axis=0)
        mean, zeros = resamples.mean(axis=0), np.zeros(len(value))
        if design.is_stratified:
            freedom, bias = np.where(undefined_share <= _MAX_UNDEFINED_SHARE, max_degrees_of_freedom, np.nan), zeros
            scale = np.ones(len(value))
        else:
            # A resample omits all of k units with the probability (1 - k / n)^(n - 1), which gives their number.
            support = design.unit_count * (1 - undefined_share ** (1 / max(design.unit_count - 1, 1)))
            freedom = np.minimum(max_degrees_of_freedom, support.round() - 1)
            bias = np.nan_to_num(compute_nanmean(np.delete(rows, PSEUDOCOUNT_ROWS, axis=0), axis=0) - value)
            scale = 1 / np.sqrt(1 - undefined_share.clip(max=0.5))
        deviations = (resamples - mean) * np.where(freedom > 0, scale, np.nan)
        return cls(design, value, deviations, freedom, bias, zeros + 1, zeros + np.nan, zeros, zeros)

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def from_repeats(cls, repeats: Sequence[Estimates]) -> Estimates:
        """Return the means of one system's repeats. A repeat without a value is omitted from that mean.

        The repeats differ by what a seed does to all clips, and by what it does to single clips. The resamples of the
        mean already vary by the second part, so only the rest of the variance between the repeats is added.
        """
        if len(repeats) == 1:
            return repeats[0]
        values = np.array([repeat.value for repeat in repeats])
        is_known, (mean, sd) = ~np.isnan(values), compute_mean_and_sd(values)
        count = is_known.sum(axis=0).astype(float)

        def average_arrays(arrays: Sequence[Floats]) -> Floats:
            total = np.sum([np.where(known, one, 0) for one, known in zip(arrays, is_known, strict=True)], axis=0)
            return np.asarray(total / count)

        deviations = average_arrays([repeat.deviations for repeat in repeats])
        variance = np.nan_to_num(sd**2 / count)
        resampled_variance = average_arrays([(one.deviations - deviations).var(axis=0) for one in repeats]) / (
            count - 1
        )
        return cls(
            repeats[0].design,
            mean,
            deviations,
            np.fmin.reduce([repeat.max_degrees_of_freedom for repeat in repeats]),
            average_arrays([repeat.bias for repeat in repeats]),
            count,
            sd,
            np.fmax(variance - resampled_variance, 0),
            variance**2 / (count - 1).clip(1),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Estimates]) -> Estimates:
        return cls(parts[0].design, *map(np.hstack, zip(*(part._arrays for part in parts), strict=True)))

    @property
    def _arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)[1:]]

    def _map_arrays(self, function: Callable[[Floats], Floats]) -> Estimates:
        return Estimates(self.design, *map(function, self._arrays))

    def __getitem__(self, indices: Sequence[int] | Ints | slice) -> Estimates:
        return self._map_arrays(lambda array: array[..., indices])

    def mask(self, is_unknown: Bools) -> Estimates:
        """Return a copy with NaN for the estimates where `is_unknown` is true."""
        return self._map_arrays(lambda array: np.where(is_unknown, np.nan, array))

    def __sub__(self, other: Estimates) -> Estimates:
        """Return the differences, paired by resample. Seeds are independent between the sides.

        A side with one repeat is taken to vary between seeds as much as the other side does.
        """
        if self.design != other.design:
            raise ValueError("only estimates from the same test set can be paired")
        difference = self.value - other.value
        has_one_repeat = np.minimum(self.repeat_count, other.repeat_count) == 1
        factor = np.where(has_one_repeat, self.repeat_count + other.repeat_count, 1)
        return Estimates(
            self.design,
            np.where(abs(difference) < ROUNDING, 0, difference),
            self.deviations - other.deviations,
            np.minimum(self.max_degrees_of_freedom, other.max_degrees_of_freedom),
            self.bias - other.bias,
            np.maximum(self.repeat_count, other.repeat_count),
            np.full_like(difference, np.nan),
            factor * (self.seed_variance + other.seed_variance),
            factor**2 * (self.seed_variance_error + other.seed_variance_error),
        )

    @cached_property
    def _resampling_variance(self) -> Floats:
        variance: Floats = np.einsum("ij,ij->j", self.deviations, self.deviations) / (len(self.deviations) - 1)
        return variance

    @cached_property
    def standard_error(self) -> Floats:
        return np.sqrt(self._resampling_variance + self.seed_variance)

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def degrees_of_freedom(self) -> Floats:
        """Those of `standard_error`. Satterthwaite's formula combines the resamples' with the seeds'."""
        estimated = self.design.estimate_degrees_of_freedom(np.nan_to_num(self.deviations))
        freedom = np.minimum(estimated, self.max_degrees_of_freedom)
        combined = self.standard_error**4 / (self._resampling_variance**2 / freedom + self.seed_variance_error)
        return np.where(self.seed_variance_error > 0, combined.clip(1), freedom)

    @cached_property
    def half_width(self) -> Floats:
        """Of a symmetric 95% interval, which suits differences."""
        return compute_critical_value(self.degrees_of_freedom, ALPHA) * self.standard_error

    @cached_property
    def p_value(self) -> Floats:
        """Two-sided, against a true value of 0."""
        t_statistic = self.value / np.maximum(self.standard_error, np.finfo(float).eps)
        return compute_two_sided_p_value(t_statistic, self.degrees_of_freedom)

    @np.errstate(divide="ignore", invalid="ignore")
    def compute_intervals(self, specs: Sequence[MetricSpec]) -> tuple[Floats, Floats]:
        """Return the lower and upper ends of 95% intervals. An estimate that no resample changes has none.

        An interval is symmetric on a scale that stretches near the metric's bounds: the arcsine scale for a rate, the
        square-root scale next to one bound, and the linear scale without any. So it leans away from a bound as the
        errors do. An angular error is far from its upper bound of 180°, and counts as having only the lower one.
        The upper end moves up by a negative `bias`, which a macro F has on few clips.
        """
        minimum = np.array([spec.minimum for spec in specs], float)
        maximum = np.array([None if spec.unit == "°" and spec.minimum == 0 else spec.maximum for spec in specs], float)
        half_width = np.where(self.standard_error > ROUNDING, self.half_width, np.nan)
        signs = np.array([[-1], [1]])

        def widen_on_root_scale(distance: Floats) -> Floats:
            root = np.sqrt(distance.clip(0))
            ends: Floats = (root + signs * half_width / (2 * root)).clip(0) ** 2
            return ends

        span = maximum - minimum
        angle = np.arcsin(np.sqrt(((self.value - minimum) / span).clip(0, 1)))
        angles = (angle + signs * half_width / span / np.sin(2 * angle)).clip(0, np.pi / 2)
        low, high = np.select(
            [np.isfinite(span), np.isfinite(minimum), np.isfinite(maximum)],
            [
                minimum + span * np.sin(angles) ** 2,
                minimum + widen_on_root_scale(self.value - minimum),
                maximum - widen_on_root_scale(maximum - self.value)[::-1],
            ],
            self.value + signs * half_width,
        )
        upper_bound = np.array([spec.maximum for spec in specs], float)
        ends = np.array([low, high - self.bias.clip(max=0)]).round(_INTERVAL_DECIMALS)
        low, high = ends.clip(np.nan_to_num(minimum, nan=-np.inf), np.nan_to_num(upper_bound, nan=np.inf))
        return low, high

    def explain_missing_intervals(self, reason: str) -> list[str | None]:
        """Return why each value has no interval, or None. `reason` says why an estimate can lack resamples."""
        causes = np.where(np.isnan(self.standard_error), reason, "the same in every resample")
        needs_reason = ~(self.standard_error > ROUNDING) & ~np.isnan(self.value)
        return [f"no interval: {cause}" if needs else None for cause, needs in zip(causes, needs_reason, strict=True)]


@dataclass(frozen=True)
class MetricEstimates:
    """All estimates of one system under one condition."""

    keys: Sequence[MetricKey]
    estimates: Estimates
    specs: Mapping[str, MetricSpec]
    partial_slices: frozenset[tuple[str, str]]
    """The factor and level of each slice that omits some clips. The others repeat the whole test set."""
    missing_interval_reason: str
    """Why an estimate has no resamples."""

    @cached_property
    def key_indices(self) -> dict[MetricKey, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @property
    def slice_keys(self) -> list[MetricKey]:
        """The keys of `partial_slices`."""
        return [key for key in self.keys if key[1:] in self.partial_slices]

    def __getitem__(self, keys: Sequence[MetricKey]) -> Estimates:
        """Return the estimates of `keys`. One that the system does not have is NaN."""
        indices = np.array([self.key_indices.get(key, -1) for key in keys], np.int64)
        return self.estimates[indices].mask(indices < 0)

    def get_value(self, key: MetricKey) -> float:
        """Return the point estimate, or NaN if the system has none."""
        return float(self.estimates.value[self.key_indices[key]]) if key in self.key_indices else np.nan

    def compute_intervals(self, keys: Sequence[MetricKey]) -> list[tuple[float, float, str | None]]:
        """Return the ends of each key's 95% interval and, where a value has no interval, the reason."""
        selected = self[keys]
        low, high = selected.compute_intervals([self.specs[key.metric] for key in keys])
        reasons = selected.explain_missing_intervals(self.missing_interval_reason)
        return list(zip(low.tolist(), high.tolist(), reasons, strict=True))


def compute_mean_and_sd(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the sample standard deviation along the first axis, without the values that are NaN."""
    mean, count = compute_nanmean(values, axis=0), (~np.isnan(values)).sum(axis=0)
    return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / np.where(count > 1, count - 1, np.nan))


def compute_corrected_p_values(differences: Sequence[Estimates]) -> list[Floats]:
    """Return one-sided p-values in the direction of each difference, times the number of tests (Bonferroni).

    A difference that is 0 in every resample cannot be significant, so it does not count as a test.
    """
    test_count = sum(int(((one.standard_error > ROUNDING) | (one.p_value < 1)).sum()) for one in differences)
    return [np.where(one.value == 0, 1, np.minimum(one.p_value / 2 * test_count, 1)) for one in differences]
