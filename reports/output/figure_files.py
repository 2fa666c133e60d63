"""Draw a figure as one PDF or SVG file for a paper. No other module of the reports imports matplotlib or seaborn."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import ceil
from textwrap import fill, wrap
from typing import Any, Literal, NamedTuple

import matplotlib.figure
import matplotlib.patches
import matplotlib.style
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from .charts import GRID_COLOR, NEUTRAL_COLOR, Annotation, Chart, Line, Mark, Rectangle, Segments, Series
from .export_style import FigureSize
from .figures import Figure
from .formatting import escape_control_characters

FileFormat = Literal["pdf", "svg"]

_RC_PARAMS = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # dollar signs in names are literal
    "svg.fonttype": "none",
    "svg.hashsalt": "seldbench",
    "pdf.fonttype": 42,  # publishers reject Type 3
    "axes.grid.axis": "y",
    "axes.titley": 1,
    "grid.color": GRID_COLOR,
    "xtick.bottom": True,
    "xtick.color": NEUTRAL_COLOR,
}
_LENGTHS_IN_POINTS = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlepad": 5,
    "axes.labelpad": 4,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "xtick.major.size": 3.5,
    "xtick.major.pad": 3.5,
    "ytick.major.size": 0,
    "ytick.major.pad": 3.5,
}
_PANEL_INCHES = (2.9, 2.1)
_MIN_PANEL_INCHES = (1.45, 1.3)
_CHARACTERS_PER_INCH = 14
_LINE_INCHES = 0.14
_METADATA_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render_figure_file(figure: Figure, data: str, file_format: FileFormat, size: FigureSize) -> bytes:
    """Return the whole figure with its legend, and with `data`, the description of the test data.

    The file has exactly the given `size`. Where that leaves too little room for a panel, text and marks shrink.
    """
    footer = f"Data: {escape_control_characters(data)}. {figure.attribution}"
    layouts = [_create_layout(figure, footer, size, count) for count in _list_column_counts(len(figure.panels), size)]
    layout = max(layouts, key=lambda one: one.scale)
    with _apply_style(file_format, layout.scale):
        canvas = matplotlib.figure.Figure((layout.width, layout.height))
        canvas.set_layout_engine("constrained", w_pad=0.04 * layout.scale, h_pad=0.04 * layout.scale)
        row_count = ceil(len(figure.panels) / layout.column_count)
        for number, panel in enumerate(figure.panels, 1):
            axes = canvas.add_subplot(row_count, layout.column_count, number)
            draw_chart(panel.chart, axes)
            axes.set_title(fill(panel.title, max(20, layout.line_length * 3 // 4 // layout.column_count)))
        _draw_legend(canvas, figure.legend, layout.line_length)
        canvas.supxlabel(fill(footer, layout.line_length * 8 // 7), fontsize="small")
        file = BytesIO()
        canvas.savefig(file, format=file_format, metadata=_METADATA_WITHOUT_DATE[file_format])
        return file.getvalue()


class _Layout(NamedTuple):
    column_count: int
    width: float
    height: float
    """Like `width`, in inches."""
    scale: float
    """Of text and marks, at most 1."""

    @property
    def line_length(self) -> int:
        """The number of characters that fit into the width."""
        return int(_CHARACTERS_PER_INCH * self.width / self.scale)


def _list_column_counts(panel_count: int, size: FigureSize) -> list[int]:
    """Return the candidates, the preferred one first."""
    usual_count = 2 if panel_count == 4 else min(panel_count, 3)
    return [usual_count] if size.width is None else [usual_count, *range(panel_count, 0, -1)]


def _create_layout(figure: Figure, footer: str, size: FigureSize, column_count: int) -> _Layout:
    panel_width, panel_height = _PANEL_INCHES
    width = size.width or panel_width * column_count
    label_width = max(len(text) for panel in figure.panels for text in ["", *panel.chart.y_axis.ticks.values()])
    scale = min(1, width / column_count / (_MIN_PANEL_INCHES[0] + label_width / _CHARACTERS_PER_INCH))
    line_length = _Layout(column_count, width, 0, scale).line_length
    labels, legend_column_count = _wrap_legend(figure.legend, line_length)
    line_count: float = len(wrap(footer, line_length * 8 // 7)) + 1
    line_count += ceil(len(labels) / legend_column_count) * (0.3 + max(label.count("\n") + 1 for label in labels))
    text_height = _LINE_INCHES * line_count
    row_count = ceil(len(figure.panels) / column_count) * max(panel.chart.relative_height for panel in figure.panels)
    if size.height is None:
        row_height = min(panel_height, max(_MIN_PANEL_INCHES[1] * scale, 0.8 * width / column_count))
        return _Layout(column_count, width, row_count * row_height + scale * text_height, scale)
    return _Layout(
        column_count, width, size.height, min(scale, size.height / (row_count * _MIN_PANEL_INCHES[1] + text_height))
    )


def draw_chart(chart: Chart, axes: Axes) -> None:
    """Add the marks of `chart` to `axes`, and set its limits, ticks and label."""
    for index, mark in enumerate(chart.marks):
        _draw_mark(mark, axes, zorder=3 + index)
    x_axis, y_axis = chart.x_axis, chart.y_axis
    rotation: dict[str, Any] = {"rotation": 45, "rotation_mode": "anchor", "ha": "right", "fontsize": "small"}
    axes.set_xticks(list(x_axis.ticks), x_axis.ticks.values(), **rotation if x_axis.has_rotated_ticks else {})
    axes.set_yticks(list(y_axis.ticks), y_axis.ticks.values())
    axes.set(xlim=(x_axis.start, x_axis.end), ylim=(y_axis.start, y_axis.end), xlabel=x_axis.label)
    sns.despine(ax=axes)


def _draw_mark(mark: Mark, axes: Axes, zorder: int) -> None:
    match mark:
        case Line():
            style = {"markevery": mark.marked_points, "linestyle": mark.style, "zorder": zorder}
            axes.add_line(_create_line(mark.series, mark.marker_scale, xdata=mark.x, ydata=mark.y, **style))
        case Segments():
            lines = LineCollection(list(mark.ends), colors=mark.color, linestyles=mark.style, lw=0.9, zorder=zorder)
            axes.add_collection(lines)
        case Rectangle():
            size = mark.right - mark.left, mark.top - mark.bottom
            colors: dict[str, Any] = {"fc": (mark.series.fill_color, mark.opacity), "ec": mark.series.color}
            axes.add_patch(matplotlib.patches.Rectangle((mark.left, mark.bottom), *size, zorder=zorder, **colors))
        case Annotation():
            offset, alignment = ((0, 0), "center") if mark.is_centered else ((5, 0), "left")
            position = mark.x, mark.y
            axes.annotate(
                mark.text, position, offset, textcoords="offset points", color=mark.color, ha=alignment, va="center"
            )


def _create_line(series: Series, marker_scale: float = 1, **properties: Any) -> Line2D:
    size = matplotlib.rcParams["lines.markersize"] * marker_scale
    return Line2D(color=series.color, marker=series.marker, mfc=series.fill_color, markersize=size, **properties)


def _wrap_legend(legend: Sequence[Series], line_length: int) -> tuple[list[str], int]:
    """Return the labels, and the number of columns that fit into `line_length` characters."""
    width = min(60, line_length - 6)
    label_length = min(width, max(len(series.label) for series in legend))
    return [fill(series.label, width) for series in legend], max(1, line_length // (6 + label_length))


def _draw_legend(canvas: matplotlib.figure.Figure, legend: Sequence[Series], line_length: int) -> None:
    handles = [_create_line(series, xdata=[], ydata=[], linestyle="none") for series in legend]
    labels, column_count = _wrap_legend(legend, line_length)
    # Matplotlib may drop a label that starts with an underscore, so the texts are set afterwards.
    artist = canvas.legend(
        handles, ["."] * len(handles), loc="outside upper center", ncols=column_count, frameon=False, handlelength=1
    )
    for text, label in zip(artist.get_texts(), labels, strict=True):
        text.set_text(label)


@contextmanager
def _apply_style(file_format: FileFormat, scale: float) -> Iterator[None]:
    """Override every setting of the user's matplotlibrc."""
    lengths = {name: scale * points for name, points in _LENGTHS_IN_POINTS.items()}
    with (
        matplotlib.style.context(["default", sns.axes_style("whitegrid"), _RC_PARAMS, lengths]),
        warnings.catch_warnings(),
    ):
        if file_format == "svg":  # the viewer renders its text, with the viewer's fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield
