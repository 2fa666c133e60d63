"""Paired differences between two systems' estimates, and the significance test of slices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import NamedTuple

from ...metrics.base import MetricSpec
from ...metrics.uncertainty.estimates import ROUNDING, Estimates, MetricEstimates, MetricKey, compute_corrected_p_values
from ..results import validate_paired


class Change(NamedTuple):
    """A metric's value in two runs. An unknown value is NaN."""

    spec: MetricSpec
    key: MetricKey
    before: float
    after: float
    change: float
    low: float = nan
    """With `high`, the 95% interval of `change`."""
    high: float = nan
    p_value: float = nan
    """Two-sided, and not corrected for other tests."""
    standard_error: float = nan
    """Of `change`, from recordings and seeds."""
    before_sd: float = nan
    """The standard deviation of the repeats behind `before`."""
    after_sd: float = nan
    before_repeats: float = 1
    after_repeats: float = 1

    @classmethod
    def from_values(cls, spec: MetricSpec, before: float, after: float, factor: str = "", level: str = "") -> Change:
        """Create a change without an interval."""
        return cls(spec, MetricKey(spec.name, factor, level), before, after, after - before)

    @property
    def loss(self) -> float:
        """`change`, with the sign that makes a regression positive."""
        return -self.change if self.spec.higher_is_better else self.change

    def exceeds_tolerance(self, tolerance: float) -> bool:
        """Return whether the change in either direction is larger than `tolerance`."""
        return abs(self.change) > tolerance + ROUNDING

    def is_regression(self, tolerance: float) -> bool:
        """Return whether the loss is larger than `tolerance`."""
        return self.loss > tolerance + ROUNDING


@dataclass(frozen=True)
class SliceTest:
    """One system under one condition, in a baseline and in a run."""

    before: MetricEstimates
    after: MetricEstimates
    minimum_effects: Mapping[str, float]
    """For each metric to test, the loss that a slice must exceed."""

    @cached_property
    def keys(self) -> list[MetricKey]:
        return [key for key in self.before.slice_keys if key.metric in self.minimum_effects]

    @cached_property
    def differences(self) -> Estimates:
        """The paired change of each of `keys`."""
        return self.after[self.keys] - self.before[self.keys]

    def exceeds_minimum_effect(self, change: Change) -> bool:
        return change.is_regression(self.minimum_effects[change.key.metric])


def compute_changes(before: MetricEstimates, after: MetricEstimates, keys: Sequence[MetricKey]) -> list[Change]:
    """Return the paired change of each of `keys`. At least one side must have the key's metric."""
    validate_paired([before, after])
    specs = {**before.specs, **after.specs}
    old, new = before[keys], after[keys]
    paired = new - old
    ends = paired.value - paired.half_width, paired.value + paired.half_width
    columns = (
        old.value,
        new.value,
        paired.value,
        *ends,
        paired.p_value,
        paired.standard_error,
        old.sd,
        new.sd,
        old.repeat_count,
        new.repeat_count,
    )
    return [Change(specs[key.metric], key, *map(float, values)) for key, *values in zip(keys, *columns, strict=True)]


def find_regressed_slices(tests: Sequence[SliceTest], significance: float) -> list[list[Change]]:
    """Return, for each of `tests`, the slices whose loss is significant and exceeds the minimum effect.

    The p-values are corrected for the number of comparisons in all `tests` together.
    """
    all_p_values = compute_corrected_p_values([test.differences for test in tests])
    regressions = []
    for test, p_values in zip(tests, all_p_values, strict=True):
        keys = [key for key, p_value in zip(test.keys, p_values, strict=True) if p_value < significance]
        regressions.append(list(filter(test.exceeds_minimum_effect, compute_changes(test.before, test.after, keys))))
    return regressions
