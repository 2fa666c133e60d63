"""The results of one or more comparable runs, as the report, the leaderboard, the history and the gate read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan
from typing import NamedTuple

import pandas as pd

from ..metrics.base import CORRECTED, OFFICIAL
from ..metrics.registry import TIMING_METRICS, EvaluatorSpec
from ..metrics.result_tables import RESULT_TABLES, VARIANT_COLUMNS, add_repeat_columns
from ..metrics.uncertainty.estimates import Estimates, MetricEstimates, MetricKey
from ..metrics.uncertainty.units import JACKKNIFE_METHOD
from ..scenes.common.errors import ConfigError, CorruptRunError, InputError, format_suggestion
from ..scenes.common.notes import merge_notes
from .comparability import validate_comparable
from .interval_notes import describe_intervals, describe_seeds, iter_omitted_class_notes
from .output.formatting import escape_control_characters
from .storage.estimates import StoredResult
from .storage.files import detect_corruption
from .storage.run import Run
from .storage.schema import BASELINE_CONDITION, SystemInfo

TIMING_SPECS = {spec.name: spec for spec in TIMING_METRICS}
_REQUIRED_COLUMNS = {
    "summary": "system condition metric value",
    "timings": "system condition metric value",
    "scenes": "system condition scene metric value",
    "slices": "system condition factor level metric value",
    "classes": "system condition label metric value",
    "confusions": "system condition file_class label value",
    "curves": "system condition factor level distance value",
    "catalogue": "scene azimuths mode weight",
    "clips": "system clip scene file seconds error_rate spectrogram audio audio_note",
    "clip_events": "system clip kind onset offset label azimuth",
}


class IntervalEstimate(NamedTuple):
    """A metric's value and its 95% interval."""

    value: float
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    """Why there is no interval."""
    sd: float | None = None
    """The standard deviation of the repeats' values. None with one repeat."""
    method: str | None = None
    """The name of the interval's method."""


class Difference(NamedTuple):
    """A paired difference, with its 95% interval and its two-sided p-value. What is unknown is NaN."""

    value: float
    low: float
    high: float
    p_value: float

    @classmethod
    def from_estimates(cls, difference: Estimates) -> Difference:
        """Convert a single estimate of a difference."""
        value, half_width = difference.value.item(), difference.half_width.item()
        return cls(value, value - half_width, value + half_width, difference.p_value.item())


@dataclass(eq=False)
class SystemResults:
    """The results of one system in one run, with all its repeats. `variant` is always one of `run.info.variants`."""

    run: Run
    index: int
    """The index in `run.info.systems` of the system, or of its first repeat."""
    label: str
    """Its name, followed by its run's name if several runs have a system of that name."""
    _estimates: dict[tuple[str, str], MetricEstimates] = field(default_factory=dict, repr=False)
    _repeats: dict[tuple[str, str], list[MetricEstimates]] = field(default_factory=dict, repr=False)

    @cached_property
    def info(self) -> SystemInfo:
        first = self.run.info.systems[self.index]
        return next(one for one in self.run.info.merged_systems if one.name == (first.repeat_of or first.name))

    @property
    def repeat_indices(self) -> list[int]:
        """The index in `run.info.systems` of each repeat."""
        return self.run.info.system_indices[self.info.name]

    @property
    def repeat_count(self) -> int:
        return len(self.repeat_indices)

    @property
    def display_label(self) -> str:
        """The label on one line, with a suffix if the system is oracle-assisted. Joined tables use it."""
        return escape_control_characters(self.label) + (" (oracle-assisted)" if self.info.oracle else "")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The system's rows of the table `summary`, under all conditions."""
        return self._read_rows("summary")

    @cached_property
    def conditions(self) -> list[str]:
        """The conditions that have results, with the baseline first. A failed system has none."""
        return [] if self.info.failure else list(dict.fromkeys([BASELINE_CONDITION, *self.summary["condition"]]))

    @cached_property
    def timings(self) -> dict[str, float]:
        """The values of `TIMING_METRICS` under the baseline condition. Scored predictions have none."""
        if self.info.failure or not self.run.has_table("timings"):
            return {}
        values = self.read_values("timings", "metric").dropna()
        return {name: float(value) for name, value in values.items() if name in TIMING_SPECS}

    def load_estimates(self, condition: str = BASELINE_CONDITION, variant: str = CORRECTED) -> MetricEstimates:
        """Return the values and bootstrap resamples of all metrics on all slices. The result is cached."""
        if (condition, variant) not in self._estimates:
            repeats = self._load_repeats(condition, variant)
            merged = Estimates.from_repeats([repeat.estimates for repeat in repeats])
            self._estimates[condition, variant] = replace(repeats[0], estimates=merged)
        return self._estimates[condition, variant]

    def _load_repeats(self, condition: str, variant: str) -> list[MetricEstimates]:
        if (condition, variant) not in self._repeats:
            stored = (StoredResult(self.run, index, condition) for index in self.repeat_indices)
            self._repeats[condition, variant] = [one.load_estimates(variant) for one in stored]
        return self._repeats[condition, variant]

    def load_headline(self, variant: str = CORRECTED) -> dict[str, IntervalEstimate]:
        """Return each metric that has a value under the baseline condition, with the interval of `summary`."""
        estimates = self.load_estimates(variant=variant)
        keys = [key for key in map(MetricKey, self.run.info.metrics) if not isnan(estimates.get_value(key))]
        method = self.run.evaluation_set.units.describe_method(has_repeats=self.repeat_count > 1)
        jackknife_intervals = self._read_jackknife_intervals() if variant == OFFICIAL else {}
        headline = {}
        for key, sd, (low, high, reason) in zip(
            keys, estimates[keys].sd, estimates.compute_intervals(keys), strict=True
        ):
            estimate = IntervalEstimate(estimates.get_value(key), sd=None if isnan(sd) else float(sd))
            if key.metric in jackknife_intervals:
                low, high = jackknife_intervals[key.metric]
                estimate = estimate._replace(low=low, high=high, method=JACKKNIFE_METHOD)
            elif not self.has_resamples(key.metric):
                estimate = estimate._replace(reason="no interval: the run stores no statistics for them")
            elif reason:
                estimate = estimate._replace(reason=reason)
            else:
                estimate = estimate._replace(low=low, high=high, method=method)
            headline[key.metric] = estimate
        return headline

    def _read_jackknife_intervals(self) -> dict[str, tuple[float, float]]:
        rows = self.summary.reindex(columns=["condition", "metric", "official_low", "official_high", "official_method"])
        rows = rows[
            rows["official_method"].eq(JACKKNIFE_METHOD).fillna(False) & (rows["condition"] == BASELINE_CONDITION)
        ]
        return {name: (low, high) for _, name, low, high, _ in rows.itertuples(index=False)}

    def compare_condition(self, condition: str, metric: str, variant: str = CORRECTED) -> Difference:
        """Return the value under `condition` less that under the baseline, paired by resample and by repeat."""
        keys = [MetricKey(metric)]
        pairs = zip(
            self._load_repeats(condition, variant), self._load_repeats(BASELINE_CONDITION, variant), strict=True
        )
        return Difference.from_estimates(
            Estimates.from_repeats([after[keys] - before[keys] for after, before in pairs])
        )

    def has_resamples(self, metric: str) -> bool:
        """Return whether the run stores statistics or replicates of `metric`, and not only its value."""
        return metric in self.run.resampled_metrics

    def load_scene_values(self, metric: str, condition: str, variant: str = CORRECTED) -> pd.Series:
        """Return the value of `metric` for each scene."""
        stored = (StoredResult(self.run, index, condition) for index in self.repeat_indices)
        return pd.concat([one.load_scene_values(metric, variant) for one in stored], axis=1).mean(axis=1)

    def list_omitted_class_notes(self, variant: str = CORRECTED) -> list[str]:
        """Return the notes that name the classes which a macro mean omits under the baseline condition."""
        summary, classes = (self._read_rows(name, BASELINE_CONDITION) for name in ("summary", "classes"))
        with detect_corruption(self.run.folder):
            return list(iter_omitted_class_notes(self.run.info, summary, classes, variant))

    def read_values(
        self, table_name: str, index: str | list[str], condition: str = BASELINE_CONDITION, variant: str = CORRECTED
    ) -> pd.Series:
        """Return the system's values in a long table, indexed by the columns `index`."""
        rows = self._read_rows(table_name, condition)
        with detect_corruption(self.run.folder):
            return rows.set_index(index)[VARIANT_COLUMNS[variant][0]].astype(float)

    def _read_rows(self, table_name: str, condition: str | None = None) -> pd.DataFrame:
        rows = _read_checked_table(self.run, table_name, condition)
        return rows[rows["system"] == self.info.name]


class Results:
    """One or more runs on the same test data. A run that is given twice counts once.

    Attributes:
        info: That of the first run, for what all runs share.
        systems: Those of all runs, with unique labels.
        finished_systems: Those that did not fail.
        conditions: Those of any run, without the baseline.
        evaluators: Those of any run. The first has the main metrics and the ranking metrics.
        metrics: The specs of the evaluators' metrics, by name.
        specs: `metrics`, followed by `TIMING_METRICS`.

    Raises:
        IncomparableRunsError: See `validate_comparable`.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = list({run.folder.resolve(): run for run in runs}.values())
        validate_comparable(self.runs)
        self.info = self.runs[0].info
        self.systems = _create_system_results(self.runs)
        self.finished_systems = [system for system in self.systems if not system.info.failure]
        self.conditions = list({one.name: one for run in self.runs for one in run.info.conditions}.values())
        self.evaluators = _merge_evaluators(self.runs)
        self.metrics = {spec.name: spec for evaluator in self.evaluators for spec in evaluator.metrics}
        self.specs = self.metrics | TIMING_SPECS
        self.has_resynthesis = any(run.info.is_resynthesis for run in self.runs)
        self._tables: dict[tuple[str, bool], pd.DataFrame] = {}

    def read_table(self, name: str, condition: str | None = None, *, is_optional: bool = False) -> pd.DataFrame:
        """Return the rows of all runs, or only those of `condition`, with each `display_label` as `system`.

        A run that lacks the table is an error, unless `is_optional`. The result is cached, so do not modify it.
        """
        if (name, is_optional) not in self._tables:
            runs = [run for run in self.runs if not is_optional or run.has_table(name)]
            self._tables[name, is_optional] = self._join_tables(name, runs)
        table = self._tables[name, is_optional]
        return table if condition is None else table[table["condition"] == condition]

    def compare_systems(
        self,
        first: SystemResults,
        second: SystemResults,
        metric: str,
        variant: str = CORRECTED,
        condition: str = BASELINE_CONDITION,
    ) -> Difference:
        """Return the value of `second` less that of `first`. The test includes the variance between seeds."""
        before, after = (system.load_estimates(condition, variant) for system in (first, second))
        validate_paired([before, after])
        return Difference.from_estimates(after[[MetricKey(metric)]] - before[[MetricKey(metric)]])

    def describe_intervals(self, variant: str = CORRECTED) -> str:
        """Return one or two sentences on the method of the intervals of `variant`, and on what they cover."""
        return describe_intervals(self.runs[0].evaluation_set.units, self._repeat_counts, variant)

    def list_notes(self, variant: str = CORRECTED) -> list[str]:
        """Return the notes on systems with one seed, and on the classes that a macro mean omits."""
        return [*filter(None, [describe_seeds(self._repeat_counts)]), *self.list_omitted_class_notes(variant)]

    def list_omitted_class_notes(self, variant: str = CORRECTED) -> list[str]:
        """Return those of all systems. A note that only some have starts with their labels."""
        systems = self.finished_systems if self.info.is_labelled else []
        return merge_notes({system.label: system.list_omitted_class_notes(variant) for system in systems})

    @property
    def _repeat_counts(self) -> dict[str, int]:
        return {system.label: system.repeat_count for system in self.finished_systems}

    def _join_tables(self, name: str, runs: Sequence[Run]) -> pd.DataFrame:
        tables = []
        for run in runs:
            if systems := [system for system in self.finished_systems if system.run is run]:
                table = read_validated_table(run, name)
                # A table without means over repeats is represented by the first repeat.
                labels = {
                    key: one.display_label
                    for one in systems
                    for key in (one.info.name, run.info.systems[one.index].name)
                }
                tables.append(table.assign(system=table["system"].map(labels)).dropna(subset="system"))
        if not tables:
            return pd.DataFrame(columns=_REQUIRED_COLUMNS.get(name, "system condition").split())
        return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def read_validated_table(run: Run, name: str, condition: str | None = None) -> pd.DataFrame:
    """Return a table with the columns of repeats and methods that earlier runs lack. See `_read_checked_table`."""
    return add_repeat_columns(_read_checked_table(run, name, condition))


def _read_checked_table(run: Run, name: str, condition: str | None) -> pd.DataFrame:
    """Return `run.table(name, condition)`. Raise `CorruptRunError` if it lacks a column that every format has."""
    table = run.table(name, condition)
    required_columns = _REQUIRED_COLUMNS.get(name, "").split()
    if name in RESULT_TABLES:
        required_columns += [VARIANT_COLUMNS[variant][0] for variant in run.info.variants]
    if missing_columns := [column for column in required_columns if column not in table]:
        raise CorruptRunError(f"{run.folder / name}.parquet: damaged (it has no column '{missing_columns[0]}')")
    return table


def validate_variant(runs: Iterable[Run], variant: str) -> None:
    """Raise `InputError` unless every run has scores of `variant`, which users choose with `column`."""
    if variant not in VARIANT_COLUMNS:
        raise ConfigError(f"there is no column '{variant}'; {format_suggestion(variant, VARIANT_COLUMNS)}")
    for run in runs:
        if not run.info.is_labelled:
            raise InputError(f"{run.folder}: its test clips have no labels, so it has submissions and no scores")
        if variant not in run.info.variants:
            raise ConfigError(
                f"{run.folder}: has no {variant} column; only runs that are scored by a DCASE edition's rules have one"
            )


def validate_paired(all_estimates: Iterable[MetricEstimates]) -> None:
    """Raise `CorruptRunError` unless `all_estimates` have the same resampling units and slices."""
    if len({(one.estimates.design, frozenset(key[1:] for key in one.keys)) for one in all_estimates}) > 1:
        raise CorruptRunError("the runs have equal fingerprints, but their recordings or slices differ; one is damaged")


def _merge_evaluators(runs: Sequence[Run]) -> list[EvaluatorSpec]:
    by_metric_names: dict[tuple[str, ...], EvaluatorSpec] = {}
    for run in runs:
        for evaluator in run.info.evaluators:
            by_metric_names.setdefault(tuple(spec.name for spec in evaluator.metrics), evaluator)
    return list(by_metric_names.values())


def _create_system_results(runs: Sequence[Run]) -> list[SystemResults]:
    """Disambiguate equal system names by the run's name, then by its path, then by a number."""
    name_counts = Counter(name for run in runs for name in run.info.system_indices)
    pair_counts = Counter((name, run.folder.resolve().name) for run in runs for name in run.info.system_indices)
    systems: list[SystemResults] = []
    used_labels: set[str] = set()
    for run in runs:
        run_name = run.folder.resolve().name
        for name, indices in run.info.system_indices.items():
            system = SystemResults(run, indices[0], name)
            if name_counts[name] > 1:
                system.label += f" ({run_name if pair_counts[name, run_name] == 1 else run.folder})"
            while used_labels & {system.label, system.display_label}:
                system.label += f" #{len(systems) + 1}"
            used_labels |= {system.label, system.display_label}
            systems.append(system)
    return systems
