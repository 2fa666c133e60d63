"""The report follows a run's specs: plugin metrics, editions on scenes, and conditions on recordings."""

import csv

import numpy as np
import pytest
from annotation_runs import write_recording_run, write_scene_run
from fabricated_runs import create_condition, create_scenes
from html_parsing import HOSTILE_TEXT, parse_html, read_clip_table_columns, read_table
from report_figures import draw_panel, get_element

from seldbench.reports.output.export import plan_exports
from seldbench.reports.page import create_detail_sections, report
from seldbench.reports.sections.context import ReportContext
from seldbench.reports.sections.summary import create_summary_section

HEADING = "Count bias (events) ↑"
CONDITIONS = [create_condition("diffuse_noise", 10), create_condition("room", name="hall")]


class CountBias:
    """Predicted minus reference events per clip."""

    name = "count_bias"
    title = "Count bias"
    unit = "events"
    higher_is_better = True

    def compute_statistics(self, reference, predictions):
        return {"difference": len(predictions) - len(reference), "clip_count": 1}

    def compute_value(self, totals):
        return totals["difference"] / totals["clip_count"]


class TinyBias(CountBias):
    name = title = "tiny"
    unit = ""

    def compute_value(self, totals):
        return -1.5e-7


class FailedMetric(TinyBias):
    name = "failed"
    title = HOSTILE_TEXT


@pytest.fixture(scope="module")
def scene_run(tmp_path_factory):
    scenes = [create_scenes(levels=["wood"])[index] for index in (1, 2)]
    directory = tmp_path_factory.mktemp("run")
    return write_scene_run(
        directory, {"mine": "inexact"}, scenes, year=2023, plugins=[CountBias()], conditions=CONDITIONS
    )


@pytest.fixture(scope="module")
def recording_run(tmp_path_factory):
    return write_recording_run(
        tmp_path_factory.mktemp("run"),
        {"mine": "inexact"},
        plugins=[CountBias(), TinyBias(), FailedMetric()],
        conditions=CONDITIONS,
        metric_failures={"failed": "KeyError: '<missing>'"},
    )


@pytest.fixture(scope="module")
def pages(scene_run, recording_run):
    runs = {"scene_run": scene_run, "recording_run": recording_run}
    return {name: parse_html(report([run.folder], run.folder / "report.html")) for name, run in runs.items()}


def get_values(run, table, key, condition="baseline"):
    return run.table(table, condition).query("metric == 'count_bias'").set_index(key)["value"]


@pytest.mark.parametrize("name", ["scene_run", "recording_run"])
def test_plugin_is_in_every_table_that_has_bapr(pages, name):
    elements = [element for element in pages[name].find_all("details") if element.find_all("table")]
    headings = {element.attributes["id"]: [cell.text for cell in element.find_all("th")] for element in elements}
    with_bapr = {table for table, texts in headings.items() if "BAPR ↑" in texts} - {"blocks"}
    assert len(with_bapr) >= 4
    others = {"headline", "diffuse-noise-change-table"} | (
        {"corrected-and-official"} if name == "recording_run" else set()
    )
    assert {table for table, texts in headings.items() if HEADING in texts} == with_bapr | others
    assert HEADING in read_clip_table_columns(pages[name])
    assert "Predicted minus reference events per clip. Higher is better." in pages[name].get_by_id("glossary").text


@pytest.mark.parametrize("name", ["scene_run", "recording_run"])
def test_headline_shows_negative_plugin_value_with_interval(request, pages, name):
    row = request.getfixturevalue(name).table("summary", "baseline").set_index("metric").loc["count_bias"]
    assert row["value"] < -1
    expected = f"{row['value']:.3f}[{row['low']:.3f}, {row['high']:.3f}]"
    assert read_table(pages[name], "headline")["mine"][HEADING] == expected


def test_plugin_is_plotted_on_scenes(scene_run):
    sections = create_detail_sections(ReportContext([scene_run]))
    by_snr = get_values(scene_run, "slices", ["factor", "level"])["snr_db"]
    axes = draw_panel(sections, "by-snr", "Count bias")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[0, by_snr["0"]], [10, by_snr["10"]]])
    bottom, top = axes.get_ylim()
    assert bottom < by_snr.min() <= by_snr.max() < top < 0
    median = draw_panel(sections, "spread-plugins", "Count bias").lines[0].get_ydata()[0]
    assert median == pytest.approx(get_values(scene_run, "scenes", "scene").median())


def test_recordings_have_condition_and_plugin_figures_without_published_values(recording_run, pages):
    sections = create_detail_sections(ReportContext([recording_run]))
    summary = recording_run.summary.set_index(["metric", "condition"])["value"]
    for metric, title in (("count_bias", "Count bias"), ("er", "ER")):
        expected = [summary[metric, "baseline"], summary[metric, "diffuse_noise=10"]]
        assert list(draw_panel(sections, "diffuse-noise", title).lines[0].get_ydata()) == expected
    by_fold = get_values(recording_run, "slices", ["factor", "level"])["fold"]
    assert list(draw_panel(sections, "by-fold", "Count bias").lines[0].get_ydata()) == list(by_fold)
    assert get_element(sections, "diffuse-noise").title == "Scores under diffuse noise"
    assert list(read_table(pages["recording_run"], "rooms")) == [("mine", "baseline"), ("mine", "hall")]
    assert "paper" not in pages["recording_run"].get_by_id("conditions").text


def test_scenes_have_both_variants_of_an_edition_without_its_published_values(scene_run, pages):
    page = pages["scene_run"]
    row = scene_run.table("summary", "baseline").set_index("metric").loc["le"]
    assert read_table(page, "events")["mine"]["LE (°) ↓"].startswith(f"{row['value']:.1f}[")
    assert read_table(page, "official")["mine"]["LE (°) ↓"].startswith(f"{row['official']:.1f}[")
    assert list(read_table(page, "official")) == ["mine"]
    assert ("mine", "dog", "official") in read_table(page, "by-class-events")
    assert read_clip_table_columns(page)["Scoring"]["levels"] == ["corrected", "official"]


def test_failed_metric_has_error_message_and_null_column(pages):
    page = pages["recording_run"]
    assert "KeyError: '<missing>'" in [element.text for element in page.find_all("pre")]
    assert read_table(page, "headline")["mine"][f"{HOSTILE_TEXT} ↑"] == "–"
    assert "the metric failed" in page.get_by_id("headline").text


def test_exports_have_plugin_values(recording_run, tmp_path):
    section = create_summary_section(ReportContext([recording_run]))
    files = {file.path.name: serialize() for file, serialize in plan_exports(tmp_path, [section], {}, "data").items()}
    (row,) = csv.DictReader(files["headline.csv"].splitlines())
    assert float(row["Count bias (events)"]) == get_values(recording_run, "summary", "system")["mine"]
    assert "| -1.5e-07 " in files["headline.md"]
    assert r"$-1.5\times10^{-7}$" in files["headline.tex"]
