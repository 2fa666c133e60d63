"""The kinds of panel that figures consist of. A page shows them with `render_panels` of `templates/macros.html`."""

from collections.abc import Collection, Sequence
from datetime import datetime
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...metrics.base import MetricSpec
from ...scenes.common.types import Floats, Ints
from ...scenes.geometry import wrap_azimuth
from .charts import (
    GRID_COLOR,
    NEUTRAL_COLOR,
    Annotation,
    Axis,
    Chart,
    Line,
    LineStyle,
    Mark,
    Rectangle,
    Segments,
    Series,
    create_numeric_axis,
    create_ticks,
    create_vertical_segments,
)
from .figures import Panel
from .formatting import escape_control_characters, format_estimate, format_number, is_rate
from .labels import shorten_labels, truncate_text

_BLUE = "#0072b2"
_ORANGE = "#d55e00"
_REFERENCE_COLOR = "#888888"
_NO_LINE: LineStyle = "none"
TARGET_SERIES = Series("target", _ORANGE, "o")
DISTRACTOR_SERIES = Series("distractor", NEUTRAL_COLOR, "o", is_hollow=True)
_ESTIMATE_COLUMNS = ("value", "low", "high")
_MAX_TICK_COUNT = 9
_MAX_MARKER_COUNT = 40
_AXIS_CHARACTER_COUNT = 40
"""The length of text that fits below the narrowest chart."""
_ANGLE_STEPS = (1, 2, 3, 4.5, 6, 9, 10)


class LevelAxis(NamedTuple):
    """The horizontal axis of a trend panel."""

    label: str
    positions: dict[Any, float]
    """The x coordinate of each level."""
    tick_labels: Sequence[str] = ()
    """One per level. Empty for an axis that labels its positions."""
    connects_points: bool = True
    is_inverted: bool = False
    detached_levels: frozenset[Any] = frozenset()
    """The levels that are not on the scale of the others, so that no line leads to them."""

    @classmethod
    def from_levels(cls, label: str, levels: Sequence[Any]) -> LevelAxis:
        """Return a numeric axis if all `levels` are distinct numbers, otherwise a categorical one."""
        numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
        if np.isfinite(numbers).all() and numbers.is_unique:
            return cls(label, dict(zip(levels, numbers, strict=True)))
        return cls.from_categories(label, levels)

    @classmethod
    def from_categories(cls, label: str, levels: Sequence[Any]) -> LevelAxis:
        """Return a categorical axis, even if `levels` are numbers."""
        return cls(label, {level: index for index, level in enumerate(levels)}, list(levels), connects_points=False)


class HistoryPoint(NamedTuple):
    """One system's value of one metric in one run."""

    run_index: int
    value: float
    low: float | None = None
    high: float | None = None
    """With `low`, the 95% interval."""
    is_connected: bool = True
    """Whether a line joins it to the previous point."""
    is_improvement: bool | None = None
    """True draws ✓ above it and False draws ✗. None means that the value did not change by more than the tolerance."""
    tooltip: str = ""


class CostPoint(NamedTuple):
    """One system's value of one metric, and its inference time."""

    label: str
    """A short text beside the marker, such as the system's number in a list."""
    inference_time: float
    """Seconds per second of audio; positive."""
    value: float
    low: float | None = None
    high: float | None = None
    is_hollow: bool = False


def create_trend_panel(
    title: str, metric: MetricSpec, values: pd.DataFrame, legend: Sequence[Series], axis: LevelAxis
) -> Panel:
    """Plot `metric` against levels, from rows of `system`, `level` and `value`. `low` and `high` become error bars."""
    levels = values["level"].tolist()
    positions = np.array([axis.positions[level] for level in levels], float)
    is_connected = np.array([axis.connects_points and level not in axis.detached_levels for level in levels])
    estimates = _get_estimates(values)
    x_axis = _create_level_axis(axis)
    groups = _group_by_series(values, legend)
    has_bars = np.isfinite(estimates[:, 1]).any()
    spread = 0.02 * min(len(groups), 4) * has_bars * (x_axis.end - x_axis.start) if axis.connects_points else 0.7
    bars: list[Mark] = []
    lines: list[Mark] = []
    for index, (series, rows) in enumerate(groups):
        rows = rows[np.argsort(positions[rows])]
        x = positions + spread * ((index + 0.5) / len(groups) - 0.5)  # keeps the error bars apart
        y, low, high = estimates.T
        bars.append(create_vertical_segments(x[rows], low[rows], high[rows], series.color))
        line_style: LineStyle = "dotted" if series.is_hollow else "solid"
        for points, style in ((rows[is_connected[rows]], line_style), (rows[~is_connected[rows]], _NO_LINE)):
            if len(points):
                step = 1 if style == _NO_LINE else len(points) // _MAX_MARKER_COUNT + 1
                tooltips = [
                    f"{series.label}: {format_estimate(value, low, high, metric)}"
                    for value, low, high in estimates[points].tolist()
                ]
                lines.append(Line(x[points], y[points], series, style, slice(None, None, step), tooltips=tooltips))
    return Panel(title, Chart(x_axis, _create_value_axis(metric, estimates), bars + lines), metric=metric)


def create_change_panel(
    title: str, metric: MetricSpec, values: pd.DataFrame, legend: Sequence[Series], axis: LevelAxis
) -> Panel:
    """Like `create_trend_panel`, for differences in `metric`, with a line at 0."""
    panel = create_trend_panel(title, metric, values, legend, axis)
    x_axis, (low, high) = panel.chart.x_axis, _get_finite_range(np.append(_get_estimates(values), 0))
    y_axis = create_numeric_axis(low, high)._replace(is_rate=is_rate(metric))
    zero_line = Segments(np.array([[[x_axis.start, 0], [x_axis.end, 0]]]), _REFERENCE_COLOR, "dashed")
    return panel._replace(chart=Chart(x_axis, y_axis, [zero_line, *panel.chart.marks]))


def create_bar_panel(quantity: MetricSpec, values: pd.DataFrame, legend: Sequence[Series]) -> Panel:
    """Plot one horizontal bar for each row of `system`, `level` and `value`, with the levels from the top."""
    rows_of_levels, levels = pd.factorize(values["level"])
    lengths = values["value"].fillna(0).to_numpy(float)
    groups = _group_by_series(values, legend)
    thickness = 0.72 / len(groups)
    marks: list[Mark] = []
    for index, (series, rows) in enumerate(groups):
        x, y = lengths[rows], rows_of_levels[rows] + thickness * (index + 0.5) - 0.36
        tooltips = [f"{series.label}: {format_number(length, quantity)}" for length in x.tolist()]
        marks += [
            Rectangle(0, length, center - 0.4 * thickness, center + 0.4 * thickness, series, 0.6, tooltip)
            for length, center, tooltip in zip(x.tolist(), y.tolist(), tooltips, strict=True)
        ]
        if len(groups) > 1:
            marks.append(Line(x, y, series, _NO_LINE, marker_scale=0.9, tooltips=tooltips))
    low, high = min(0, lengths.min()), max(0, lengths.max())
    x_axis = create_numeric_axis(low, high)
    x_axis = x_axis._replace(ticks=create_ticks(x_axis.start, x_axis.end, 6), is_rate=is_rate(quantity))
    y_axis = Axis(len(levels) - 0.5, -0.5, dict(enumerate(levels)))
    relative_height = len(levels) * max(0.1, 0.05 * len(groups))
    return Panel(quantity.title, Chart(x_axis, y_axis, marks, relative_height), quantity.definition)


def create_precision_recall_panel(title: str, points: pd.DataFrame, legend: Sequence[Series]) -> Panel:
    """Plot rows of the table `precision_recall`, with a marker at each system's highest `frame_f`."""
    marks: list[Mark] = []
    array = points[["recall", "precision", "frame_f", "threshold"]].to_numpy(float)
    for series, rows in _group_by_series(points, legend):
        recall, precision, frame_f, thresholds = array[rows].T
        best = int(np.nan_to_num(frame_f).argmax())
        tooltip = f"{series.label}: F {frame_f[best]:.3f} at {thresholds[best]:.3g}, a threshold chosen on test clips"
        marked_points = slice(best, best + 1)
        marks.append(Line(recall, precision, series, "solid", marked_points, 1.3, [tooltip] * len(rows)))
    axis = create_numeric_axis(0, 1)._replace(is_rate=True)
    return Panel(title, Chart(axis._replace(label="Recall"), axis, marks))


def create_box_panel(title: str, metric: MetricSpec, values: pd.DataFrame, legend: Sequence[Series]) -> Panel:
    """Plot one box per `system`, from five rows of `value`: its quantiles 0, 0.25, 0.5, 0.75 and 1."""
    groups = _group_by_series(values, legend)
    quantiles = values["value"].to_numpy(float)
    marks: list[Mark] = []
    for x, (series, rows) in enumerate(groups):
        minimum, lower, median, upper, maximum = quantiles[rows]
        marks += [
            Segments(np.array([[[x, minimum], [x, lower]], [[x, upper], [x, maximum]]]), series.color),
            Rectangle(x - 0.3, x + 0.3, lower, upper, series, opacity=0.25, tooltip=series.label),
            Line(x + np.array([-0.3, 0, 0.3]), np.full(3, median), series, marked_points=slice(1, 2), marker_scale=1.3),
        ]
    margin = max(0.6, (5 - len(groups)) / 2)
    x_axis = Axis(-margin, len(groups) - 1 + margin, {})
    return Panel(title, Chart(x_axis, _create_value_axis(metric, quantiles), marks), metric=metric)


def create_layout_panel(title: str, layouts: Sequence[Sequence[float]]) -> Panel:
    """Plot one row per layout, which lists the azimuths (degrees) of the target and then of the distractors."""
    marks: list[Mark] = [Segments(np.array([[[-180, y], [180, y]] for y in range(len(layouts))], float), GRID_COLOR)]
    for series, sources in ((DISTRACTOR_SERIES, slice(1, None)), (TARGET_SERIES, slice(1))):
        points = [(azimuth, row) for row, layout in enumerate(layouts) for azimuth in layout[sources]]
        azimuths, rows = np.array(points, float).reshape(-1, 2).T
        marks.append(Line(wrap_azimuth(azimuths), rows, series, _NO_LINE, marker_scale=0.8))
    ticks = {180.0: "180", 90: "90\nleft", 0: "0\nahead", -90: "-90\nright", -180: "-180"}
    return Panel(title, Chart(Axis(190, -190, ticks, "Azimuth (°)"), Axis(len(layouts), -1, {}), marks))


def create_run_axis(labels: Sequence[str], dates: Sequence[datetime]) -> Axis:
    """Return the horizontal axis of a history, with each run's label and date at its index."""
    run_count = len(labels)
    is_rotated = run_count > 3
    max_length = 13 if is_rotated else _AXIS_CHARACTER_COUNT // run_count
    labels = shorten_labels(list(map(escape_control_characters, labels)), max_length)
    indices = range(run_count - 1, -1, -(run_count // 12 + 1))  # the newest run always has a tick
    date_format = ", %m-%d" if is_rotated else "\n%Y-%m-%d"
    ticks = {float(index): labels[index] + dates[index].strftime(date_format) for index in reversed(indices)}
    return Axis(-0.5, run_count - 0.5, ticks, has_rotated_ticks=is_rotated)


def create_history_panel(
    title: str,
    points: Sequence[HistoryPoint],
    x_axis: Axis,
    break_indices: Collection[int] = (),
    definition: str = "",
) -> Panel:
    """Plot one metric of one system over runs. A dashed line precedes each run in `break_indices`."""
    estimates = np.array([point[:4] for point in points], float)
    x, y, low, high = estimates.T
    y_axis = create_numeric_axis(*_get_finite_range(estimates[:, 1:]), margin=0.2)
    series = Series("", _BLUE, "o")
    starts = [index for index, point in enumerate(points) if not point.is_connected]
    breaks = [[[index - 0.5, y_axis.start], [index - 0.5, y_axis.end]] for index in break_indices]
    marks: list[Mark] = [
        Segments(np.array(breaks, float).reshape(-1, 2, 2), _REFERENCE_COLOR, "dashed"),
        create_vertical_segments(x, low, high, _BLUE),
        Line(np.insert(x, starts, np.nan), np.insert(y, starts, np.nan), series, marked_points=slice(0)),
        Line(x, y, series, _NO_LINE, tooltips=[point.tooltip for point in points]),
    ]
    symbol_height = y_axis.end - 0.05 * (y_axis.end - y_axis.start)
    for point in points:
        if point.is_improvement is not None:
            symbol, color = ("✓", _BLUE) if point.is_improvement else ("✗", _ORANGE)
            marks.append(Annotation(point.run_index, symbol_height, symbol, color, is_centered=True))
    return Panel(title, Chart(x_axis, y_axis, marks), definition)


def create_cost_panel(title: str, points: Sequence[CostPoint], definition: str = "") -> Panel:
    """Plot one metric against inference time, on a logarithmic axis."""
    estimates = np.array([point[1:5] for point in points], float)
    times, y, low, high = estimates.T
    x = np.log10(times)
    marks: list[Mark] = [create_vertical_segments(x, low, high, _BLUE)]
    for index, point in enumerate(points):
        marks.append(Line(x[[index]], y[[index]], Series(point.label, _BLUE, "o", point.is_hollow), _NO_LINE))
        marks.append(Annotation(x[index], y[index], escape_control_characters(point.label)))
    first_power, last_power = int(np.floor(x.min() - 0.04)), int(np.ceil(x.max() + 0.08))
    factors = (1, 2, 5) if last_power - first_power < 2 else (1,)
    tick_times = [factor * 10.0**power for power in range(first_power, last_power) for factor in factors]
    ticks = {float(np.log10(time)): f"{time:g}" for time in (*tick_times, 10.0**last_power)}
    x_axis = Axis(first_power, last_power, ticks, "Seconds of inference per second of audio")
    y_axis = create_numeric_axis(*_get_finite_range(estimates[:, 1:]), margin=0.1)
    return Panel(title, Chart(x_axis, y_axis, marks), definition)


def _group_by_series(values: pd.DataFrame, legend: Sequence[Series]) -> list[tuple[Series, Ints]]:
    """Return each series whose label is a `system` of `values`, with its row indices."""
    labels = values["system"].to_numpy(object)
    return [(series, rows) for series in legend if len(rows := np.flatnonzero(labels == series.label))]


def _create_level_axis(axis: LevelAxis) -> Axis:
    positions = list(axis.positions.values())
    label = truncate_text(escape_control_characters(axis.label), _AXIS_CHARACTER_COUNT + 4)
    if axis.tick_labels:
        step = len(positions) // (2 * _MAX_TICK_COUNT) + 1
        labels = [escape_control_characters(text) for text in axis.tick_labels[::step]]
        width = _AXIS_CHARACTER_COUNT // len(labels)
        wrapped = [fill(text, max(width, 1), break_long_words=False) for text in labels]
        is_rotated = any(text.count("\n") > 1 or max(map(len, text.split("\n"))) > width for text in wrapped)
        ticks = dict(zip(positions[::step], shorten_labels(labels, 14) if is_rotated else wrapped, strict=True))
        margin = 0.5 * np.ptp(positions) / (len(positions) - 1) if len(positions) > 1 else 0.5
        return Axis(positions[0] - margin, positions[-1] + margin, ticks, label, is_rotated)
    low, high = min(positions), max(positions)
    if len(positions) <= _MAX_TICK_COUNT and (np.diff(sorted(positions)) >= (high - low) / _MAX_TICK_COUNT).all():
        ticks = {position: f"{position:g}" for position in positions}
    else:
        ticks = create_ticks(low, high, steps=_ANGLE_STEPS if high - low > 100 else (1, 2, 5, 10))
    margin = 0.05 * (high - low) or 1
    start, end = low - margin, high + margin
    return Axis(end, start, ticks, label) if axis.is_inverted else Axis(start, end, ticks, label)


def _create_value_axis(metric: MetricSpec, values: Floats) -> Axis:
    """Start the axis at a lower bound of 0 and end it at an upper bound of 1. Otherwise follow `values`."""
    low, high = _get_finite_range(values)
    axis = create_numeric_axis(
        min(low, 0) if metric.minimum == 0 else low, max(high, 1) if metric.maximum == 1 else high
    )
    return axis._replace(is_rate=is_rate(metric))


def _get_estimates(values: pd.DataFrame) -> Floats:
    """Return rows x (value, low, high)."""
    nulls = np.full(len(values), np.nan)
    return np.column_stack([values[name].to_numpy(float) if name in values else nulls for name in _ESTIMATE_COLUMNS])


def _get_finite_range(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
