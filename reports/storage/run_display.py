"""The table that a notebook displays for a run."""

from typing import TYPE_CHECKING

from ...metrics.base import OFFICIAL
from ...scenes.common.html_tables import format_table_cell, render_summary
from .schema import BASELINE_CONDITION

if TYPE_CHECKING:
    from .run import Run


def render_run(run: Run) -> str:
    """Return HTML with each system's values and 95% intervals under the baseline condition, and the failures."""
    info, rows = run.info, []
    notes = [f"FAILED {name} {message}".splitlines()[0] for name, message in run.failures.items()]
    if not info.is_labelled:
        notes.append("The test clips have no labels, so nothing is scored.")
    elif run.has_table("summary") and len(summary := run.table("summary", BASELINE_CONDITION)):
        systems = list(summary["system"].unique())
        oracle_names = {name for system in info.systems if system.oracle for name in (system.name, system.repeat_of)}
        rows.append(["metric", *(f"{name} (oracle-assisted)" if name in oracle_names else name for name in systems)])
        estimates = summary.set_index(["system", "metric"])
        for spec in info.metrics.values():
            cells = estimates.reindex([(name, spec.name) for name in systems], columns=["value", "low", "high"])
            texts = [format_table_cell(value, spec.decimals, low, high) for value, low, high in cells.to_numpy(float)]
            rows.append([f"{spec.title} ({spec.unit})" if spec.unit else spec.title, *texts])
        if OFFICIAL in info.variants:
            notes.append("These are the corrected values. The report also has those of the official script.")
        if info.conditions:
            notes.append("This is the baseline condition; .summary has all conditions.")
    return render_summary(f"{info.name}: {info.data}", rows, [*notes, f"Stored in {run.folder}"])
