"""Counting by intervals: by hand, and against `score` on the same events."""

import numpy as np
import pandas as pd
import pytest

from seldbench.benchmark import score
from seldbench.metrics.dcase.editions import EDITIONS
from seldbench.metrics.dcase.interval_counting import COUNT_NAMES, METRIC_NAMES, compute_interval_rates, count_intervals
from seldbench.scenes.events import EventTable

SILENCE = EventTable.from_columns((), (), ())


def compute_rates(counts):
    actual = compute_interval_rates(dict(zip(COUNT_NAMES, counts.sum(axis=(0, 1)), strict=True)))
    return {name: float(value) for name, value in actual.items()}


def create_random_events(random, count, seconds=60, classes=3):
    """Return overlapping events with duplicates, whose ends are both on frame boundaries and between them."""
    onset = random.integers(0, 30 * (seconds - 1), count) / 30
    offset = np.minimum(onset + random.choice([0.004, 1 / 3, 1, 4.5], count), seconds)
    angles = random.choice([-170, 0, 10, 17.5, 175], count), random.choice([0, 0, 8], count)
    return EventTable.from_columns(
        onset, offset, random.integers(classes, size=count), *angles, random.uniform(1, 3, count), 1
    )


def test_rates_match_hand_computation():
    """seconds   0    1    2    3    4
    class 0   ----------               at 0°, and from 1 s to 2 s also at 90°
    class 1             -----          at 30°
    output 0  ---------------          at 10°
    """
    reference = EventTable.from_columns([0, 1, 2], [2, 2, 3], [0, 0, 1], [0, 90, 30])
    counts = count_intervals([reference], [EventTable.from_columns([0], [3], 0, 10)], [4], 2)
    expected = {"er": 1 / 3, "f": 4 / 6, "de": 40 / 3, "fr": 3 / 4, "mf": 2 * 2 / (4 + 3), "sa": 1 / 2}
    assert compute_rates(counts) == pytest.approx(expected | {"precision": 2 / 3, "recall": 2 / 3})
    assert counts[0, :, COUNT_NAMES.index("hits")].tolist() == [2, 0]


def test_each_clip_has_its_own_duration():
    counts = count_intervals([EventTable.from_columns([0], [9], 0, 0), SILENCE], [SILENCE, SILENCE], [1.5, 4.5], 1)
    assert compute_rates(counts) == pytest.approx(
        {"er": 1, "f": 0, "de": np.nan, "fr": 0.75, "mf": 0, "sa": np.nan, "precision": np.nan, "recall": 0},
        nan_ok=True,
    )
    assert compute_rates(count_intervals([SILENCE], [SILENCE], [2], 3))["fr"] == 1


def test_events_without_directions_still_count_for_detection():
    actual = compute_rates(
        count_intervals([EventTable.from_columns([0], [2], 1, 50)], [EventTable.from_columns([1], [2], 1)], [2], 2)
    )
    assert (actual["er"], actual["f"], actual["fr"]) == pytest.approx((1 / 2, 2 / 3, 1 / 2))


def test_interval_counts_equal_frame_counts():
    random = np.random.default_rng(0)
    sides = [
        [create_random_events(random, count) for count in counts] for counts in ((80, 0, 40, 150), (200, 30, 0, 150))
    ]
    tables = [
        {f"clip{n}": events.to_dataframe(EDITIONS[2019].format.classes) for n, events in enumerate(side)}
        for side in sides
    ]
    scores = score(*tables, edition=2019, intervals=False)
    counts = count_intervals(*sides, [60] * 4, 11)
    assert compute_rates(counts) == pytest.approx({name: scores.corrected[name] for name in METRIC_NAMES})
    actual = pd.DataFrame([compute_rates(clip[None]) for clip in counts])
    np.testing.assert_allclose(actual, pd.DataFrame(scores.by_file.values["corrected"])[list(METRIC_NAMES)])


@pytest.mark.parametrize(("second_onset", "expected_sa"), [(1.015, np.nan), (1.005, np.nan), (0.5, 0.5)])
def test_sa_needs_events_that_overlap_in_time(second_onset, expected_sa):
    reference = EventTable.from_columns([0, second_onset], [1.005, 2], 0, [0, 90])
    rates = compute_rates(count_intervals([reference], [EventTable.from_columns([0], [2], 0, 0)], [2], 1))
    assert rates["sa"] == pytest.approx(expected_sa, nan_ok=True)
    reference_rows = 51 + 100 - int(second_onset * 50)
    assert rates["mf"] == pytest.approx(2 * 51 / (reference_rows + 100))
