"""Find the best system in the rows of a table, and the systems that differ significantly from it."""

from collections.abc import Sequence

import pandas as pd

from ...metrics.uncertainty.estimates import ALPHA
from .context import ReportContext


def mark_best_values(context: ReportContext, values: pd.DataFrame, keys: Sequence[str] = ()) -> pd.DataFrame:
    """Add `is_best` to rows of a result table, for exports. Systems compete in the rows with equal `keys` and metric.

    A value that has no rival, or whose metric is never ranked, is not marked.
    """
    if not context.is_export or len(context.finished_systems) < 2:
        return values
    signs = {name: 1 if spec.higher_is_better else -1 for name, spec in context.specs.items() if spec.is_rankable}
    values = values.reset_index(drop=True)
    values = values.assign(merit=values["value"] * values["metric"].map(signs))
    groups = values.groupby([*keys, "metric"])["merit"]
    return values.assign(is_best=(values["merit"] == groups.transform("max")) & (groups.transform("count") > 1))


def mark_significant_values(context: ReportContext, values: pd.DataFrame, variant: str) -> pd.DataFrame:
    """Add `is_best` to the baseline's rows of `summary`, and `is_significant` for a paired test against the best.

    `is_significant` is null where there is no test.
    """
    values = mark_best_values(context, values)
    if "is_best" not in values:
        return values
    systems = {system.display_label: system for system in context.finished_systems}
    best_labels = dict(values.loc[values["is_best"], ["metric", "system"]].to_numpy())
    marks: list[bool | None] = []
    for row in values.itertuples():
        p_value = float("nan")
        if not row.is_best and pd.notna(row.merit) and row.metric in best_labels:
            best = systems[best_labels[row.metric]]
            p_value = context.compare_systems(best, systems[row.system], row.metric, variant).p_value
        marks.append(None if pd.isna(p_value) else bool(p_value < ALPHA))
    return values.assign(is_significant=pd.Series(marks, dtype=object))
