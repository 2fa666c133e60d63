"""Each deviation of the official scripts, on a case that is computed by hand."""

import pandas as pd
import pytest
from dcase_cases import YEARS, approximate, create_frames, repeat_source, score_rows, write_files

from seldbench.benchmark import InputError, score

ONE_SECOND = range(10)


def get_both_variants(scores, metric):
    return scores.official[metric], scores.corrected[metric]


@pytest.mark.parametrize(
    ("reference_azimuth", "predicted_azimuth", "official", "corrected"),
    [(0, 9, 0, 9), (0, -1, 10, 1), (-180, 180, 10, 0), (-10, 350, 180, 0)],
)
def test_2019_floors_and_clips_angles(reference_azimuth, predicted_azimuth, official, corrected):
    scores = score_rows(2019, [(0, 0, reference_azimuth)], [(0, 0, predicted_azimuth)])
    assert get_both_variants(scores, "de") == approximate((official, corrected))
    assert "10° grid" in scores.notes[0]


def test_2019_clips_any_predicted_elevation():
    assert get_both_variants(score_rows(2019, [(0, 0, 0, 40)], [(0, 0, 0, 95)]), "de") == approximate((0, 55))


def test_2019_unmatched_predictions_lower_de():
    assert get_both_variants(score_rows(2019, [(0, 0, 0)], [(0, 0, 30), (1, 0, 30), (2, 0, 30)]), "de") == approximate(
        (10, 30)
    )


def test_2019_skips_the_last_frame_of_a_second():
    assert get_both_variants(score_rows(2019, [(0, 0, 0)], [(0, 0, 0), (49, 1, 0)]), "er") == (0, 1)


def test_2019_frames_are_sets():
    assert get_both_variants(score_rows(2019, [(0, 0, 0)], [(0, 0, 0), (0, 0, 0)]), "fr") == (1, 1)
    assert get_both_variants(score_rows(2019, [(0, 0, 0)], [(0, 0, 0), (0, 0, 5)]), "fr") == (1, 2999 / 3000)


def test_2019_reference_events_are_padded():
    events = pd.DataFrame({"onset": [0.0], "offset": [0.14], "label": ["knock"], "azimuth": [0]})
    # 0.14 times 50 is a little over 7 in floating point, which the script rounds up as well.
    assert get_both_variants(score(events, create_frames(*repeat_source(range(7), 0, 0)), edition=2019), "fr") == (
        2998 / 3000,
        1,
    )


def test_2019_late_false_alarm_cannot_raise_fr():
    scores = score_rows(2019, [(0, 0, 0)], [(100_000, 0, 0)])
    assert get_both_variants(scores, "fr") == (2999 / 3000, 2999 / 3001)


def test_2020_recall_is_an_f_score():
    reference = [(0, 0, 0), (0, 1, 0)]
    assert get_both_variants(score_rows(2020, reference, [*reference, (0, 2, 0)]), "lr") == (0.8, 1)


def test_2020_ignores_extra_predictions_of_a_class():
    scores = score_rows(2020, [(0, 0, 0)], [(0, 0, 0), (0, 0, 90), (0, 0, 180)])
    assert (get_both_variants(scores, "er"), get_both_variants(scores, "f")) == ((0, 2), (1, 0.5))


@pytest.mark.parametrize(
    ("year", "f", "edit"), [(2020, 1 / 2, "deletions"), (2021, 2 / 3, "insertions"), (2022, 1 / 2, "insertions")]
)
def test_mislocated_source_counts_as_edition_defines(year, f, edit):
    scores = score_rows(year, [(1, 0, 0), (1, 1, 0)], [(1, 0, 0), (1, 1, 90)], average="micro")
    assert get_both_variants(scores, "f") == approximate((f, f))
    assert scores.counts.official[edit].sum() == scores.counts.corrected[edit].sum() == 1


@pytest.mark.parametrize("year", [2020, 2021, 2022, 2023, 2024])
def test_angle_equal_to_threshold_is_corrected_hit(year):
    reference = create_frames(*((frame, 0, azimuth) for azimuth in range(340) for frame in (0, 1)))
    reference["clip"] = reference["azimuth"]
    predictions = reference.assign(azimuth=reference["azimuth"] + 20)
    scores = score(reference, predictions, edition=year, average="micro")
    assert scores.corrected["f"] == 1
    assert "exactly 20°" in scores.notes[0]
    # The scripts fail 209 of these. The last bit of an arc cosine varies with the processor.
    assert scores.official["f"] == 0 if year == 2024 else 0.2 < scores.official["f"] < 0.7


def test_disjoint_frames_give_misses_and_false_alarms():
    scores = score_rows(2021, [(0, 0, 0)], [(1, 0, 0), (1, 0, 90), (1, 0, 180)])
    assert (scores.counts.official["misses"].sum(), scores.counts.official["false_alarms"].sum()) == (3, 0)
    assert (scores.counts.corrected["misses"].sum(), scores.counts.corrected["false_alarms"].sum()) == (1, 2)


def test_row_order_defines_official_tracks():
    left, right = repeat_source(ONE_SECOND, 0, 90), repeat_source(ONE_SECOND, 0, -90)
    predictions = [*left, *repeat_source(ONE_SECOND, 0, -60)]
    alternating = [row for a, b in zip(left, right, strict=True) for row in ((a, b) if a[0] % 2 else (b, a))]
    assert get_both_variants(score_rows(2022, left + right, predictions, average="micro"), "f") == (0.5, 0.5)
    assert get_both_variants(score_rows(2022, alternating, predictions, average="micro"), "f") == (1, 0.5)


@pytest.mark.parametrize("year", YEARS)
def test_official_variant_drops_late_false_alarms(year):
    reference = repeat_source(ONE_SECOND, 0, 0)
    scores = score_rows(year, reference, [*reference, (4000, 0, 0)], average="micro")
    assert get_both_variants(scores, "f") == approximate((1, 20 / 21 if year >= 2024 else 2 / 3))
    assert f"drops {2 if year >= 2024 else 1} predicted row(s)" in scores.notes[0]


@pytest.mark.parametrize(
    ("year", "last", "official", "corrected"), [(2022, 10, 1, 2), (2022, 11, 2, 2), (2024, 15, 15, 16)]
)
def test_official_variant_drops_last_reference_frame(year, last, official, corrected):
    counts = score_rows(year, repeat_source(range(last + 1), 0, 0), []).counts
    assert (counts.official["references"].sum(), counts.corrected["references"].sum()) == (official, corrected)


def test_corrected_macro_mean_omits_absent_classes():
    scores = score_rows(2022, repeat_source(ONE_SECOND, 0, 0), repeat_source(ONE_SECOND, 0, 0))
    assert get_both_variants(scores, "f") == approximate((1 / 13, 1))
    assert get_both_variants(scores, "le") == approximate((180 * 12 / 13, 0))
    assert "leaves out 12 of 13 classes" in scores.notes[0]


def test_macro_mean_includes_missed_and_false_classes():
    scores = score_rows(2022, [(1, 0, 0), (1, 1, 0)], [(1, 0, 0), (1, 2, 0)])
    assert [scores.corrected[name] for name in ("f", "le", "lr")] == approximate([1 / 3, 90, 1 / 2])


def test_2024_equal_directions_have_nonzero_official_angle():
    assert get_both_variants(
        score_rows(2024, repeat_source(ONE_SECOND, 0, 0), repeat_source(ONE_SECOND, 0, 0)), "doae"
    ) == approximate((0.00081, 0), 1e-6)


@pytest.mark.parametrize(("year", "error"), [(2024, 2), (2025, 200)])
def test_relative_distance_error_of_one_is_hit(year, error):
    reference = repeat_source(ONE_SECOND, 0, 0, 0, 200)
    double = score_rows(year, reference, repeat_source(ONE_SECOND, 0, 0, 0, 400), average="micro")
    assert (get_both_variants(double, "f"), get_both_variants(double, "rde"), get_both_variants(double, "diste")) == (
        (1, 1),
        (1, 1),
        (error, error),
    )
    assert get_both_variants(
        score_rows(year, reference, repeat_source(ONE_SECOND, 0, 0, 0, 401), average="micro"), "f"
    ) == (0, 0)


def test_2025_folds_to_the_front():
    assert get_both_variants(
        score_rows(2025, repeat_source(ONE_SECOND, 0, 30), repeat_source(ONE_SECOND, 0, 145)), "doae"
    ) == (5, 5)


def test_2025_onscreen_option_requires_correct_flag():
    reference, predicted = (
        repeat_source(range(5), 0, 0, 0, 200, 1),
        [(0, 0, 0, 0, 200, 0), *repeat_source(range(1, 5), 0, 0, 0, 200, 1)],
    )
    plain, strict = (score_rows(2025, reference, predicted, average="micro", onscreen=flag) for flag in (False, True))
    assert (get_both_variants(plain, "f"), get_both_variants(plain, "osa"), get_both_variants(strict, "f")) == (
        (1, 1),
        (0.75, 0.8),
        (0.75, 0.8),
    )


def test_2025_osa_is_null_without_onscreen_flags():
    reference = create_frames(*repeat_source(ONE_SECOND, 0, 0))
    assert get_both_variants(score(reference, reference.drop(columns="onscreen"), edition=2025), "osa") == (None, None)
    with pytest.raises(InputError, match="no onscreen column"):
        score(reference, reference.drop(columns="onscreen"), edition=2025, onscreen=True)


def test_2025_keeps_ten_rows_of_a_class():
    counts = score_rows(2025, repeat_source(ONE_SECOND, 0, 0), [(0, 0, azimuth) for azimuth in range(12)]).counts
    assert (counts.official["false_alarms"].sum(), counts.corrected["false_alarms"].sum()) == (9, 11)


def test_2025_empty_reference_gives_no_official_false_alarm():
    scores = score_rows(2025, [], [(3, 0, 0)])
    assert (scores.counts.official["false_alarms"].sum(), scores.counts.corrected["false_alarms"].sum()) == (0, 1)


@pytest.mark.parametrize("year", YEARS)
def test_mf_and_sa_match_hand_computation(year):
    reference = [(0, 0, 0), (0, 0, 60), (1, 1, 0), (2, 2, 0), (3, 2, 0)]
    predictions = [(0, 0, 10), (1, 1, 11), (2, 2, 0), (2, 3, 0)]  # on the threshold, above it, correct, false alarm
    corrected = score_rows(year, reference, predictions).corrected
    assert (corrected["mf"], corrected["sa"]) == approximate((2 * 2 / (5 + 4), 1 / 2))


@pytest.mark.parametrize("year", YEARS)
def test_metric_without_counts_is_null(year):
    corrected = score_rows(year, [], []).corrected
    assert {name for name, value in corrected.items() if value is not None} == ({"fr"} if year == 2019 else set())


def test_silent_system_gets_worst_values():
    assert [score_rows(2019, [(0, 0, 0)], []).corrected[name] for name in ("er", "f", "de", "mf")] == [1, 0, None, 0]
    assert [score_rows(2021, [(0, 0, 0)], []).corrected[name] for name in ("er", "f", "le", "lr")] == [1, 0, 180, 0]


def test_equal_variants_give_no_note():
    assert score_rows(2021, repeat_source(ONE_SECOND, 0, 0), repeat_source(ONE_SECOND, 0, 5)).notes == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edition": 2026}, "needs a path of JSON files"),
        ({"edition": 2018}, "2019 to 2026"),
        ({"edition": 2024, "onscreen": True}, "only the 2025"),
        ({"edition": 2024, "average": "makro"}, "did you mean 'macro'"),
        ({"edition": 2024, "missing": "skip"}, "error, silence"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        score(create_frames(), create_frames(), **options)


def test_zero_reference_distance_is_excluded_from_distance_errors(tmp_path):
    reference = write_files(tmp_path / "reference", a="0,1,0,70,0,0\n1,1,0,70,0,200")
    predictions = write_files(tmp_path / "predictions", a="0,1,0,70,0,3\n1,1,0,70,0,3")
    corrected = score(reference, predictions, edition=2024).corrected
    assert (corrected["f"], corrected["diste"], corrected["rde"]) == (1, 1, 0.5)
