"""The grid of 0.5 s blocks, the streams of each block, and the coverage of both by events."""

from functools import lru_cache

import numpy as np

from .common.types import Bools, Floats
from .events import EventTable
from .geometry import wrap_azimuth

BLOCK_LENGTH = 0.5
BLOCK_STEP = 1 / 3
BLOCK_MARGIN = (BLOCK_LENGTH - BLOCK_STEP) / 2
"""A block without this margin at each end is its core. The cores of successive blocks are adjacent."""
MERGE_DISTANCE = 2.5
"""Degrees. Static sources within this distance share a stream."""
TIME_EPSILON = 1e-6
"""Seconds. A shorter gap or overlap is a rounding error."""


def compute_block_times(duration: float) -> Floats:
    """Return the onset and offset (blocks x 2, seconds) of each complete block. The last one ends at `duration`."""
    step_count = int((duration - BLOCK_LENGTH + TIME_EPSILON) // BLOCK_STEP)
    offsets = duration - BLOCK_STEP * np.arange(step_count, -1, -1)
    return np.column_stack([offsets - BLOCK_LENGTH, offsets])


@lru_cache(4096)
def merge_directions(azimuths: tuple[float, ...]) -> tuple[float, ...]:
    """Wrap and sort `azimuths`, and replace each cluster of neighbours within `MERGE_DISTANCE` by its mean."""
    sorted_azimuths = np.sort(wrap_azimuth(azimuths))
    clusters = np.split(sorted_azimuths, np.flatnonzero(np.diff(sorted_azimuths) > MERGE_DISTANCE) + 1)
    return tuple(float(cluster.mean()) for cluster in clusters)


def compute_stream_azimuths(azimuths: tuple[float, ...], activity: Bools) -> Floats:
    """Return the merged azimuths of each block's active sources (blocks x streams), padded with NaN.

    `activity` is blocks x sources. A block without an active source has one stream at 0°.
    """
    streams = np.full((len(activity), len(azimuths)), np.nan)
    bitmasks = activity @ (1 << np.arange(len(azimuths)))
    for bitmask in set(bitmasks.tolist()):
        active_azimuths = tuple(azimuth for index, azimuth in enumerate(azimuths) if bitmask >> index & 1)
        directions = merge_directions(active_azimuths or (0.0,))
        streams[bitmasks == bitmask, : len(directions)] = directions
    stream_count = max(np.isfinite(streams).any(axis=0).sum(), len(merge_directions(azimuths)))
    return streams[:, :stream_count].copy()


def compute_coverage(
    events: EventTable, blocks: Floats, streams: Floats, target_azimuths: Floats
) -> tuple[Floats, Floats]:
    """Compute how much of each block and stream the events of each class cover, and their mean azimuth error.

    Each event is assigned to its nearest stream, where events that overlap or are adjacent merge.

    Args:
        events: The events of one clip.
        blocks: Blocks x 2, from `compute_block_times`.
        streams: Blocks x streams: azimuths in degrees, padded with NaN.
        target_azimuths: Blocks x classes: the azimuths from which the errors are measured.

    Returns:
        Two arrays of blocks x classes x streams. The coverage is the events' overlap with the block, divided by the
        lesser of the block's length and their own. The error in degrees is averaged over the block's core, or over
        its margins if the core has no event.
    """
    from .block_coverage_kernel import accumulate_coverage  # numba is slow to import

    order = np.argsort(events.onset, kind="stable")
    columns = events.onset[order], events.offset[order], events.label[order], events.azimuth[order]
    grid_constants = BLOCK_LENGTH, BLOCK_STEP, BLOCK_MARGIN, TIME_EPSILON
    return accumulate_coverage(*columns, blocks, streams, target_azimuths, grid_constants)


def compute_class_coverage(events: EventTable, blocks: Floats, class_count: int) -> Floats:
    """Return the coverage (blocks x classes) by events from any direction."""
    coverage, _ = compute_coverage(events, blocks, np.zeros((len(blocks), 1)), np.zeros((len(blocks), class_count)))
    return coverage[..., 0]
