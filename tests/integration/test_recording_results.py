"""A run on recordings, from its tables to its leaderboard, gate and report."""

import numpy as np
import pytest
from annotation_runs import (
    ANNOTATIONS,
    DISTORTIONS,
    compute_result_tables,
    create_event_dataframes,
    create_run_info,
    write_recording_run,
)
from html_parsing import list_section_ids, parse_html, read_table

from seldbench.benchmark import InputError, compare, history, leaderboard, save_baseline, score
from seldbench.metrics.dcase.editions import EDITIONS
from seldbench.metrics.registry import create_annotated_clip_specs, get_edition_options
from seldbench.reports.page import report
from seldbench.reports.storage.schema import SystemInfo
from seldbench.reports.terminal import print_summary
from seldbench.scenes.events import EventTable
from seldbench.scenes.metadata import create_clip_metadata


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs") / "run"
    return write_recording_run(directory, {name: name for name in DISTORTIONS}, sources={"catalogue": "dcase2019"})


@pytest.fixture(scope="module")
def submission(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs") / "scored"
    score(
        create_event_dataframes("perfect"),
        create_event_dataframes("inexact"),
        edition=2019,
        out=directory,
        name="submitted",
    )
    return directory


def compute_tables(annotations, predictions, edition, seconds=60):
    """Return the result tables of one system. The arguments have the events of each clip by its name."""
    evaluators = create_annotated_clip_specs(edition)
    settings = get_edition_options(edition)
    info = create_run_info([SystemInfo(name="mine")], edition.format.classes, evaluators, settings=settings)
    metadata = create_clip_metadata(list(annotations), {}, seconds)
    by_condition = {"baseline": list(predictions.values())}
    return dict(compute_result_tables(info, metadata, annotations.values(), [by_condition], seconds=seconds))


def test_blocks_pool_over_clips_and_then_average_over_classes():
    """Each clip has 5 blocks. Class 0 fills two clips and is detected in one, 20° off. Class 1 fills one clip."""
    annotations = {
        "a": EventTable.from_columns([0, 0], 2, [0, 1], [30, -60]),
        "b": EventTable.from_columns([0], 2, 0, 30),
    }
    predictions = {
        "a": EventTable.from_columns([0, 0, 0], 2, [0, 1, 1], [50, -60, 30]),
        "b": EventTable.from_columns([0], 2, 1, 30),
    }
    tables = compute_tables(annotations, predictions, EDITIONS[2019].with_classes(["x", "y"], 2), seconds=2)
    values = tables["summary"].set_index("metric")["value"]
    expected = {"dr_tw": (1 / 2 + 1) / 2, "spec_tw": 0, "spec_pp": 1 / 2, "bapr": 1 / 2, "nep": 1 / 2}
    expected |= {"azm_err": (20 + 45) / 2, "bac_sw": (3 / 4 + (1 / 2 + 0) / 2) / 2}
    assert values[list(expected)].to_dict() == pytest.approx(expected)
    assert tables["curves"].set_index("distance")["value"].to_dict() == {0: 1, 90: 0.5}
    # While x sounds without y, y is always reported. y never sounds without x.
    np.testing.assert_array_equal(tables["confusions"]["value"], [0.5, 1, np.nan, 1])


@pytest.mark.parametrize("year", [2019, 2022, 2024, 2025])
def test_run_and_its_submission_have_equal_scores(year):
    predictions = {name: DISTORTIONS["inexact"](events) for name, events in ANNOTATIONS.items()}
    summary = compute_tables(ANNOTATIONS, predictions, EDITIONS[year])["summary"].set_index("metric")
    scores = score(
        create_event_dataframes("perfect", year),
        create_event_dataframes("inexact", year),
        edition=year,
        intervals=False,
    )
    for column, expected in (("value", scores.corrected), ("official", scores.official)):
        assert summary[column][list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["summary", "slices", "classes", "scenes"])
def test_unsupported_metric_is_null_with_reason(run, name):
    table = run.table(name)
    known = table.dropna(subset=["value", "official", *table.filter(["low"])], how="all").groupby("system")["metric"]
    measured = known.agg(set)
    present = {*table["metric"]}
    detection_metrics = {"er", "f", "precision", "recall", "fr", "bac_tw", "dr_tw", "spec_tw"}
    assert measured["no-directions"] == detection_metrics & present
    assert measured.get("no-classes", set()) == {"de", "fr"} & present
    assert table["reason"][table["value"].isna()].notna().all()
    assert {*table.query("system == 'no-directions' and metric == 'mf'")["reason"]} == {
        "the system gives no directions"
    }


def test_runs_and_submissions_share_a_leaderboard(run, submission):
    board = leaderboard([submission, run])
    rows = {row.system: row for row in board.standings}
    assert [rows[name].rank for name in ("perfect", "inexact", "submitted", "no-directions", "no-classes")] == [
        1,
        2,
        2,
        None,
        None,
    ]
    assert rows["inexact"].values["f"] == rows["submitted"].values["f"]
    assert rows["inexact"].values["bac_sw"].low < rows["inexact"].values["bac_sw"].value
    assert {*rows["no-classes"].values} == {"de", "fr", "inference_time"}
    assert any(note.startswith("no-directions has no DE") for note in board.notes)
    by_blocks = leaderboard([submission, run], rank_by="bac_sw").standings
    assert [row.system for row in by_blocks if row.rank] == ["perfect", "inexact"]


def test_gate_and_history_cover_every_metric(run, tmp_path):
    baseline = save_baseline(run, tmp_path / "baseline.tar.xz")
    worse = write_recording_run(
        tmp_path / "worse",
        {
            "perfect": "inexact",
            "inexact": "no-directions",
            "no-directions": "no-directions",
            "no-classes": "no-classes",
        },
    )
    failures = compare(baseline, worse).failures
    assert {failure.split(":")[0] for failure in failures} == {"perfect", "inexact"}
    assert any(failure.startswith("perfect: bac_sw went from") for failure in failures)
    assert any(failure.startswith("inexact: de was") and "no value" in failure for failure in failures)
    assert {"mf", "azm_err"} <= {point.spec.name for point in history([run, worse]).steps if point.system == "perfect"}


def test_report_combines_run_and_submission(run, submission, tmp_path):
    page = parse_html(report([run.folder, submission], tmp_path / "out.html"))
    official = read_table(page, "official")
    assert official["inexact"] == official["submitted"] != read_table(page, "headline")["inexact"]
    assert official["Published: SS-hist, FOA development set"]["DE (°) ↓"] == "4.44"
    assert [heading[:2] for heading, cell in official["no-classes"].items() if cell != "–"] == ["DE", "FR"]
    assert list(read_table(page, "blocks")) == list(DISTORTIONS)
    assert read_table(page, "confusions-perfect")["knock"]["knock"] == "1.00"
    assert {key[0] for key in read_table(page, "by-class")} == {"perfect", "inexact", "no-directions", "submitted"}
    f_score = run.table("classes").set_index(["system", "label", "metric"])["value"]["inexact", "drawer", "f"]
    assert read_table(page, "f-by-class")["inexact"]["drawer"] == f"{f_score:.2f}"
    assert "distractor" not in page.get_by_id("clips").text
    assert "resynthesis" not in page.text


def test_resynthesis_is_marked_as_incomparable(submission, tmp_path):
    run = write_recording_run(
        tmp_path / "run", {"mine": "inexact"}, is_resynthesis=True, sources={"catalogue": "dcase2019"}
    )
    report([run.folder], tmp_path / "out.html")
    assert list(read_table(parse_html(tmp_path / "out.html"), "official")) == ["mine"]  # and no published row
    assert "Only these were tested on a resynthesis: mine." in leaderboard([submission, run]).notes


def test_unlabelled_run_has_submissions_and_no_scores(tmp_path, capsys):
    run = write_recording_run(tmp_path / "run", {"mine": "inexact", "yours": "inexact"}, is_labelled=False)
    page = parse_html(report([run.folder], tmp_path / "out.html"))
    assert list_section_ids(page) == ["run", "cost", "glossary"]
    assert "have no labels" in page.text
    print_summary(run)
    assert f"Submission of yours: {run.folder / 'submissions' / '1'}" in capsys.readouterr().out
    for command in (lambda: leaderboard([run]), lambda: compare(run, run)):
        with pytest.raises(InputError, match="no labels"):
            command()


def test_terminal_prints_one_line_per_system_and_table(run, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_summary(run)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["ER", "F", "DE", "FR", "SELD", "MF", "SA"] in [line[:7] for line in lines]
    assert ["no-directions", "0.000", "1.000", "–"] in [line[:4] for line in lines]
    assert sum(line[:1] == ["no-classes"] for line in lines) == 3
    assert ["–", "no-directions:", "the", "system", "gives", "no", "directions"] in lines
