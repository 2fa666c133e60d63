"""The section that compares the results under each condition with those of the baseline."""

import pandas as pd

from .. import published_results
from ..output.document import Section, Table, create_metric_columns, create_table
from ..output.figures import Figure
from ..storage.schema import BASELINE_CONDITION
from .captions import AGGREGATION_NOTE, describe_brackets, describe_variant, join_sentences
from .context import ReportContext
from .sweeps import iter_sweep_elements, select_with_baseline
from .tables import SYSTEM_KEY, create_breakdown_tables, select_measured_metrics

_CONDITION_KEY = {"condition": "Condition"}


def create_condition_section(context: ReportContext) -> Section:
    """Return a figure for each sweep, tables of rooms and head rotation, and a table of all conditions."""
    elements: list[Table | Figure] = []
    if context.conditions:
        elements += iter_sweep_elements(context)
        elements += [_create_room_table(context), _create_head_rotation_table(context)]
        summary = context.sort_by_system(context.read_table("summary"))
        elements += create_breakdown_tables(
            context,
            "conditions-table",
            "Table of all conditions",
            summary,
            _CONDITION_KEY,
            lambda evaluator: evaluator.description,
        )
    return Section("conditions", "Under other conditions", elements)


def _create_room_table(context: ReportContext) -> Table:
    values = select_with_baseline(context, "room")
    title = "In a room and without it"
    if not context.shows_paper_values:
        return _create_comparison_table(context, "rooms", title, "", values)
    caption = (
        "The baseline has the same scenes without a room. The published rows are from NIGENS sounds in layouts that "
        "the paper does not list, so only the direction of the change compares."
    )
    published = published_results.load_room_summary()
    return _create_comparison_table(context, "rooms", f"{title} (after Table III)", caption, values, published)


def _create_head_rotation_table(context: ReportContext) -> Table:
    values = select_with_baseline(context, "head_rotation")
    is_baseline = values["condition"] == BASELINE_CONDITION
    pairs = values[~is_baseline].merge(values[is_baseline], on=["system", "metric"], suffixes=("", "_baseline"))
    gains = pairs[["system", "metric"]].assign(
        condition="gain from " + pairs["condition"], value=pairs["value"] - pairs["value_baseline"], is_signed=True
    )
    caption = (
        "Each scene is rotated so that the nose best bisects its sources. The gain is the rotated score minus the "
        "baseline's, so under ↓ a negative one is better."
    )
    rows = context.sort_by_system(pd.concat([values, gains]))
    return _create_comparison_table(context, "head-rotation", "Gain from turning the head", caption, rows)


def _create_comparison_table(
    context: ReportContext,
    name: str,
    title: str,
    caption: str,
    values: pd.DataFrame,
    published: pd.DataFrame | None = None,
) -> Table:
    """Return the values of all metrics by system and condition, followed by the rows `published`."""
    caption = join_sentences(caption, describe_variant(context), AGGREGATION_NOTE, describe_brackets(values))
    columns = create_metric_columns(select_measured_metrics(context.metrics.values(), values))
    return create_table(name, title, caption, pd.concat([values, published]), SYSTEM_KEY | _CONDITION_KEY, columns)
