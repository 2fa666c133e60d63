"""The curves equal a plain oracle, scikit-learn, and rescoring at each threshold or tolerance."""

from dataclasses import replace

import numpy as np
import plain_curves
import pytest
from analysis_cases import (
    SILENCE,
    analyze_clips,
    compute_dcase_values,
    create_edition,
    create_event,
    create_random_clips,
    join_events,
)
from sklearn.metrics import precision_recall_curve

from seldbench.metrics.analysis.batch import expand_events
from seldbench.metrics.analysis.curves import Curve
from seldbench.metrics.average_precision import ScoredItems, compute_average_precision, resample_average_precision
from seldbench.scenes.events import EventTable


def list_rows(tables):
    rows = expand_events(tables, create_edition())
    columns = rows.clip, rows.frame, rows.label, rows.azimuth, rows.elevation, rows.score
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_ap_equals_plain_oracle(seed):
    clips = create_random_clips(seed)
    expected = plain_curves.compute_average_precision(*map(list_rows, clips))
    assert 0.05 < expected < 0.9
    assert analyze_clips(*clips).curves.compute_metrics()["ap"] == pytest.approx(expected, abs=1e-12)


def test_curves_do_not_depend_on_row_order():
    references, predictions = create_random_clips(0)
    reversed_predictions = [events.select(slice(None, None, -1)) for events in predictions]
    np.testing.assert_equal(
        *(analyze_clips(references, one).curves.overall for one in (predictions, reversed_predictions))
    )


def test_precision_and_recall_equal_scikit_learn_when_directions_do_not_matter():
    random, onsets = np.random.default_rng(0), np.arange(200) / 10
    is_active = random.random(200) < 0.4
    scores = (random.random(200) + 0.4 * is_active).round(2)
    reference = EventTable.from_columns(onsets, onsets + 0.1, 1, 0, 0, 1).select(is_active)
    predictions = EventTable.from_columns(onsets, onsets + 0.1, 1, random.uniform(-180, 180, 200), 0, 1, 1, scores)
    curve = analyze_clips([reference], [predictions], create_edition(threshold_degrees=180)).curves.by_class[1]
    precision, recall, thresholds = precision_recall_curve(is_active, scores)
    np.testing.assert_allclose(np.array(curve[:3])[:, ::-1], [thresholds, precision[:-1], recall[:-1]])


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_overall_curve_equals_rescoring_at_each_threshold(average):
    """With one event per clip, matching by score is the edition's matching. No reference has class 2."""
    edition, (references, predictions) = create_edition(average=average), create_random_clips(1, 40, 1)
    references = [replace(events, label=events.label % 2) for events in references]
    curves, best_f = analyze_clips(references, predictions, edition).curves, 0
    for threshold, *actual in zip(*curves.overall, strict=True):
        values = compute_dcase_values(
            references, [events.select(events.score >= threshold) for events in predictions], edition
        )
        assert actual == pytest.approx([values["precision"], values["recall"], values["f"]])
        best_f = max(best_f, values["f"])
    assert curves.compute_metrics()["best_f"] == pytest.approx(best_f)


@pytest.mark.parametrize("year", range(2020, 2026))
def test_tolerance_curve_equals_rescoring_at_that_threshold(year):
    clips = create_random_clips(year)
    curve = analyze_clips(*clips, create_edition(year)).compute_tolerance_curve()
    # In stereo, pairings of equal total angle are common, and the threshold decides between them.
    for tolerance in (20, 180) if year == 2025 else (5, 20, 45, 180):
        values = compute_dcase_values(*clips, create_edition(year, threshold_degrees=tolerance))
        assert curve["f"][curve["tolerance"] == tolerance] == pytest.approx(values["f"])


@pytest.mark.parametrize("year", range(2019, 2026))
def test_f_is_the_harmonic_mean_of_precision_and_recall(year):
    values = compute_dcase_values(*create_random_clips(year), create_edition(year, average="micro"))
    assert 2 / (1 / values["precision"] + 1 / values["recall"]) == pytest.approx(values["f"])


@pytest.mark.parametrize("year", [2019, 2024])
def test_candidates_extend_only_the_curves(year):
    edition, (references, complete) = create_edition(year), create_random_clips(0)
    predictions = [events.select(events.score >= 0.5) for events in complete]
    candidates = [events.select(events.score < 0.5) for events in complete]
    analysis = analyze_clips(references, predictions, edition, candidates)
    np.testing.assert_equal(analysis.curves.overall, analyze_clips(references, complete, edition).curves.overall)
    expected = analyze_clips(references, predictions, edition).counts.by_clip["outcomes"]
    np.testing.assert_equal(analysis.counts.by_clip["outcomes"], expected)


def test_confident_prediction_is_matched_before_a_nearer_one():
    predictions = join_events(create_event(azimuth=40, score=0.2), create_event(azimuth=55, score=0.9))
    curves = analyze_clips([create_event()], [predictions]).curves
    assert curves.overall.precision.tolist() == [1, 0.5]
    assert curves.average_precisions[:, 0].tolist() == [0.5, 1, 1]


def test_silent_system_has_ap_0_and_silent_references_have_none():
    assert analyze_clips([create_event()], [SILENCE]).curves.compute_metrics() == {"ap": 0, "best_f": 0}
    assert np.isnan(list(analyze_clips([SILENCE], [create_event()]).curves.compute_metrics().values())).all()


def test_downsampled_curve_keeps_its_ends_and_its_best_point():
    values = np.random.default_rng(1).random(5000)
    curve = Curve(np.arange(5000.0)[::-1], values, values, values).downsample_points()
    assert (len(curve.threshold), *curve.threshold[[0, -1]], curve.frame_f.max()) == (201, 4999, 0, values.max())


@pytest.mark.parametrize(("item_count", "tolerance"), [(70, 1e-12), (5000, 0.005)])
def test_resampled_ap_equals_ap_of_weighted_items(item_count, tolerance):
    random = np.random.default_rng(0)
    clips, scores = random.integers(6, size=item_count), random.random(item_count)
    is_hit = random.random((item_count, 2)) < scores[:, None]
    items = ScoredItems(clips, random.integers(2, size=item_count), scores, is_hit, np.ones(item_count))
    references, weights = np.full((6, 3), item_count // 10), np.array([[1, 1, 1], [3, 0, 0], [0, 1, 2]])
    units = np.arange(6) // 2
    expected = [
        compute_average_precision(replace(items, weight=row[units[clips]]), row[units] @ references) for row in weights
    ]
    np.testing.assert_allclose(resample_average_precision(items, references, units, weights), expected, atol=tolerance)
