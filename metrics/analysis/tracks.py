"""Link reference rows into events. Annotation files have no reliable event identities."""

from dataclasses import dataclass

import numpy as np

from ...scenes.common.types import Floats, Ints
from ...scenes.dcase.frames import find_run_starts, pack_frame_key
from ..dcase.editions import THRESHOLD_TOLERANCE
from ..dcase.matching import pack_class_keys
from .batch import AnalysisBatch
from .search import NOT_FOUND, RowIndex

_MAX_STEP_DEGREES = 30
_SPEED_WINDOW_SECONDS = 1


@dataclass(frozen=True)
class Tracks:
    """A track is one event: the rows of one class in consecutive frames, each within 30° of the one before."""

    track: Ints
    """The track of each reference row."""
    first_row: Ints
    last_row: Ints
    start_frame: Ints
    stop_frame: Ints
    """Like the three arrays before it, by track. It is exclusive."""
    row_order: Ints
    """The rows, sorted by track and frame."""


def link_tracks(batch: AnalysisBatch) -> Tracks:
    rows = batch.reference
    previous_rows = _find_previous_rows(batch)
    first_rows = np.where(previous_rows == NOT_FOUND, np.arange(len(rows)), previous_rows)
    run_starts = np.flatnonzero(first_rows != np.arange(len(rows)) - 1)  # most rows follow their predecessor
    run_indices = np.arange(len(run_starts)).repeat(np.diff(run_starts, append=len(rows)))
    first_runs = run_indices[first_rows[run_starts]]
    while not np.array_equal(earlier_runs := first_runs[first_runs], first_runs):  # each step doubles the reach
        first_runs = earlier_runs
    first_rows = run_starts[first_runs][run_indices]
    order = np.argsort(first_rows, kind="stable")
    starts = find_run_starts(first_rows[order])
    first_row, last_row = order[starts], order[np.append(starts, len(order))[1:] - 1]
    stop_frame = rows.frame[last_row] + batch.reference_lengths[last_row]
    track = (previous_rows == NOT_FOUND).cumsum()[first_rows] - 1
    return Tracks(track, first_row, last_row, rows.frame[first_row], stop_frame, order)


def _find_previous_rows(batch: AnalysisBatch) -> Ints:
    """Return for each reference row the nearest free row of its class that ends at its start, or `NOT_FOUND`."""
    start_keys = pack_class_keys(batch.reference, len(batch.edition.format.classes))
    stop_keys, row_indices = start_keys + batch.reference_lengths, np.arange(len(start_keys))
    # An adjacent row with the same direction is the nearest, so only the others need a search.
    is_continued = (start_keys[1:] == stop_keys[:-1]) & (np.diff(batch.direction_runs) == 0)
    earlier, later = (
        np.delete(row_indices, row_indices[:-1][is_continued]),
        np.delete(row_indices, row_indices[1:][is_continued]),
    )
    (matches,) = RowIndex(stop_keys[earlier]).match_greedily(
        start_keys[later],
        np.zeros(len(later)),
        lambda rows, queries: batch.compute_reference_angles(earlier[rows], later[queries]),
        [_MAX_STEP_DEGREES + THRESHOLD_TOLERANCE],
    )
    previous_rows = row_indices - 1
    previous_rows[later] = np.where(matches == NOT_FOUND, NOT_FOUND, earlier[matches])
    return previous_rows


def compute_speeds(batch: AnalysisBatch, tracks: Tracks) -> Floats:
    """Return each reference row's speed in degrees per second; NaN for an event of one frame.

    It is the angle between the event's directions half a second before and after the row, as far as the event lasts,
    divided by the time between them. Neighbouring frames would magnify the rounding of the labels.
    """
    rows, frame_rate = batch.reference, batch.edition.format.frame_rate
    track, frame = tracks.track[tracks.row_order], rows.frame[tracks.row_order]
    half_window = round(_SPEED_WINDOW_SECONDS * frame_rate / 2)
    first_frame = np.maximum(frame - half_window, tracks.start_frame[track])
    last_frame = np.minimum(frame + half_window, tracks.stop_frame[track] - 1)
    keys = pack_frame_key(track, frame)
    first_rows, last_rows = (
        tracks.row_order[np.searchsorted(keys, pack_frame_key(track, end), "right") - 1]
        for end in (first_frame, last_frame)
    )
    seconds = np.where(last_frame > first_frame, (last_frame - first_frame) / frame_rate, np.nan)
    speeds = np.empty(len(rows))
    speeds[tracks.row_order] = batch.compute_reference_angles(first_rows, last_rows) / seconds
    return speeds
