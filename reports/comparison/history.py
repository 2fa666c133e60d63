"""Each metric over a series of runs, and its changes that exceed the gate's tolerance."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...metrics.base import MetricSpec
from ...metrics.uncertainty.estimates import ALPHA, MetricKey
from ...scenes.common.errors import InputError
from ...scenes.common.outputs import OutputFile
from ..comparability import find_differences
from ..folder import open_run_or_baseline
from ..output.document import Column, Table, create_table
from ..output.figures import Panel
from ..output.formatting import escape_control_characters, format_commit, format_estimate, format_heading
from ..output.html import render_template
from ..output.labels import shorten_paths
from ..output.plots import HistoryPoint, create_history_panel, create_run_axis
from ..results import IntervalEstimate, SystemResults
from ..storage.output_kinds import HISTORY
from ..storage.run import Run
from .gate_config import Gate
from .gate_file import resolve_gate
from .gate_validation import validate_gate_against_results
from .paired_tests import Change, compute_changes
from .seed_noise import compute_seed_noise
from .system_matching import match_systems

_MAX_EXPANDED_ROW_COUNT = 12


class Measurement(NamedTuple):
    """One system's value of one metric in one run."""

    run_index: int
    system: str
    """The system's name in that run."""
    series: str
    """The name under which `match_systems` joins the system with its versions in the other runs."""
    spec: MetricSpec
    estimate: IntervalEstimate
    previous_run_index: int | None
    """That of the system's previous run, if the two are comparable."""
    step: Change | None
    """The change since that run, if it exceeds the gate's tolerance and the seed noise, in either direction."""


@dataclass(frozen=True)
class History:
    runs: list[Run]
    """Oldest first."""
    points: list[Measurement]
    breaks: dict[int, list[str]]
    """By run index, how the run's test differs from that of the previous run."""

    @property
    def names(self) -> list[str]:
        """Each run's file name, with as many parent directories as distinguish it from the other runs."""
        return shorten_paths([run.folder for run in self.runs])

    @property
    def labels(self) -> list[str]:
        """Each run's commit or, if that is not unique, its name."""
        commits = [format_commit(run.info.commit) for run in self.runs]
        return [
            commit if commit and commits.count(commit) == 1 else name
            for commit, name in zip(commits, self.names, strict=True)
        ]

    @property
    def steps(self) -> list[Measurement]:
        return [point for point in self.points if point.step]

    @property
    def table(self) -> pd.DataFrame:
        """One row per run, system and metric."""
        rows = []
        for point in self.points:
            run, estimate = self.runs[point.run_index], point.estimate
            keys = str(run.folder), run.info.commit, _get_utc_date(run), point.system, point.spec.name
            rows.append(
                (
                    *keys,
                    estimate.value,
                    estimate.low,
                    estimate.high,
                    estimate.reason,
                    point.step and point.step.change,
                    point.series,
                )
            )
        columns = ["run", "commit", "date", "system", "metric", "value", "low", "high", "reason", "step", "series"]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(["low", "high", "step"], float))


def history(
    runs: Sequence[str | Path | Run],
    out: str | Path | None = None,
    *,
    gate: Gate | str | Path | None = None,
    column: str | None = None,
) -> History:
    """Track each system's metrics over runs, in the order of their dates.

    Args:
        runs: Run directories or baseline files.
        out: An HTML file to write.
        gate: The tolerances that make a change a step, or a YAML file with them. By default, the newest run's.
        column: "corrected" or, for runs that are scored by a DCASE edition's rules, "official". It replaces the gate's.
    """
    sources = [runs] if isinstance(runs, str | Path | Run) else runs
    sorted_runs = sorted(map(open_run_or_baseline, sources), key=_get_utc_date)
    if not sorted_runs:
        raise InputError("a history needs at least one run")
    output = None if out is None else OutputFile(out, HISTORY, [gate, *(run.folder for run in sorted_runs)])
    gate, format_error = resolve_gate(gate, column, sorted_runs[-1])
    systems_by_run = match_systems(sorted_runs, gate.column)
    named_systems = [item for systems in systems_by_run for item in systems.items()]
    validate_gate_against_results(gate, named_systems, format_error)

    differences = {index: find_differences(*pair) for index, pair in enumerate(pairwise(sorted_runs), 1)}
    breaks = {index: descriptions for index, descriptions in differences.items() if descriptions}
    result = History(sorted_runs, list(_iter_measurements(systems_by_run, gate)), breaks)
    if output:
        oracle_systems = {name for name, system in named_systems if system.info.oracle}
        output.write(_render_html(result, oracle_systems, gate.column))
    return result


def _get_utc_date(run: Run) -> datetime:
    return run.info.date.astimezone(UTC)


def _iter_measurements(systems_by_run: Sequence[dict[str, SystemResults]], gate: Gate) -> Iterator[Measurement]:
    latest_indices: dict[str, int] = {}
    for run_index, systems in enumerate(systems_by_run):
        for name, system in systems.items():
            if system.info.failure:
                continue
            previous_index, steps = latest_indices.get(name), {}
            if previous_index is not None:
                previous = systems_by_run[previous_index][name]
                if find_differences(previous.run, system.run):
                    previous_index = None
                else:
                    steps = _find_steps(name, previous, system, gate)
            specs = system.run.info.metrics
            for metric, estimate in system.load_headline(gate.column).items():
                step = steps.get(metric)
                yield Measurement(run_index, system.info.name, name, specs[metric], estimate, previous_index, step)
            latest_indices[name] = run_index


def _find_steps(system_name: str, before: SystemResults, after: SystemResults, gate: Gate) -> dict[str, Change]:
    old, new = (system.load_estimates(variant=gate.column) for system in (before, after))
    steps = {}
    for change in compute_changes(old, new, list(map(MetricKey, new.specs))):
        tolerance = gate.get_tolerance(system_name, change.spec)
        if tolerance is not None and change.exceeds_tolerance(max(tolerance, compute_seed_noise(change, ALPHA / 2))):
            steps[change.key.metric] = change
    return steps


class _SeriesView(NamedTuple):
    """The page's section on one system."""

    title: str
    is_oracle: bool
    panels: list[Panel]
    table: Table


def _render_html(result: History, oracle_systems: Collection[str], variant: str) -> str:
    by_series: dict[str, list[Measurement]] = defaultdict(list)
    for point in result.points:
        by_series[point.series].append(point)
    descriptions = list(map(_describe_run, result.runs, result.names, strict=True))
    views = []
    for number, (series, points) in enumerate(by_series.items(), 1):
        names = [name for name, _ in groupby(point.system for point in points)]
        title = " → ".join(names if len(names) <= 4 else [names[0], "…", names[-1]])
        panels = list(_iter_panels(result, points, descriptions))
        table = _create_value_table(f"values-{number}", points, descriptions, has_several_names=len(names) > 1)
        views.append(_SeriesView(title, series in oracle_systems, panels, table))
    return render_template(
        "comparison/templates/history.html",
        history=result,
        run_descriptions=descriptions,
        views=views,
        variant=variant,
        methods=sorted({point.estimate.method for point in result.points if point.estimate.method}),
    )


def _describe_run(run: Run, name: str) -> str:
    details = [f"{_get_utc_date(run):%Y-%m-%d %H:%M}", format_commit(run.info.commit)]
    return escape_control_characters(f"{name} ({', '.join(filter(None, details))})")


def _get_scale_key(point: Measurement) -> str:
    """Return a key that differs between metrics, and for one metric if its unit or its direction changes."""
    return f"{point.spec.name} {format_heading(point.spec, with_unit=True)}"


def _iter_panels(result: History, points: Sequence[Measurement], run_descriptions: Sequence[str]) -> Iterator[Panel]:
    x_axis = create_run_axis(result.labels, list(map(_get_utc_date, result.runs)))
    by_scale: dict[str, list[Measurement]] = defaultdict(list)
    for point in points:
        by_scale[_get_scale_key(point)].append(point)
    for measurements in by_scale.values():
        plotted: list[HistoryPoint] = []
        for one in measurements:
            estimate = one.estimate.value, one.estimate.low, one.estimate.high
            is_connected = bool(plotted) and plotted[-1].run_index == one.previous_run_index
            is_improvement = one.step.loss < 0 if one.step else None
            tooltip = f"{run_descriptions[one.run_index]}: {format_estimate(*estimate, one.spec)}"
            plotted.append(HistoryPoint(one.run_index, *estimate, is_connected, is_improvement, tooltip))
        column = Column.from_metric(measurements[-1].spec)
        yield create_history_panel(column.heading, plotted, x_axis, result.breaks, column.definition)


def _create_value_table(
    name: str, points: Sequence[Measurement], run_descriptions: Sequence[str], has_several_names: bool
) -> Table:
    rows = []
    for point in points:
        run = (f"{point.system} in " if has_several_names else "") + run_descriptions[point.run_index]
        rows.append({"run": run, "metric": _get_scale_key(point), **point.estimate._asdict()})
    columns = {_get_scale_key(point): Column.from_metric(point.spec) for point in points}
    table = create_table(name, "Table of values", "", pd.DataFrame(rows), {"run": "Run"}, columns)
    table.is_collapsed = len(table.rows) > _MAX_EXPANDED_ROW_COUNT
    return table
