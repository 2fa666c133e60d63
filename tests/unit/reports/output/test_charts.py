"""Ticks, palettes, and the SVG of a chart."""

from xml.etree import ElementTree

import numpy as np
import pytest
import seaborn as sns
from hypothesis import given
from hypothesis import strategies as st

from seldbench.reports.output.charts import DISTINCT_COLORS, Axis, Chart, Line, Rectangle, create_series, create_ticks
from seldbench.reports.output.svg import render_chart


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0, 1, "0 0.2 0.4 0.6 0.8 1"), (-0.03, 0.07, "-0.02 0 0.02 0.04 0.06"), (1000.1, 1000.4, None), (3, 3, "3")],
)
def test_ticks_are_round_numbers(low, high, expected):
    expected = expected or "1000.1 1000.15 1000.2 1000.25 1000.3 1000.35 1000.4"
    assert list(create_ticks(low, high).values()) == expected.split()


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_tick_labels_give_their_positions(low, span):
    ticks = create_ticks(low, low + span)
    assert 2 <= len(ticks) <= 7
    assert list(map(float, ticks.values())) == pytest.approx(list(ticks), rel=0, abs=span / 1000)
    assert low - span / 1000 <= min(ticks) < max(ticks) <= low + span * 1.001


def test_colors_are_from_seaborn_colorblind_palette():
    assert set(DISTINCT_COLORS) < set(sns.color_palette("colorblind").as_hex())


def test_svg_positions_marks_by_axes():
    (series,) = create_series(["<a>"])
    line = Line(np.array([10.0, 5, 0, -10]), np.array([1, 0.5, np.nan, 0]), series, tooltips=["<a>", "b", "c", "d"])
    chart = Chart(Axis(10, -10, {0: "<x>"}), Axis(0, 1, {}), [line, Rectangle(0, 5, 0, 0.25, series)])
    root = ElementTree.fromstring(render_chart(chart, '"name"'))
    assert root[0].get("aria-label") == '"name"'
    assert root.find(f".//path[@stroke='{series.color}']").get("d") == "M0.00 0.0L25.00 88.0M100.00 176.0"
    markers = [(marker.get("x"), marker.get("y"), marker.findtext(".//title")) for marker in root.find(".//g")]
    assert markers == [("0.00%", "0.0", "<a>"), ("25.00%", "88.0", "b"), ("100.00%", "176.0", "d")]
    assert [root.find(".//rect").get(name) for name in ("x", "width", "y", "height")] == [
        "25.00%",
        "25.00%",
        "132.0",
        "44.0",
    ]
    assert root.findtext(".//text") == "<x>"
