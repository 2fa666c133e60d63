"""The rows that the analysis reads, from frame tables or from events."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...scenes.common.types import Array, Floats, Ints
from ...scenes.dcase.event_conversion import count_frames, create_event_rows, find_event_frames, stack_clips
from ...scenes.dcase.formats import convert_distance_unit
from ...scenes.dcase.frames import FrameTable, IndexedEventTable, find_run_starts, pack_frame_key
from ...scenes.events import EventTable
from ..base import CORRECTED
from ..dcase.batch_counter import BatchCounter
from ..dcase.counting import iter_batches
from ..dcase.editions import Edition
from ..dcase.interval_counting import create_intervals, split_intervals
from ..dcase.matching import pack_class_keys
from ..dcase.official_behavior import select_scored_rows
from .definitions import TIMING_COLLAR_SECONDS


@dataclass(frozen=True)
class AnalysisBatch:
    """The scored rows of some clips, sorted by clip, class and frame.

    Distances are in metres. A reference distance of 0 or NaN is unknown.
    """

    reference: FrameTable
    predictions: FrameTable
    candidates: FrameTable
    """Predictions below the system's threshold, which only the curves read."""
    clip_count: int
    edition: Edition
    ignored_fields: Collection[str]
    """The event columns on which no hit may depend, because one side lacks them."""
    boundaries: Array | None = None
    """If set, ascending keys of clip and frame. A row then stands for all frames up to the next of them."""

    @cached_property
    def reference_lengths(self) -> Ints:
        return self.compute_lengths(self.reference)

    @cached_property
    def prediction_lengths(self) -> Ints:
        return self.compute_lengths(self.predictions)

    @cached_property
    def counter(self) -> BatchCounter:
        """Compares `reference` with `predictions`, whose row indices it keeps."""
        return self.create_counter(self.predictions)

    @cached_property
    def _compared_reference(self) -> FrameTable:
        return self._mask_ignored_fields(self.reference)

    def create_counter(self, predictions: FrameTable) -> BatchCounter:
        """Return a counter of the corrected rules that disregards `ignored_fields`."""
        edition = replace(
            self.edition,
            metrics=("f",),
            hit_unit="frame",
            onscreen=self.edition.onscreen and "onscreen" not in self.ignored_fields,
        )
        tables = self._compared_reference, self._mask_ignored_fields(predictions)
        return BatchCounter(*tables, self.clip_count, edition, edition.get_behavior(CORRECTED))

    def compute_reference_angles(self, first_rows: Ints, second_rows: Ints) -> Floats:
        """Return the degrees between reference rows. It skips those of one static event, which most are."""
        rows, angles = self.reference, np.zeros(len(first_rows))
        differing = np.flatnonzero(self.direction_runs[first_rows] != self.direction_runs[second_rows])
        angles[differing] = self.edition.angle_function(rows, rows, first_rows[differing], second_rows[differing])
        return angles

    @cached_property
    def direction_runs(self) -> Array:
        """For each reference row, the index of its run of consecutive rows with one direction."""
        starts = find_run_starts(self.reference.azimuth, self.reference.elevation)
        return np.arange(len(starts), dtype=np.int32).repeat(np.diff(starts, append=len(self.reference)))

    def compute_lengths(self, rows: FrameTable) -> Ints:
        """Return the number of frames for which each row stands."""
        if self.boundaries is None:
            return np.ones(len(rows), np.int64)
        keys = pack_frame_key(rows.clip, rows.frame)
        return np.asarray(self.boundaries[np.searchsorted(self.boundaries, keys, "right")] - keys)

    def _mask_ignored_fields(self, rows: FrameTable) -> FrameTable:
        if "label" in self.ignored_fields:
            rows = replace(rows, label=np.zeros(len(rows), np.int64))
        if "azimuth" in self.ignored_fields:
            rows = replace(rows, azimuth=np.zeros(len(rows)), elevation=np.zeros(len(rows)))
        if "distance" in self.ignored_fields:
            return replace(rows, distance=np.ones(len(rows)))
        return rows if self.edition.format.distance_unit or rows.distance is None else replace(rows, distance=None)


def get_collar_frame_count(edition: Edition) -> int:
    return round(TIMING_COLLAR_SECONDS * edition.format.frame_rate)


def iter_frame_batches(
    tables: Sequence[FrameTable], clip_count: int, edition: Edition, ignored_fields: Collection[str]
) -> Iterator[AnalysisBatch]:
    """Yield consecutive clips of `tables`: the references, predictions and candidates, each sorted by clip."""
    for batch_tables, batch_clip_count in iter_batches(tables, clip_count):
        yield _create_batch(batch_tables, batch_clip_count, edition, ignored_fields)


def create_interval_batch(
    tables: Sequence[Sequence[EventTable]],
    durations: Sequence[float],
    edition: Edition,
    ignored_fields: Collection[str],
) -> AnalysisBatch:
    """Split each clip's reference, predicted and candidate events only where one of them, or a collar, starts or ends.

    For long static events, that is far faster than a row per frame, and gives the same counts.
    """
    frame_counts = count_frames(np.array(durations, float), edition.format.frame_rate)
    intervals = [
        create_intervals(events, _create_event_rows(events, edition), frame_counts, edition.format.frame_rate)
        for events in map(stack_clips, tables)
    ]
    edges = [np.concatenate([one.start_keys, one.stop_keys]) for one in intervals]
    collar = get_collar_frame_count(edition)
    boundaries = np.sort(np.concatenate([*edges, edges[0] - collar, edges[0] + collar]))
    boundaries = boundaries[find_run_starts(boundaries)]
    rows = [split_intervals(one, boundaries) for one in intervals]
    return replace(_create_batch(rows, len(durations), edition, ignored_fields), boundaries=boundaries)


def expand_events(tables: Sequence[EventTable], edition: Edition) -> FrameTable:
    """Return one row per event and frame, with its score and its distance in metres. `tables[i]` is clip `i`."""
    events = stack_clips(tables)
    return find_event_frames(events, edition.format.frame_rate).expand_rows(_create_event_rows(events, edition))


def convert_to_metres(rows: FrameTable, edition: Edition) -> FrameTable:
    """Return `rows`, whose distances have the unit of `edition`, with distances in metres."""
    if rows.distance is None or edition.format.distance_unit is None:
        return rows
    return replace(rows, distance=convert_distance_unit(rows.distance, edition.format.distance_unit, "m"))


def _create_event_rows(events: IndexedEventTable, edition: Edition) -> FrameTable:
    return replace(create_event_rows(events, edition.format), distance=events.distance, score=events.score)


def _create_batch(
    tables: Sequence[FrameTable], clip_count: int, edition: Edition, ignored_fields: Collection[str]
) -> AnalysisBatch:
    reference, predictions, candidates = tables
    reference, predictions = select_scored_rows(
        reference, predictions, clip_count, edition, edition.get_behavior(CORRECTED)
    )
    # Most searches are by class and frame, and are much faster on rows in that order.
    reference, predictions = (
        rows[np.argsort(pack_class_keys(rows, len(edition.format.classes)), kind="stable")]
        for rows in (reference, predictions)
    )
    return AnalysisBatch(reference, predictions, candidates, clip_count, edition, ignored_fields)
