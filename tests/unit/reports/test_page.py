"""The content of the report on static scenes, read with the standard library's HTML parser."""

import sys

import pandas as pd
import pytest
from fabricated_runs import NO_DIRECTIONS, create_condition, create_scenes, write_fabricated_run
from html_parsing import HOSTILE_TEXT, list_section_ids, parse_html, read_table
from paths import REPOSITORY

from seldbench.benchmark import InputError, score
from seldbench.benchmark.cli import main
from seldbench.reports.page import report
from seldbench.reports.sections import leaderboard
from seldbench.reports.sections.context import ReportContext
from seldbench.reports.storage.output_kinds import CLIP_PAGE, REPORT
from seldbench.reports.storage.schema import SystemInfo

ORACLE_LABEL = "mine (oracle-assisted)"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    systems = [
        SystemInfo(name="mine", oracle=True),
        SystemInfo(name=NO_DIRECTIONS),
        SystemInfo(name="broken", failure="It ran out of <memory>."),
    ]
    conditions = [create_condition("room", name="hall"), create_condition("head_rotation", name="rotated")]
    scenes = [create_scenes(levels=["wood"])[index] for index in (1, 3)]
    directory = tmp_path_factory.mktemp("run")
    return write_fabricated_run(
        directory,
        systems,
        scenes=scenes,
        conditions=conditions,
        worst_clip_count=1,
        sources={"catalogue": "trowitzsch2019"},
    )


@pytest.fixture(scope="module")
def page(run):
    return parse_html(report([run.folder], run.folder / "report.html"))


def write_single_scene_run(directory, **fields):
    return write_fabricated_run(directory, [SystemInfo(name="mine")], scenes=create_scenes()[:1], **fields).folder


def get_value(run, system, condition, metric, column="value"):
    return run.summary.set_index(["system", "condition", "metric"]).loc[(system, condition, metric), column]


def test_headline_shows_summary_values(run, page):
    table = read_table(page, "headline")
    estimate = [get_value(run, "mine", "baseline", "azm_err", column) for column in ("value", "low", "high")]
    assert table[ORACLE_LABEL]["AzmErr (°) ↓"] == "{:.1f}[{:.1f}, {:.1f}]".format(*estimate)
    assert table[NO_DIRECTIONS]["DR_tw ↑"].startswith(f"{get_value(run, NO_DIRECTIONS, 'baseline', 'dr_tw'):.3f}")
    assert table[NO_DIRECTIONS]["BAC_sw ↑"] == "–"
    assert table["Published: segregated (oracle-assisted)"]["BAC_sw ↑"] == "0.777"
    assert "gives no directions" in page.get_by_id("headline").text
    assert "fabricated counts" in page.get_by_id("headline").text


def test_event_metrics_have_their_own_table(run, page):
    cells = read_table(page, "events")[NO_DIRECTIONS]
    assert cells["F ↑"].startswith(f"{get_value(run, NO_DIRECTIONS, 'baseline', 'f'):.3f}[")
    assert [heading[:2] for heading, text in cells.items() if text == "–"] == ["DE", "MF", "SA"]


def test_failed_system_has_error_message_and_no_row(page):
    assert "broken" not in read_table(page, "headline")
    assert "It ran out of <memory>." in page.text


def test_report_matches_only_its_own_signature(run, page):
    assert REPORT.matches(run.folder / "report.html")
    assert not CLIP_PAGE.matches(run.folder / "report.html")


def test_empty_sections_are_omitted(page, tmp_path):
    all_ids = "results run leaderboard spread difficulty direction classes conditions cost clips scenes glossary"
    assert list_section_ids(page) == all_ids.split()
    small_page = parse_html(report([write_single_scene_run(tmp_path / "run")], tmp_path / "out.html"))
    expected_ids = ["results", "run", "spread", "classes", "cost", "scenes", "glossary"]
    assert list_section_ids(small_page) == expected_ids
    assert [link.attributes["href"][1:] for link in small_page.find_all("a")] == expected_ids


def test_published_rows_need_paper_catalogue(tmp_path):
    report([write_single_scene_run(tmp_path / "run")], tmp_path / "out.html")
    assert "Published" not in parse_html(tmp_path / "out.html").get_by_id("results").text


def test_report_has_no_table_if_every_system_failed(tmp_path):
    run = write_fabricated_run(tmp_path / "run", [SystemInfo(name=name, failure=f"{name} crashed") for name in "ab"])
    page = parse_html(report([run.folder], tmp_path / "out.html", export=tmp_path / "paper"))
    assert "b crashed" in page.text
    assert not page.find_all("table")


def test_head_rotation_gain_is_difference_from_baseline(run, page):
    gain = get_value(run, "mine", "rotated", "bapr") - get_value(run, "mine", "baseline", "bapr")
    assert read_table(page, "head-rotation")[ORACLE_LABEL, "gain from rotated"]["BAPR ↑"] == f"{gain:+.3f}"


def test_room_table_lists_baseline_room_and_published_rows(page):
    conditions = [condition for _, condition in read_table(page, "rooms")]
    assert conditions == ["baseline", "hall", "baseline", "hall", "anechoic", "Auditorium 3"]


def test_names_are_escaped(tmp_path):
    name = HOSTILE_TEXT + "\x1b中"
    expected = HOSTILE_TEXT + "\\x1b中"
    scenes = [create_scenes(name, (name, "$a$"))[index] for index in (1, 2)]
    run = write_fabricated_run(
        tmp_path, [SystemInfo(name=name)], scenes=scenes, classes=(name, "b"), worst_clip_count=1, name=name, data=name
    )
    page = parse_html(report([run.folder], tmp_path / "report.html"))
    assert page.find_all("h1")[0].text == expected
    assert next(iter(read_table(page, "by-class"))) == (expected, expected)
    assert len(page.find_all("script")) == 2
    assert all(image.attributes["src"].startswith("data:image/jpeg") for image in page.find_all("img"))
    assert {"$a$", expected[:43] + "…"} <= {element.text for element in page.find_all("text")}


def test_comparable_runs_share_a_report(tmp_path):
    directories = [write_single_scene_run(tmp_path / name) for name in "ab"]
    page = parse_html(report([*directories, tmp_path / "a" / ".." / "b"], tmp_path / "out.html"))
    assert list(read_table(page, "timings")) == ["mine (a)", "mine (b)"]
    assert "mine (b)" in page.get_by_id("leaderboard").text


def test_large_leaderboard_omits_conditions(run, page, monkeypatch):
    assert "hall" in page.get_by_id("leaderboard").text
    monkeypatch.setattr(leaderboard, "MAX_RESAMPLED_COUNT", 3)  # the run has 4
    section = leaderboard.create_leaderboard_section(ReportContext([run]))
    assert section.omits_conditions
    assert "hall" not in parse_html(section.html).text
    assert parse_html(section.html).find_all("table")[0] == page.get_by_id("leaderboard").find_all("table")[0]


def test_incomparable_runs_exit_with_status_2(tmp_path, monkeypatch, capsys):
    first = write_single_scene_run(tmp_path / "a")
    second = write_single_scene_run(tmp_path / "b", fingerprints={"seed": "1"})
    arguments = ["seldbench", "report", first, second, "--out", tmp_path / "out.html"]
    monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "seed" in capsys.readouterr().err
    assert not (tmp_path / "out.html").exists()


@pytest.mark.parametrize("name", ["run.json", "summary.parquet", "counts/0.parquet", "counts", "."])
def test_out_cannot_be_a_file_of_the_run(run, name):
    with pytest.raises(InputError, match=r"\.html"):
        report([run.folder], run.folder / name)


@pytest.mark.parametrize(("table", "column"), [("classes", "label"), ("slices", "q25"), ("clips", None)])
def test_error_names_damaged_table(tmp_path, table, column):
    run = write_fabricated_run(tmp_path, [SystemInfo(name="mine")], scenes=create_scenes()[1:4], worst_clip_count=1)
    path = tmp_path / f"{table}.parquet"
    if column:
        run.table(table).drop(columns=column).to_parquet(path)
    else:
        path.write_text("no table")
    with pytest.raises(InputError, match=f"{table}.parquet.*damaged"):
        report([tmp_path], tmp_path / "report.html")


def test_scored_predictions_have_both_variants(tmp_path):
    def create_clip(label, azimuth):
        return pd.DataFrame({"frame": range(99), "class": label, "azimuth": azimuth, "elevation": 0})

    names = ["split1_ir0_ov1_1", "split2_ir0_ov1_2"]
    reference = dict(zip(names, [create_clip(0, 10), create_clip(1, 50)], strict=True))
    predictions = dict(zip(names, [create_clip(0, 14), create_clip(2, 50)], strict=True))
    scores = score(reference, predictions, edition=2019, out=tmp_path / "run", name="mine")
    page = parse_html(report([tmp_path / "run"], tmp_path / "out.html", export=tmp_path / "paper"))
    official = read_table(page, "official")["mine"]
    assert list(official) == ["ER ↓", "F ↑", "DE (°) ↓", "FR ↑", "SELD ↓", "MF ↑", "SA ↑", "Precision ↑", "Recall ↑"]
    assert read_table(page, "headline")["mine"]["DE (°) ↓"].startswith("2.0")
    assert official["DE (°) ↓"].startswith("0.0")  # that year's script floors angles to 10°
    assert len(read_table(page, "by-fold-table")) == 4
    files = pd.read_csv(tmp_path / "paper" / "files.csv").set_index(["scene", "scoring"])
    assert list(files.loc[names[0], "de"]) == pytest.approx([4, scores.by_file.values["official"]["de"][0]])


@pytest.mark.parametrize(("name", "metric", "heading"), [("binaural", "dr_tw", "DR_tw ↑"), ("dcase", "f", "F ↑")])
def test_format_1_run_has_report(name, metric, heading, tmp_path):
    directory = REPOSITORY / "tests" / "stored" / "format-1" / name
    expected = pd.read_parquet(directory / "summary.parquet").query("condition == 'baseline' and metric == @metric")
    first_row, *_ = read_table(parse_html(report([directory], tmp_path / "out.html")), "headline").values()
    assert first_row[heading].startswith(f"{expected['value'].iloc[0]:.3f}")
