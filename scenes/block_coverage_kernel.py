"""The numba kernel of `blocks.compute_coverage`.

The grid's constants are arguments, because numba's cache would not notice a change to a constant of another module.
"""

import numpy as np
from numba import njit

from .common.types import Floats, Ints

MARGIN_WEIGHT = 1e-20
"""The weight of a second in a block's margin, which therefore matters only if the core has no event."""


@njit(cache=True)
def _compute_azimuth_distance(first: float, second: float) -> float:
    return abs((first - second + 180) % 360 - 180)


@njit(cache=True)
def _find_nearest_stream(stream_azimuths: Floats, azimuth: float) -> int:
    """Return the lowest index among the nearest streams of one block, or 0 if `azimuth` is NaN."""
    nearest_index = 0
    min_distance = np.inf
    for index in range(len(stream_azimuths)):
        distance = _compute_azimuth_distance(stream_azimuths[index], azimuth)
        if distance < min_distance:
            nearest_index = index
            min_distance = distance
    return nearest_index


@njit(cache=True, error_model="numpy")
def accumulate_coverage(
    onsets: Floats,
    offsets: Floats,
    labels: Ints,
    azimuths: Floats,
    blocks: Floats,
    streams: Floats,
    target_azimuths: Floats,
    grid_constants: tuple[float, float, float, float],
) -> tuple[Floats, Floats]:
    """Return the result of `compute_coverage` for events that are sorted by onset.

    `grid_constants` holds the block length, step and margin, and the time tolerance, all in seconds.
    """
    block_length, block_step, block_margin, time_epsilon = grid_constants
    shape = (len(blocks), target_azimuths.shape[1], streams.shape[1])
    overlap = np.zeros(shape)
    event_duration = np.zeros(shape)  # of the merged events that overlap the block
    weight_sum = np.zeros(shape)
    error_sum = np.zeros(shape)
    # The state of each cell's latest merged event.
    merged_offset = np.full(shape, -np.inf)
    pending_duration = np.zeros(shape)  # not yet added to `event_duration`
    overlaps_block = np.zeros(shape, np.bool_)

    for event in range(len(onsets) if len(blocks) else 0):
        onset, offset = onsets[event], offsets[event]
        # An event further than `block_length` from a block cannot change min(event_duration, block_length).
        first_block = max(0, int((onset - block_length - blocks[0, 1]) / block_step))
        stop_block = min(len(blocks), int((offset + block_length - blocks[0, 0]) / block_step) + 1)
        for block in range(first_block, stop_block):
            cell = (block, labels[event], _find_nearest_stream(streams[block], azimuths[event]))
            block_onset, block_offset = blocks[block, 0], blocks[block, 1]
            if onset > merged_offset[cell] + time_epsilon:
                pending_duration[cell] = 0
                overlaps_block[cell] = False
            extension_onset = max(onset, merged_offset[cell])
            merged_offset[cell] = max(merged_offset[cell], offset)
            pending_duration[cell] += merged_offset[cell] - extension_onset
            extension_overlap = min(merged_offset[cell], block_offset) - max(extension_onset, block_onset)
            if extension_overlap > time_epsilon:
                overlap[cell] += extension_overlap
                overlaps_block[cell] = True
            if overlaps_block[cell]:
                event_duration[cell] += pending_duration[cell]
                pending_duration[cell] = 0

            core_overlap = min(offset, block_offset - block_margin) - max(onset, block_onset + block_margin)
            block_overlap = min(offset, block_offset) - max(onset, block_onset)
            weight = core_overlap if core_overlap > time_epsilon else max(block_overlap, 0) * MARGIN_WEIGHT
            weight_sum[cell] += weight
            if not np.isnan(azimuths[event]):
                target_azimuth = target_azimuths[block, labels[event]]
                error_sum[cell] += weight * _compute_azimuth_distance(azimuths[event], target_azimuth)

    for cell in np.ndindex(shape):  # normalize in place
        if overlap[cell]:
            overlap[cell] /= min(event_duration[cell], block_length)
            error_sum[cell] /= weight_sum[cell]
    return overlap, error_sum
