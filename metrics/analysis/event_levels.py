"""Assign each reference row and each prediction to one level of every event factor."""

from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Array, Floats, Ints
from ...scenes.dcase.frames import find_run_starts, pack_frame_key
from ..dcase.editions import THRESHOLD_TOLERANCE
from .batch import AnalysisBatch
from .definitions import EVENT_FACTORS, NO_REFERENCE, EventFactor
from .search import NOT_FOUND, RowIndex
from .tracks import Tracks, compute_speeds


class LevelGroups(NamedTuple):
    """Groups of rows that have one clip, and one level of every factor. They are far fewer than the rows."""

    clip: Ints
    levels: dict[str, Ints]
    """By factor, each group's index into `EventFactor.levels`."""
    of_references: Ints
    of_predictions: Ints
    """The group of each row."""


def group_by_levels(batch: AnalysisBatch, tracks: Tracks, partners: Ints) -> LevelGroups:
    """`partners` is `ErrorClassifier.partners`. Group `i`, for each clip `i`, has the level `NO_REFERENCE`."""
    values, order = _compute_factor_values(batch, tracks), tracks.row_order
    levels = {name: _find_levels(factor, values[name][order]) for name, factor in EVENT_FACTORS.items()}
    starts = find_run_starts(batch.reference.clip[order], *levels.values())
    reference_groups = np.empty(len(order), np.int64)
    reference_groups[order] = (batch.clip_count + np.arange(len(starts))).repeat(np.diff(starts, append=len(order)))
    rows, prediction_groups = _attribute_predictions(batch, partners), batch.predictions.clip.copy()
    prediction_groups[rows != NOT_FOUND] = reference_groups[rows[rows != NOT_FOUND]]
    return LevelGroups(
        np.append(np.arange(batch.clip_count), batch.reference.clip[order[starts]]),
        {
            name: np.append(np.full(batch.clip_count, factor.levels.index(NO_REFERENCE)), levels[name][starts])
            for name, factor in EVENT_FACTORS.items()
        },
        reference_groups,
        prediction_groups,
    )


def _find_levels(factor: EventFactor, values: Floats) -> Ints:
    indices = np.searchsorted(factor.edges, values + THRESHOLD_TOLERANCE, "right")
    return np.where(np.isfinite(values), indices, factor.levels.index(factor.undefined_level))


def _attribute_predictions(batch: AnalysisBatch, partners: Ints) -> Ints:
    """Return the reference row whose levels each prediction takes: its partner, else the nearest one in its frame.

    It is `NOT_FOUND` in a frame without references.
    """
    reference, predictions = batch.reference, batch.predictions
    unpaired, attributed_rows = np.flatnonzero(partners == NOT_FOUND), partners.copy()
    attributed_rows[unpaired], _ = RowIndex(pack_frame_key(reference.clip, reference.frame)).find_nearest(
        pack_frame_key(predictions.clip[unpaired], predictions.frame[unpaired]),
        lambda rows, queries: batch.counter.compute_angles(rows, unpaired[queries]),
    )
    return attributed_rows


def _compute_factor_values(batch: AnalysisBatch, tracks: Tracks) -> dict[str, Floats]:
    rows = batch.reference
    keys, unknown = pack_frame_key(rows.clip, rows.frame), np.full(len(rows), np.nan)
    order, polyphony = np.argsort(keys, kind="stable"), np.empty(len(rows))
    row_counts = np.diff(find_run_starts(keys[order]), append=len(rows))
    polyphony[order] = row_counts.repeat(row_counts)
    overlapping = np.flatnonzero(polyphony > 1)

    def compute_neighbor_angles(neighbors: Array, queries: Array) -> Array:
        angles = batch.compute_reference_angles(overlapping[neighbors], overlapping[queries])
        return np.where(neighbors == queries, np.inf, angles)

    separation = unknown.copy()
    _, separation[overlapping] = RowIndex(keys[overlapping]).find_nearest(keys[overlapping], compute_neighbor_angles)
    return {
        "event_polyphony": polyphony,
        "event_speed": compute_speeds(batch, tracks),
        "event_distance": unknown if rows.distance is None else np.where(rows.distance > 0, rows.distance, np.nan),
        "event_elevation": unknown if batch.edition.format.is_stereo else rows.elevation,
        "event_separation": separation,
    }
