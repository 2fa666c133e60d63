"""The findings, the error breakdown and the curves, on planted errors."""

import numpy as np
import pytest
from html_parsing import list_section_ids, parse_html, read_table
from planted_runs import create_rows, score_rows
from report_figures import get_element

from seldbench import open_run, report
from seldbench.reports.page import create_detail_sections
from seldbench.reports.sections.context import ReportContext
from seldbench.reports.sections.error_difference import find_error_difference

BLURRED_F = (1 / 2 + 22 / 23) / 2
DEAF_F = (1 + 18 / 21) / 2


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    blurred = create_rows(mislocated_count=6, missed_count=1)
    blurred["score"] = np.where(blurred["azimuth"] == 70, 0.6, 0.9)
    paths = score_rows(directory / "blurred", blurred), score_rows(directory / "deaf", create_rows(missed_count=3))
    return list(map(open_run, paths))


@pytest.fixture(scope="module")
def page(runs):
    return parse_html(report(runs, runs[0].folder / "both.html"))


@pytest.fixture(scope="module")
def sections(runs):
    return create_detail_sections(ReportContext(runs))


def test_report_opens_with_findings(page):
    assert list_section_ids(page)[:2] == ["findings", "results"]
    blurred, deaf, difference = (element.text for element in page.get_by_id("findings").find_all("dd"))
    assert (
        f"localization (92% of errors): repairing it alone would raise the frame-wise F from {BLURRED_F:.3f}" in blurred
    )
    assert "miss (100% of errors)" in deaf
    assert difference == (
        "The frame-wise F of deaf is 0.200 above that of blurred (0.929 and 0.728). "
        "It loses less to localization (+0.250), and more to miss (-0.050)."
    )


def test_contributions_add_up_to_difference_in_macro_f(runs):
    contributions = find_error_difference(ReportContext(runs)).contributions
    assert contributions[contributions != 0].to_dict() == pytest.approx(
        {"localization": 1 / 4, "miss": (1 / 23 - 1 / 7) / 2}
    )
    assert contributions.sum() == pytest.approx(DEAF_F - BLURRED_F)


def test_breakdown_is_shown_overall_by_class_and_by_slice(page):
    assert list(read_table(page, "error-types-table")["blurred", "Localization"].values()) == [
        "0.923",
        "0.250",
        "60",
        "60",
    ]
    assert read_table(page, "error-gains-by-class")["blurred", "bell"]["Localization"] == "0.500"
    assert read_table(page, "error-shares-by-slice")["blurred", "Room: 0"]["Miss"] == f"{10 / 70:.3f}"
    assert read_table(page, "difference-by-class-table")["bell"]["Difference"] == "+0.500"


def test_edition_metrics_lead_with_variants_side_by_side(runs, page):
    first_table = page.get_by_id("results").find_all("details")[0]
    cells = read_table(page, first_table.attributes["id"])["deaf"]
    headings = ("F ↑", "DOAE (°) ↓", "RDE ↓")
    assert list(cells) == [f"{heading} {variant}" for heading in headings for variant in ("corrected", "official")]
    official_f = runs[1].summary.set_index("metric")["official"]["f"]
    assert [text[:5] for text in cells.values()][:2] == [f"{DEAF_F:.3f}", f"{official_f:.3f}"]


def test_precision_recall_curve_marks_threshold_chosen_on_test_clips(sections, page):
    (line,) = get_element(sections, "precision-recall").panels[0].chart.marks
    np.testing.assert_allclose(line.y[[0, -1]], [1, 0.75], atol=0.02)
    assert line.y[line.marked_points] == [1]
    assert "chosen on test clips" in line.tooltips[0]
    assert "own definition" in page.get_by_id("precision-recall").text
    assert "No precision-recall curve for deaf: the system gives no scores." in page.get_by_id("curves").text


def test_f_rises_where_tolerance_reaches_planted_error(sections):
    (panel,) = get_element(sections, "f-against-tolerance").panels
    line = panel.chart.marks[-2]
    np.testing.assert_allclose(line.y[line.x < 39], BLURRED_F)
    np.testing.assert_allclose(line.y[line.x > 41], BLURRED_F + 1 / 4)


def test_event_slices_have_named_levels(sections):
    chart = get_element(sections, "by-event-elevation").panels[0].chart
    assert chart.x_axis.label == "Elevation (°)"
    assert [label.replace("\n", " ") for label in chart.x_axis.ticks.values()] == ["-10 to 10", "10 to 30"]
    np.testing.assert_allclose(chart.marks[-1].y, [1, 18 / 21])
