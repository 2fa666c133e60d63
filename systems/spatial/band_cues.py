"""Spatial cues for each mel band. Unlike the lags of GCC-PHAT, they align with the log-mel spectra."""

import numpy as np
from numba import njit

from ...scenes.common.types import Samples
from .features import MIN_POWER, apply_filterbank
from .stft import Spectrogram

MIN_ENERGY = 1e-8
"""Added to the energy that normalizes the intensity vector, as in the DCASE baselines."""


def compute_mel_intensity(spectra: Spectrogram, filterbank: Samples) -> Samples:
    """Return Y, Z and X of the intensity vector of FOA, of shape (3, frames, bands). Each bin is normalized."""
    return apply_filterbank(_compute_normalized_intensity(spectra), filterbank)


def compute_mel_coherence(spectra: Spectrogram, mel_power: Samples, filterbank: Samples) -> Samples:
    """Return the complex coherence of each channel pair: all real parts, then all imaginary parts.

    Args:
        spectra: Shape (channels, frames, bins).
        mel_power: Their power, of shape (channels, frames, bands).
        filterbank: Shape (bins, bands).

    Returns:
        Shape (2 * channel pairs, frames, bands). The phase is that of the second channel relative to the first.
    """
    first, second = np.triu_indices(len(spectra), 1)
    amplitudes = np.sqrt(np.maximum(mel_power, MIN_POWER))
    scales = np.tile(amplitudes[first] * amplitudes[second], (2, 1, 1))
    return np.asarray(apply_filterbank(_compute_cross_spectra(spectra), filterbank) / scales)


@njit(cache=True, error_model="numpy")
def _compute_normalized_intensity(spectra: Spectrogram) -> Samples:
    _, frame_count, bin_count = spectra.shape
    intensity = np.empty((3, frame_count, bin_count), np.float32)
    scales = np.empty(bin_count, np.float32)
    for frame in range(frame_count):
        scales[:] = MIN_ENERGY
        for channel in range(4):
            weight = np.float32(1 / 3 if channel else 1)
            for index in range(bin_count):
                value = spectra[channel, frame, index]
                scales[index] += weight * (value.real * value.real + value.imag * value.imag)
        for axis in range(3):
            for index in range(bin_count):
                pressure, velocity = spectra[0, frame, index], spectra[axis + 1, frame, index]
                product = pressure.real * velocity.real + pressure.imag * velocity.imag
                intensity[axis, frame, index] = product / scales[index]
    return intensity


@njit(cache=True)
def _compute_cross_spectra(spectra: Spectrogram) -> Samples:
    channel_count, frame_count, bin_count = spectra.shape
    pair_count = channel_count * (channel_count - 1) // 2
    cross_spectra = np.empty((2 * pair_count, frame_count, bin_count), np.float32)
    pair = 0
    for first in range(channel_count):
        for second in range(first + 1, channel_count):
            for frame in range(frame_count):
                for index in range(bin_count):
                    product = spectra[second, frame, index] * np.conj(spectra[first, frame, index])
                    cross_spectra[pair, frame, index] = product.real
                    cross_spectra[pair_count + pair, frame, index] = product.imag
            pair += 1
    return cross_spectra
