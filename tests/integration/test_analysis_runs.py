"""The analysis and the choice of metric families, in runs and after rescoring."""

import shutil

import pandas as pd
import pytest
from golden_runs import GOLDEN_DIRECTORY, write_recordings

import seldbench
from seldbench.benchmark import compare, leaderboard, save_baseline
from seldbench.reports.terminal import print_summary
from seldbench.scenes.common.errors import InputError

SYSTEMS = """
import numpy as np
import pandas as pd


class Plain:
    formats = ("foa",)

    def predict(self, clip):
        events = self.detect(clip)
        return events[events["score"] > 0.5]

    def detect(self, clip):
        onset, random = np.arange(25).repeat(6) / 10, np.random.default_rng(0)
        return pd.DataFrame({
            "onset": onset, "offset": onset + 0.1, "label": random.choice(clip.classes[:3], 150),
            "azimuth": random.uniform(-150, 150, 150), "distance": 1, "score": random.random(150),
        })


class WithCandidates(Plain):
    def predict(self, clip):
        events = self.detect(clip)
        return events.assign(candidate=events["score"] <= 0.5)


class Undirected(Plain):
    def predict(self, clip):
        return super().predict(clip)[["onset", "offset", "label"]].drop_duplicates()
"""
NAMES = ("Plain", "WithCandidates", "Undirected")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("analysis")
    shutil.copy(GOLDEN_DIRECTORY / "inputs" / "recording-catalogue.yaml", path)
    write_recordings(path / "recordings")
    (path / "analysis_systems.py").write_text(SYSTEMS)
    return path


def run_benchmark(directory, name, systems=NAMES, **settings):
    benchmark = {
        "catalogue": str(directory / "recording-catalogue.yaml"),
        "recordings": str(directory / "recordings"),
        "systems": [{"name": one, "use": f"{directory}/analysis_systems.py:{one}"} for one in systems],
    }
    return seldbench.run(benchmark | settings, directory / name, jobs=0, report=False, progress=False)


@pytest.fixture(scope="module")
def run(directory):
    return run_benchmark(directory, "all")


def test_breakdown_explains_the_f_of_the_summary(run):
    errors = run.table("errors").query("factor == 'all' and label.isna()").groupby("system")
    summary = run.summary.set_index(["metric", "system"])["value"]
    assert errors["frame_f"].first()["Plain"] == pytest.approx(summary["f", "Plain"])
    assert errors["share"].sum().tolist() == pytest.approx([1, 1, 1])
    assert errors["ignored"].first().dropna().to_dict() == {"Undirected": "directions and distances"}


def test_candidates_change_only_the_curves(run):
    values = run.summary.pivot(index="metric", columns="system", values="value").dropna(subset="Plain")
    assert set(values.index[values["Plain"] != values["WithCandidates"]]) - {"best_f"} == {"ap"}
    lowest = run.table("precision_recall").groupby("system")["threshold"].min()
    assert lowest["WithCandidates"] < 0.1 < 0.5 < lowest["Plain"]
    pd.testing.assert_frame_equal(run.read_predictions("Plain"), run.read_predictions("WithCandidates"))


def test_system_without_directions_keeps_the_detection_metrics(run):
    summary = run.summary.set_index(["system", "metric"])
    assert summary.loc[("Undirected", "sed_f"), "value"] == summary.loc[("Plain", "sed_f"), "value"] > 0
    assert summary.loc[("Undirected", "ap"), "reason"] == "the system gives no directions or distances or scores"


def test_ap_is_ranked_and_best_f_is_not(run):
    ap = run.summary.query("metric == 'ap'").set_index("system").loc["WithCandidates"]
    assert ap["low"] < ap["value"] < ap["high"]
    assert leaderboard([run], rank_by="ap").standings[0].system == "WithCandidates"
    with pytest.raises(InputError, match="best_f"):
        leaderboard([run], rank_by="best_f")


def test_terminal_shows_official_values_and_the_costliest_error(run, capsys):
    print_summary(run)
    output = capsys.readouterr().out
    assert "official" in output.splitlines()[2]
    assert "Plain: The costliest error type is " in output


def test_distance_slices_remain_under_an_edition_without_distances(run, tmp_path):
    rescored = seldbench.rescore(run, tmp_path / "2022", edition=2022, jobs=0, report=False, progress=False)
    assert "distance" not in {*rescored.table("errors")["type"]}
    actual, expected = (one.table("event_slices")[["factor", "level", "support"]] for one in (rescored, run))
    assert "event_distance" in {*actual["factor"]}
    pd.testing.assert_frame_equal(actual, expected)


def test_named_families_are_the_only_ones_and_stay_comparable(directory, run, tmp_path):
    selected = run_benchmark(directory, "selected", NAMES[:1], metrics=["separate", "dcase"])
    assert [spec.use for spec in selected.info.evaluators] == ["separate", "dcase"]
    assert not any(map(selected.has_table, ("errors", "blocks", "clips")))
    assert compare(save_baseline(selected, tmp_path / "selected.tar.xz"), run).passed
    assert compare(run, selected).failures == [f"{name}: is missing from the run" for name in NAMES[1:]]
    extended = seldbench.rescore(selected, tmp_path / "more", metrics="analysis", jobs=0, report=False, progress=False)
    assert [spec.use for spec in extended.info.evaluators] == ["separate", "dcase", "analysis"]
    for name in ("errors", "event_slices", "precision_recall", "tolerance_curve"):
        pd.testing.assert_frame_equal(extended.table(name), run.table(name).query("system == 'Plain'"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": ["analysis"]}, "list 'dcase' beside it"),
        ({"metrics": ["blocks"]}, "dcase, blockwise, separate, analysis"),
        ({"metrics": ["separate"], "edition": 2019}, "has the metrics of 'separate'"),
    ],
)
def test_invalid_families_are_refused(directory, settings, message):
    with pytest.raises(InputError, match=message):
        run_benchmark(directory, "refused", NAMES[:1], **settings)
