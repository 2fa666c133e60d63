"""A negative, unbounded plugin metric works in every comparison, from the run's stored spec and replicates alone."""

import json

import numpy as np
import pytest
from comparison_cases import copy_run, score_angular_errors
from scipy import stats
from simulated_counts import create_clip_set, create_edition_spec, simulate_clip_counts, write_simulated_run

from seldbench.benchmark import compare, history, leaderboard, save_baseline
from seldbench.metrics.base import ClipStatistics
from seldbench.metrics.plugin import PluginEvaluator
from seldbench.metrics.registry import create_evaluator, create_plugin_spec
from seldbench.reports.comparison.gate_config import Gate
from seldbench.reports.folder import open_run
from seldbench.reports.terminal import print_summary
from seldbench.scenes.common.errors import IncomparableRunsError

LEVELS = np.random.default_rng(0).normal(-40, 3, 48)
ROOMS = np.arange(48) % 4


class Level:
    name = "level"
    title = "Level"
    unit = "dB"
    higher_is_better = True
    tolerance = 2
    by_class = False

    def compute_statistics(self, reference, predictions):
        raise AssertionError("comparisons must not compute statistics")

    def compute_value(self, totals):
        return totals["sum"] / totals["count"]


def write_levels(directory, levels):
    """Write a run of one system, whose plugin metric is the mean of one level per clip."""
    spec, plugin = create_edition_spec(2021), PluginEvaluator(Level())
    clips = create_clip_set(spec, list(map(str, range(48))), {"room": ROOMS.astype(str)})
    counts = dict.fromkeys(spec.variants, simulate_clip_counts(48, len(clips.classes), 0.5, system_seed=0))
    plugin_statistics = {"corrected": {"sum": levels[:, None], "count": np.ones((48, 1))}}
    evaluators = [(spec, create_evaluator(spec)), (create_plugin_spec("level.py:Level", plugin.metrics), plugin)]
    systems = {directory.name: {"baseline": [ClipStatistics(counts), ClipStatistics(plugin_statistics)]}}
    return write_simulated_run(directory, clips, evaluators, systems)


@pytest.fixture(scope="module")
def level_runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("levels")
    losses = {"good": 0, "worse": 3, "one room": 4 * (ROOMS == 2)}
    return {name: write_levels(directory / name, LEVELS - loss) for name, loss in losses.items()}


def test_gate_uses_default_tolerance_of_spec(level_runs, tmp_path):
    baseline = save_baseline(level_runs["good"], tmp_path / "baseline.tar.xz")
    (failure,) = compare(baseline, level_runs["worse"], gate=Gate(slices=False)).failures
    assert failure.startswith(f"worse: level went from {LEVELS.mean():.3f} dB to {LEVELS.mean() - 3:.3f} dB")
    assert failure.endswith("past the tolerance of 2")
    assert compare(level_runs["worse"], baseline).passed
    assert compare(baseline, level_runs["worse"], gate=Gate(tolerances={"level": 30}, slices=False)).passed


def test_gate_tests_slices_and_negative_floor(level_runs):
    good = level_runs["good"]
    (failure,) = compare(good, level_runs["one room"], column="official").failures
    assert "the slice room = 2 is significantly worse: level" in failure
    assert compare(good, good, gate=Gate(floors={"level": -50})).passed
    (failure,) = compare(good, good, gate=Gate(floors={"level": -30})).failures
    assert failure.endswith("below its floor of -30")


def test_leaderboard_ranks_by_metric_with_interval_and_published_row(level_runs, tmp_path):
    (tmp_path / "published.yaml").write_text("published: [{name: cited, citation: A paper, values: {level: -35}}]")
    board = leaderboard(list(level_runs.values()), tmp_path, rank_by="level", published=tmp_path / "published.yaml")
    assert [entry.system for entry in board.standings] == ["good", "one room", "worse", "cited"]
    estimate = board.standings[0].values["level"]
    expected = stats.t.interval(0.95, 47, LEVELS.mean(), stats.sem(LEVELS))
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.1)
    assert "-35.000 dB" in (tmp_path / "leaderboard.html").read_text(encoding="utf-8")


def test_history_has_step(level_runs):
    (point,) = history([level_runs["good"], level_runs["worse"]]).steps
    assert point.spec.name == "level"
    assert point.step.loss == pytest.approx(3)


def test_summary_shows_metric(level_runs, capsys):
    print_summary(open_run(level_runs["good"]))
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("Level"))
    assert line.split() == ["Level", f"{LEVELS.mean():.3f}", "dB"]


def test_metric_that_is_missing_from_run_fails_and_new_metric_passes(level_runs, tmp_path):
    good = level_runs["good"]
    evaluators = json.loads((good / "run.json").read_bytes())["evaluators"]
    without_plugin = copy_run(good, tmp_path / "run", evaluators=evaluators[:1])
    open_run(good).summary.query("metric != 'level'").to_parquet(without_plugin / "summary.parquet")
    assert compare(without_plugin, good).passed
    assert compare(good, without_plugin).failures == [f"good: level was {LEVELS.mean():.3f} dB and now has no value"]


def test_failed_metric_fails_gate_and_is_shown(level_runs, tmp_path, capsys):
    failed = copy_run(level_runs["good"], tmp_path / "run", metric_failures={"level": "on clip 3: KeyError\ntraceback"})
    summary = open_run(failed).summary
    summary.loc[summary["metric"] == "level", ["value", "official", "reason"]] = [np.nan, np.nan, "the metric failed"]
    summary.to_parquet(failed / "summary.parquet")
    (failed / "replicates.parquet").unlink()
    for tolerance in (None, 1):
        failures = compare(failed, failed, gate=Gate(tolerances={"level": tolerance})).failures
        assert failures == ["metric level: failed: on clip 3: KeyError"]
    assert "The metric level failed: on clip 3: KeyError" in leaderboard(failed).notes
    print_summary(open_run(failed))
    assert "FAILED metric level on clip 3: KeyError (more in" in capsys.readouterr().out


@pytest.mark.parametrize("change", [{"higher_is_better": False}, {"unit": "dBFS"}])
def test_metric_with_other_direction_or_unit_is_rejected(level_runs, tmp_path, change):
    good = level_runs["good"]
    evaluators = json.loads((good / "run.json").read_bytes())["evaluators"]
    without_plugin = copy_run(good, tmp_path / "without", evaluators=evaluators[:1])
    evaluators[1]["metrics"][0] |= change
    changed = copy_run(good, tmp_path / "changed", evaluators=evaluators)
    with pytest.raises(IncomparableRunsError, match="metric 'level'"):
        leaderboard([without_plugin, good, changed])
    with pytest.raises(IncomparableRunsError, match="metric 'level'"):
        compare(good, changed)
    assert list(history([good, changed]).breaks) == [1]


def test_metric_without_statistics_is_shown_without_interval(tmp_path):
    run = score_angular_errors(np.arange(12), tmp_path, sed_eval=True)
    estimate = leaderboard(run).standings[0].values["segment_f"]
    assert estimate[:4] == (1, None, None, "no interval: the run stores no statistics for them")
    assert compare(run, run, column="official").passed
