"""The regression gate: check a run against its baseline."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from ...metrics.base import MetricSpec
from ...metrics.families import drop_unselected_families
from ...metrics.result_tables import NOTHING_TO_COUNT
from ...metrics.uncertainty.estimates import ROUNDING, MetricKey
from ...scenes.common.notes import merge_notes
from ...scenes.common.wording import format_count
from ..comparability import validate_comparable
from ..interval_notes import describe_seeds
from ..output.formatting import format_interval, format_number
from ..results import TIMING_SPECS, SystemResults
from ..storage.run import Run
from ..storage.schema import BASELINE_CONDITION
from .gate_config import ErrorFormatter, Gate, format_gate_error
from .gate_validation import validate_gate_against_results
from .largest_changes import find_largest_changes
from .paired_tests import Change, SliceTest, compute_changes, find_regressed_slices
from .seed_noise import SLICE_SHARE, compute_gate_noise, has_seed_noise
from .system_matching import match_systems, select_systems


class Check(NamedTuple):
    name: str
    failure: str | None = None


@dataclass
class Section:
    """The checks of one system under one condition, or of one failed plugin metric."""

    system: str
    condition: str = BASELINE_CONDITION
    oracle: bool = False
    changes: list[Change] = field(default_factory=list)
    tolerances: dict[str, float] = field(default_factory=dict)
    """Of the gated metrics."""
    seed_noise: dict[str, float] = field(default_factory=dict)
    """For the gated metrics whose repeats differ: the largest loss that the choice of seeds explains."""
    repeat_counts: tuple[int, int] | None = None
    """In the baseline and in the run, if both have results."""
    checks: list[Check] = field(default_factory=list)
    slices: list[Change] = field(default_factory=list)
    """The significant regressions on slices, in descending order of `normalize_loss`."""
    largest_changes: list[Change] = field(default_factory=list)
    """The scenes and classes that changed most, in the metric that changed most."""
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.system if self.condition == BASELINE_CONDITION else f"{self.system} under {self.condition}"

    @property
    def distinct_slices(self) -> list[Change]:
        """Each slice of `slices` once, with the metric of the largest loss."""
        by_slice: dict[tuple[str, str], Change] = {}
        for change in self.slices:
            by_slice.setdefault((change.key.factor, change.key.level), change)
        return list(by_slice.values())

    def normalize_loss(self, change: Change) -> float:
        """Return the loss in multiples of the tolerance, which orders metrics with different units."""
        return change.loss / max(self.tolerances[change.key.metric], ROUNDING)


@dataclass(frozen=True)
class Comparison:
    baseline: Run
    run: Run
    gate: Gate
    sections: list[Section]
    system_names: Sequence[str] = ()
    """Those of the baseline and of the run, if one system of each was chosen."""

    @property
    def notes(self) -> list[str]:
        """How the changes were tested, and which comparisons have a side with one seed."""
        counts = {section.system: section.repeat_counts for section in self.sections if section.repeat_counts}
        if not counts:
            return []
        method = self.run.evaluation_set.units.describe_method(
            has_repeats=any(max(pair) > 1 for pair in counts.values())
        )
        sides = "the baseline", "the run"
        caveats = {name: [describe_seeds(dict(zip(sides, pair, strict=True)))] for name, pair in counts.items()}
        return [f"Intervals and two-sided p-values of the changes: paired {method}.", *merge_notes(caveats)]

    @property
    def failures(self) -> list[str]:
        return [f"{section.title}: {failure}" for section in self.sections for _, failure in section.checks if failure]

    @property
    def passed(self) -> bool:
        return not self.failures


def compare_runs(
    baseline: Run,
    run: Run,
    gate: Gate,
    format_error: ErrorFormatter = format_gate_error,
    system_names: Sequence[str] = (),
) -> Comparison:
    """Apply `gate` to every system and condition of either run. `format_error` locates errors in the gate.

    With `system_names`, the second of them in `run` is checked against the first in `baseline`.
    """
    validate_comparable([baseline, run])
    runs = [baseline, run]
    old_systems, new_systems = (
        select_systems(runs, system_names, gate.column) if system_names else match_systems(runs, gate.column)
    )
    if system_names:  # the limits of the other systems do not apply
        others = run.info.system_indices.keys() - new_systems.keys()
        gate = gate.model_copy(
            update={"systems": {name: one for name, one in gate.systems.items() if name not in others}}
        )
    validate_gate_against_results(gate, [*old_systems.items(), *new_systems.items()], format_error)
    compared = drop_unselected_families(
        baseline.info.evaluators, run.info.evaluators, run.info.settings.get("metrics", ())
    )
    specs = {spec.name: spec for one in compared for spec in one.metrics} | run.info.metrics | TIMING_SPECS

    sections = [_create_failed_section(f"metric {name}", text) for name, text in run.info.metric_failures.items()]
    slice_tests: list[tuple[Section, SliceTest]] = []
    for name in old_systems | new_systems:
        before, after = old_systems.get(name), new_systems.get(name)
        if after is None:
            sections.append(Section(name, checks=[Check("finished", "is missing from the run")]))
            continue
        if after.info.failure:
            sections.append(_create_failed_section(name, after.info.failure))
            continue
        old_conditions = before.conditions if before else []
        for condition in dict.fromkeys([*after.conditions, *old_conditions]):
            section = Section(name, condition, after.info.oracle)
            sections.append(section)
            if condition not in after.conditions:
                section.checks.append(Check("finished", "this condition is missing from the run"))
            elif before and condition in old_conditions:
                slice_tests.append((section, _compare_systems(section, before, after, gate, specs)))
            else:
                section.notes.append("Not in the baseline, so there is nothing to compare it with.")
            if condition == BASELINE_CONDITION:
                section.checks += _check_floors(after, new_systems.values(), gate, specs)

    _check_tolerances([section for section, _ in slice_tests], gate, _select_primary_metric(run))
    if gate.slices:
        significance = gate.significance * (SLICE_SHARE if any(section.seed_noise for section in sections) else 1)
        regressions = find_regressed_slices([test for _, test in slice_tests], significance)
        for (section, test), changes in zip(slice_tests, regressions, strict=True):
            _check_slices(section, test, changes)
    return Comparison(baseline, run, gate, sections, system_names)


def _select_primary_metric(run: Run) -> str | None:
    names = run.info.evaluators[0].ranking_metrics
    return max(names, key=lambda name: run.info.metrics[name].is_primary, default=None)


def _create_failed_section(name: str, message: str) -> Section:
    return Section(name, checks=[Check("finished", f"failed: {message}".splitlines()[0])])


def _compare_systems(
    section: Section, before: SystemResults, after: SystemResults, gate: Gate, specs: Mapping[str, MetricSpec]
) -> SliceTest:
    """Add the changes of the headline values and their tolerances to `section`. Return the test of its slices."""
    old, new = (system.load_estimates(section.condition, gate.column) for system in (before, after))
    changes = compute_changes(old, new, [MetricKey(name) for name in specs if name not in TIMING_SPECS])
    for name, spec in TIMING_SPECS.items():
        if section.condition == BASELINE_CONDITION and gate.get_tolerance(section.system, spec) is not None:
            changes.append(Change.from_values(spec, before.timings.get(name, nan), after.timings.get(name, nan)))
    section.changes = [change for change in changes if not (isnan(change.before) and isnan(change.after))]
    section.repeat_counts = before.repeat_count, after.repeat_count
    _select_tolerances(section, gate, after)

    resampled = [one for one in section.changes if all(side.has_resamples(one.key.metric) for side in (before, after))]
    if any(isnan(change.low) and not isnan(change.change) for change in resampled):
        section.notes.append(f"Some changes have no interval: {new.missing_interval_reason}.")
    if after.info.oracle and not before.info.oracle:
        section.notes.append("The system is now oracle-assisted, which it was not in the baseline.")
    for name in before.run.info.metric_failures:
        section.notes.append(f"The metric {name} failed in the baseline, so there is nothing to compare it with.")
    if spec_of_largest := _select_most_changed_metric(section, resampled):
        section.largest_changes = find_largest_changes(before, after, spec_of_largest, section.condition, gate.column)
    return SliceTest(
        old, new, {name: gate.get_minimum_effect(section.system, specs[name]) for name in section.tolerances}
    )


def _select_tolerances(section: Section, gate: Gate, after: SystemResults) -> None:
    summary = after.summary.reindex(columns=["condition", "metric", "reason"])
    empty_metrics = {
        *summary["metric"][(summary["condition"] == section.condition) & summary["reason"].isin([NOTHING_TO_COUNT])]
    }
    for change in section.changes:
        spec, tolerance = change.spec, gate.get_tolerance(section.system, change.spec)
        if spec.has_fixed_support and spec.name in empty_metrics and isnan(change.after):
            section.notes.append(f"{spec.title} is not gated: the references have nothing for it to count.")
        elif tolerance is not None and not isnan(change.before):
            section.tolerances[spec.name] = tolerance


def _check_tolerances(sections: Sequence[Section], gate: Gate, primary_metric: str | None) -> None:
    """Put a check for each gated metric before each section's other checks."""
    gated = [(one, change) for one in sections for change in one.changes if change.key.metric in one.tolerances]
    is_primary = [(one.condition, change.key.metric) == (BASELINE_CONDITION, primary_metric) for one, change in gated]
    all_noise = compute_gate_noise([change for _, change in gated], is_primary, gate.significance)
    for (section, change), noise in reversed(list(zip(gated, all_noise, strict=True))):
        name, failure = change.key.metric, None
        if gate.seed_noise and has_seed_noise(change):
            section.seed_noise[name] = noise
        if isnan(change.after):
            failure = f"{name} was {format_number(change.before, change.spec)} and now has no value"
        elif change.is_regression(max(section.tolerances[name], section.seed_noise.get(name, 0))):
            failure = f"{_describe_change(change)}, past the tolerance of {section.tolerances[name]:g}"
            if name in section.seed_noise:
                failure += f" and the seed noise of {format_number(noise, change.spec)}"
        section.checks.insert(0, Check(name, failure))


def _select_most_changed_metric(section: Section, changes: Collection[Change]) -> MetricSpec | None:
    """Prefer a metric that fails its tolerance, and otherwise the largest change in either direction."""
    losses = {
        change.spec: section.normalize_loss(change)
        for change in changes
        if change.key.metric in section.tolerances and change.exceeds_tolerance(0)
    }
    return max(losses, key=lambda spec: (losses[spec] > 1, abs(losses[spec])), default=None)


def _describe_change(change: Change) -> str:
    before, after = (format_number(value, change.spec) for value in (change.before, change.after))
    difference = format_number(change.change, change.spec, signed=True)
    if interval := format_interval(change.low, change.high, change.spec, signed=True):
        difference += f", 95% interval {interval}"
    return f"{change.key.metric} went from {before} to {after} ({difference})"


def _check_slices(section: Section, test: SliceTest, regressions: list[Change]) -> None:
    section.slices = sorted(regressions, key=section.normalize_loss, reverse=True)
    keys, reason = test.after.slice_keys, test.after.missing_interval_reason
    is_untested = np.isnan(test.differences.standard_error)
    if is_untested.all():
        section.notes.append(f"No slice was tested: {reason if keys else 'there are none'}.")
        return
    failure = None
    if section.slices:
        worst, *others = section.distinct_slices
        failure = f"the slice {describe_slice(worst.key)} is significantly worse: {_describe_change(worst)}"
        if others:
            failure += f"; so {'is' if len(others) == 1 else 'are'} {format_count(len(others), 'other slice')}"
    section.checks.append(Check("slices", failure))
    untested_slices = dict.fromkeys(
        describe_slice(change.key)
        for change in compute_changes(test.before, test.after, list(compress(test.keys, is_untested)))
        if test.exceeds_minimum_effect(change)
    )
    if untested_slices:
        section.notes.append(f"Worse but not tested: {', '.join(untested_slices)}; {reason}.")


def describe_slice(key: MetricKey) -> str:
    return f"{key.factor} = {key.level}"


def _check_floors(
    system: SystemResults, all_systems: Collection[SystemResults], gate: Gate, specs: Mapping[str, MetricSpec]
) -> Iterator[Check]:
    system_floors = gate.get_system_limits(system.info.name).floors
    for name, floor in (gate.floors | system_floors).items():
        value, check_name = _get_headline_value(system, name, gate.column), f"floor of {name}"
        if not isnan(value):
            is_violated = Change.from_values(specs[name], floor, value).is_regression(0)
            side = "below its floor" if specs[name].higher_is_better else "above its limit"
            yield Check(check_name, f"{name} is {value:.5g}, {side} of {floor:g}" if is_violated else None)
        # A common floor skips the systems without that metric, provided that it applies to at least one system.
        elif name in system_floors or all(isnan(_get_headline_value(one, name, gate.column)) for one in all_systems):
            yield Check(check_name, f"{name} has a floor of {floor:g} and no value")


def _get_headline_value(system: SystemResults, metric: str, variant: str) -> float:
    if system.info.failure:
        return nan
    return system.timings.get(metric, system.load_estimates(variant=variant).get_value(MetricKey(metric)))
