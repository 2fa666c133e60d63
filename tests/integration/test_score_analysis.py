"""The error breakdown, the curves and the separate metrics of `score`."""

import json

import numpy as np
import pandas as pd
import pytest

import seldbench
from seldbench.reports.dcase_terminal import print_scores
from seldbench.scenes.common.errors import DataError

CLIPS = [f"fold4_room{index % 2}_mix{index}" for index in range(6)]
FRAMES = np.arange(10)


def create_table(**columns):
    return {clip: pd.DataFrame({"frame": FRAMES, **columns}) for clip in CLIPS}


REFERENCE = create_table(label=0, azimuth=0, elevation=0)


def create_vectors(hit_count):
    """Return vectors of falling length. The first `hit_count` point ahead, and the others behind."""
    return create_table(label=0, x=(1 - FRAMES / 20) * np.where(hit_count > FRAMES, 1, -1), y=0.0, z=0.0)


def score(*predictions, **options):
    return seldbench.score(
        REFERENCE, *predictions, edition=2022, classes=["dog", "baby"], check_conventions=False, **options
    )


def get_gains(records):
    return {
        one["type"]: one["gain"] for one in records if (one["factor"], one["label"]) == ("all", None) and one["count"]
    }


def test_json_equals_the_tables_of_the_run(tmp_path):
    result = json.loads(
        json.dumps(score(create_vectors(6), vector_scores=True, out=tmp_path / "run").to_dict(), allow_nan=False)
    )
    assert get_gains(result["errors"]) == pytest.approx({"front_back": 0.4})
    curves, run = result["curves"], seldbench.open_run(tmp_path / "run")
    assert (curves["ap"], curves["best_f"], curves["best_threshold"]) == pytest.approx((61 / 101, 0.75, 0.75))
    values = run.summary.set_index("metric")["value"]
    assert (values["ap"], values["de"]) == pytest.approx((curves["ap"], 72))
    for name, records in (("errors", result["errors"]), ("precision_recall", curves["precision_recall"])):
        expected = pd.DataFrame(records).select_dtypes("number")
        pd.testing.assert_frame_equal(run.table(name)[expected.columns], expected)


def test_curves_without_scores_are_null_with_a_reason():
    curves = score(create_vectors(6)).to_dict()["curves"]
    assert (curves["ap"], curves["precision_recall"], curves["reason"]) == (None, None, "the system gives no scores")
    assert curves["tolerance_curve"][-1] == {"tolerance": 180, "f": 1, "frame_f": 1}


def test_vector_scores_need_vectors():
    with pytest.raises(DataError, match="needs the columns x, y and z"):
        score(REFERENCE, vector_scores=True)


def test_repeats_give_means(capsys):
    scores = score([create_vectors(6), create_vectors(8)], vector_scores=True)
    result = scores.to_dict()
    assert get_gains(result["errors"]) == pytest.approx({"front_back": 0.3})
    assert result["curves"]["ap"] == pytest.approx(71 / 101)
    print_scores(scores)
    assert "Front-back mirror 100.0% +0.3000" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"label": 0}, {"sed_er": 0, "sed_f": 1, "de": None, "fr": 1}),
        ({"azimuth": 30, "elevation": 0}, {"sed_er": None, "sed_f": None, "de": 30, "fr": 1}),
    ],
)
def test_partial_predictions_get_the_separate_metrics(columns, expected, capsys):
    scores = score(create_table(**columns))
    records = scores.to_dict()["separate"]
    assert {one["metric"]: one["value"] for one in records} == pytest.approx(expected)
    assert all((one["reason"] is None) == (one["value"] is not None) for one in records)
    print_scores(scores)
    assert "detection or localization alone" in capsys.readouterr().out
