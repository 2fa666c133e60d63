"""`leaderboard`, and its result as HTML, Parquet, JSON, Markdown and text."""

from collections.abc import Sequence
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic_core import to_json

from ...metrics.base import MetricSpec
from ...scenes.common.errors import InputError
from ...scenes.common.outputs import OutputFile
from ..folder import open_run_or_baseline
from ..output.factors import format_condition, format_slice
from ..output.figures import Panel
from ..output.formatting import (
    MISSING_VALUE,
    escape_control_characters,
    escape_markdown,
    format_definition,
    format_heading,
    format_interval,
    format_markdown_table,
)
from ..output.html import render_template
from ..output.plots import CostPoint, create_cost_panel
from ..output.repeats import format_mean_and_sd
from ..output.terminal import format_table
from ..results import IntervalEstimate, Results
from ..storage.output_kinds import LEADERBOARD_FILES
from ..storage.run import Run
from .leaderboard_model import Leaderboard, LeaderboardEntry, build_leaderboard
from .published import read_published_results

MAX_LISTED_COUNT = 15
"""The number of systems in the page's table of pairs, and in the legend of its chart."""
_LEGEND = "Brackets hold 95% intervals. ≈ marks a system that does not differ significantly from the next."
_JSON_KEYS = ("name", "data", "kind", "column", "ranked_by", "metrics")
_ENTRY_KEYS = (
    *("system", "status", "oracle", "training_data", "citation", "commit", "values"),
    *("rank", "best_rank", "worst_rank", "score", "apart_from_next", "repeats"),
)
_PARQUET_TYPES = (
    dict.fromkeys(("rank", "best_rank", "worst_rank", "repeats"), "Int64")
    | dict.fromkeys(("score", "value", "low", "high", "sd"), "float64")
    | dict.fromkeys(("training_data", "citation", "commit", "reason", "method"), "string")
    | {"apart_from_next": "boolean"}
)


def leaderboard(
    runs: Sequence[str | Path | Run],
    out: str | Path | None = None,
    *,
    rank_by: str | None = None,
    column: str = "corrected",
    published: str | Path | None = None,
) -> Leaderboard:
    """Rank the systems of runs that share their test data.

    Args:
        runs: Run directories or baseline files.
        out: A directory for `leaderboard.html`, `.parquet`, `.json` and `.md`.
        rank_by: A metric, or "rank_sum". The default is `bac_tw`, or the rule of the DCASE edition.
        column: "corrected" or, for runs that are scored by a DCASE edition's rules, "official".
        published: A YAML file of results from papers, which are shown but not ranked.

    Raises:
        InputError: If a run is damaged, or the runs differ in their test data, seed or metric version.
    """
    sources = [runs] if isinstance(runs, str | Path | Run) else runs
    outputs = {
        suffix: OutputFile(Path(out, f"leaderboard.{suffix}"), kind, [*sources, published])
        for suffix, kind in LEADERBOARD_FILES.items()
        if out is not None
    }
    opened_runs = [open_run_or_baseline(source) for source in sources]
    if not any(run.info.systems for run in opened_runs):
        raise InputError("a leaderboard needs at least one run with a system")
    results = Results(opened_runs)
    published_results = read_published_results(Path(published), results.metrics) if published else []
    board = build_leaderboard(results, rank_by, column, published_results)
    if outputs:
        contents = {
            "html": _render_html("leaderboard_page.html", board, results).encode(),
            "parquet": _create_table(board).to_parquet(index=False),
            "json": to_json(_create_record(board), indent=1) + b"\n",
            "md": _format_markdown(board).encode(),
        }
        for suffix, content in contents.items():
            outputs[suffix].write(content)
    return board


def render_leaderboard_section(results: Results, *, baseline_only: bool = False) -> str:
    """Return the default leaderboard as one `<section>`, for a page that extends `output/templates/base.html`.

    With `baseline_only`, it omits the leaders under other conditions, which saves resampling their statistics.
    """
    return _render_html("leaderboard.html", build_leaderboard(results, baseline_only=baseline_only), results)


def format_text(board: Leaderboard) -> str:
    """Return the ranking and the metrics that decide it, for a terminal."""
    rows = _create_rows(board, board.ranked_by)
    table = format_table(rows, left_aligned=(0, 2, len(rows[0]) - 1))
    notes = map(escape_control_characters, board.notes)
    return "\n".join([escape_control_characters(board.description), "", table, "", _LEGEND, *notes])


def _format_markdown(board: Leaderboard) -> str:
    blocks = [
        f"## Leaderboard: {escape_markdown(board.name)}",
        escape_markdown(board.description),
        format_markdown_table(_create_rows(board, board.metrics)),
        _LEGEND,
        *map(escape_markdown, board.notes),
    ]
    return "\n\n".join(blocks) + "\n"


def _create_rows(board: Leaderboard, metrics: Sequence[str]) -> list[list[str]]:
    """Return the header and one row of text for each entry."""
    sum_heading = ["Sum of ranks"] if board.sums_ranks else []
    metric_headings = [format_heading(board.specs[name]) for name in metrics]
    rows = [["Rank", "Could be", "System", *sum_heading, *metric_headings, "Notes"]]
    for entry in board.standings:
        rank = str(entry.rank or MISSING_VALUE) + (" ≈" if entry.apart_from_next is False else "")
        row = [rank, entry.rank_range, entry.system]
        if board.sums_ranks:
            row.append(MISSING_VALUE if entry.score is None else f"{entry.score:g}")
        for name in metrics:
            estimate, spec = entry.values.get(name, IntervalEstimate(nan)), board.specs[name]
            mean = _format_value(estimate, spec)
            row.append(f"{mean} {format_interval(estimate.low, estimate.high, spec)}".rstrip())
        rows.append([*row, "; ".join(entry.badges)])
    return rows


def _format_value(estimate: IntervalEstimate, spec: MetricSpec) -> str:
    return format_mean_and_sd(estimate.value, nan if estimate.sd is None else estimate.sd, spec)


def _create_record(board: Leaderboard) -> dict[str, Any]:
    """Return the content of `leaderboard.json`."""
    return {key: getattr(board, key) for key in _JSON_KEYS} | {
        "standings": [_create_entry_record(entry) for entry in board.standings],
        "head_to_head": [pair._asdict() for pair in board.head_to_head],
        "leaders": [leader._asdict() for leader in board.leaders],
        "notes": board.notes,
    }


def _create_entry_record(entry: LeaderboardEntry) -> dict[str, Any]:
    values = {name: estimate._asdict() for name, estimate in entry.values.items()}
    return {key: getattr(entry, key) for key in _ENTRY_KEYS} | {"values": values}


def _create_table(board: Leaderboard) -> pd.DataFrame:
    """Return one row for each system and metric. A failed system has one row, with a null metric."""
    rows = []
    for record in map(_create_entry_record, board.standings):
        values = record.pop("values") or {None: IntervalEstimate(nan)._asdict()}
        rows += [record | {"metric": name, **estimate, "data": board.data} for name, estimate in values.items()]
    return pd.DataFrame(rows).astype(_PARQUET_TYPES)


def _render_html(template_name: str, board: Leaderboard, results: Results) -> str:
    ranked_entries = [entry for entry in board.standings if entry.rank and "inference_time" in entry.values]
    timed_entries = [entry for entry in ranked_entries if entry.values["inference_time"].value > 0]
    conditions = {condition.name: format_condition(condition) for condition in results.conditions}
    return render_template(
        f"comparison/templates/{template_name}",
        board=board,
        format_value=_format_value,
        pairs={(pair.system, pair.rival): pair for pair in board.head_to_head},
        timed_entries=timed_entries,
        cost_panel=_create_cost_panel(board, timed_entries) if len(timed_entries) > 1 else None,
        max_listed_count=MAX_LISTED_COUNT,
        other_variants={
            variant: _load_variant(board, results, variant)
            for variant in results.info.variants
            if variant != board.column
        },
        leader_labels=[
            conditions.get(one.level, one.level) if one.factor == "condition" else format_slice(one.factor, one.level)
            for one in board.leaders
        ],
    )


class _VariantValues(NamedTuple):
    """The values of the variant that a leaderboard is not ranked by."""

    metrics: list[str]
    values: dict[str, dict[str, IntervalEstimate]]
    """By system and metric."""
    interval_note: str


def _load_variant(board: Leaderboard, results: Results, variant: str) -> _VariantValues:
    names = {spec.name for one in results.evaluators if len(one.variants) > 1 for spec in one.metrics}
    values = {system.label: system.load_headline(variant) for system in results.finished_systems}
    return _VariantValues(
        [name for name in board.metrics if name in names], values, results.describe_intervals(variant)
    )


def _create_cost_panel(board: Leaderboard, entries: Sequence[LeaderboardEntry]) -> Panel:
    spec, points = board.specs[board.ranked_by[0]], []
    for number, entry in enumerate(entries, 1):
        value, low, high = entry.values[spec.name][:3]
        points.append(CostPoint(str(number), entry.values["inference_time"].value, value, low, high, entry.oracle))
    return create_cost_panel(format_heading(spec, with_unit=True), points, format_definition(spec))
