"""Print a run's summary."""

from collections.abc import Iterator, Sequence
from itertools import product
from shutil import get_terminal_size

import pandas as pd

from ..metrics.analysis.results import ALL
from ..metrics.analysis.sentences import describe_errors
from ..metrics.base import CORRECTED, OFFICIAL
from ..metrics.result_tables import NOTHING_TO_COUNT, SD_COLUMNS, VARIANT_COLUMNS
from .output.formatting import MISSING_VALUE, escape_control_characters, format_interval
from .output.repeats import format_mean_and_sd
from .output.terminal import format_split_table
from .results import Results, read_validated_table
from .storage.run import Run
from .storage.schema import BASELINE_CONDITION, REPORT_FILE, RUN_INFO_FILE, SUBMISSIONS_DIRECTORY, RunInfo, SystemInfo

MAX_SYSTEMS_WITH_INTERVALS = 3
"""The intervals of more systems do not fit side by side."""

Rows = list[list[str]]


def print_summary(run: Run) -> None:
    """Print each system's values under the baseline condition, the failures, and the paths of the run's outputs."""
    systems = [system for system in run.info.merged_systems if not system.failure]
    tables: list[Rows] = []
    notes: list[str] = []
    if not run.info.is_labelled:
        notes += _list_submissions(run)
    elif systems:
        summary = read_validated_table(run, "summary", BASELINE_CONDITION)
        create_tables = _create_metric_rows if len(systems) <= MAX_SYSTEMS_WITH_INTERVALS else _create_system_rows
        tables += create_tables(run.info, systems, summary.set_index(["system", "metric"]))
        notes += _iter_footnotes(run.info, systems, summary)
        notes += _list_costliest_errors(run)
        results = Results([run])
        notes += results.list_omitted_class_notes()
        has_intervals = len(systems) <= MAX_SYSTEMS_WITH_INTERVALS
        notes.append(results.describe_intervals() if has_intervals else "Intervals are in the report.")
    for name, message in run.failures.items():
        notes.append(f"FAILED {name} {message}".splitlines()[0] + f" (more in {run.folder / RUN_INFO_FILE})")
    if (run.folder / REPORT_FILE).exists():
        notes.append(f"Report: {run.folder / REPORT_FILE}")
    blocks = [
        escape_control_characters(f"{run.info.name}: {run.info.data}"),
        *(format_split_table(rows, get_terminal_size().columns) for rows in tables),
        "\n".join(map(escape_control_characters, notes)),
    ]
    print("\n\n".join(filter(None, blocks)))


def _create_metric_rows(info: RunInfo, systems: Sequence[SystemInfo], summary: pd.DataFrame) -> Iterator[Rows]:
    """Yield one table with a row for each metric and a column for each system, with intervals."""
    official_headings = ["official"] * (OFFICIAL in info.variants)
    rows = [["", *(heading for system in systems for heading in (_format_name(system), *official_headings))]]
    for evaluator, spec in ((one, spec) for one in info.evaluators for spec in one.metrics):
        columns = ["value", "sd", "low", "high", "official", "official_sd"]
        cells = summary.reindex([(system.name, spec.name) for system in systems], columns=columns).to_numpy(float)
        rows.append([spec.title])
        for value, sd, low, high, official, official_sd in cells:
            rows[-1].append(f"{format_mean_and_sd(value, sd, spec)} {format_interval(low, high, spec)}".rstrip())
            if official_headings:
                rows[-1].append(
                    format_mean_and_sd(official, official_sd, spec) if OFFICIAL in evaluator.variants else ""
                )
    yield rows


def _create_system_rows(info: RunInfo, systems: Sequence[SystemInfo], summary: pd.DataFrame) -> Iterator[Rows]:
    """Yield tables with a row for each system: one for each built-in evaluator, and one for all plugin metrics."""
    groups = [(one.metrics, one.variants) for one in info.evaluators if not one.is_plugin]
    groups.append((tuple(spec for one in info.evaluators if one.is_plugin for spec in one.metrics), (CORRECTED,)))
    for specs, variants in (group for group in groups if group[0]):
        rows = [["", *(spec.title for spec in specs)]]
        for system, variant in product(systems, variants):
            columns = [VARIANT_COLUMNS[variant][0], SD_COLUMNS[variant]]
            values = summary.reindex([(system.name, spec.name) for spec in specs], columns=columns)
            cells = (
                format_mean_and_sd(value, sd, spec)
                for (value, sd), spec in zip(values.to_numpy(float), specs, strict=True)
            )
            rows.append([_format_name(system) if variant == CORRECTED else "  official", *cells])
        yield rows


def _iter_footnotes(info: RunInfo, systems: Sequence[SystemInfo], summary: pd.DataFrame) -> Iterator[str]:
    if any(system.oracle for system in systems):
        yield "* oracle-assisted: it receives the true source directions"
    yield from (f"{system.name}: {note}" for system in systems for note in system.settings.get("notes", ()))
    for system in systems:
        if (repeat_count := len(info.system_indices[system.name])) > 1:
            yield f"{system.name}: mean ± standard deviation of {repeat_count} repeats"
    null_rows = summary[summary["value"].isna() & ~summary["metric"].isin(list(info.metric_failures))]
    for name, column in null_rows.groupby("system", sort=False)["reason"]:
        reasons = set(column.dropna()) - {NOTHING_TO_COUNT}
        # "gives no directions" is redundant beside "gives no directions or distances"
        reasons -= {reason for reason in reasons for other in reasons if other.startswith(f"{reason} or ")}
        if reasons:
            yield f"{MISSING_VALUE} {name}: {'; '.join(sorted(reasons))}"
    if OFFICIAL in info.variants:
        yield "The values are corrected ones, except those marked official, which reproduce the edition's script."


def _list_costliest_errors(run: Run) -> list[str]:
    """Return one line for each system that has an error breakdown."""
    if not run.has_table("errors"):
        return []
    errors = run.table("errors", BASELINE_CONDITION)
    errors = errors[(errors["factor"] == ALL) & errors["label"].isna()].fillna({"ignored": ""})
    return [
        f"{system}{f' (ignoring {ignored})' if ignored else ''}: {describe_errors(rows)[0]}"
        for (system, ignored), rows in errors.groupby(["system", "ignored"], sort=False)
    ]


def _list_submissions(run: Run) -> Iterator[str]:
    yield "The test clips have no labels, so nothing is scored."
    for index, system in enumerate(run.info.systems):
        if not system.failure:
            yield f"Submission of {system.name}: {run.folder / SUBMISSIONS_DIRECTORY / str(index)}"


def _format_name(system: SystemInfo) -> str:
    return f"{system.name} *" if system.oracle else system.name
