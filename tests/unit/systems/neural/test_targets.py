"""Frame-wise targets, and the constraints that they put on predicted directions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from neural_cases import EMPTY_SLOT

from seldbench.scenes.events import EventTable
from seldbench.systems.neural.targets import LabelRange, create_targets


def test_slots_contain_events_at_frame_center_in_onset_order():
    events = EventTable.from_columns([0.14, 0.0], [0.9, 0.26], [1, 0], [180, 270], [10, -20], [1.5, np.nan])
    first, second = [0, -90, -20, 0], [1, -180, 10, 1.5]
    expected = [[first, EMPTY_SLOT], [first, second], [first, second], [second, EMPTY_SLOT]]
    assert create_targets(events, 4, 10).tolist() == expected


def test_clip_without_events_has_one_empty_slot():
    assert create_targets(EventTable.from_columns([], [], []), 1, 10).tolist() == [[EMPTY_SLOT]]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6))
def test_targets_match_frame_by_frame_search(intervals):
    """Times are multiples of 1/32 s, which are exact in floating point. Frame `t` has its center at 4t + 2."""
    onsets, durations = np.reshape(intervals, (-1, 2)).T
    labels = range(len(intervals))
    targets = create_targets(EventTable.from_columns(onsets / 32, (onsets + durations) / 32, labels), 10, 8)
    for frame, slots in enumerate(targets):
        active = [label for label in labels if onsets[label] <= 4 * frame + 2 < onsets[label] + durations[label]]
        assert slots[:, 0].tolist() == sorted(active, key=onsets.__getitem__) + [-1] * (len(slots) - len(active))


@pytest.mark.parametrize(
    ("training_azimuth", "expected_azimuths", "expected_elevations"),
    [(30, [-180, -10], [20, -10]), (33, [176, -14], [20, -6])],
    ids=["on grid", "off grid"],
)
def test_directions_are_constrained_to_training_range(training_azimuth, expected_azimuths, expected_elevations):
    targets = np.array([[[0, training_azimuth, 20, 0], [1, 0, -10, 0]], [EMPTY_SLOT, EMPTY_SLOT]])
    azimuths, elevations = LabelRange.from_targets(targets).constrain_directions([176, -14], [47, -6])
    assert azimuths.tolist() == expected_azimuths
    assert elevations.tolist() == expected_elevations
