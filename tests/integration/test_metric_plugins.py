"""A user's metric, from the benchmark file or `rescore` to the report, the leaderboard and the gate."""

import shutil

import pandas as pd
import pytest
from paths import REPOSITORY
from project import Project

import seldbench

SYSTEM = """
import pandas as pd

class Repeater:
    def __init__(self, count):
        self.count = count

    def predict(self, clip):
        onsets = pd.Series(range(self.count)) / 10
        events = pd.DataFrame({"onset": onsets, "offset": onsets + 0.05})
        return events.assign(label=clip.classes[0], azimuth=45.0, score=0.25)
"""
METRICS = """
import os

class Bias:
    name = "bias"
    higher_is_better = True

    def compute_statistics(self, reference, predictions):
        return {"excess": len(predictions) - 100 * len(reference), "clip_count": 1}

    def compute_value(self, totals):
        return totals["excess"] / totals["clip_count"]

class Raising(Bias):
    name = "raising"

    def compute_statistics(self, reference, predictions):
        raise KeyError("typo")

class Crashing(Bias):
    name = "crashing"

    def compute_statistics(self, reference, predictions):
        os._exit(3)

class Duplicate(Bias):
    name = "bapr"
"""
SIZE = {"train_files_per_class": 1, "test_files_per_class": 2, "min_seconds": 0}
QUIET = {"report": False, "progress": False}


def run_repeaters(directory, counts, metrics):
    project = Project(directory)
    project.write_file("system.py", SYSTEM)
    project.write_file("my_metrics.py", METRICS)
    systems = [
        {"name": name, "use": "system.py:Repeater", "params": {"count": count}} for name, count in counts.items()
    ]
    return seldbench.run(
        project.write_benchmark(*systems, size=SIZE, metrics=metrics), directory / "run", jobs=0, **QUIET
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run whose plugin files are deleted afterwards, so that every test shows that it opens without them."""
    directory = tmp_path_factory.mktemp("metrics")
    result = run_repeaters(directory, {"few": 2, "many": 5}, ["my_metrics.py:Bias"])
    for name in ("system.py", "my_metrics.py"):
        (directory / name).unlink()
    return result


def test_value_equals_computation_from_stored_events(run):
    clip_count, predictions = len(run.table("metadata")), run.read_predictions("many")
    assert len(predictions) == 5 * clip_count
    assert set(predictions["score"]) == {0.25}
    row = run.summary.query("system == 'many' and metric == 'bias'").iloc[0]
    assert row["value"] == pytest.approx(5 - 100 * len(run.read_references()) / clip_count)
    assert row["low"] < row["value"] < row["high"] < 0


@pytest.mark.parametrize("name", ["summary", "scenes", "slices", "classes"])
def test_metric_has_row_wherever_bapr_has_one(run, name):
    table = run.table(name).filter(["system", "condition", "scene", "factor", "level", "label", "metric"])
    bias, bapr = (table[table["metric"] == metric].drop(columns="metric") for metric in ("bias", "bapr"))
    pd.testing.assert_frame_equal(bias.reset_index(drop=True), bapr.reset_index(drop=True))


def test_leaderboard_ranks_by_metric(run):
    standings = seldbench.leaderboard([run], rank_by="bias").standings
    assert [(row.system, row.best_rank, row.worst_rank) for row in standings] == [("many", 1, 1), ("few", 2, 2)]


def test_gate_and_history_detect_loss_against_baseline_file(run, tmp_path):
    baseline = seldbench.save_baseline(run, tmp_path / "baseline.tar.xz")
    worse = run_repeaters(tmp_path / "worse", {"few": 2, "many": 4}, ["my_metrics.py:Bias"])
    assert seldbench.compare(baseline, run).passed
    assert [failure for failure in seldbench.compare(baseline, worse).failures if "many: bias" in failure]
    seldbench.history([baseline, worse], tmp_path / "history.html")
    assert "bias" in (tmp_path / "history.html").read_text()


def test_rescore_adds_example_metric_and_keeps_all_other_results(run, project):
    shutil.copy(REPOSITORY / "examples/metrics/duration_error.py", project.directory)
    result = seldbench.rescore(run.folder, "new", metrics=["duration_error.py:DurationError"], jobs=0, progress=False)
    for name in ("summary", "slices", "classes"):
        table = result.table(name).query("metric != 'duration_error'").reset_index(drop=True)
        pd.testing.assert_frame_equal(table, run.table(name))
    pd.testing.assert_frame_equal(result.read_predictions("few"), run.read_predictions("few"))
    events = pd.concat([run.read_predictions("few").assign(sign=1), run.read_references().assign(sign=-1)])
    errors = ((events["offset"] - events["onset"]) * events["sign"]).groupby(events["clip"]).sum().abs()
    value = result.summary.query("system == 'few' and metric == 'duration_error'")["value"].item()
    assert value == pytest.approx(errors.mean())
    assert "The absolute difference between the predicted" in (result.folder / "report.html").read_text()


def test_rescore_applies_edition_to_scenes(run, tmp_path):
    result = seldbench.rescore(run, tmp_path, edition=2023, jobs=0, **QUIET)
    summary = result.summary.query("system == 'few'").set_index("metric")
    events = {"reference": run.read_references(), "predictions": run.read_predictions("few")}
    columns = ["onset", "offset", "label", "azimuth", "elevation"]
    tables = {
        side: {
            f"clip{index}": rows[rows["clip"] == clip][columns] for index, clip in run.table("metadata")["clip"].items()
        }
        for side, rows in events.items()
    }
    expected = seldbench.score(**tables, edition=2023, classes=run.info.classes, check_conventions=False)
    for metric in ("er", "f", "le", "lr"):
        assert summary["value"][metric] == pytest.approx(expected.corrected[metric])
        assert summary["official"][metric] == pytest.approx(expected.official[metric])
    assert summary["official"]["bias"] == run.summary.query("system == 'few' and metric == 'bias'")["value"].item()


def test_failing_metrics_lose_no_predictions_or_other_values(run, project):
    project.write_file("my_metrics.py", METRICS)
    metrics = ["--metric=my_metrics.py:Raising", "--metric=my_metrics.py:Crashing"]
    done = project.run_command("rescore", run.folder, "--out", "new", "--jobs=1", "--no-report", *metrics)
    assert done.returncode == 1, done.stderr
    result = seldbench.open_run("new")
    assert "KeyError: 'typo'" in result.failures["metric raising"]
    assert "on clip " in result.failures["metric raising"]
    assert "status 3" in result.failures["metric crashing"]
    assert len(result.read_predictions("few")) == len(run.read_predictions("few"))
    assert result.summary["value"].dropna().tolist() == run.summary["value"].dropna().tolist()


def test_installed_metric_is_found_by_entry_point(run, project, monkeypatch):
    project.write_file("site/owl_metrics.py", METRICS.replace('"bias"', '"owl_bias"'))
    project.write_file("site/owl-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: owl\nVersion: 1\n")
    project.write_file("site/owl-1.dist-info/entry_points.txt", "[seldbench.metrics]\nowl = owl_metrics:Bias\n")
    monkeypatch.syspath_prepend(project.directory / "site")
    summary = seldbench.rescore(run, "new", metrics=["owl"], jobs=0, **QUIET).summary.set_index("metric")
    assert summary["value"]["owl_bias"].tolist() == summary["value"]["bias"].tolist()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("my_metrics.py:Duplicate", "'bapr'"),
        ("my_metrics.py:Bais", "did you mean 'Bias'"),
        ("none.py:A", "no such file"),
    ],
)
def test_invalid_metric_is_rejected_before_any_work(tmp_path, use, message):
    with pytest.raises(seldbench.InputError, match=message):
        run_repeaters(tmp_path, {"few": 2}, [use])
    assert not (tmp_path / "run").exists()
