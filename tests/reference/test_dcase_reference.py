"""Compare with the values that the organisers' scripts give for real and generated files."""

import json
from functools import cache

import pytest
from dcase_cases import YEARS, approximate
from paths import SHARED

from seldbench.benchmark import score

pytestmark = pytest.mark.usefixtures("shared")

ANGLE_DEPENDENT_NAMES = ("DE", "LE", "DOAE", "SELD", "angle_sum")
COUNT_NAME_BY_OFFICIAL_NAME = {
    "TP": "hits",
    "FN": "misses",
    "Nref": "references",
    "Nsys": "predictions",
    "K": "pairs",
    "S": "substitutions",
    "D": "deletions",
    "I": "insertions",
    "predicted_doas": "blind_predictions",
    "frames": "frames",
    "frames_equal_count": "equal_frames",
    "dist_err_sum": "distance",
    "rel_dist_err_sum": "relative_distance",
    "onscreen_correct": "onscreen_correct",
}


@cache
def score_case(year, kind="scoring", **options):
    directory = SHARED / "reference" / kind / str(year)
    scores = score(directory / "reference", directory / "predictions", edition=year, **options)
    return scores, json.loads((directory / "expected.json").read_text())


def assert_values(actual, expected):
    for name, value in expected.items():
        assert actual[name.lower()] == approximate(value, 1e-6 if name in ANGLE_DEPENDENT_NAMES else 1e-9), name


def assert_class_values(actual, expected, select_values=lambda record: record["official"]):
    for index, record in enumerate(actual["classes"].values()):
        # The scripts repeat the overall ER for every class.
        assert_values(
            select_values(actual) | select_values(record), {name: values[index] for name, values in expected.items()}
        )


@pytest.mark.parametrize("year", YEARS)
def test_metrics_equal_official_ones_in_every_breakdown(year):
    scores, expected = score_case(year)
    actual = scores.to_dict()
    assert_values(actual["official"], expected["overall"])
    for name, values in expected["per_file"].items():
        assert_values(actual["files"][name.removesuffix(".csv")]["official"], values)
    factors = {"split": "fold", "ov": "overlap", "ir": "room" if year == 2019 else "fold"}
    for group, values in expected.get("groups", {}).items():
        assert_values(actual["groups"][factors[group[:-1]]][group[-1]]["official"], values)
    if year >= 2022:
        assert_values(actual["micro"]["official"], expected["micro"])
        assert_class_values(actual, expected["classwise"])
        intervals = expected["jackknife_95" if year < 2025 else "jackknife_95_composed"]
        assert_values(actual["intervals"]["official"], intervals["overall"])
        if year < 2025:
            assert_class_values(actual, intervals["classwise"], lambda record: record["intervals"]["official"])


@pytest.mark.parametrize("year", YEARS)
def test_counts_equal_official_ones(year):
    scores, expected = score_case(year)
    sums = {name: array.sum(axis=0) for name, array in scores.counts.official.items()}
    actual = {official_name: sums[name] for official_name, name in COUNT_NAME_BY_OFFICIAL_NAME.items() if name in sums}
    actual["angle_sum"] = sums["blind_angle" if year == 2019 else "angle"]
    if year > 2019:
        actual["FP_spatial"] = sums["pairs"] - sums["hits"]
        actual["FP"] = sums["false_alarms"] + (year == 2021) * actual["FP_spatial"]
        actual["FN"] = sums["misses"] + (year == 2020) * actual["FP_spatial"]
    for name, value in expected["counts"].items():
        count = actual[name].tolist() if isinstance(value, list) else actual[name].sum()
        assert count == approximate(value, 1e-6 if name in ANGLE_DEPENDENT_NAMES else 1e-9), name


def test_onscreen_metrics_equal_official_ones():
    scores, expected = score_case(2025, onscreen=True)
    assert_values(scores.official, expected["require_onscreen"]["overall"])
    assert_class_values(scores.to_dict(), expected["require_onscreen"]["classwise"])


@pytest.mark.parametrize("year", [2019, 2021])
def test_metrics_of_100_clips_equal_official_ones(year):
    scores, expected = score_case(year, "scoring-full")
    assert_values(scores.official, expected["overall"])
    assert scores.diagnosis is None


def test_corrected_2019_equals_sed_eval_on_annotated_times():
    scores, _ = score_case(2019, sed_eval=True)
    assert (scores.sed_eval["segment_er"], scores.sed_eval["segment_f"]) == approximate((0.444882, 0.661623), 1e-6)
    assert (scores.corrected["er"], scores.corrected["f"]) == approximate((0.444882, 0.661623), 1e-6)


@pytest.mark.parametrize("year", YEARS)
def test_real_outputs_get_no_diagnosis_together_or_alone(year):
    assert score_case(year)[0].diagnosis is None
    directory = SHARED / "reference" / "scoring" / str(year)
    for path in (directory / "reference").iterdir():
        assert score(path, directory / "predictions" / path.name, edition=year).diagnosis is None, path.name


@pytest.mark.parametrize(
    ("year", "directory"),
    [
        (2019, "tau2019/metadata_dev"),
        (2020, "labels-later-years/tau2020"),
        (2021, "labels-later-years/tau2021"),
        (2022, "labels-later-years/starss22"),
    ],
)
def test_real_annotations_get_best_values_against_themselves(year, directory):
    path = SHARED / "data" / "foa" / directory
    scores = score(path, path, edition=year, average="micro")
    for values in (scores.official, scores.corrected):
        assert [values[name] for name in ("er", "f", "mf", "seld")] == approximate([0, 1, 1, 0], 1e-8)
