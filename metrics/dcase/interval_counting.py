"""Count ER, F, DE, FR, MF and SA of static sources by the corrected rules of DCASE 2019, for clips of any duration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Array, Floats
from ...scenes.dcase.event_conversion import compute_frame_range, count_frames, create_event_rows, stack_clips
from ...scenes.dcase.frames import (
    FrameTable,
    compute_group_indices,
    expand_ranges,
    find_run_starts,
    pack_frame_key,
    unpack_frame,
)
from ...scenes.events import EventTable
from ..base import CORRECTED, MetricValues
from .batch_counter import BatchCounter
from .editions import EDITIONS
from .rates import rates

_EDITION = EDITIONS[2019]
_MIN_OVERLAP_SECONDS = 1e-6
"""A shorter overlap is a rounding error."""
METRIC_NAMES = ("er", "f", "de", "fr", "mf", "sa", "precision", "recall")
CLASS_METRIC_NAMES = ("f", "mf", "sa", "precision", "recall")
COUNT_NAMES = (
    "references",  # seconds in which the class is active
    "predictions",
    "hits",
    "reference_rows",  # events, summed over frames
    "predicted_rows",
    "close_rows",
    "same_class_rows",
    "same_class_close",
    # The following belong to no class, and are stored at class index 0.
    "substitutions",
    "frames",
    "equal_frames",
    "blind_pairs",
    "blind_angle",  # the only one that is not an integer
)


class Intervals(NamedTuple):
    rows: FrameTable
    """One row per event."""
    start_keys: Array
    stop_keys: Array


def count_intervals(
    references: Sequence[EventTable], predictions: Sequence[EventTable], durations: Sequence[float], class_count: int
) -> Floats:
    """Return counts shaped (clips, classes, `COUNT_NAMES`), given each clip's events and duration in seconds.

    Clips are split at every onset, offset and full second. One row then stands for all frames between two boundaries,
    which is several times faster than one row per frame.
    """
    edition = _EDITION.with_classes([str(label) for label in range(class_count)])
    clip_count, frame_rate = len(durations), edition.format.frame_rate
    frame_counts = count_frames(np.array(durations, float), frame_rate)
    intervals = [
        create_intervals(events, create_event_rows(events, edition.format), frame_counts, frame_rate)
        for events in map(stack_clips, (references, predictions))
    ]
    second_counts = frame_counts // frame_rate + 1
    second_keys = pack_frame_key(
        np.arange(clip_count).repeat(second_counts), compute_group_indices(second_counts) * frame_rate
    )
    event_keys = [keys for one in intervals for keys in (one.start_keys, one.stop_keys)]
    boundaries = np.sort(np.concatenate([second_keys, *event_keys]))
    boundaries = boundaries[find_run_starts(boundaries)]
    reference_rows, predicted_rows = (split_intervals(one, boundaries) for one in intervals)

    behavior = edition.get_behavior(CORRECTED)
    statistics = BatchCounter(reference_rows, predicted_rows, clip_count, edition, behavior, boundaries).count()
    statistics["equal_frames"] += frame_counts[:, None] - statistics["frames"]  # each clip has its own duration
    statistics["frames"] = frame_counts[:, None]
    for clip, label in np.argwhere(statistics["same_class_rows"]):
        if not _has_overlap(references[clip].select(references[clip].label == label)):
            statistics["same_class_rows"][clip, label] = statistics["same_class_close"][clip, label] = 0
    counts = np.zeros((clip_count, class_count, len(COUNT_NAMES)))
    for index, name in enumerate(COUNT_NAMES):
        counts[:, : statistics[name].shape[1], index] = statistics[name]
    return counts


def compute_interval_rates(sums: Mapping[str, Array]) -> MetricValues:
    """Compute `METRIC_NAMES` from `COUNT_NAMES` of any shape, which are already summed over clips and classes."""
    totals = {name: np.asarray(sums[name], float)[..., None] for name in COUNT_NAMES}
    paired_count = totals["hits"] + totals["substitutions"]
    totals |= {"deletions": totals["references"] - paired_count, "insertions": totals["predictions"] - paired_count}
    values = rates(totals, _EDITION)
    return {name: values[name] for name in METRIC_NAMES}


def _has_overlap(events: EventTable) -> bool:
    """Return whether events from different directions overlap in time. Consecutive events can share a frame without."""
    overlap_seconds = np.minimum.outer(events.offset, events.offset) - np.maximum.outer(events.onset, events.onset)
    directions = np.nan_to_num(np.column_stack([events.azimuth, events.elevation]))
    is_distinct = (directions[:, None] != directions).any(axis=-1)
    return bool((is_distinct & (overlap_seconds > _MIN_OVERLAP_SECONDS)).any())


def create_intervals(events: EventTable, rows: FrameTable, frame_counts: Array, frame_rate: int) -> Intervals:
    """Return the frame ranges of `events`, truncated to their clips' `frame_counts`. `rows` has one row per event."""
    start, stop = compute_frame_range(events, frame_rate)
    start, stop = start.clip(0), np.minimum(stop, frame_counts[rows.clip])
    is_in_clip = start < stop
    rows = rows[is_in_clip]
    return Intervals(rows, pack_frame_key(rows.clip, start[is_in_clip]), pack_frame_key(rows.clip, stop[is_in_clip]))


def split_intervals(intervals: Intervals, boundaries: Array) -> FrameTable:
    """Return one row for each event and each boundary within it."""
    event_indices, boundary_indices = expand_ranges(
        np.searchsorted(boundaries, intervals.start_keys), np.searchsorted(boundaries, intervals.stop_keys)
    )
    return replace(intervals.rows[event_indices], frame=unpack_frame(boundaries[boundary_indices]))
