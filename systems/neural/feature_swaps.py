"""Channel swaps of features: each function returns the features that the swapped audio would have.

Features have the shape (..., bands, channels). Transforming them costs far less than computing them again.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...scenes.common.types import Array, Bools, Ints
from ...scenes.geometry import compute_azimuth_distance
from ...scenes.receivers.channel_swaps import ChannelSwap
from ..spatial.dcase_features import SALSA_SPATIAL_BIN_COUNT, SALSA_WAVELENGTHS
from ..spatial.grid import AZIMUTHS

Float16Array = NDArray[np.float16]
SignedPermutation = Callable[[Array, ChannelSwap], Array]
"""A swap in which every value of the result is a value of the input, possibly negated."""
_SIGN_BIT = 0x8000


def swap_spectra(features: Array, swap: ChannelSwap) -> Array:
    """Return the swapped level spectra, which are the first channels of `features`."""
    return features[..., swap.order]


def swap_mel_intensity(features: Array, swap: ChannelSwap) -> Array:
    """Swap four log-mel channels and Y, Z and X of the intensity vector."""
    intensity = features[..., 3:][..., swap.order[1:]] * swap.signs[1:]
    return np.concatenate([swap_spectra(features, swap), intensity], axis=-1)


def swap_mel_gcc(features: Array, swap: ChannelSwap) -> Array:
    """Swap log-mel channels and GCC-PHAT. A reversed pair lacks its most negative lag, and repeats the next one."""
    pairs, signs, is_reversed = _map_pairs(swap)
    correlations = features[..., len(swap.order) + pairs] * signs
    lag_count = features.shape[-2]
    reversed_correlations = correlations.take(lag_count // 2 * 2 - np.arange(lag_count), axis=-2, mode="clip")
    correlations = np.where(is_reversed, reversed_correlations, correlations)
    return np.concatenate([swap_spectra(features, swap), correlations], axis=-1)


def swap_mel_coherence(features: Array, swap: ChannelSwap) -> Array:
    """Swap log-mel channels, the real and the imaginary parts of the coherence, and the level difference of a pair."""
    pairs, _, is_reversed = _map_pairs(swap)
    cues = features[..., len(swap.order) :]
    pair_signs = np.where(is_reversed, -1, 1)
    real, imaginary = cues[..., pairs], cues[..., len(pairs) + pairs] * pair_signs
    level_difference = [cues[..., 2:] * pair_signs] if len(pairs) == 1 else []
    return np.concatenate([swap_spectra(features, swap), real, imaginary, *level_difference], axis=-1)


def swap_histograms(features: Array, swap: ChannelSwap) -> Array:
    """Swap histograms of shape (..., azimuths, elevations)."""
    new_azimuths, _ = swap.transform_directions(AZIMUTHS, 0)
    old_indices = compute_azimuth_distance(AZIMUTHS[:, None], new_azimuths).argmin(axis=1)
    return features[..., old_indices, :: swap.elevation_sign]


def swap_magnitude_phase(features: Array, swap: ChannelSwap) -> Array:
    """Swap magnitudes and phases in radians. A change of sign shifts the phase by π."""
    phases = features[..., len(swap.order) :][..., swap.order].astype(np.float32)
    phases -= np.less(swap.signs, 0) * np.copysign(np.float32(np.pi), phases)
    return np.concatenate([swap_spectra(features, swap), phases], axis=-1)


def swap_salsa_lite(features: Array, swap: ChannelSwap) -> Array:
    """Swap spectra and path differences, which are then relative to the new first channel."""
    channel_count = len(swap.order)
    swapped = features.copy()
    swapped[..., :channel_count] = swap_spectra(features, swap)
    paths = features[..., :SALSA_SPATIAL_BIN_COUNT, channel_count - 1 :].astype(np.float32)
    paths[..., 0] = 0
    differences = paths[..., swap.order[1:]] - paths[..., swap.order[:1]]
    wavelengths = SALSA_WAVELENGTHS[:, None]
    swapped[..., :SALSA_SPATIAL_BIN_COUNT, channel_count:] = differences - wavelengths * np.rint(
        differences / wavelengths
    )
    return swapped


def permute_chunk(chunk: Float16Array, permutation: SignedPermutation, swap: ChannelSwap) -> None:
    """Apply `permutation` in place to a contiguous chunk of shape (frames, bands, channels).

    This is many times faster than calling it on `chunk`, because NumPy has no vectorized float16 arithmetic.
    """
    indices, sign_bits = _trace_permutation(permutation, swap, chunk.shape[1:])
    _gather_columns(chunk.reshape(len(chunk), -1).view(np.uint16), indices, sign_bits)


def _map_pairs(swap: ChannelSwap) -> tuple[Ints, Ints, Bools]:
    """Return, for each new channel pair: the index of the old pair, its sign, and whether its order is reversed."""
    order, signs = np.array(swap.order), np.array(swap.signs)
    first, second = np.triu_indices(len(order), 1)
    pair_indices = np.zeros((len(order), len(order)), int)
    pair_indices[first, second] = pair_indices[second, first] = range(len(first))
    return pair_indices[order[first], order[second]], signs[first] * signs[second], order[first] > order[second]


@lru_cache(256)
def _trace_permutation(
    permutation: SignedPermutation, swap: ChannelSwap, shape: tuple[int, int]
) -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    """Return the flat source index and the sign bit of each value of one frame."""
    numbers = permutation(np.arange(1, shape[0] * shape[1] + 1).reshape(shape), swap).ravel()
    return (np.abs(numbers) - 1).astype(np.uint32), np.where(numbers < 0, _SIGN_BIT, 0).astype(np.uint16)


@njit(cache=True, nogil=True)
def _gather_columns(rows: NDArray[np.uint16], indices: NDArray[np.uint32], sign_bits: NDArray[np.uint16]) -> None:
    source = np.empty(rows.shape[1], np.uint16)
    for row in rows:
        for column in range(len(source)):
            source[column] = row[column]
        for column in range(len(source)):
            row[column] = source[indices[column]] ^ sign_bits[column]
