"""Build the tables `summary`, `slices`, `scenes` and `classes` from one evaluator's statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..scenes.common.types import Array, Bools, Floats
from .aggregation.base import Aggregation, compute_replicates, create_estimates
from .aggregation.pooled import PooledAggregation
from .base import CORRECTED, OFFICIAL, ClipStatistics, Evaluator, MetricSpec, MetricValues
from .uncertainty.estimates import Estimates
from .uncertainty.jackknife import compute_jackknife_intervals
from .uncertainty.pooled import estimate_pooled
from .uncertainty.units import JACKKNIFE_METHOD, ResamplingUnits

RESULT_TABLES = ("summary", "scenes", "slices", "classes")
NOTHING_TO_COUNT = "nothing to count"
VARIANT_COLUMNS = {CORRECTED: ("value", "low", "high"), OFFICIAL: ("official", "official_low", "official_high")}
"""The columns of a variant's value, and of the lower and upper ends of its 95% interval."""
SD_COLUMNS = {CORRECTED: "sd", OFFICIAL: "official_sd"}
"""The standard deviation of the repeats' values."""
METHOD_COLUMNS = {CORRECTED: "method", OFFICIAL: "official_method"}
"""The name of the interval's method. Null where there is no interval."""
ESTIMATES_COLUMNS = {CORRECTED: "estimates", OFFICIAL: "official_estimates"}
"""Each row's `Estimates`, from which the interval of a mean over repeats follows. They are never stored."""
_VALUE_COLUMNS = [
    *(name for names in VARIANT_COLUMNS.values() for name in names),
    *METHOD_COLUMNS.values(),
    *ESTIMATES_COLUMNS.values(),
    "q25",
    "q75",
]
_SUPPORT_COLUMNS = ["support", "scenes"]

Columns = dict[str, Array]


@dataclass(frozen=True)
class ResultTableBuilder:
    """For one system under one condition.

    Intervals come from the bootstrap. In the official column of pooled clips they are the organisers' jackknife.
    """

    evaluator: Evaluator
    aggregation: Aggregation
    statistics: ClipStatistics
    variants: Sequence[str]
    """Those of the run. The evaluator's corrected values stand in for a variant that it does not have."""
    class_presence: Bools
    """Clips x classes: whether the reference contains the class."""
    with_intervals: bool = True
    is_repeat: bool = False
    """If so, the tables also have `ESTIMATES_COLUMNS`."""

    def build(self, null_reasons: Mapping[str, str]) -> dict[str, pd.DataFrame]:
        """Return the tables by name. The metrics in `null_reasons` are null, with that reason."""
        groups, scenes = self._build_groups(), self._build_scenes()
        is_headline = groups["factor"] == ""
        slices = groups[~is_headline].merge(self._compute_scene_quartiles(scenes), on=["factor", "level", "metric"])
        tables = {
            "summary": groups[is_headline].drop(columns=["factor", "level"]),
            "scenes": scenes,
            "slices": slices,
            "classes": self._build_classes(),
        }
        return {name: add_null_reasons(table, null_reasons) for name, table in tables.items()}

    @property
    def _is_pooled_without_strata(self) -> bool:
        return isinstance(self.aggregation, PooledAggregation) and not self.aggregation.evaluation_set.is_stratified

    def _uses_jackknife(self, variant: str) -> bool:
        return variant == OFFICIAL and self._is_pooled_without_strata

    def _build_groups(self) -> pd.DataFrame:
        """Return the rows of the headline values, whose `factor` is empty, and of every slice."""
        clips, specs = self.aggregation.evaluation_set, self.evaluator.metrics
        columns: Columns = {}
        for variant in self.variants:
            statistics = self.statistics.get_variant(variant)
            has_intervals = self.with_intervals or clips.is_stratified
            if has_intervals and (self.is_repeat or not self._uses_jackknife(variant)):
                estimates = create_estimates(compute_replicates(self.aggregation, statistics, variant), specs, clips)
                row_specs = [estimates.specs[key.metric] for key in estimates.keys]
                columns |= self._create_bootstrap_columns(estimates.estimates, row_specs, variant)
            else:
                values = self.aggregation.aggregate(statistics, variant, np.ones((1, clips.design.unit_count)))
                columns |= _create_value_columns(np.concatenate([values[one.name][:, 0] for one in specs]), variant)
            if has_intervals and self._uses_jackknife(variant):
                compute_metrics = partial(self.evaluator.compute_metrics, variant=variant)
                by_slice = [
                    compute_jackknife_intervals({name: one[mask] for name, one in statistics.items()}, compute_metrics)
                    for mask in (one.scene_mask[clips.scene_indices] for one in clips.slices)
                ]
                columns |= _create_jackknife_columns(
                    [one[spec.name] for spec in specs for one in (by_slice[0], *by_slice)]
                )
        keys = pd.DataFrame([("", ""), *((one.factor, one.level) for one in clips.slices)], columns=["factor", "level"])
        return _create_long_table(keys, [spec.name for spec in specs], columns)

    def _create_bootstrap_columns(self, estimates: Estimates, specs: Sequence[MetricSpec], variant: str) -> Columns:
        columns = create_estimate_columns(estimates, specs, self.aggregation.evaluation_set.units, variant)
        return columns | ({ESTIMATES_COLUMNS[variant]: split_estimates(estimates)} if self.is_repeat else {})

    def _build_scenes(self) -> pd.DataFrame:
        scenes = self.aggregation.evaluation_set.scenes
        columns: Columns = {}
        for variant in self.variants:
            values, support = self.aggregation.compute_scene_values(self.statistics.get_variant(variant), variant)
            columns[VARIANT_COLUMNS[variant][0]] = _join_metrics(values)
            columns["support"] = np.concatenate([support.get(name, np.full(len(scenes), np.nan)) for name in values])
        table = _create_long_table(scenes[["scene"]], list(values), columns).astype({"support": "Int64"})
        return table.merge(scenes, on="scene")

    def _compute_scene_quartiles(self, scene_table: pd.DataFrame) -> pd.DataFrame:
        """Return each slice's weighted quartiles of the scenes' values, and the number of scenes that have a value."""
        clips = self.aggregation.evaluation_set
        values = scene_table["value"].to_numpy().reshape(len(clips.scenes), -1)
        names, weights, rows = scene_table["metric"][: values.shape[1]], clips.scenes["weight"].to_numpy(), []
        for one in clips.slices:
            for name, column in zip(names, values.T, strict=True):
                is_used = one.scene_mask & ~np.isnan(column)
                rows.append((one.factor, one.level, name, *_compute_quartiles(column[is_used], weights[is_used])))
        return pd.DataFrame(rows, columns=["factor", "level", "metric", "q25", "q75", "scenes"])

    def _build_classes(self) -> pd.DataFrame:
        clips, specs = self.aggregation.evaluation_set, {spec.name: spec for spec in self.evaluator.metrics}
        has_intervals = self.with_intervals and self._is_pooled_without_strata
        columns: Columns = {}
        for variant in self.variants:
            statistics = self.statistics.get_variant(variant)
            values = self.aggregation.compute_class_values(statistics, variant)
            columns |= _create_value_columns(_join_metrics(values), variant)
            if not (has_intervals and values):
                continue
            compute_metrics = partial(self.evaluator.compute_class_metrics, variant=variant)
            if self.is_repeat or not self._uses_jackknife(variant):
                by_metric = estimate_pooled(statistics, compute_metrics, clips.units, presence=self.class_presence)
                estimates = Estimates.concatenate(list(by_metric.values()))
                row_specs = [specs[name] for name in values for _ in clips.classes]
                columns |= self._create_bootstrap_columns(estimates, row_specs, variant)
            if self._uses_jackknife(variant):
                intervals = compute_jackknife_intervals(statistics, compute_metrics)
                columns |= _create_jackknife_columns([ends for name in values for ends in intervals[name]])
        return _create_long_table(pd.DataFrame({"label": clips.classes}), list(values), columns)


def create_estimate_columns(
    estimates: Estimates, specs: Sequence[MetricSpec], units: ResamplingUnits, variant: str = CORRECTED
) -> Columns:
    """Return a variant's value, interval and method for each estimate, and `reason` for the corrected variant."""
    low, high = estimates.compute_intervals(specs)
    methods = [units.describe_method(has_repeats=count > 1) for count in estimates.repeat_count]
    columns: Columns = dict(zip(VARIANT_COLUMNS[variant], (estimates.value, low, high), strict=True))
    columns[METHOD_COLUMNS[variant]] = np.where(np.isnan(low), np.array(None), methods)
    if variant == CORRECTED:
        columns["reason"] = np.array(estimates.explain_missing_intervals(units.missing_interval_reason), object)
    return columns


def split_estimates(estimates: Estimates) -> Array:
    """Return the content of a column of `ESTIMATES_COLUMNS`: an object array of single estimates."""
    return np.fromiter((estimates[index : index + 1] for index in range(len(estimates.value))), object)


def add_null_reasons(table: pd.DataFrame, null_reasons: Mapping[str, str]) -> pd.DataFrame:
    """Set the metrics in `null_reasons` to null, and give every null `value` a `reason`."""
    cause = table["metric"].map(null_reasons).astype("string")
    values = {name: table[name].mask(cause.notna()) for name in table.columns.intersection(_VALUE_COLUMNS)}
    support = {name: table[name].mask(cause.notna(), 0) for name in table.columns.intersection(_SUPPORT_COLUMNS)}
    reason = cause.fillna(NOTHING_TO_COUNT).where(values["value"].isna(), table.get("reason"))
    return table.assign(**values, **support, reason=reason.astype("string"))


def add_repeat_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Give a table with intervals the columns of repeats and of methods that it lacks, as for one repeat."""
    variants = [variant for variant, (_, low, _) in VARIANT_COLUMNS.items() if low in table]
    if not variants:
        return table
    defaults = {SD_COLUMNS[variant]: np.nan for variant in variants} | {"repeats": 1}
    methods = dict.fromkeys((METHOD_COLUMNS[variant] for variant in variants), "string")
    table = table.assign(
        **{name: value for name, value in (defaults | dict.fromkeys(methods)).items() if name not in table}
    )
    return table.fillna({"repeats": 1}).astype(methods | {"repeats": "int64"})


def _join_metrics(values: MetricValues) -> Floats:
    return np.concatenate([np.empty(0), *values.values()])


def _create_value_columns(values: Floats, variant: str) -> Columns:
    nulls = np.full(len(values), np.nan)
    return dict(zip(VARIANT_COLUMNS[variant], (values, nulls, nulls), strict=True))


def _create_jackknife_columns(intervals: Sequence[Floats]) -> Columns:
    low, high = np.transpose(intervals)
    columns: Columns = dict(zip(VARIANT_COLUMNS[OFFICIAL][1:], (low, high), strict=True))
    return columns | {METHOD_COLUMNS[OFFICIAL]: np.where(np.isnan(low), np.array(None), JACKKNIFE_METHOD)}


def _create_long_table(keys: pd.DataFrame, metric_names: list[str], columns: Mapping[str, Array]) -> pd.DataFrame:
    """Return a row for each row of `keys` and each metric. `columns` have all keys of the first metric first."""
    table = keys.loc[keys.index.repeat(len(metric_names))].reset_index(drop=True)
    table["metric"] = pd.array(metric_names * len(keys), "str")
    ordered = sorted(columns, key=lambda name: name == "reason")
    return table.assign(**{name: columns[name].reshape(-1, len(keys)).T.ravel() for name in ordered})


def _compute_quartiles(values: Floats, weights: Floats) -> tuple[float, float, int]:
    if not len(values):
        return np.nan, np.nan, 0
    lower, upper = np.quantile(values, [0.25, 0.75], weights=weights, method="inverted_cdf")
    return float(lower), float(upper), len(values)
