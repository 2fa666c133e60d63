"""Repeats of one system: their tables, their intervals, and the gate. Each clip has one event with an angular error."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seldbench.benchmark import compare, leaderboard, save_baseline, score
from seldbench.reports.comparison.gate_config import Gate
from seldbench.reports.comparison.regression_output import format_text
from seldbench.reports.folder import open_run
from seldbench.scenes.common.errors import InputError

CLIP_ERRORS = np.random.default_rng(0).uniform(1, 3, 12)
NAMES = [f"fold6_room{index % 6}_mix{index:03}" for index in range(len(CLIP_ERRORS))]
REFERENCE = pd.DataFrame({"file": NAMES, "frame": 1, "class": 0, "azimuth": 0, "elevation": 0})
BASELINE_OFFSETS = (0, 2, 4)


def score_repeats(offsets, output_directory=None, **options):
    """Score one repeat for each offset, which it adds to the angular error of every clip."""
    predictions = [REFERENCE.assign(azimuth=CLIP_ERRORS + offset) for offset in offsets]
    predictions = predictions if len(offsets) > 1 else predictions[0]
    return score(REFERENCE, predictions, edition=2021, out=output_directory, name="net", **options)


def find_le_change(comparison):
    return next(change for change in comparison.sections[0].changes if change.key.metric == "le")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("repeats")


@pytest.fixture(scope="module")
def scores(directory):
    return score_repeats(BASELINE_OFFSETS, directory / "run")


@pytest.fixture(scope="module")
def baseline(scores, directory):
    return save_baseline(directory / "run", directory / "baseline.tar.xz")


def test_interval_adds_variance_of_seeds_to_that_of_clips(scores):
    record = scores.to_dict()
    assert record["corrected"]["le"] == pytest.approx(CLIP_ERRORS.mean() + 2)
    assert record["sd"]["corrected"]["le"] == pytest.approx(2)
    clip_variance, seed_variance = stats.sem(CLIP_ERRORS) ** 2, 2**2 / 3
    freedom = (clip_variance + seed_variance) ** 2 / (clip_variance**2 / 11 + seed_variance**2 / 2)
    half_width = stats.t.ppf(0.975, freedom) * np.sqrt(clip_variance + seed_variance)
    assert np.ptp(record["intervals"]["corrected"]["le"]) / 2 == pytest.approx(half_width, rel=0.02)


def test_json_tables_and_leaderboard_have_one_interval(scores, directory, baseline):
    record, run = scores.to_dict(), open_run(directory / "run")
    for variant, prefix in (("corrected", ""), ("official", "official_")):
        expected = record["intervals"][variant]["le"]
        (row,) = run.summary.query("metric == 'le'").to_dict("records")
        estimate = leaderboard([baseline], column=variant).standings[0].values["le"]
        assert [row[f"{prefix}low"], row[f"{prefix}high"]] == [estimate.low, estimate.high] == expected
        assert row[f"{prefix}method"] == estimate.method == "bootstrap by recording, with seed variance"
        assert (row["system"], row["repeats"], row[f"{prefix}sd"]) == ("net", 3, pytest.approx(2))
    class_row = run.table("classes").query("metric == 'le'").iloc[0]
    assert class_row[["low", "high"]].tolist() == scores.by_class.intervals["corrected"]["le"][0].tolist()


def test_run_keeps_rows_of_each_repeat(scores, directory):
    run = open_run(directory / "run")
    values = run.table("repeats/summary").query("metric == 'le'").set_index("system")["value"]
    assert values.to_dict() == pytest.approx({f"net#{i + 1}": CLIP_ERRORS.mean() + 2 * i for i in range(3)})
    with pytest.raises(InputError, match="name one of net#1, net#2, net#3"):
        run.read_predictions("net")


def test_gate_accepts_loss_within_seed_noise(baseline, tmp_path):
    score_repeats((3, 5, 7), tmp_path)
    comparison = compare(baseline, tmp_path)
    assert comparison.passed
    assert "within seed noise" in format_text(comparison)
    expected = stats.ttest_ind([3, 5, 7], BASELINE_OFFSETS, equal_var=False)
    assert find_le_change(comparison).p_value == pytest.approx(expected.pvalue)
    # LE, SELD and DE vary between the seeds, and share 40% of the significance.
    assert comparison.sections[0].seed_noise["le"] == pytest.approx(stats.t.isf(0.02 / 3, 4) * 2 * np.sqrt(2 / 3))
    assert "le went from" in compare(baseline, tmp_path, gate=Gate(seed_noise=False)).failures[0]


def test_gate_fails_on_loss_beyond_seed_noise_of_baseline(baseline, tmp_path):
    score_repeats((100,), tmp_path, check_conventions=False)
    comparison = compare(baseline, tmp_path)
    assert any("le went from" in failure and "seed noise" in failure for failure in comparison.failures)
    assert "Only one seed of the run" in format_text(comparison)


def test_room_can_be_resampled(directory, baseline, tmp_path):
    scores = score_repeats((0,), tmp_path, resample_by="room")
    room_means = CLIP_ERRORS.reshape(2, 6).mean(axis=0)
    expected = stats.t.interval(0.95, 4, room_means.mean(), stats.sem(room_means))
    assert np.ptp(scores.overall.intervals["corrected"]["le"]) == pytest.approx(np.ptp(expected), rel=0.08)
    assert leaderboard([tmp_path]).standings[0].values["le"].method == "bootstrap by room"
    assert "Only one seed a side" in format_text(compare(tmp_path, tmp_path))
    with pytest.raises(InputError, match=r"resample_by \(recording and room\)"):
        compare(baseline, tmp_path)
    with pytest.raises(InputError, match="no group 'speaker'"):
        score_repeats((0,), resample_by="speaker")


def test_repeats_of_different_clips_are_refused():
    with pytest.raises(InputError, match=f"same clips.*{NAMES[0]}"):
        score(REFERENCE, [REFERENCE, REFERENCE[1:]], edition=2021, missing="silence")


def test_note_names_classes_that_macro_mean_omits():
    notes = score(REFERENCE, REFERENCE, edition=2023, classes=["dog", "cat"]).notes
    assert any(note.startswith("The macro mean of F, LE, LR") and note.endswith("count: cat.") for note in notes)
