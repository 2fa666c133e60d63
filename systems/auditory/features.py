"""The feature vector of a block: L-moments over time of the masked ratemap, AMS and spectral descriptors.

    Source                  Values            First differences   Second differences   Features
    32 ratemap channels     λ1, λ2, τ3        λ1, λ2              λ1, λ2               224
    128 AMS channel-bands   λ1, λ2            λ1, λ2              λ1, λ2               768
    the number of streams, in a segregated vector only                                 1
    14 descriptors          λ1, λ2, τ3        λ1, λ2              λ1, λ2               98

The ratemap and the AMS are multiplied by the tenth power of the mask, and then compressed by a tenth root.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from ...scenes.common.types import Floats, Ints, Samples
from ..simd import (
    WIDTH,
    allocate_aligned_zeros,
    broadcast_scalar,
    exp,
    flush_denormals,
    load_vector,
    log,
    select_if_greater,
    store_vector,
)
from .binaural_cues import CueModel, compute_log_masks
from .frontend import (
    AMS_BAND_COUNT,
    AMS_CHANNEL_COUNT,
    AMS_FRAME_LENGTH,
    AMS_HOP_LENGTH,
    CHANNEL_COUNT,
    FRAME_LENGTH,
    HOP_LENGTH,
    SAMPLE_RATE,
    Analysis,
    compute_center_frequencies,
)
from .order_statistics import MOMENT_COUNT, ORDER_COUNT, compute_l_moments, compute_median_above, create_sorting_network
from .spectral_descriptors import DESCRIPTOR_COUNT, SCRATCH_SHAPE, compute_spectral_descriptors

FRAMES_PER_BLOCK = 50
AMS_FRAMES_PER_BLOCK = 16
STREAM_COUNT_INDEX = 992
"""The index of the number of streams in a segregated feature vector."""

_AMS_COLUMN_COUNT = AMS_BAND_COUNT * AMS_CHANNEL_COUNT
_PADDED_DESCRIPTOR_COUNT = 16  # a multiple of WIDTH
_LOG_MASK_OFFSET = 7.5  # added before the tenth power, so that a small mask does not underflow float32
_SORTING_NETWORK = create_sorting_network(FRAMES_PER_BLOCK)
_AMS_SORTING_NETWORK = create_sorting_network(AMS_FRAMES_PER_BLOCK)
# For linear interpolation of a mask: each AMS channel's frequency as a fractional index of the ratemap channels.
_AMS_POSITIONS = np.interp(
    compute_center_frequencies(AMS_CHANNEL_COUNT), compute_center_frequencies(CHANNEL_COUNT), np.arange(CHANNEL_COUNT)
)
_AMS_LOWER_CHANNELS = np.minimum(_AMS_POSITIONS.astype(int), CHANNEL_COUNT - 2)
_AMS_FRACTIONS = (_AMS_POSITIONS - _AMS_LOWER_CHANNELS).astype(np.float32)
_MOMENTS_SHAPE = (2, ORDER_COUNT, MOMENT_COUNT, _AMS_COLUMN_COUNT)
"""Tables x orders x moments x columns. Table 0 has the ratemap and then the descriptors, and table 1 has the AMS."""


def _build_feature_indices() -> Ints:
    """Return the index of each fullstream feature in a flattened array of `_MOMENTS_SHAPE`."""
    indices = np.arange(np.prod(_MOMENTS_SHAPE)).reshape(_MOMENTS_SHAPE)
    ratemap = indices[0, ..., :CHANNEL_COUNT]
    descriptors = indices[0, ..., CHANNEL_COUNT : CHANNEL_COUNT + DESCRIPTOR_COUNT]
    ams = indices[1]
    groups = [ratemap[0], *ratemap[1:, :2], *ams[:, :2], descriptors[0], *descriptors[1:, :2]]
    return np.concatenate([group.T.ravel() for group in groups])


_FULLSTREAM_INDICES = _build_feature_indices()
_SEGREGATED_INDICES = np.insert(_FULLSTREAM_INDICES, STREAM_COUNT_INDEX, 0)


class StartFrames(NamedTuple):
    """The index of each block's first ratemap frame, and of its first AMS frame."""

    ratemap: Ints
    ams: Ints


def compute_start_frames(analysis: Analysis, blocks: Floats) -> StartFrames:
    """Center the frames of each block on it, so that features and labels cover the same time.

    `blocks` has onsets and offsets in seconds, blocks x 2. Frames are shifted inwards at the ends of `analysis`.
    """
    center_samples = blocks.mean(axis=1) * SAMPLE_RATE

    def compute_starts(frames_per_block: int, hop_length: int, frame_length: int, frame_count: int) -> Ints:
        span = (frames_per_block - 1) * hop_length + frame_length
        starts = np.floor((center_samples - span / 2) / hop_length + 0.5 + 1e-6)  # a tie always rounds up
        return np.asarray(np.clip(starts, 0, frame_count - frames_per_block), np.int64)

    return StartFrames(
        compute_starts(FRAMES_PER_BLOCK, HOP_LENGTH, FRAME_LENGTH, len(analysis.itd)),
        compute_starts(AMS_FRAMES_PER_BLOCK, AMS_HOP_LENGTH, AMS_FRAME_LENGTH, len(analysis.ams)),
    )


@dataclass(frozen=True)
class FeatureExtractor:
    """Computes the feature vectors of one clip's blocks. Its fields are the arrays that do not depend on a mask."""

    analysis: Analysis
    start_frames: StartFrames
    compressed_ratemap: Samples
    """The tenth root of the ratemap, frames x ears x channels."""
    compressed_ams: Samples
    """The tenth root of the AMS, AMS frames x ears x (bands x channels)."""
    mean_ratemap: Samples
    """The mean power of both ears, frames x channels."""

    @classmethod
    def from_analysis(cls, analysis: Analysis, start_frames: StartFrames) -> FeatureExtractor:
        """Prepare the blocks of `analysis` that begin at `start_frames`."""
        max_starts = (len(analysis.itd) - FRAMES_PER_BLOCK, len(analysis.ams) - AMS_FRAMES_PER_BLOCK)
        for name, starts, max_start in zip(StartFrames._fields, start_frames, max_starts, strict=True):
            invalid_starts = starts[(starts < 0) | (starts > max_start)]
            if len(invalid_starts):  # the kernels have no bounds checks
                raise ValueError(f"start_frames.{name} must be from 0 to {max_start}; got {invalid_starts[0]}")
        ratemap = np.ascontiguousarray(analysis.ratemap.transpose(0, 2, 1))
        ams = np.ascontiguousarray(analysis.ams.transpose(0, 3, 2, 1)).reshape(-1, 2, _AMS_COLUMN_COUNT)
        compressed_ratemap, compressed_ams = allocate_aligned_zeros(*ratemap.shape), allocate_aligned_zeros(*ams.shape)
        _compute_tenth_roots(ratemap.ravel(), compressed_ratemap.ravel())
        _compute_tenth_roots(ams.ravel(), compressed_ams.ravel())
        return cls(analysis, start_frames, compressed_ratemap, compressed_ams, (ratemap[:, 0] + ratemap[:, 1]) / 2)

    def extract_fullstream(self) -> Samples:
        """Return the features of the unmasked mixture, blocks x 1,090."""
        block_count = len(self.start_frames.ratemap)
        # The mask of a single stream is 1, whatever the cue model.
        cue_means, density_parameters = (
            allocate_aligned_zeros(block_count, 1, 2, CHANNEL_COUNT),
            allocate_aligned_zeros(4, CHANNEL_COUNT),
        )
        return self._extract(np.ones(block_count, np.int64), cue_means, density_parameters, _FULLSTREAM_INDICES)

    def extract_segregated(self, cue_model: CueModel, streams: Floats) -> Samples:
        """Return a row of 1,091 features for each finite entry of `streams`, in row-major order.

        `streams` has azimuths in degrees, blocks x streams, and each of its rows is padded at the end with NaN.
        """
        block_count = len(self.start_frames.ratemap)
        if len(streams) != block_count:
            raise ValueError(f"streams must have one row for each of the {block_count} blocks; got {len(streams)}")
        stream_counts = np.isfinite(streams).sum(axis=1)
        cue_means = cue_model.compute_means(streams)
        features = self._extract(stream_counts, cue_means, cue_model.density_parameters, _SEGREGATED_INDICES)
        features[:, STREAM_COUNT_INDEX] = np.repeat(stream_counts, stream_counts)
        return features

    def _extract(
        self, stream_counts: Ints, cue_means: Samples, density_parameters: Samples, feature_indices: Ints
    ) -> Samples:
        out = np.empty((stream_counts.sum(), len(feature_indices)), np.float32)
        inputs = (self.analysis.itd, self.analysis.ild, self.mean_ratemap, self.compressed_ratemap, self.compressed_ams)
        index_tables = (_SORTING_NETWORK, _AMS_SORTING_NETWORK, feature_indices)
        # Allocated here, since numba does not align arrays to cache lines.
        scratch = (
            allocate_aligned_zeros(cue_means.shape[1], FRAMES_PER_BLOCK, CHANNEL_COUNT),  # log_masks
            allocate_aligned_zeros(2, FRAMES_PER_BLOCK * CHANNEL_COUNT),  # mask_scratch
            allocate_aligned_zeros(FRAMES_PER_BLOCK, CHANNEL_COUNT + _PADDED_DESCRIPTOR_COUNT),  # table
            allocate_aligned_zeros(AMS_FRAMES_PER_BLOCK, _AMS_COLUMN_COUNT),  # ams_table
            allocate_aligned_zeros(*SCRATCH_SHAPE),  # descriptor_scratch
            allocate_aligned_zeros(FRAMES_PER_BLOCK, _PADDED_DESCRIPTOR_COUNT),  # descriptors
            allocate_aligned_zeros(FRAMES_PER_BLOCK, ORDER_COUNT, WIDTH),  # sorting_scratch
            allocate_aligned_zeros(*_MOMENTS_SHAPE),  # moments
        )
        with flush_denormals():
            _compute_features(
                inputs, *self.start_frames, stream_counts, cue_means, density_parameters, index_tables, scratch, out
            )
        return out


@njit(cache=True)
def _compute_tenth_roots(values: Samples, out: Samples) -> None:
    """Write `values ** 0.1` to `out`. Both are flat, with a length that is a multiple of `WIDTH`."""
    for index in range(0, len(values), WIDTH):
        value = load_vector(values, (index,))
        store_vector(out, (index,), select_if_greater(value, 0, exp(0.1 * log(value)), 0))


@njit(cache=True)
def _compute_features(
    inputs: tuple[Samples, ...],
    start_frames: Ints,
    ams_start_frames: Ints,
    stream_counts: Ints,
    cue_means: Samples,
    density_parameters: Samples,
    index_tables: tuple[Ints, Ints, Ints],
    scratch: tuple[Samples, ...],
    out: Samples,
) -> None:
    """Write one row of `out` for each stream of each block.

    `start_frames`, `ams_start_frames` and `stream_counts` have one entry per block, and `cue_means` is blocks x
    streams x cues x channels. `FeatureExtractor._extract` defines the tuples.
    """
    itd, ild, mean_ratemap, compressed_ratemap, compressed_ams = inputs
    sorting_network, ams_sorting_network, feature_indices = index_tables
    log_masks, mask_scratch, table, ams_table, descriptor_scratch, descriptors, sorting_scratch, moments = scratch
    flat_moments = moments.ravel()
    row = 0
    for block in range(len(start_frames)):
        frames = slice(start_frames[block], start_frames[block] + FRAMES_PER_BLOCK)
        block_means = cue_means[block, : stream_counts[block]]
        compute_log_masks(itd[frames], ild[frames], block_means, density_parameters, log_masks)
        for stream in range(stream_counts[block]):
            log_mask = log_masks[stream]
            compute_spectral_descriptors(mean_ratemap[frames], log_mask, descriptor_scratch, descriptors)
            _mask_ratemap(compressed_ratemap[frames], log_mask, mask_scratch, table)
            for frame in range(FRAMES_PER_BLOCK):
                for column in range(0, _PADDED_DESCRIPTOR_COUNT, WIDTH):
                    store_vector(table, (frame, CHANNEL_COUNT + column), load_vector(descriptors, (frame, column)))
            _mask_ams(compressed_ams[ams_start_frames[block] :], log_mask, mask_scratch[0], ams_table)
            compute_l_moments(table, sorting_network, sorting_scratch, moments[0])
            compute_l_moments(ams_table, ams_sorting_network, sorting_scratch, moments[1])
            for feature in range(len(feature_indices)):
                # An unsigned index avoids numba's check for negative indices.
                out[row, feature] = flat_moments[np.uint64(feature_indices[feature])]
            row += 1


@njit(cache=True, error_model="numpy")
def _mask_ratemap(compressed_ratemap: Samples, log_mask: Samples, scratch: Samples, out: Samples) -> None:
    """Mask one block's ratemap, scale each ear to a median of 0.5, and average the ears.

    The tenth root cancels the tenth power of the mask, so the compressed ratemap is multiplied by the mask itself.
    The median ignores values up to 0.01, and an ear that has no others is not scaled.

    Args:
        compressed_ratemap: Frames x ears x channels.
        log_mask: Frames x channels.
        scratch: Ears x (frames x channels).
        out: Receives frames x channels in its first columns.
    """
    for frame in range(FRAMES_PER_BLOCK):
        for channel in range(0, CHANNEL_COUNT, WIDTH):
            mask = exp(load_vector(log_mask, (frame, channel)))
            for ear in range(2):
                masked = load_vector(compressed_ratemap, (frame, ear, channel)) * mask
                store_vector(scratch, (ear, frame * CHANNEL_COUNT + channel), masked)
    left_median, right_median = compute_median_above(scratch[0], 0.01), compute_median_above(scratch[1], 0.01)
    # The gains include the factor 0.5 of the average.
    left_gain = 0.25 / left_median if left_median else 0.5
    right_gain = 0.25 / right_median if right_median else 0.5
    for frame in range(FRAMES_PER_BLOCK):
        for channel in range(0, CHANNEL_COUNT, WIDTH):
            index = frame * CHANNEL_COUNT + channel
            store_vector(
                out,
                (frame, channel),
                load_vector(scratch, (0, index)) * left_gain + load_vector(scratch, (1, index)) * right_gain,
            )


@njit(cache=True)
def _mask_ams(compressed_ams: Samples, log_mask: Samples, scratch: Samples, out: Samples) -> None:
    """Mask one block's AMS, and average the ears.

    The tenth power of the mask is interpolated linearly to the frames and channels of the AMS, and then compressed.

    Args:
        compressed_ams: AMS frames x ears x (bands x channels), from the block's first frame on.
        log_mask: Ratemap frames x ratemap channels.
        scratch: Holds one frame of the mask: its ratemap channels, and then its AMS channels.
        out: Receives AMS frames x (bands x channels).
    """
    for frame in range(AMS_FRAMES_PER_BLOCK):
        position = 1 + frame * AMS_HOP_LENGTH / HOP_LENGTH  # in ratemap frames
        lower_frame = min(int(position), FRAMES_PER_BLOCK - 2)
        time_fraction = position - lower_frame
        for channel in range(0, CHANNEL_COUNT, WIDTH):
            lower = exp(10 * (load_vector(log_mask, (lower_frame, channel)) + _LOG_MASK_OFFSET))
            upper = exp(10 * (load_vector(log_mask, (lower_frame + 1, channel)) + _LOG_MASK_OFFSET))
            store_vector(scratch, (channel,), lower * (1 - time_fraction) + upper * time_fraction)
        for channel in range(AMS_CHANNEL_COUNT):
            lower_channel, fraction = _AMS_LOWER_CHANNELS[channel], _AMS_FRACTIONS[channel]
            scratch[CHANNEL_COUNT + channel] = (
                scratch[lower_channel] * (np.float32(1) - fraction) + scratch[lower_channel + 1] * fraction
            )
        for channel in range(0, AMS_CHANNEL_COUNT, WIDTH):
            mask_power = load_vector(scratch, (CHANNEL_COUNT + channel,))
            # The gain includes the factor 0.5 of the average.
            gain = select_if_greater(
                mask_power, 0, 0.5 * exp(0.1 * log(mask_power) - _LOG_MASK_OFFSET), broadcast_scalar(0)
            )
            for column in range(channel, _AMS_COLUMN_COUNT, AMS_CHANNEL_COUNT):  # these channels in every band
                ear_sum = load_vector(compressed_ams, (frame, 0, column)) + load_vector(
                    compressed_ams, (frame, 1, column)
                )
                store_vector(out, (frame, column), ear_sum * gain)
