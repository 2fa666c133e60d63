"""Random in-place augmentations of a batch of shape (examples, frames, bands, channels)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...scenes.common.types import Samples
from ...scenes.receivers.channel_swaps import ChannelSwap
from .feature_swaps import Float16Array
from .features import FeatureExtractor

# The cutout parameters of Nguyen's later SALSA system.
CUTOUT_PROBABILITY = 0.5
MIN_CUTOUT_AREA = 0.02
MAX_CUTOUT_AREA = 0.3
MIN_CUTOUT_ASPECT_RATIO = 0.3


def swap_channels(
    chunks: Float16Array, targets: Samples, extractor: FeatureExtractor, swaps: Sequence[ChannelSwap]
) -> None:
    """Apply one of `swaps` to each example's features and to its `targets`, of shape (examples, frames, slots, 4)."""
    for chunk, swap in zip(chunks, swaps, strict=True):
        extractor.swap_channels(chunk, swap)
    parameters = np.array([(swap.azimuth_sign, swap.azimuth_offset, swap.elevation_sign) for swap in swaps], np.float32)
    azimuth_signs, azimuth_offsets, elevation_signs = parameters.T[..., None, None]
    targets[..., 1] = (azimuth_signs * targets[..., 1] + azimuth_offsets + 180) % 360 - 180
    targets[..., 2] *= elevation_signs


def shift_bands(chunks: Float16Array, channel_count: int, max_shift: int, rng: np.random.Generator) -> None:
    """Shift each example's first `channel_count` channels by up to `max_shift` bands, repeating the edge band."""
    band_count = chunks.shape[2]
    # Viewing the values of a band as one item makes the copy several times faster.
    spectra = chunks[..., :channel_count].view(f"V{channel_count * chunks.itemsize}")[..., 0]
    shifts = rng.integers(-max_shift, max_shift + 1, len(chunks))
    for spectrum, shift in zip(spectra, shifts, strict=True):
        spectrum[:] = spectrum.take(np.arange(band_count) + shift, axis=1, mode="clip")


def draw_cutouts(example_count: int, frame_count: int, band_count: int, rng: np.random.Generator) -> Samples:
    """Return one time-frequency rectangle for each example, which is empty for about half of them.

    A row is the start and stop frame, the start and stop band, and the fill value as a fraction of the example's range.
    """
    cutouts = np.zeros((example_count, 5), np.float32)
    for index in np.flatnonzero(rng.random(example_count) < CUTOUT_PROBABILITY).tolist():
        area, aspect_ratio, fill_fraction = rng.uniform(
            [MIN_CUTOUT_AREA, MIN_CUTOUT_ASPECT_RATIO, 0], [MAX_CUTOUT_AREA, 1 / MIN_CUTOUT_ASPECT_RATIO, 1]
        ).tolist()
        width = int(frame_count * (area * aspect_ratio) ** 0.5)
        height = int(band_count * (area / aspect_ratio) ** 0.5)
        first_frame, first_band = rng.integers([frame_count - width + 1, band_count - height + 1]).tolist()
        cutouts[index] = first_frame, first_frame + width, first_band, first_band + height, fill_fraction
    return cutouts


def apply_cutouts(inputs: Tensor, cutouts: Tensor) -> None:
    """Fill the rectangles of `draw_cutouts`. All examples share each operation, so a GPU runs few kernels."""
    start_frames, stop_frames, start_bands, stop_bands, fill_fractions = cutouts.T[..., None, None]
    rows = inputs.flatten(2)  # with the channels on the band axis, so that the inner loops are long
    frames = torch.arange(rows.shape[1], device=inputs.device)[:, None]
    bands = torch.arange(rows.shape[2], device=inputs.device) // inputs.shape[3]
    is_inside = ((start_frames <= frames) & (frames < stop_frames)) & ((start_bands <= bands) & (bands < stop_bands))
    fill_values = rows.amin((1, 2), keepdim=True).lerp(rows.amax((1, 2), keepdim=True), fill_fractions)
    torch.where(is_inside, fill_values, rows, out=rows)
