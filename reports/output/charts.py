"""A chart as plain data: two axes and a list of marks. `svg` draws it for a page, and `figure_files` for a paper."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil, floor, log10
from typing import Literal, NamedTuple

import numpy as np

from ...scenes.common.types import Floats

NEUTRAL_COLOR = "#333333"
GRID_COLOR = "#e4e4e4"
DISTINCT_COLORS = ("#0173b2", "#d55e00", "#029e73", "#cc78bc", "#de8f05", "#56b4e9", "#ca9161", "#949494")
"""seaborn's `colorblind` palette, the most distinct first, without the two of low contrast on white."""
_VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30")
"""Without its yellow end."""
_GLYPHS = {
    "o": "●○",
    "s": "■□",
    "^": "▲△",
    "D": "◆◇",
    "v": "▼▽",
    "*": "★☆",
    "<": "◀◁",
    ">": "▶▷",
    "P": "✚",
    "X": "✖",
    "p": "⬟",
}
"""Each marker as text, filled and hollow. With eight colors, a pair of marker and color repeats after 88 series."""

LineStyle = Literal["solid", "dotted", "dashed", "none"]


class Series(NamedTuple):
    """The style of one system, or of one level of a factor. The marker identifies it where the color does not."""

    label: str
    color: str
    marker: str
    """A marker code of matplotlib."""
    is_hollow: bool = False

    @property
    def glyph(self) -> str:
        """The marker as a character, for legends in HTML."""
        return _GLYPHS[self.marker][self.is_hollow]

    @property
    def fill_color(self) -> str:
        return "white" if self.is_hollow else self.color


class Axis(NamedTuple):
    """A linear axis. `start` is the value at the left or at the bottom, and may exceed `end`."""

    start: float
    end: float
    ticks: dict[float, str]
    """The label at each position. A label can have several lines."""
    label: str = ""
    has_rotated_ticks: bool = False
    is_rate: bool = False
    """Whether its values are fractions, which an export can label in per cent."""


class Line(NamedTuple):
    """Points with markers, in data coordinates. NaN interrupts the line."""

    x: Floats
    y: Floats
    series: Series
    style: LineStyle = "solid"
    marked_points: slice = slice(None)
    marker_scale: float = 1
    tooltips: Sequence[str] = ()
    """Empty, or one for each point."""


class Segments(NamedTuple):
    """Separate straight lines."""

    ends: Floats
    """Segments x 2 x (x, y)."""
    color: str
    style: LineStyle = "solid"


class Rectangle(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float
    series: Series
    opacity: float = 1
    """Of its fill."""
    tooltip: str = ""


class Annotation(NamedTuple):
    """A short text that is centered vertically on its position."""

    x: float
    y: float
    text: str
    color: str = NEUTRAL_COLOR
    is_centered: bool = False
    """Otherwise it starts to the right of the position."""


type Mark = Line | Segments | Rectangle | Annotation


class Chart(NamedTuple):
    x_axis: Axis
    y_axis: Axis
    marks: Sequence[Mark]
    """In drawing order."""
    relative_height: float = 1
    """As a multiple of the usual height."""


def create_series(labels: Sequence[str], *, is_ordered: bool = False) -> list[Series]:
    """Assign colorblind-safe styles to `labels`: a sequential palette if `is_ordered`, otherwise distinct hues."""
    colors: Sequence[str] = DISTINCT_COLORS
    if is_ordered:
        colors = [f"#{bytes(rgb).hex()}" for rgb in interpolate_colors(_VIRIDIS, len(labels) + 1)[1:]]
    return [Series(*style) for style in zip(labels, cycle(colors), cycle(_GLYPHS), strict=False)]


def interpolate_colors(anchors: Sequence[str], count: int) -> np.ndarray:
    """Return `count` x RGB bytes, evenly spaced along the `anchors`, which are like `#0173b2`."""
    channels = np.array([list(bytes.fromhex(anchor[1:])) for anchor in anchors]).T
    positions = np.linspace(0, len(anchors) - 1, count)
    colors = np.column_stack([np.interp(positions, range(len(anchors)), channel) for channel in channels])
    return colors.round().astype(np.uint8)


def create_ticks(
    low: float, high: float, max_count: int = 7, steps: Sequence[float] = (1, 2, 2.5, 5, 10)
) -> dict[float, str]:
    """Return at most `max_count` round numbers from `low` to `high`, with their labels.

    They are the multiples of one of `steps`, times a power of ten. `steps` ascend and end with 10.
    """
    if not low < high:
        return {low: f"{low:zg}"}
    min_step = (high - low) / (max_count - 1)
    power = 10.0 ** floor(log10(min_step))
    step = next(one * power for one in steps if one * power >= min_step * (1 - 1e-9))
    positions = [index * step for index in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)]
    digit_count = max(4, 3 + ceil(log10(max(abs(low), abs(high)) / step)))
    return {position: f"{position:z.{digit_count}g}" for position in positions}


def create_numeric_axis(low: float, high: float, label: str = "", margin: float = 0.04) -> Axis:
    """Return an axis that spans `low` to `high`, extended at each end by the fraction `margin` of that range."""
    if high <= low:
        high = low + max(1, abs(low))
    start, end = low - margin * (high - low), high + margin * (high - low)
    ticks = create_ticks(low, high) if margin < 0.1 else {}
    return Axis(start, end, ticks if len(ticks) > 3 else create_ticks(start, end, 8), label)


def create_vertical_segments(
    x: Floats, bottom: Floats, top: Floats, color: str, style: LineStyle = "solid"
) -> Segments:
    """Return one segment for each index at which the three arrays are finite."""
    ends = np.column_stack([x, bottom, x, top]).astype(float)
    return Segments(ends[np.isfinite(ends).all(axis=1)].reshape(-1, 2, 2), color, style)
