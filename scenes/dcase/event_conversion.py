"""Convert between events and frames. An event covers every frame that it overlaps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.types import Array
from ..events import EventTable
from .formats import CENTIMETRES_PER_UNIT, AnnotationFormat
from .frames import FrameTable, IndexedEventTable, expand_ranges, find_run_starts


class EventFrames(NamedTuple):
    """One item per event and frame, ordered by event."""

    event_index: Array
    frame: Array
    is_padding: Array

    def expand_rows(self, event_rows: FrameTable) -> FrameTable:
        """Repeat `event_rows`, which has one row per event, for each of the event's frames."""
        return replace(event_rows[self.event_index], frame=self.frame, is_padding=self.is_padding)


def count_frames(seconds: Array, frame_rate: float) -> Array:
    """Return the number of frames that start before `seconds`."""
    frame_counts: Array = np.ceil((seconds * frame_rate).round(6))  # in floating point, 0.14 * 50 exceeds 7
    return frame_counts.astype(np.int64)


def compute_frame_range(events: EventTable, frame_rate: int, *, is_padded: bool = False) -> tuple[Array, Array]:
    """Return the first frame of each event, and the frame after its last.

    With `is_padded`, the range is that of the 2019 script, which does not round and adds one frame.
    """
    if is_padded:
        start, stop = np.floor(events.onset * frame_rate), np.ceil(events.offset * frame_rate) + 1
        return start.astype(np.int64), stop.astype(np.int64)
    start = -count_frames(-events.onset, frame_rate)
    return start, np.where(events.offset > events.onset, count_frames(events.offset, frame_rate), start)


def find_event_frames(events: EventTable, frame_rate: int, *, is_padded: bool = False) -> EventFrames:
    """List the frames of `compute_frame_range`. Those that only `is_padded` adds are marked as padding."""
    event_index, frame = expand_ranges(*compute_frame_range(events, frame_rate, is_padded=is_padded))
    if not is_padded:
        return EventFrames(event_index, frame, np.zeros(len(frame), bool))
    start, stop = compute_frame_range(events, frame_rate)
    return EventFrames(event_index, frame, (frame < start[event_index]) | (frame >= stop[event_index]))


def stack_clips(tables: Sequence[EventTable]) -> IndexedEventTable:
    """Concatenate `tables`, of which item `i` holds the events of clip `i`."""
    clip = np.arange(len(tables)).repeat([len(table) for table in tables])
    return IndexedEventTable.from_table(EventTable.concatenate(tables), clip)


def create_event_rows(events: IndexedEventTable, annotation_format: AnnotationFormat) -> FrameTable:
    """Return one row per event, at frame 0, with the columns and units of `annotation_format`.

    An unknown direction becomes 0°, and an unknown distance 1 m. The caller must null the metrics that need them.
    """
    distance = None
    if unit := annotation_format.distance_unit:
        scale = CENTIMETRES_PER_UNIT["m"] / CENTIMETRES_PER_UNIT[unit]
        # Rounded, so that integer centimetres survive the conversion to metres and back.
        distance = (np.nan_to_num(events.distance, nan=1) * scale).round(10)
    return FrameTable(
        clip=events.clip,
        frame=np.zeros(len(events), np.int64),
        label=events.label,
        azimuth=np.nan_to_num(events.azimuth),
        elevation=np.zeros(len(events)) if annotation_format.is_stereo else np.nan_to_num(events.elevation),
        is_padding=np.zeros(len(events), bool),
        distance=distance,
        onscreen=events.onscreen if annotation_format.is_stereo else None,
    )


def convert_events_to_frames(tables: Sequence[EventTable], annotation_format: AnnotationFormat) -> FrameTable:
    """Return one row per event and frame, as in `create_event_rows`. `tables[i]` holds the events of clip `i`."""
    events = stack_clips(tables)
    event_rows = create_event_rows(events, annotation_format)
    return find_event_frames(events, annotation_format.frame_rate).expand_rows(event_rows)


def convert_frames_to_events(frames: FrameTable, annotation_format: AnnotationFormat) -> IndexedEventTable:
    """Return one event per run of consecutive frames that are equal in all other columns. Padding is dropped.

    Events are ordered by clip and onset. A run that is split only by its scores stays together, so that scores never
    change the order of the rows within a frame, on which the official metrics depend.
    """
    from ..geometry import wrap_azimuth  # imports pydantic, which `score` does not need

    frames = frames[~frames.is_padding]
    columns = {"label": frames.label, "azimuth": wrap_azimuth(frames.azimuth), "elevation": frames.elevation}
    if frames.distance is not None:
        scale = CENTIMETRES_PER_UNIT[annotation_format.distance_unit or "m"] / CENTIMETRES_PER_UNIT["m"]
        columns["distance"] = frames.distance * scale
    if frames.onscreen is not None:
        columns["onscreen"] = frames.onscreen
    order = np.lexsort([frames.frame, *columns.values(), frames.clip])
    clip, frame = frames.clip[order], frames.frame[order]
    columns = {name: column[order] for name, column in columns.items()}

    starts = run_starts = find_run_starts(clip, frame - np.arange(len(frame)), *columns.values())
    if frames.score is not None:
        columns["score"] = frames.score[order]
        starts = np.union1d(run_starts, find_run_starts(np.nan_to_num(columns["score"], nan=np.inf)))
    stop_frame = frame[starts] + np.diff(starts, append=len(frame))
    events = EventTable.from_columns(
        frame[starts] / annotation_format.frame_rate,
        stop_frame / annotation_format.frame_rate,
        **{name: column[starts] for name, column in columns.items()},
    )
    run_start_frame = frame[run_starts[np.searchsorted(run_starts, starts, side="right") - 1]]
    return IndexedEventTable.from_table(events, clip[starts]).select(np.lexsort([run_start_frame, clip[starts]]))
