"""The axes of panels."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from seldbench.metrics.base import MetricSpec
from seldbench.reports.output.charts import create_series
from seldbench.reports.output.figure_files import draw_chart
from seldbench.reports.output.plots import (
    HistoryPoint,
    LevelAxis,
    create_history_panel,
    create_run_axis,
    create_trend_panel,
)


def draw_panel(panel):
    axes = Figure().add_subplot()
    draw_chart(panel.chart, axes)
    return axes


@pytest.mark.parametrize(
    ("minimum", "maximum", "values", "expected_range"),
    [
        (0, 1, [0.4, 0.5], (0, 1)),
        (0, 180, [10, 20], (0, 20)),
        (0, None, [0, 0], (0, 1)),
        (None, None, [-30, -10], (-30, -10)),
        (None, None, [-5, -5], (-5, 0)),
        (-1, 1, [-0.5, 0.2], (-0.5, 1)),
    ],
)
def test_vertical_axis_contains_values(minimum, maximum, values, expected_range):
    metric = MetricSpec("name", "Title", "", higher_is_better=True, minimum=minimum, maximum=maximum)
    rows = pd.DataFrame({"system": "mine", "level": ["1", "2"], "value": values})
    axis = LevelAxis.from_levels("Level", ["1", "2"])
    axes = draw_panel(create_trend_panel("Title", metric, rows, create_series(["mine"]), axis))
    bottom, top = expected_range
    assert axes.get_ylim() == pytest.approx((bottom - 0.04 * (top - bottom), top + 0.04 * (top - bottom)))


def test_history_line_is_interrupted_before_unconnected_point():
    points = [HistoryPoint(0, 0.5), HistoryPoint(1, 0.6, is_improvement=True), HistoryPoint(2, 0.3, is_connected=False)]
    axes = draw_panel(
        create_history_panel("Title", points, create_run_axis("abc", [datetime.now(UTC)] * 3), break_indices=[2])
    )
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), [0.5, 0.6, np.nan, 0.3])
    assert list(axes.collections[0].get_segments()[0][:, 0]) == [1.5, 1.5]
    assert [(text.get_text(), text.xy[0]) for text in axes.texts] == [("✓", 1)]
