"""Adapt the tables and figures of a report to a user's choice of metrics, of per cent, and of a figure size."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...scenes.common.errors import ConfigError
from .charts import Axis
from .document import Cell, Column, Table
from .figures import Figure, Panel
from .formatting import is_rate

_UNITS_PER_INCH = {"": 1, "in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_MIN_INCHES, _MAX_INCHES = 1, 50
_NUMBER = r"(\d+\.?\d*|\.\d+)\s*(in|cm|mm|pt|)"


class FigureSize(NamedTuple):
    """Of a whole figure with its legend, in inches. What is None follows from the number of panels."""

    width: float | None = None
    height: float | None = None


def parse_figure_size(size: str | float | Sequence[float]) -> FigureSize:
    """Parse a width, or a width and a height: numbers in inches, or a text like `3.5x2.4` or `8.6cm`."""
    text = "x".join(map(str, size)) if isinstance(size, Sequence) and not isinstance(size, str) else str(size)
    if match := re.fullmatch(rf"\s*{_NUMBER}\s*(?:[x×]\s*{_NUMBER}\s*)?", text.lower()):
        width, width_unit, height, height_unit = match.groups("")
        lengths = [(width, width_unit or height_unit), (height, height_unit or width_unit)]
        inches = [float(number) / _UNITS_PER_INCH[unit] for number, unit in lengths if number]
        if all(_MIN_INCHES <= length <= _MAX_INCHES for length in inches):
            return FigureSize(*inches)
    raise ConfigError(
        f"the figure size must be WIDTH or WIDTHxHEIGHT, each from {_MIN_INCHES} to {_MAX_INCHES} inches, such as "
        f"3.5x2.4 or 8.6cm; got {size!r}"
    )


def select_metrics(element: Table | Figure, selected: Sequence[str], all_names: Collection[str]) -> Table | Figure:
    """Keep the columns or panels of the `selected` metrics, in that order, and those that show none of `all_names`."""
    items = element.columns if isinstance(element, Table) else element.panels
    names = [item.metric.name if item.metric and item.metric.name in all_names else None for item in items]
    indices = [index for metric in selected for index, name in enumerate(names) if name == metric]
    if indices or not any(names):
        indices += [index for index, name in enumerate(names) if name is None]
    if isinstance(element, Figure):
        return replace(element, panels=[element.panels[index] for index in indices])
    rows = [row._replace(cells=[row.cells[index] for index in indices]) for row in element.rows if indices]
    return replace(element, columns=[element.columns[index] for index in indices], rows=rows)


def convert_to_percent(element: Table | Figure) -> Table | Figure:
    """Multiply the rates by 100, which are the values of the metrics that range from 0 to 1."""
    if isinstance(element, Figure):
        return replace(element, panels=list(map(_convert_panel, element.panels)))
    rows = [
        row._replace(cells=list(map(_convert_cell, row.cells, element.columns, strict=True))) for row in element.rows
    ]
    return replace(element, columns=list(map(_convert_column, element.columns)), rows=rows)


def _convert_column(column: Column) -> Column:
    if not is_rate(column.metric):
        return column
    return column._replace(name=_add_percent_sign(column.name), heading=_add_percent_sign(column.heading))


def _convert_cell(cell: Cell, column: Column) -> Cell:
    if not is_rate(column.metric):
        return cell
    value, low, high, sd = (100 * number for number in (cell.value, cell.low, cell.high, cell.sd))
    return cell._replace(value=value, low=low, high=high, sd=sd, decimals=max(cell.decimals - 2, 0))


def _convert_panel(panel: Panel) -> Panel:
    x_axis, y_axis = panel.chart.x_axis, panel.chart.y_axis
    chart = panel.chart._replace(x_axis=_convert_axis(x_axis), y_axis=_convert_axis(y_axis))
    is_named_by_title = y_axis.is_rate or (x_axis.is_rate and not x_axis.label)
    return panel._replace(title=_add_percent_sign(panel.title) if is_named_by_title else panel.title, chart=chart)


def _convert_axis(axis: Axis) -> Axis:
    if not axis.is_rate:
        return axis
    ticks = {position: f"{100 * position:z.6g}" for position in axis.ticks}
    return axis._replace(ticks=ticks, label=axis.label and _add_percent_sign(axis.label))


def _add_percent_sign(heading: str) -> str:
    """Insert it before the arrow of the better direction, if there is one."""
    return re.sub("( [↑↓])?$", r" (%)\1", heading, count=1)
