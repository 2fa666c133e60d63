"""`score` without an edition, with another threshold, with partial predictions and with repeats."""

import pandas as pd
import pytest

import seldbench

REFERENCE = pd.DataFrame({"onset": [0, 2], "offset": [1, 3], "label": ["owl", "fox"], "azimuth": [0.0, 90.0]})


def turn(degrees):
    return REFERENCE.assign(azimuth=REFERENCE["azimuth"] + [degrees, 0])


def test_event_tables_need_neither_edition_nor_classes():
    scores = seldbench.score(REFERENCE, turn(30).assign(label=["Owl", "FOX"]))
    assert (scores.edition.year, scores.edition.format.classes) == (2023, ("fox", "owl"))
    assert (scores.official["f"], scores.official["le"]) == pytest.approx((0.5, 15), abs=1e-4)


def test_frames_need_an_edition():
    frames = pd.DataFrame({"frame": [0], "class": [0], "azimuth": [0], "elevation": [0]})
    with pytest.raises(seldbench.InputError, match="predictions, row 1: a table of frames needs --edition"):
        seldbench.score(REFERENCE, frames)


@pytest.mark.parametrize(("threshold", "expected"), [(29, 0.5), (31, 1)])
def test_threshold_decides_a_hit(threshold, expected):
    scores = seldbench.score(REFERENCE, turn(30), threshold_degrees=threshold)
    assert (scores.official["f"], scores.corrected["f"]) == pytest.approx((expected, expected))


@pytest.mark.parametrize("predictions", [turn(30).drop(columns="label"), turn(30).assign(label=None)])
def test_directions_without_classes_get_de_and_fr(predictions):
    scores = seldbench.score(REFERENCE, predictions, edition=2019, classes=["fox", "owl"])
    assert (scores.corrected["de"], scores.corrected["fr"]) == pytest.approx((15, 1))
    assert (scores.corrected["f"], scores.official["f"]) == (None, None)
    assert any("the system gives no classes" in note for note in scores.notes)


@pytest.mark.parametrize("predictions", [REFERENCE[:1].drop(columns="azimuth"), REFERENCE[:1].assign(azimuth=None)])
def test_classes_without_directions_get_detection_metrics(predictions):
    scores = seldbench.score(REFERENCE, predictions, edition=2019, classes=["fox", "owl"])
    assert (scores.corrected["f"], scores.corrected["er"]) == pytest.approx((2 / 3, 0.5))
    assert scores.corrected["de"] is None


def test_missing_distance_nulls_only_the_metrics_that_need_it():
    scores = seldbench.score(REFERENCE.assign(distance=2), turn(30), edition=2024, classes=["fox", "owl"])
    assert scores.corrected["doae"] == pytest.approx(15)
    assert (scores.corrected["f"], scores.corrected["rde"]) == (None, None)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({"a": REFERENCE, "b": REFERENCE.drop(columns="azimuth")}, r"\['b'\], row 1 has no azimuth; all prediction"),
        (dict.fromkeys("ab", REFERENCE.rename(columns={"azimuth": "angle"})), "no column for azimuth.*'angle'"),
        (dict.fromkeys("ab", REFERENCE.assign(azimuth=[0, None])), "azimuth nan is not a finite number"),
        (dict.fromkeys("ab", REFERENCE.assign(label=["owl", "wolf"])), "unknown class 'wolf'"),
    ],
)
def test_field_that_is_only_partly_missing_is_an_error(predictions, message):
    with pytest.raises(seldbench.InputError, match=message):
        seldbench.score(dict.fromkeys("ab", REFERENCE), predictions)


def test_several_predictions_are_repeats_of_one_system(tmp_path):
    paths = [tmp_path / f"crnn-seed{seed}.csv" for seed in range(2)]
    for path, degrees in zip(paths, (0, 30), strict=True):
        turn(degrees).to_csv(path, index=False)
    scores = seldbench.score(REFERENCE, *paths, out=tmp_path / "run", training_data="FSD50K")
    assert (scores.corrected["f"], scores.sd["corrected"]["f"]) == pytest.approx((0.75, 0.125**0.5))
    (system,) = seldbench.open_run(tmp_path / "run").info.merged_systems
    assert (system.name, system.training_data) == ("crnn", "FSD50K")
    with pytest.raises(seldbench.InputError, match=r"seed0\.csv is given twice"):
        seldbench.score(REFERENCE, [paths[0], paths[0]])
