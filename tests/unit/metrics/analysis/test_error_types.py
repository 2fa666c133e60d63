"""The error breakdown recovers planted errors, and agrees with the DCASE evaluator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis_cases import (
    SILENCE,
    analyze_clips,
    compute_dcase_values,
    create_edition,
    create_event,
    create_random_clips,
    join_events,
    sum_dcase_counts,
)

from seldbench.metrics.analysis.batch import expand_events, iter_frame_batches
from seldbench.metrics.analysis.counting import count_batch
from seldbench.metrics.analysis.sentences import describe_errors

# The predictions for create_event(), with the expected (false predictions, missed references) of its 20 frames.
PLANTED = {
    "localization": (create_event(azimuth=-100, elevation=50), (20, 20)),
    "front_back": (create_event(azimuth=145), (20, 20)),
    "left_right": (create_event(azimuth=-45), (20, 20)),
    "distance": (create_event(distance=4.5), (20, 20)),
    "wrong_class": (create_event(label=1), (20, 20)),
    "duplicate": (join_events(create_event(), create_event(azimuth=45)), (20, 0)),
    "onset": (create_event(onset=0.8), (2, 0)),
    "offset": (create_event(offset=2.9), (0, 1)),
    "background": (join_events(create_event(), create_event(6, 6.5)), (5, 0)),
    "miss": (SILENCE, (0, 20)),
}


def get_errors(analysis, clip_slices=None):
    return pd.DataFrame(analysis.list_errors(clip_slices or {}))


def get_overall(analysis):
    errors = get_errors(analysis)
    return errors[(errors["factor"] == "all") & errors["label"].isna()].set_index("type")


def count_types(analysis):
    rows = get_overall(analysis).query("count > 0")
    return {name: (row.false_predictions, row.missed_references) for name, row in rows.iterrows()}


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_planted_errors_have_their_shares_and_gains(average):
    """Each type is planted in another number of clips, beside a correct event. A gain is checked by rescoring."""
    edition, other = create_edition(average=average), create_event(0.5, 4, label=2, azimuth=-170)
    types = [name for count, name in enumerate(PLANTED, 1) for _ in range(count)]
    references = [join_events(create_event(), other)] * len(types)
    predictions = [join_events(PLANTED[name][0], other) for name in types]
    analysis = analyze_clips(references, predictions, edition)
    expected = {name: tuple(types.count(name) * count for count in counts) for name, (_, counts) in PLANTED.items()}
    assert count_types(analysis) == expected
    overall, f = get_overall(analysis), compute_dcase_values(references, predictions, edition)["f"]
    for name, row in overall.iterrows():
        repaired = [references[0] if one == name else events for one, events in zip(types, predictions, strict=True)]
        assert row["share"] == pytest.approx(sum(expected[name]) / np.sum(list(expected.values())))
        assert row["gain"] == pytest.approx(compute_dcase_values(references, repaired, edition)["f"] - f)


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        (create_event(azimuth=60), {}),
        (create_event(azimuth=61), {"localization": (20, 20)}),
        (create_event(onset=1.5), {"onset": (0, 2), "miss": (0, 3)}),
        (create_event(offset=3.5), {"offset": (2, 0), "background": (3, 0)}),
        (join_events(create_event(1, 2), create_event(2.1, 3)), {"miss": (0, 1)}),
        (join_events(create_event(), create_event(0.9, 1, azimuth=100)), {"background": (1, 0)}),
        (join_events(create_event(), create_event(label=1)), {"wrong_class": (20, 0)}),
        (create_event(label=1, azimuth=100), {"background": (20, 0), "miss": (0, 20)}),
    ],
)
def test_borderline_errors_get_the_documented_type(predictions, expected):
    assert count_types(analyze_clips([create_event()], [predictions])) == expected


def test_near_error_across_a_mirror_plane_is_localization():
    assert count_types(analyze_clips([create_event(azimuth=15)], [create_event(azimuth=-15)])) == {
        "localization": (20, 20)
    }


def test_wrong_class_and_duplicate_precede_a_distant_pair_of_one_class():
    reference = join_events(create_event(), create_event(label=1, azimuth=-120, elevation=40))
    assert count_types(analyze_clips([reference], [create_event(label=1)])) == {
        "wrong_class": (20, 20),
        "miss": (0, 20),
    }
    reference = join_events(create_event(), create_event(azimuth=-120, elevation=40))
    predictions = join_events(create_event(), create_event(azimuth=42))
    assert count_types(analyze_clips([reference], [predictions])) == {"duplicate": (20, 0), "miss": (0, 20)}


def test_wrong_onscreen_flag_is_an_error_only_in_the_onscreen_variant():
    clips = [create_event()], [create_event(onscreen=0)]
    assert count_types(analyze_clips(*clips, create_edition(2025, onscreen=True))) == {"onscreen": (20, 20)}
    assert count_types(analyze_clips(*clips, create_edition(2025))) == {}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("year", [2024, 2025])
def test_types_add_up_to_all_errors_in_every_grouping(year, seed):
    clips, edition = create_random_clips(seed), create_edition(year)
    values, sums = compute_dcase_values(*clips, edition), sum_dcase_counts(*clips, edition)
    errors = get_errors(
        analyze_clips(*clips, edition), {("room", "a"): np.array([0, 2]), ("room", "b"): np.array([1, 3])}
    )
    totals = errors.groupby(["factor", errors["label"].isna()])[["false_predictions", "missed_references"]].sum()
    expected = [(sums[name] - sums["hits"]).sum() for name in ("predictions", "references")]
    assert len(totals) >= 7
    assert (totals == expected).all(axis=None)
    assert errors["frame_f"][0] == pytest.approx(values["f"])


def test_repairing_all_types_gives_f_of_1():
    references, predictions = create_random_clips(0)
    outcomes = analyze_clips(references, predictions).counts.by_clip["outcomes"].sum(axis=0)
    hits, (missed, false) = outcomes[0, :, 0], outcomes[..., 1:].sum(axis=-1)
    sums = sum_dcase_counts(references, predictions, create_edition())
    assert (2 * (hits + missed) / (sums["references"] + sums["predictions"] + missed - false)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_intervals_give_the_counts_of_frames(seed):
    edition, clips = create_edition(2019), create_random_clips(seed, step=0.07)
    tables = [expand_events(one, edition) for one in (*clips, [])]
    (expected,) = map(count_batch, iter_frame_batches(tables, len(clips[0]), edition, ()))
    actual = analyze_clips(*clips, edition).counts
    np.testing.assert_array_equal(actual.by_clip["outcomes"], expected.by_clip["outcomes"])
    np.testing.assert_allclose(actual.by_clip["event_separation"], expected.by_clip["event_separation"])
    np.testing.assert_array_equal(
        actual.items.weight @ actual.items.is_hit, expected.items.weight @ expected.items.is_hit
    )


@pytest.mark.parametrize(
    ("field", "predictions", "words"),
    [
        ("label", create_event(label=0, azimuth=40), "classes"),
        ("azimuth", create_event(label=1, azimuth=np.nan), "directions"),
        ("distance", create_event(label=1, distance=np.nan), "distances"),
    ],
)
def test_field_that_the_system_lacks_causes_no_error(field, predictions, words):
    analysis = analyze_clips(
        [create_event(label=1, distance=0.3)],
        [replace(predictions, distance=predictions.distance / 5)],
        ignored_fields={field},
    )
    assert (count_types(analysis), analysis.ignored) == ({}, words)


def test_silent_clips_have_no_errors():
    overall = get_overall(analyze_clips([SILENCE], [SILENCE]))
    assert overall["count"].sum() == 0
    assert overall[["share", "frame_f", "gain"]].isna().all(axis=None)


def test_sentences_name_the_costliest_types():
    predictions = [create_event(azimuth=70), create_event(azimuth=70), SILENCE, create_event()]
    assert describe_errors(get_overall(analyze_clips([create_event()] * 4, predictions)).reset_index()) == [
        "The costliest error type is localization (80% of errors): repairing it alone would raise the frame-wise F "
        "from 0.286 to 0.857.",
        "Next is miss (20% of errors) with +0.214.",
    ]
