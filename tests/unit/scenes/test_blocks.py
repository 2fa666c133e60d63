"""The block grid and the coverage of blocks by events."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.scenes.blocks import (
    compute_block_times,
    compute_class_coverage,
    compute_coverage,
    compute_stream_azimuths,
    merge_directions,
)
from seldbench.scenes.events import EventTable

TICKS_PER_SECOND = 60
"""Block edges are multiples of 1/6 s, so they are exact on this grid."""


@pytest.mark.parametrize(("duration", "onsets"), [(0.4, []), (0.5, [0]), (1.2, [1 / 30, 11 / 30, 21 / 30])])
def test_blocks_are_aligned_to_clip_end(duration, onsets):
    blocks = compute_block_times(duration)
    assert blocks[:, 0].tolist() == pytest.approx(onsets)
    assert (blocks[:, 1] - 0.5).tolist() == pytest.approx(onsets)


def test_close_directions_merge_into_their_mean():
    assert merge_directions((12, 350, 10, 15)) == (-10, 11, 15)


def test_streams_contain_active_sources_and_silent_block_has_one_at_zero():
    activity = np.array([[True, True], [True, False], [False, False]])
    np.testing.assert_array_equal(compute_stream_azimuths((40, -20), activity), [[-20, 40], [40, np.nan], [0, np.nan]])


def test_events_are_assigned_to_nearest_stream_and_error_is_averaged_over_core():
    # The block is 0 to 0.5 s, and its core 1/12 to 5/12 s. The event at -170° lies in the margin.
    events = EventTable.from_columns([0, 0.25, 0], [0.25, 1, 0.05], 0, [10, 30, -170])
    coverage, error = compute_coverage(events, compute_block_times(0.5), np.array([[0.0, 175]]), np.zeros((1, 1)))
    assert coverage.ravel() == pytest.approx([1, 1])
    assert error.ravel() == pytest.approx([20, 170])


@given(st.lists(st.tuples(st.integers(0, 140), st.integers(1, 60)), max_size=6))
def test_class_coverage_matches_rasterized_events(intervals):
    onsets, lengths = np.array(intervals, int).reshape(-1, 2).T
    is_active = np.zeros(201, bool)
    for onset, length in intervals:
        is_active[onset : onset + length] = True
    run_indices = np.cumsum(~is_active)
    blocks = compute_block_times(2.5)
    expected = []
    for start, stop in np.rint(blocks * TICKS_PER_SECOND).astype(int):
        overlapping_runs = run_indices[start:stop][is_active[start:stop]]
        event_length = (is_active & np.isin(run_indices, overlapping_runs)).sum()
        expected.append(len(overlapping_runs) / min(event_length, stop - start) if event_length else 0)

    events = EventTable.from_columns(onsets / TICKS_PER_SECOND, (onsets + lengths) / TICKS_PER_SECOND, 0)
    assert compute_class_coverage(events, blocks, 1)[:, 0] == pytest.approx(expected)
