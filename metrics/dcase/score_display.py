"""The table that a notebook displays for the result of `score`."""

from typing import TYPE_CHECKING

from ...scenes.common.html_tables import format_table_cell, render_summary
from .editions import VARIANTS

if TYPE_CHECKING:
    from .scores import BaseScores


def render_scores(scores: BaseScores) -> str:
    """Return HTML with both variants of each metric, their 95% intervals, and the notes."""
    overall = scores.overall
    rows = [["metric", *VARIANTS]]
    for spec in scores.specs:
        row = [f"{spec.title} ({spec.unit})" if spec.unit else spec.title]
        for variant in VARIANTS:
            interval = overall.intervals[variant][spec.name][0] if overall.intervals else ()
            cell = format_table_cell(overall.values[variant][spec.name][0], spec.decimals, *interval)
            if overall.sd:
                cell += f", SD {format_table_cell(overall.sd[variant][spec.name][0], spec.decimals)}"
            row.append(cell)
        rows.append(row)
    repeats = f", mean of {scores.repeat_count} repeats" if scores.repeat_count > 1 else ""
    methods = [
        f"95% intervals of the {variant} values: {method}" for variant, method in scores.interval_methods.items()
    ]
    title = f"{scores.rules_description}, {len(scores.clip_names):,} clip(s){repeats}"
    return render_summary(title, rows, [*methods, *scores.notes])
