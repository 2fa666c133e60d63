"""Select and modify rows before counting, as an edition's rules and its official script do."""

from dataclasses import replace

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.frames import FrameTable, compute_group_indices, find_run_starts, pack_frame_key
from .editions import Edition, OfficialBehavior


def select_scored_rows(
    reference: FrameTable, predictions: FrameTable, clip_count: int, edition: Edition, behavior: OfficialBehavior
) -> tuple[FrameTable, FrameTable]:
    """Return the rows of `reference` and of `predictions` that the variant with `behavior` scores."""
    stop_frames = _compute_stop_frames(reference, clip_count, edition, behavior)

    def select_rows(rows: FrameTable) -> FrameTable:
        rows = rows[~rows.is_padding if stop_frames is None else rows.frame < stop_frames[rows.clip]]
        if edition.hit_unit == "activity":
            rows = _drop_duplicate_rows(rows)
        return _limit_rows_per_class(rows, behavior.max_rows_per_class) if behavior.max_rows_per_class else rows

    return select_rows(reference), select_rows(predictions)


def get_clip_frame_count(edition: Edition) -> int:
    """Return the number of frames of every clip, or 0 if `edition` fixes no clip duration."""
    return int(np.ceil(round((edition.format.clip_seconds or 0) * edition.format.frame_rate, 6)))


def find_last_frames(rows: FrameTable, clip_count: int) -> Array:
    """Return the highest frame index of each clip, or 0 for a clip without rows."""
    last_frames = np.zeros(clip_count, np.int64)
    np.maximum.at(last_frames, rows.clip, rows.frame)
    return last_frames


def quantize_directions(rows: FrameTable) -> FrameTable:
    """Clip and floor directions to the 10° grid of the 2019 script, and drop the resulting duplicates."""

    def quantize_angle(angle: Array, low: int, high: int) -> Array:
        # The epsilon is for angles that were computed from x, y and z, where -10 can be -10.00000000001.
        floored: Array = np.floor(angle.clip(low, high) / 10 + 1e-10) * 10
        return floored

    azimuth, elevation = quantize_angle(rows.azimuth, -180, 170), quantize_angle(rows.elevation, -40, 40)
    return _drop_duplicate_rows(replace(rows, azimuth=azimuth, elevation=elevation))


def _compute_stop_frames(
    reference: FrameTable, clip_count: int, edition: Edition, behavior: OfficialBehavior
) -> Array | None:
    """Return the first frame of each clip that is not scored, or None if all are scored."""
    if behavior.scoring_end is None:
        return None
    if behavior.scoring_end == "clip end":
        return np.full(clip_count, get_clip_frame_count(edition))
    # The scripts use the index of the last frame as the number of frames.
    step = edition.format.frame_rate if behavior.scoring_end == "last segment" else 1
    stop_frames: Array = -(-find_last_frames(reference, clip_count) // step) * step
    return stop_frames


def _drop_duplicate_rows(rows: FrameTable) -> FrameTable:
    """Keep one row per frame, class and direction, since a frame of 2019 is a set."""
    row_indices, cell_keys = _find_rows_of_large_cells(rows, 1)
    if not len(row_indices):
        return rows
    directions = np.round(rows[row_indices].unit_vectors, 9)
    order = np.lexsort([*directions, cell_keys])
    is_kept = np.ones(len(rows), bool)
    is_kept[row_indices] = False
    is_kept[row_indices[order[find_run_starts(cell_keys[order], *directions[:, order])]]] = True
    return rows[is_kept]


def _limit_rows_per_class(rows: FrameTable, max_row_count: int) -> FrameTable:
    """Keep the first `max_row_count` rows of each cell. If it has more, its last row replaces its first."""
    row_indices, cell_keys = _find_rows_of_large_cells(rows, max_row_count)
    if not len(row_indices):
        return rows
    starts = find_run_starts(cell_keys)
    lengths = np.diff(starts, append=len(cell_keys))
    source_indices = np.arange(len(rows))
    source_indices[row_indices[starts]] = row_indices[starts + lengths - 1]
    return rows[np.delete(source_indices, row_indices[compute_group_indices(lengths) >= max_row_count])]


def _find_rows_of_large_cells(rows: FrameTable, max_row_count: int) -> tuple[Array, Array]:
    """Return the indices and cell keys of the rows in cells (clip, class, frame) of more than `max_row_count` rows."""
    keys = pack_frame_key(rows.clip * (rows.label.max(initial=0) + 1) + rows.label, rows.frame)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    window_starts = np.flatnonzero(keys[max_row_count:] == keys[:-max_row_count])
    is_in_large_cell = np.zeros(len(rows), bool)
    is_in_large_cell[window_starts[:, None] + np.arange(max_row_count + 1)] = True
    return order[is_in_large_cell], keys[is_in_large_cell]
