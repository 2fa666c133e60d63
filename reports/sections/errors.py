"""The error breakdown: each type's share of a system's errors, and the gain in F from repairing it."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ...metrics.analysis.definitions import ERROR_TYPES
from ...metrics.base import MetricSpec, create_rate_spec
from ...metrics.evaluation_set import ALL
from ..output.document import Column, Section, Table, create_table
from ..output.factors import format_slice
from ..output.figures import Figure
from ..output.plots import create_bar_panel
from .captions import describe_ignored_fields, join_sentences
from .context import ReportContext
from .error_difference import find_error_difference, iter_difference_elements
from .panels import select_series
from .tables import SYSTEM_KEY

_SHARE = create_rate_spec(
    "share", "Share of errors", "The type's share of all false predictions and missed references."
)
_GAIN = create_rate_spec(
    "gain", "Gain in F if repaired", "The rise in the frame-wise F if this type alone is repaired."
)
_FALSE = MetricSpec("false_predictions", "False predictions", "Predicted events, counted in each frame.", False)
_MISSED = MetricSpec("missed_references", "Missed references", "Reference events, counted in each frame.", False)
_METHOD = (
    "Each false prediction and each missed reference has one type, frame by frame, under the corrected rules. Each "
    "gain is from repairing one type alone, so the gains do not add up."
)
_TYPE_TITLES = {name: error_type.title for name, error_type in ERROR_TYPES.items()}


def create_error_section(context: ReportContext) -> Section:
    """Return the breakdown overall, by class and by slice, and that of the difference between two systems."""
    errors = context.read_analysis_table("errors")
    elements: list[Table | Figure] = []
    if len(errors):
        overall = select_overall_errors(errors)
        caption = join_sentences(_METHOD, describe_ignored_fields(overall))
        elements += [_create_type_figure(context, overall, caption), _create_type_table(overall, caption)]
        if difference := find_error_difference(context):
            elements += iter_difference_elements(context, difference)
        elements += _iter_group_tables("class", errors[errors["label"].notna()], {"label": "Class"}, caption)
        by_slice = errors[errors["factor"] != ALL]
        level_counts = by_slice.groupby("factor")["level"].nunique()
        by_slice = by_slice[by_slice["factor"].map(level_counts) > 1]
        labels = list(map(format_slice, by_slice["factor"], by_slice["level"], strict=True))
        elements += _iter_group_tables("slice", by_slice.assign(slice=labels), {"slice": "Slice"}, caption)
    return Section("errors", "Errors", elements)


def select_overall_errors(errors: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the table `errors` that cover all classes and all clips."""
    return errors[(errors["factor"] == ALL) & errors["label"].isna()]


def _create_type_figure(context: ReportContext, overall: pd.DataFrame, caption: str) -> Figure:
    rows = overall.assign(level=overall["type"].map(_TYPE_TITLES)).dropna(subset="share")
    legend = select_series(context.legend, rows)
    panels = [create_bar_panel(spec, rows.assign(value=rows[spec.name]), legend) for spec in (_SHARE, _GAIN) if legend]
    return Figure("error-types", "Errors by type", caption, legend, panels)


def _create_type_table(overall: pd.DataFrame, caption: str) -> Table:
    columns = {spec.name: Column.from_quantity(spec) for spec in (_SHARE, _GAIN)}
    columns |= {spec.name: Column.from_quantity(spec)._replace(decimals=0) for spec in (_FALSE, _MISSED)}
    definitions = [f"{ERROR_TYPES[name].title}: {ERROR_TYPES[name].definition}" for name in overall["type"].unique()]
    rows = overall.assign(type=overall["type"].map(_TYPE_TITLES)).melt(["system", "type"], list(columns), "metric")
    caption = join_sentences(caption, *definitions)
    keys = SYSTEM_KEY | {"type": "Error type"}
    return create_table("error-types-table", "Table of errors by type", caption, rows, keys, columns, is_collapsed=True)


def _iter_group_tables(noun: str, errors: pd.DataFrame, keys: Mapping[str, str], caption: str) -> Iterator[Table]:
    """Yield a heatmap of the shares and one of the gains, with a column for each type."""
    errors = errors[errors["frame_f"].notna()]
    for spec in (_SHARE, _GAIN):
        columns = {
            name: Column.from_quantity(create_rate_spec(spec.name, *ERROR_TYPES[name]))
            for name in errors["type"].unique()
        }
        yield create_table(
            f"error-{spec.name}s-by-{noun}",
            f"{spec.title}, by {noun}",
            join_sentences(f"Within each {noun}.", caption),
            errors.assign(metric=errors["type"], value=errors[spec.name]),
            {**SYSTEM_KEY, **keys},
            columns,
            is_collapsed=True,
            is_heatmap=True,
        )
