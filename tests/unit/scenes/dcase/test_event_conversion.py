"""The conversion between events and frames."""

from dataclasses import replace

import numpy as np
import pandas as pd
from dcase_cases import create_events, create_frames
from hypothesis import given
from hypothesis import strategies as st

from seldbench.scenes.dcase.event_conversion import convert_events_to_frames, convert_frames_to_events
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations
from seldbench.scenes.events import EventTable

ROWS = st.lists(
    st.tuples(st.integers(0, 6), st.integers(0, 1), st.sampled_from([-30, 90]), st.sampled_from([0.25, 0.5, np.nan])),
    min_size=1,
    max_size=20,
)


def create_frame_table(records):
    frame, label, azimuth, scores = map(np.array, zip(*records, strict=True))
    table = pd.DataFrame({"frame": frame, "class": label, "azimuth": azimuth, "elevation": 0, "score": scores})
    return read_annotations(table, FORMATS[2022], "predictions").rows


def list_rows_by_frame(frames):
    """Return (frame, class, azimuth) of each row, keeping the order within each frame."""
    return sorted(zip(frames.frame, frames.label, frames.azimuth, strict=True), key=lambda row: row[0])


def test_event_covers_every_overlapped_frame():
    tables = [EventTable.from_columns([0.02, 0.5], [0.14, 0.5], 0), EventTable.from_columns([0.039], [0.041], 1)]
    frames = convert_events_to_frames(tables, FORMATS[2019])
    assert frames.frame.tolist() == [1, 2, 3, 4, 5, 6, 1, 2]
    assert frames.clip.tolist() == [0] * 6 + [1] * 2


@given(ROWS)
def test_round_trip_keeps_rows_and_scores_never_change_their_order(records):
    frames = create_frame_table(records)
    events, events_without_scores = (
        convert_frames_to_events(one, FORMATS[2022]) for one in (frames, replace(frames, score=None))
    )
    actual = list_rows_by_frame(convert_events_to_frames([events], FORMATS[2022]))
    assert sorted(actual) == sorted(record[:3] for record in records)
    assert actual == list_rows_by_frame(convert_events_to_frames([events_without_scores], FORMATS[2022]))
    frame_counts = np.rint((events.offset - events.onset) * 10).astype(int)
    np.testing.assert_array_equal(np.sort(events.score.repeat(frame_counts)), np.sort(frames.score))


def test_detection_events_join_runs_of_a_class_within_each_clip():
    tables = {
        "a": create_frames((0, 1, 10), (1, 1, 20), (1, 1, 90)),
        "b": create_frames((2, 1, 20)),
        "c": create_events(),
    }
    events = read_annotations(tables, FORMATS[2022], "predictions").compute_detection_events(FORMATS[2022])
    actual = list(zip(events.clip, events.label, events.onset, events.offset, strict=True))
    assert actual == [(0, 1, 0, 0.2), (1, 1, 0.2, 0.3), (2, 11, 0, 1), (2, 8, 0, 1)]
