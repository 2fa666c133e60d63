"""Clips that are cut from one recording are one resampling unit."""

import numpy as np
import pandas as pd
import pytest
from comparison_cases import copy_run
from scipy import stats

from seldbench.benchmark import compare, leaderboard, score
from seldbench.reports.folder import open_run
from seldbench.scenes.dcase.clip_names import get_recording_name

ERRORS = np.random.default_rng(0).uniform(1, 15, 20)


def score_cuts(errors, cut_count, output_directory=None, labels=0):
    """Score `cut_count` identical cuts of each recording. `errors` has one angular error per recording."""
    names = [
        f"fold4_room{index % 2}_mix{index:03}_deg{cut:03}_start{cut:04}"
        for index in range(len(errors))
        for cut in range(cut_count)
    ]
    labels = np.broadcast_to(labels, len(errors)).repeat(cut_count)
    reference = pd.DataFrame({"file": names, "class": labels, "azimuth": 0.0, "distance": 200})
    predictions = reference.assign(azimuth=np.repeat(errors, cut_count))
    tables = (table.merge(pd.DataFrame({"frame": [0, 1]}), "cross") for table in (reference, predictions))
    return score(*tables, edition=2025, out=output_directory, name="mine")


def compute_t_interval(values):
    return stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))


@pytest.mark.parametrize(
    ("clip_name", "expected"),
    [
        ("fold4_room23_mix001_deg045_start0120", "fold4_room23_mix001"),
        ("fold3_room4_mix012_aug7", "fold3_room4_mix012"),
        ("fold1_room1_mix001_ov2_chunk3", "fold1_room1_mix001_ov2"),
        ("kitchen_deg045_start0120", "kitchen"),
        ("Kitchen_Start12.5_stereo", "Kitchen"),
        *((name, name) for name in ("fold1_room1_mix001_ov2", "fold4_room2_mix010", "split1_ir0_ov1_10", "dog_deg030")),
    ],
)
def test_recording_name(clip_name, expected):
    assert get_recording_name(clip_name) == expected


def test_bootstrap_resamples_recordings_and_official_jackknife_clips():
    scores = score_cuts(ERRORS, 6).to_dict()
    for record, errors in ((scores, ERRORS), (scores["groups"]["room"]["1"], ERRORS[1::2])):
        # The bootstrap's interval is symmetric on the square-root scale, and has fewer degrees of freedom.
        width = np.ptp(record["intervals"]["corrected"]["doae"])
        assert width == pytest.approx(np.ptp(compute_t_interval(errors)), rel=0.15)
        assert record["intervals"]["official"]["doae"] == pytest.approx(compute_t_interval(errors.repeat(6)))
    assert "120 clips are cuts of 20 recordings" in " ".join(scores["notes"])


def test_class_interval_uses_the_number_of_recordings_with_the_class():
    scores = score_cuts(ERRORS, 2, labels=[1, 1, 2] + [0] * 17)
    _, two_recordings, one_recording = scores.by_class.intervals["corrected"]["doae"][:3]
    mean, half_width = ERRORS[:2].mean(), stats.t.ppf(0.975, 1) * stats.sem(ERRORS[:2])
    assert two_recordings[0] == 0
    assert 2 * (np.sqrt(two_recordings[1] * mean) - mean) == pytest.approx(half_width, rel=0.3)  # on the root scale
    assert np.isnan(one_recording).all()


def test_too_few_recordings_give_no_interval(tmp_path):
    assert score_cuts(ERRORS[:1], 30).to_dict()["intervals"]["corrected"]["doae"] == [None, None]
    score_cuts(ERRORS[:4], 30, tmp_path)
    assert "5 source recordings are needed" in leaderboard([tmp_path]).standings[0].values["doae"].reason


def test_more_cuts_do_not_narrow_paired_intervals(tmp_path):
    intervals = []
    for cut_count in (1, 6):
        runs = tmp_path / f"baseline{cut_count}", tmp_path / f"run{cut_count}"
        score_cuts(ERRORS, cut_count, runs[0])
        score_cuts(ERRORS[::-1], cut_count, runs[1])
        (change,) = (change for change in compare(*runs).sections[0].changes if change.key.metric == "doae")
        intervals.append([change.low, change.high])
    assert intervals[1] == pytest.approx(intervals[0])
    assert intervals[1] == pytest.approx(compute_t_interval(ERRORS[::-1] - ERRORS), rel=0.2)


def test_loss_in_a_slice_with_too_few_recordings_is_reported(tmp_path):
    errors = ERRORS[:9]
    score_cuts(errors, 3, tmp_path / "baseline")
    score_cuts(errors + 2 * (np.arange(9) % 2), 3, tmp_path / "run")
    notes = compare(tmp_path / "baseline", tmp_path / "run").sections[0].notes
    assert notes[-1].startswith("Worse but not tested: room = 1; too few")


def test_clip_intervals_of_format_1_are_recomputed_by_recording(tmp_path):
    score_cuts(ERRORS, 3, tmp_path / "new")
    old_directory = copy_run(tmp_path / "new", tmp_path / "old", format=1)
    expected = {name: open_run(tmp_path / "new").table(name) for name in ("summary", "slices", "classes")}
    for name, table in expected.items():
        stored = table.assign(low=table["official_low"], high=table["official_high"])
        stored.to_parquet(old_directory / f"{name}.parquet")
    old_run = open_run(old_directory)
    for name, table in expected.items():
        cells = table["metric"].isin(list(old_run.info.metrics)), ["low", "high"]  # format 1 has fewer metrics
        pd.testing.assert_frame_equal(old_run.table(name).loc[cells], table.loc[cells])
