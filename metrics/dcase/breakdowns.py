"""The values and intervals of `score` for the whole set, each class, each clip and each level of a factor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...scenes.common.types import Array, Floats
from ..base import OFFICIAL, MetricValues, Statistics
from ..uncertainty.estimates import Estimates, compute_mean_and_sd
from ..uncertainty.jackknife import compute_jackknife_intervals
from ..uncertainty.pooled import estimate_pooled
from ..uncertainty.units import JACKKNIFE_METHOD, ResamplingUnits
from .counts import Counts, select_clips, total
from .editions import VARIANTS, Edition
from .rates import compute_class_rates, rates
from .specs import create_metric_specs

_RateFunction = Callable[[Statistics, Edition, str], MetricValues]


@dataclass(frozen=True)
class Breakdown:
    """The metrics of several levels: classes, clips, the levels of a factor, or the whole set alone."""

    levels: Sequence[str]
    values: dict[str, MetricValues]
    """By variant and metric, shaped (levels,). With repeats, their means."""
    intervals: dict[str, MetricValues] | None = None
    """By variant and metric, shaped (levels, 2)."""
    sd: dict[str, MetricValues] | None = None
    """The standard deviations of the repeats' values, like `values`. None with one repeat."""

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Return {level: {"official": {metric: value}, "corrected": ..., "intervals": ..., "sd": ...}}."""
        records = self._create_records(self.values)
        for key, by_variant in (("intervals", self.intervals), ("sd", self.sd)):
            if by_variant:
                for record, content in zip(records, self._create_records(by_variant), strict=True):
                    record[key] = content
        return dict(zip(self.levels, records, strict=True))

    def _create_records(self, by_variant: dict[str, MetricValues]) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = [{} for _ in self.levels]
        for variant, by_metric in by_variant.items():
            level_values = zip(*map(convert_to_json, by_metric.values()), strict=True)
            for record, values in zip(records, level_values, strict=True):
                record[variant] = dict(zip(by_metric, values, strict=True))
        return records


@dataclass(frozen=True)
class BreakdownBuilder:
    """For the repeats of one system, of which there may be only one."""

    repeats: Sequence[Counts]
    edition: Edition
    units: ResamplingUnits | None = None
    """Without them, there are no intervals."""
    null_metrics: frozenset[str] = frozenset()
    """Those that require a field which the predictions omit."""

    @property
    def interval_methods(self) -> dict[str, str]:
        """The name of each variant's method. Empty without intervals."""
        if self.units is None:
            return {}
        bootstrap = self.units.describe_method(has_repeats=len(self.repeats) > 1)
        return {variant: JACKKNIFE_METHOD if self._uses_jackknife(variant) else bootstrap for variant in VARIANTS}

    def build_overall(self) -> Breakdown:
        return self.build_groups({"all": np.arange(len(self.repeats[0].names))})

    def build_groups(self, clips_by_level: Mapping[str, Array]) -> Breakdown:
        """Pool the clips of each level, given by their indices."""
        return self._build(list(clips_by_level), list(clips_by_level.values()), rates)

    def build_classes(self) -> Breakdown:
        presence = self.repeats[0].corrected["reference_rows"] > 0
        return self._build(self.edition.format.classes, [np.arange(len(presence))], compute_class_rates, presence)

    def build_files(self) -> Breakdown:
        """Return the values of each clip, which have no intervals."""
        values = {
            variant: [self._compute_values(rates, variant, one.get_variant(variant)) for one in self.repeats]
            for variant in VARIANTS
        }
        return _average_repeats(self.repeats[0].names, values, None)

    def _uses_jackknife(self, variant: str) -> bool:
        return variant == OFFICIAL and len(self.repeats) == 1

    def _compute_values(self, compute_rates: _RateFunction, variant: str, sums: Statistics) -> MetricValues:
        values = compute_rates(sums, self.edition, variant)
        return {name: array * np.nan if name in self.null_metrics else array for name, array in values.items()}

    def _build(
        self,
        levels: Sequence[str],
        groups: Sequence[Array],
        compute_rates: _RateFunction,
        presence: Array | None = None,
    ) -> Breakdown:
        """`compute_rates` gives one level for each of the `groups` of clips, or all levels for a single group."""
        values, intervals = {}, {}
        for variant in VARIANTS:
            compute = partial(self._compute_values, compute_rates, variant)
            repeats = [counts.get_variant(variant) for counts in self.repeats]
            values[variant] = [
                _join_groups([compute(total(select_clips(statistics, clips))) for clips in groups], ())
                for statistics in repeats
            ]
            if self.units and self._uses_jackknife(variant):
                by_group = [compute_jackknife_intervals(select_clips(repeats[0], clips), compute) for clips in groups]
                intervals[variant] = _join_groups(by_group, (2,))
            elif self.units:
                by_repeat = [
                    [estimate_pooled(statistics, compute, self.units, clips, presence) for clips in groups]
                    for statistics in repeats
                ]
                intervals[variant] = self._compute_bootstrap_intervals(by_repeat, len(levels))
        return _average_repeats(levels, values, intervals or None)

    def _compute_bootstrap_intervals(
        self, by_repeat: Sequence[Sequence[Mapping[str, Estimates]]], level_count: int
    ) -> MetricValues:
        specs = [spec for spec in create_metric_specs(self.edition) if spec.name in by_repeat[0][0]]
        estimates = Estimates.from_repeats(
            [Estimates.concatenate([group[spec.name] for spec in specs for group in groups]) for groups in by_repeat]
        )
        ends = np.stack(estimates.compute_intervals([spec for spec in specs for _ in range(level_count)]), axis=-1)
        return dict(zip((spec.name for spec in specs), ends.reshape(len(specs), level_count, 2), strict=True))


def _join_groups(groups: Sequence[MetricValues], level_shape: tuple[int, ...]) -> MetricValues:
    return {name: np.reshape([group[name] for group in groups], (-1, *level_shape)) for name in groups[0]}


def _average_repeats(
    levels: Sequence[str], values: Mapping[str, Sequence[MetricValues]], intervals: dict[str, MetricValues] | None
) -> Breakdown:
    """`values` has, for each variant, the values of each repeat."""
    means: dict[str, MetricValues] = {variant: {} for variant in values}
    deviations: dict[str, MetricValues] = {variant: {} for variant in values}
    for variant, repeats in values.items():
        for name in repeats[0]:
            means[variant][name], deviations[variant][name] = compute_mean_and_sd(
                np.array([one[name] for one in repeats])
            )
    return Breakdown(levels, means, intervals, deviations if len(values[OFFICIAL]) > 1 else None)


def convert_to_json(values: Floats | float) -> Any:
    """Return a float or nested lists of floats, with None for each value that is not finite."""
    objects = np.asarray(values).astype(object)
    objects[~np.isfinite(values)] = None
    return objects.tolist()
