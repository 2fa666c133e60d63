"""The events of a soundscape before sounds are assigned, from a catalogue's list or from DCASE annotation files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.errors import DataError
from ..common.types import Array
from ..dcase.column_inference import (
    check_unknown_columns,
    find_varying_rows,
    get_stated_distance_unit,
    map_column_names,
)
from ..dcase.file_discovery import load_tables
from ..dcase.formats import AnnotationFormat
from ..dcase.frames import FrameTable, IndexedEventTable, compute_group_indices, find_run_starts
from ..dcase.table import RawTable
from ..dcase.validation import check_required_columns, parse_table
from .soundscape_config import MAX_CLIP_DURATION, EventConfig
from .spatializer import Waypoint
from .trajectories import Interpolation, compute_azimuth_rate, create_arc, unwrap_azimuths


class EventSpec(NamedTuple):
    """A requested event. Times are seconds."""

    onset: float
    offset: float
    label: int
    trajectory: tuple[Waypoint, ...]
    """One waypoint, unless the source moves."""
    interpolation: Interpolation = "step"


class SoundscapeSpec(NamedTuple):
    """The requested events of one clip."""

    name: str
    origin: str
    """Identifies the clip in error messages."""
    events: list[EventSpec]
    """Sorted by onset."""

    def compute_duration(self) -> int:
        """Return the last offset, rounded up to whole seconds."""
        duration = ceil(max((event.offset for event in self.events), default=1))
        if duration > MAX_CLIP_DURATION:
            raise DataError(
                f"{self.origin}: lasts {duration:,} s, more than the limit of {MAX_CLIP_DURATION:,} s for a clip"
            )
        return duration


def create_event_spec(config: EventConfig, label: int) -> EventSpec:
    """Convert a listed event, whose class has the index `label`."""
    times = config.onset, config.offset
    trajectory = [Waypoint(0, config.azimuth, config.elevation, config.distance)]
    if config.speed:
        azimuth_rate = compute_azimuth_rate(config.speed, config.elevation)
        arc = create_arc(unwrap_azimuths(trajectory)[0], azimuth_rate, config.offset - config.onset)
        return EventSpec(*times, label, arc, "arc")
    for waypoint in config.waypoints:
        trajectory.append(trajectory[-1]._replace(**waypoint.model_dump(exclude_unset=True)))
    # The event's own position is the start of the path only if it has a direction.
    if config.waypoints and not (config.waypoints[0].time and "azimuth" in config.model_fields_set):
        del trajectory[0]
    return EventSpec(*times, label, unwrap_azimuths(trajectory), config.path if trajectory[1:] else "step")


def read_soundscape_specs(path: Path, annotation_format: AnnotationFormat) -> list[SoundscapeSpec]:
    """Read one spec from each annotation file in the directory or archive `path`, sorted by name."""
    files = load_tables(path, "reference")
    specs = [SoundscapeSpec(name, origin, []) for name, origin in zip(files.names, files.origins, strict=True)]
    for table in files.tables:
        for clip_index, event in _parse_table(table, files.names, annotation_format):
            specs[clip_index].events.append(event)
    for spec in specs:
        spec.events.sort(key=lambda event: event.onset)
    return sorted(specs, key=lambda spec: spec.name)


def _parse_table(
    table: RawTable, clip_names: Sequence[str], annotation_format: AnnotationFormat
) -> Iterator[tuple[int, EventSpec]]:
    """Validate `table`, and yield the clip index and the spec of each event in it."""
    columns, unknown_columns = map_column_names(table, annotation_format.reference_layouts)
    # A distance is rendered wherever it is given, whether or not the edition scores it.
    metre_format = replace(annotation_format, distance_unit="m" if "distance" in columns else None)
    check_required_columns(table, columns, [heading for heading, _ in unknown_columns if heading], metre_format)
    if "clip" in columns:
        is_other_clip = find_varying_rows(columns["clip"], table.file_index)
        table.reject_rows(is_other_clip, lambda _: "the clip column has several values; write one file for each clip")
    unit = get_stated_distance_unit(table.header or ())
    frames, events = parse_table(
        table, columns, table.file_index, clip_names, metre_format, "reference", distance_unit=unit, check_ranges=True
    )
    check_unknown_columns(table, unknown_columns, table.file_index)
    if events is None:
        tracks = table.parse_numbers("track", columns.get("track", frames.label))
        return _convert_frame_rows(frames, tracks, annotation_format.frame_rate)
    return _convert_event_rows(table, columns, events, metre_format)


def _convert_event_rows(
    table: RawTable, columns: dict[str, Array], events: IndexedEventTable, annotation_format: AnnotationFormat
) -> Iterator[tuple[int, EventSpec]]:
    # Shortened to one frame, each event gives exactly one row, which has its parsed position.
    frame_duration = 1 / annotation_format.frame_rate
    one_frame_columns = columns | {"onset": np.zeros(len(table)), "offset": np.full(len(table), frame_duration)}
    one_frame_columns.pop("duration", None)
    unit = get_stated_distance_unit(table.header or ()) or "m"
    row_indices = np.arange(len(table))
    frames, _ = parse_table(
        table,
        one_frame_columns,
        row_indices,
        (),
        annotation_format,
        "reference",
        distance_unit=unit,
        check_ranges=False,
    )
    frames = frames[~frames.is_padding]
    for row, (onset, offset) in enumerate(zip(events.onset.tolist(), events.offset.tolist(), strict=True)):
        if offset > onset:
            trajectory = (_create_waypoint(frames, row, 0),)
            yield int(events.clip[row]), EventSpec(onset, offset, int(events.label[row]), trajectory)


def _convert_frame_rows(frames: FrameTable, tracks: Array, frame_rate: int) -> Iterator[tuple[int, EventSpec]]:
    """Yield one event for each run of consecutive frames with one class and track."""
    order = np.lexsort((frames.frame, tracks, frames.label, frames.clip))
    frames, tracks = frames[order], tracks[order]
    # Rows with equal clip, class, track and frame are different sources, which their order distinguishes.
    duplicate_starts = find_run_starts(frames.clip, frames.label, tracks, frames.frame)
    duplicate_indices = compute_group_indices(np.diff(duplicate_starts, append=len(frames)))
    order = np.lexsort((frames.frame, duplicate_indices, tracks, frames.label, frames.clip))
    frames, tracks, duplicate_indices = frames[order], tracks[order], duplicate_indices[order]

    frame_offsets = frames.frame - np.arange(len(frames))  # constant while the frames are consecutive
    event_starts = find_run_starts(frames.clip, frames.label, tracks, duplicate_indices, frame_offsets)
    for start, stop in pairwise([*event_starts.tolist(), len(frames)]):
        rows = frames[start:stop]
        position_starts = find_run_starts(
            rows.azimuth, rows.elevation, *([] if rows.distance is None else [rows.distance])
        )
        trajectory = tuple(_create_waypoint(rows, row, row / frame_rate) for row in position_starts.tolist())
        first_frame = int(rows.frame[0])
        onset, offset = first_frame / frame_rate, (first_frame + len(rows)) / frame_rate
        yield int(rows.clip[0]), EventSpec(onset, offset, int(rows.label[0]), trajectory)


def _create_waypoint(frames: FrameTable, row: int, time: float) -> Waypoint:
    distance = None if frames.distance is None else float(frames.distance[row])
    return Waypoint(time, float(frames.azimuth[row]), float(frames.elevation[row]), distance)
