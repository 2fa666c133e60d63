"""The figures of the paired conditions, for a single system."""

import numpy as np
import pytest
from annotation_runs import write_recording_run
from fabricated_runs import create_condition
from report_figures import get_element

from seldbench.reports.output.charts import Line, Segments
from seldbench.reports.sections.conditions import create_condition_section
from seldbench.reports.sections.context import ReportContext


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    conditions = [
        *(create_condition("rt60", level).model_copy(update={"baseline_level": 0.3}) for level in (1.2, 0.3, 0.1)),
        *(create_condition("distance", level) for level in (1, 3)),
    ]
    run = write_recording_run(tmp_path_factory.mktemp("run"), {"mine": "inexact"}, year=2024, conditions=conditions)
    return ReportContext([run])


@pytest.fixture(scope="module")
def sections(context):
    return [create_condition_section(context)]


def get_values(context, conditions):
    return context.runs[0].summary.query("metric == 'f'").set_index("condition")["value"][conditions].to_numpy()


def list_marks(sections, name, mark_type):
    return [mark for mark in get_element(sections, name).panels[0].chart.marks if isinstance(mark, mark_type)]


def test_levels_are_on_a_named_numeric_axis(context, sections):
    panel = get_element(sections, "rt60").panels[0]
    assert panel.title == "F ↑"
    assert panel.chart.x_axis.label == "Reverberation time, RT60 (s)"
    assert panel.chart.x_axis.ticks == {0.1: "0.1", 0.3: "0.3", 1.2: "1.2"}
    (line,) = list_marks(sections, "rt60", Line)
    np.testing.assert_allclose(line.x, [0.1, 0.3, 1.2])
    np.testing.assert_allclose(line.y, get_values(context, ["rt60=0.1", "baseline", "rt60=1.2"]))


def test_baseline_without_a_level_is_off_the_curve(context, sections):
    assert list(get_element(sections, "distance").panels[0].chart.x_axis.ticks.values()) == ["1", "3", "baseline"]
    curve, baseline = list_marks(sections, "distance", Line)
    np.testing.assert_allclose(curve.y, get_values(context, ["distance=1", "distance=3"]))
    assert (baseline.style, list(baseline.y)) == ("none", list(get_values(context, ["baseline"])))


def test_changes_have_paired_intervals(context, sections):
    (line,) = list_marks(sections, "rt60-change", Line)
    values = get_values(context, ["rt60=0.1", "baseline", "rt60=1.2"])
    np.testing.assert_allclose(line.y, values - values[1])
    changes = [context.systems[0].compare_condition(name, "f") for name in ("rt60=0.1", "rt60=1.2")]
    _, bars = list_marks(sections, "rt60-change", Segments)
    np.testing.assert_allclose(bars.ends[:, :, 1], [(change.low, change.high) for change in changes])
    last_row = get_element(sections, "rt60-change-table").rows[-1]
    assert (last_row.keys, last_row.cells[0].text) == (("mine", "1.2"), f"{values[2] - values[1]:+.3f}")
