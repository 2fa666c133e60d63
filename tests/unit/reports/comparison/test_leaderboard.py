import json

import pandas as pd
import pytest
from comparison_cases import copy_run, list_html_names, simulate_system, write_systems
from simulated_counts import write_clip_run

from seldbench.reports.comparison.leaderboard import leaderboard, render_leaderboard_section
from seldbench.reports.folder import open_run
from seldbench.reports.results import Results
from seldbench.reports.storage.schema import SystemInfo
from seldbench.scenes.common.errors import InputError

MARKUP = '<script>"x"</script>'
FAILED_SYSTEM = SystemInfo(name="broken", failure="crashed")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    systems = {
        "poor": {"baseline": simulate_system(skill=-3), "noise": simulate_system(skill=3)},
        MARKUP: {"baseline": simulate_system(skill=2), "noise": simulate_system(skill=-3)},
        "average": simulate_system(),
        "undirected": simulate_system(has_directions=False),
    }
    infos = [
        SystemInfo(name=name, oracle=name == MARKUP, training_data=MARKUP if name == "poor" else None)
        for name in systems
    ]
    directory = tmp_path_factory.mktemp("board") / "run"
    return write_systems(directory, systems, systems=[*infos, FAILED_SYSTEM], data=MARKUP)


def write_published(directory, values):
    (directory / "published.yaml").write_text(f"published:\n- {{name: cited, citation: A paper, values: {values}}}")
    return directory / "published.yaml"


def test_ranks_ranges_and_pairwise_tests(run):
    board = leaderboard([run, run])
    assert [(row.system, row.rank, row.best_rank, row.worst_rank, row.apart_from_next) for row in board.standings] == [
        (MARKUP, 1, 1, 1, True),
        ("average", 2, 2, 3, False),
        ("undirected", 2, 2, 3, True),
        ("poor", 4, 4, 4, None),
        ("broken", None, None, None, None),
    ]
    outcomes = {pair.rival: pair.outcome for pair in board.head_to_head if pair.system == "average"}
    assert outcomes == {MARKUP: "worse", "undirected": "undecided", "poor": "better"}
    leaders = {(leader.factor, leader.level): (leader.system, leader.rivals) for leader in board.leaders}
    assert leaders["snr_db", "-10"] == (MARKUP, [])
    assert leaders["condition", "noise"] == ("poor", [])


def test_errors_rank_ascending_and_system_without_metric_is_unranked(run):
    rows = leaderboard(run, rank_by="azm_err").standings
    assert [row.status for row in rows] == [*["ranked"] * 3, "unranked", "failed"]
    assert rows[0].score < rows[1].score < rows[2].score
    with pytest.raises(InputError, match="did you mean 'azm_err'"):
        leaderboard(run, rank_by="azmerr")


def test_files_have_values_of_summary_and_badges(run, tmp_path):
    leaderboard([run], tmp_path, published=write_published(tmp_path, "{bac_tw: 0.999}"))
    table, columns = pd.read_parquet(tmp_path / "leaderboard.parquet"), ["value", "low", "high"]
    summary = open_run(run).table("summary", "baseline").dropna(subset="value").set_index(["system", "metric"])
    actual = table.set_index(["system", "metric"]).loc[summary.index, columns]
    pd.testing.assert_frame_equal(actual, summary[columns], check_index_type=False)
    record = json.loads((tmp_path / "leaderboard.json").read_bytes())
    assert " ".join(record) == "name data kind column ranked_by metrics standings head_to_head leaders notes"
    last = record["standings"][-1]
    assert (last["status"], last["rank"], last["values"]["bac_tw"]["value"]) == ("published", None, 0.999)
    for suffix in ("html", "md"):
        text = (tmp_path / f"leaderboard.{suffix}").read_text(encoding="utf-8")
        for badge in ("oracle-assisted", "trained on", "published, not rerun: A paper", "failed"):
            assert badge in text
        assert "<script>" not in text


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("{bac_tw: 99.9}", r"line 2.*for 99\.9%, write 0\.999"),
        ("{nep: -1}", "at least 0"),
        ("{le: 9}", "no metric 'le'"),
    ],
)
def test_invalid_published_value_is_rejected(run, tmp_path, values, message):
    with pytest.raises(InputError, match=message):
        leaderboard([run], published=write_published(tmp_path, values))


@pytest.mark.parametrize("baseline_only", [False, True])
def test_section_is_self_contained(run, baseline_only):
    html = render_leaderboard_section(Results([open_run(run)]), baseline_only=baseline_only)
    names = list_html_names(html)
    assert names[0] == "section"
    assert names.count("section") == 1
    assert names.count("aria-label") == 1
    assert "src" not in names
    assert not {"script", "href", "link"} & set(names)
    assert (">noise<" in html) is not baseline_only


def test_run_in_which_all_systems_failed(run, tmp_path):
    failed = copy_run(run, tmp_path / "run", systems=[FAILED_SYSTEM.model_dump()])
    assert [row.status for row in leaderboard([failed], tmp_path).standings] == ["failed"]


@pytest.fixture(scope="module")
def clip_runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clips")
    return [
        write_clip_run(directory / f"s{seed}", 30, {"system_seed": 9 - seed}, system_seed=seed) for seed in range(5)
    ]


@pytest.mark.parametrize(("variant", "column"), [("corrected", "value"), ("official", "official")])
def test_dcase_runs_rank_by_sum_of_ranks(clip_runs, tmp_path, variant, column):
    summary = pd.concat(open_run(run).summary for run in clip_runs)
    values = summary.pivot(index="system", columns="metric", values=column)
    sums = values[["er", "le"]].rank().sum(axis=1) + values[["f", "lr"]].rank(ascending=False).sum(axis=1)
    board = leaderboard(clip_runs, tmp_path, column=variant)
    assert {row.system: row.score for row in board.standings} == sums.to_dict()
    assert all(row.best_rank <= row.rank <= row.worst_rank for row in board.standings)
    assert {leader.rivals is None for leader in board.leaders if leader.factor == "room"} == {False}
