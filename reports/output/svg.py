"""Draw a chart as inline SVG.

Horizontal positions are percentages and all other lengths are pixels, so a chart fills any width with text of one size.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup, escape

from ...scenes.common.types import Floats
from .charts import GRID_COLOR, Annotation, Axis, Chart, Line, LineStyle, Mark, Rectangle, Segments

_PLOT_HEIGHT = 176
_LINE_HEIGHT = 14
_CHARACTER_WIDTH = 6.6
_MIN_LEFT_MARGIN = 38
_DASHES: dict[LineStyle, str] = {"dotted": ' stroke-dasharray="1.5 3"', "dashed": ' stroke-dasharray="5 3"'}
_MARKER_PATHS = {
    "o": "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "s": "M-2.8-2.8h5.6v5.6h-5.6z",
    "^": "M0-3.5 3.3 3h-6.6z",
    "D": "M0-4 4 0 0 4-4 0z",
    "v": "M0 3.5 3.3-3h-6.6z",
    "*": "M0-4 2.4 3.2-3.8-1.2h7.6L-2.4 3.2z",
    "<": "M-3.5 0 3 3.3v-6.6z",
    ">": "M3.5 0-3 3.3v-6.6z",
    "P": "M-.8-3.3h1.6v2.5h2.5v1.6h-2.5v2.5h-1.6v-2.5h-2.5v-1.6h2.5z",
    "X": "M-2.5-3.3 0-.8 2.5-3.3 3.3-2.5.8 0 3.3 2.5 2.5 3.3 0 .8-2.5 3.3-3.3 2.5-.8 0-3.3-2.5z",
    "p": "M0-3.5 3.3-1.1 2.1 2.8h-4.2L-3.3-1.1z",
}


def render_chart(chart: Chart, description: str) -> Markup:
    """Return an element of the class `chart`. `description` is its accessible name."""
    canvas = _Canvas(chart.x_axis, chart.y_axis, round(_PLOT_HEIGHT * chart.relative_height))
    elements = [*canvas.draw_axes(), *(element for mark in chart.marks for element in canvas.draw_mark(mark))]
    return Markup(
        f'<div class="chart" style="padding:8px 12px {canvas.bottom_margin}px {canvas.left_margin}px">'
        f'<svg role="img" aria-label="{escape(description)}" width="100%" height="{canvas.height}">'
        f"{''.join(elements)}</svg></div>"
    )


@dataclass(frozen=True)
class _Canvas:
    """The area between the axes. Tick labels overflow into the padding of its parent."""

    x_axis: Axis
    y_axis: Axis
    height: int

    @property
    def left_margin(self) -> int:
        label_width = _CHARACTER_WIDTH * max(map(len, self.y_axis.ticks.values()), default=0)
        rotated_width = self._tick_label_height - 16 if self.x_axis.has_rotated_ticks else 0
        return round(max(_MIN_LEFT_MARGIN, label_width + 10, rotated_width))

    @property
    def bottom_margin(self) -> int:
        return self._tick_label_height + (26 if self.x_axis.label else 12)

    @property
    def _tick_label_height(self) -> int:
        labels = self.x_axis.ticks.values()
        if self.x_axis.has_rotated_ticks:
            return round(0.71 * _CHARACTER_WIDTH * max(map(len, labels))) + 8
        return _LINE_HEIGHT * max((label.count("\n") + 1 for label in labels), default=0)

    def draw_axes(self) -> Iterator[str]:
        for value, label in self.y_axis.ticks.items():
            y = self._scale_y(value)
            yield f'<line x2="100%" y1="{y:.1f}" y2="{y:.1f}" stroke="{GRID_COLOR}"/>'
            yield f'<text x="-6" y="{y + 4:.1f}" text-anchor="end">{escape(label)}</text>'
        yield self._wrap_path(f'<path class="axis" d="M0 0V{self.height}H100"/>')
        for value, label in self.x_axis.ticks.items():
            if self.x_axis.has_rotated_ticks:
                text = f'<text transform="translate(4 13)rotate(-45)" text-anchor="end">{escape(label)}</text>'
            else:
                lines = enumerate(label.split("\n"), 1)
                text = "".join(f'<text y="{3 + _LINE_HEIGHT * row}">{escape(line)}</text>' for row, line in lines)
            yield f'<svg x="{self._scale_x(value):.2f}%" y="100%"><path class="axis" d="M0 0v4"/>{text}</svg>'
        if self.x_axis.label:
            y = self.height + self._tick_label_height + 20
            yield f'<text class="axis-label" x="50%" y="{y}">{escape(self.x_axis.label)}</text>'

    def draw_mark(self, mark: Mark) -> Iterator[str]:
        match mark:
            case Line():
                yield from self._draw_line(mark)
            case Segments():
                x, y = np.insert(mark.ends, 2, np.nan, axis=1).reshape(-1, 2).T
                yield self._draw_path(x, y, mark.color, mark.style, 1.2)
            case Rectangle():
                left, right = sorted(map(self._scale_x, (mark.left, mark.right)))
                top, bottom = sorted(map(self._scale_y, (mark.top, mark.bottom)))
                yield (
                    f'<rect x="{left:.2f}%" width="{right - left:.2f}%" y="{top:.1f}" height="{bottom - top:.1f}" '
                    f'stroke="{mark.series.color}" fill="{mark.series.fill_color}" fill-opacity="{mark.opacity}">'
                    f"{_format_tooltip(mark.tooltip)}</rect>"
                )
            case Annotation():
                alignment = "" if mark.is_centered else ' dx="7" text-anchor="start"'
                yield (
                    f'<text x="{self._scale_x(mark.x):.2f}%" y="{self._scale_y(mark.y) + 4:.1f}" '
                    f'fill="{mark.color}"{alignment}>{escape(mark.text)}</text>'
                )

    def _draw_line(self, line: Line) -> Iterator[str]:
        series = line.series
        if line.style != "none":
            yield self._draw_path(line.x, line.y, series.color, line.style, 1.7)
        scale = f' transform="scale({line.marker_scale})"' if line.marker_scale != 1 else ""
        yield f'<g stroke="{series.color}" fill="{series.fill_color}">'
        for index in range(len(line.x))[line.marked_points]:
            if np.isfinite(line.y[index]):
                yield (
                    f'<svg x="{self._scale_x(line.x[index]):z.2f}%" y="{self._scale_y(line.y[index]):.1f}">'
                    f'<path d="{_MARKER_PATHS[series.marker]}"{scale}>'
                    f"{_format_tooltip(line.tooltips[index] if line.tooltips else '')}</path></svg>"
                )
        yield "</g>"

    def _draw_path(self, x: Floats, y: Floats, color: str, style: LineStyle, width: float) -> str:
        commands, command = [], "M"
        for left, top in zip(x.tolist(), y.tolist(), strict=True):
            if np.isfinite(left + top):
                commands.append(f"{command}{self._scale_x(left):z.2f} {self._scale_y(top):.1f}")
            command = "L" if np.isfinite(left + top) else "M"
        attributes = f'stroke="{color}" stroke-width="{width}"{_DASHES.get(style, "")}'
        return self._wrap_path(f'<path d="{"".join(commands)}" {attributes}/>') if commands else ""

    def _wrap_path(self, path: str) -> str:
        """Make the x coordinates of `path` percentages, which SVG has no syntax for."""
        return f'<svg viewBox="0 0 100 {self.height}" preserveAspectRatio="none" class="stretched">{path}</svg>'

    def _scale_x(self, value: float) -> float:
        return 100 * (value - self.x_axis.start) / (self.x_axis.end - self.x_axis.start)

    def _scale_y(self, value: float) -> float:
        return self.height * (self.y_axis.end - value) / (self.y_axis.end - self.y_axis.start)


def _format_tooltip(text: str) -> str:
    return f"<title>{escape(text)}</title>" if text else ""
