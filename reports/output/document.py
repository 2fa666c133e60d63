"""The sections and tables of a report. Every string is plain text, which each output format escapes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import isnan, nan
from typing import Any, NamedTuple

import pandas as pd

from ...metrics.base import MetricSpec, create_rate_spec
from .figures import Figure
from .formatting import (
    escape_control_characters,
    format_definition,
    format_heading,
    format_interval,
    format_number,
)
from .repeats import format_mean_and_sd

_NUMBER_COLUMNS = ["value", "low", "high", "sd", "decimals"]
_CELL_COLUMNS = ["metric", *_NUMBER_COLUMNS, "reason", "is_signed", "is_best", "is_significant", "is_published"]


class Column(NamedTuple):
    """A column of numbers."""

    name: str
    """The heading without an arrow, for CSV files."""
    heading: str
    definition: str
    metric: MetricSpec
    decimals: int
    variant: str = ""
    """Set in a table that has a column for each variant of a metric."""

    @classmethod
    def from_metric(cls, metric: MetricSpec) -> Column:
        name = format_heading(metric, with_unit=True, with_direction=False)
        return cls(name, format_heading(metric, with_unit=True), format_definition(metric), metric, metric.decimals)

    @classmethod
    def from_quantity(cls, spec: MetricSpec) -> Column:
        """Return a column that has no better direction, and is no metric of a run."""
        heading, definition = map(escape_control_characters, (spec.title, spec.definition))
        return cls(heading, heading, definition, replace(spec, name=""), spec.decimals)

    @classmethod
    def from_class(cls, label: str) -> Column:
        """Return a column of rates from 0 to 1 whose heading is the class `label`."""
        return cls.from_quantity(create_rate_spec("", label, ""))._replace(decimals=2)


class Cell(NamedTuple):
    metric: MetricSpec
    decimals: int = 0
    value: float = nan
    low: float = nan
    high: float = nan
    sd: float = nan
    """The standard deviation over repeats."""
    reason: str = ""
    """Why the value or its interval is null."""
    is_signed: bool = False
    is_best: bool = False
    is_significant: bool | None = None
    """Whether it differs from the best value in a paired test. None if there is no test."""

    @property
    def text(self) -> str:
        """The value, or `mean ± SD`."""
        if self.is_signed or isnan(self.value):
            return format_number(self.value, self.metric, signed=True, with_unit=False, decimals=self.decimals)
        return format_mean_and_sd(self.value, self.sd, self.metric, with_unit=False, decimals=self.decimals)

    @property
    def interval(self) -> str:
        """The formatted 95% interval, or an empty string."""
        return format_interval(self.low, self.high, self.metric, signed=self.is_signed, decimals=self.decimals)


class Row(NamedTuple):
    keys: tuple[str, ...]
    cells: list[Cell]
    is_published: bool


@dataclass
class Table:
    """It is false unless it has a row that is not published."""

    name: str
    """Its HTML id, and the stem of its exported files."""
    title: str
    caption: str
    key_headings: list[str]
    columns: list[Column]
    rows: list[Row]
    is_collapsed: bool = False
    is_heatmap: bool = False

    def __bool__(self) -> bool:
        return not all(row.is_published for row in self.rows)

    @property
    def headings(self) -> list[str]:
        return [*self.key_headings, *(f"{column.heading} {column.variant}".rstrip() for column in self.columns)]

    @property
    def is_grouped(self) -> bool:
        """Whether the first key repeats enough for the page to show it once, above its rows."""
        return len(self.key_headings) > 1 and len(self.rows) >= 2 * len({row.keys[0] for row in self.rows})

    @property
    def null_note(self) -> str:
        """A sentence with the reasons for null values and intervals, or an empty string."""
        reasons = {cell.reason for row in self.rows for cell in row.cells if cell.reason}
        return f"Missing values: {'; '.join(sorted(reasons))}." if reasons else ""


@dataclass
class Section:
    """It omits empty elements, and is false if it has neither an element nor a note."""

    name: str
    title: str
    elements: list[Table | Figure]
    notes: list[str] = field(default_factory=list)
    published_note: str = ""
    """A note that concerns only the published rows."""

    def __post_init__(self) -> None:
        self.elements = [element for element in self.elements if element]

    def __bool__(self) -> bool:
        return bool(self.elements or self.notes)


def create_metric_columns(metrics: Iterable[MetricSpec]) -> dict[str, Column]:
    return {metric.name: Column.from_metric(metric) for metric in metrics}


def create_table(
    name: str,
    title: str,
    caption: str,
    values: pd.DataFrame,
    keys: Mapping[str, str],
    columns: Mapping[str, Column],
    *,
    is_collapsed: bool = False,
    is_heatmap: bool = False,
) -> Table:
    """Pivot a long table. Rows appear in the order of `values`.

    Args:
        name: See `Table.name`.
        title: The heading of the table.
        caption: The text below it.
        values: One row per cell, with the columns `keys`, `metric` and `value`, and optionally `is_published` and
            the other fields of `Cell`.
        keys: The heading of each column of `values` that identifies a row.
        columns: The column for each `metric`. Rows of other metrics are omitted.
        is_collapsed: Whether the page hides it at first.
        is_heatmap: Whether a cell's background shows its value, which is between 0 and 1.
    """
    fields = [_list_values(values, name) for name in (*keys, *_CELL_COLUMNS)]
    column_indices = {metric: index for index, metric in enumerate(columns)}
    empty_cells = [Cell(column.metric) for column in columns.values()]
    rows: dict[tuple[object, ...], Row] = {}
    for (
        *row_keys,
        metric,
        value,
        low,
        high,
        sd,
        decimals,
        reason,
        is_signed,
        is_best,
        is_significant,
        is_published,
    ) in zip(*fields, strict=True):
        if metric not in columns:
            continue
        key = tuple(row_keys)
        if key not in rows:
            rows[key] = Row(tuple(map(escape_control_characters, key)), empty_cells.copy(), is_published is True)
        column = columns[metric]
        rows[key].cells[column_indices[metric]] = Cell(
            column.metric,
            column.decimals if isnan(decimals) else int(decimals),
            *(value, low, high, sd),
            escape_control_characters(reason) if isinstance(reason, str) else "",
            is_signed is True,
            is_best is True,
            is_significant if isinstance(is_significant, bool) else None,
        )
    return Table(
        name, title, caption, list(keys.values()), list(columns.values()), list(rows.values()), is_collapsed, is_heatmap
    )


def _list_values(table: pd.DataFrame, column: str) -> list[Any]:
    """Return Python objects. A missing column is NaN."""
    if column not in table:
        return [nan] * len(table)
    values = table[column].to_numpy(float, na_value=nan) if column in _NUMBER_COLUMNS else table[column]
    return list(values.tolist())
