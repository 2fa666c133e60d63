"""Log-mel spectra and GCC-PHAT, the input features of Cao et al. (2019)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from ...scenes.common.errors import DataError
from ...scenes.common.types import Samples
from ..simd import flush_denormals
from .stft import Spectrogram, compute_stft, iter_frame_batches

MIN_MEL_HZ = 50
MIN_POWER = 1e-10
"""The floor of the mel power, which is -100 dB."""

# Slaney's mel scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
_BREAK_HZ = 1000
_BREAK_MEL = 15
_MEL_PER_HZ = _BREAK_MEL / _BREAK_HZ
_LOG_HZ_PER_MEL = np.log(6.4) / 27


@dataclass(frozen=True)
class Spectra:
    """The parameters of the features. The defaults are those of the paper."""

    rate: int = 32_000
    """The sample rate of the audio in Hz."""
    window: int = 1024
    """The window length of the log-mel spectra in samples."""
    hop: int = 320
    """The distance between frames in samples."""
    bands: int = 96
    """The number of mel bands, and of GCC-PHAT lags."""
    gcc_window: int = 2048
    """The window length of GCC-PHAT in samples."""

    def of(self, audio: Samples) -> Samples:
        """Compute the features. Frame `t` is centered on sample `t * hop`.

        Args:
            audio: Shape (samples, channels), at the sample rate `rate`.

        Returns:
            Shape (channels + channel pairs, frames, bands): each channel's log-mel spectrum in dB, then each pair's
            GCC-PHAT with lag 0 at index `bands // 2`.
        """
        audio = np.asarray(audio, np.float32)
        if audio.ndim != 2 or not audio.shape[1]:
            raise DataError(f"audio must have the shape (samples, channels); got {audio.shape}")
        channel_count = audio.shape[1]
        centers = np.arange(0, len(audio) + 1, self.hop)
        features = np.empty((channel_count * (channel_count + 1) // 2, len(centers), self.bands), np.float32)
        filterbank = create_mel_filterbank(self.rate, self.window, self.bands)
        with flush_denormals():
            for frames in iter_frame_batches(len(centers), channel_count * max(self.window, self.gcc_window)):
                spectra = compute_stft(audio, centers[frames], self.window)
                features[:channel_count, frames] = convert_to_decibels(compute_mel_power(spectra, filterbank))
                if channel_count > 1:
                    if self.gcc_window != self.window:
                        spectra = compute_stft(audio, centers[frames], self.gcc_window)
                    compute_gcc_phat(spectra, out=features[channel_count:, frames])
        return features


def apply_filterbank(values: Samples, filterbank: Samples) -> Samples:
    """Reduce `values` of shape (channels, frames, bins) to (channels, frames, bands), in one matrix product."""
    return (values.reshape(-1, len(filterbank)) @ filterbank).reshape(*values.shape[:2], -1)


def compute_mel_power(spectra: Spectrogram, filterbank: Samples) -> Samples:
    """Return the power in each band of `filterbank`, of shape (channels, frames, bands)."""
    return apply_filterbank(compute_power(spectra), filterbank)


def convert_to_decibels(power: Samples) -> Samples:
    """Return the level in dB, which is at least that of `MIN_POWER`."""
    return np.asarray(10 * np.log10(np.maximum(power, MIN_POWER)))


def compute_gcc_phat(spectra: Spectrogram, out: Samples) -> None:
    """Fill `out`, of shape (channel pairs, frames, lags), with lag 0 at index `lags // 2`. The FFT size is even."""
    # For so few lags, a matrix product is faster than an inverse FFT. Opposite lags share their products.
    cosines, sines = _create_inverse_dft_basis(2 * (spectra.shape[2] - 1), out.shape[2] // 2)
    real, imaginary = _compute_phat_cross_spectra(spectra)
    _combine_lags(real @ cosines, imaginary @ sines, out)


def _convert_to_mel(frequency_hz: float) -> float:
    if frequency_hz <= _BREAK_HZ:
        return _MEL_PER_HZ * frequency_hz
    return float(_BREAK_MEL + np.log(frequency_hz / _BREAK_HZ) / _LOG_HZ_PER_MEL)


@cache
def create_mel_filterbank(sample_rate: int, window_length: int, band_count: int, min_hz: float = MIN_MEL_HZ) -> Samples:
    """Return Slaney's triangular filters of equal area, of shape (bins, bands)."""
    mels = np.linspace(_convert_to_mel(min_hz), _convert_to_mel(sample_rate / 2), band_count + 2)
    edges_hz = np.where(
        mels < _BREAK_MEL, mels / _MEL_PER_HZ, _BREAK_HZ * np.exp(_LOG_HZ_PER_MEL * (mels - _BREAK_MEL))
    )
    bins_hz = np.fft.rfftfreq(window_length, 1 / sample_rate)
    filters = [
        np.interp(bins_hz, [lower, center, upper], [0, 2 / (upper - lower), 0])
        for lower, center, upper in sliding_window_view(edges_hz, 3)
    ]
    return np.stack(filters, axis=1, dtype=np.float32)


@cache
def _create_inverse_dft_basis(window_length: int, max_lag: int) -> Samples:
    """Return the cosines and sines of the inverse real DFT for lags 0 to `max_lag`, of shape (2, bins, lags)."""
    bins = np.arange(window_length // 2 + 1)[:, None]
    angles = 2 * np.pi / window_length * bins * np.arange(max_lag + 1)
    weights = np.where(2 * bins % window_length, 2, 1) / window_length
    return np.array([weights * np.cos(angles), weights * np.sin(angles)], np.float32)


@njit(cache=True)
def compute_power(spectra: Spectrogram) -> Samples:
    """Return the squared magnitude of each bin."""
    values = spectra.ravel()
    power = np.empty(len(values), np.float32)
    for index in range(len(values)):  # unlike an expression of the strided real and imaginary parts, this vectorizes
        power[index] = values[index].real * values[index].real + values[index].imag * values[index].imag
    return power.reshape(spectra.shape)


@njit(cache=True, error_model="numpy")
def _compute_phat_cross_spectra(spectra: Spectrogram) -> Samples:
    """Return the real and imaginary parts of the unit-magnitude cross-spectra, of shape (2, pairs * frames, bins).

    A bin that is zero in either channel has no phase, and gets a phase difference of 0.
    """
    channel_count, frame_count, bin_count = spectra.shape
    pair_count = channel_count * (channel_count - 1) // 2
    cross_spectra = np.empty((2, pair_count * frame_count, bin_count), np.float32)
    phasors = np.empty((channel_count, 2, bin_count), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for frame in range(frame_count):
        for channel in range(channel_count):
            for index in range(bin_count):
                value = spectra[channel, frame, index]
                magnitude = np.sqrt(value.real * value.real + value.imag * value.imag)
                scale = one / magnitude if magnitude else zero
                phasors[channel, 0, index], phasors[channel, 1, index] = value.real * scale, value.imag * scale
        row = frame
        for first in range(channel_count):
            for second in range(first + 1, channel_count):
                for index in range(bin_count):
                    second_real, second_imaginary = phasors[second, 0, index], phasors[second, 1, index]
                    first_real, first_imaginary = phasors[first, 0, index], phasors[first, 1, index]
                    real = second_real * first_real + second_imaginary * first_imaginary
                    imaginary = second_imaginary * first_real - second_real * first_imaginary
                    cross_spectra[0, row, index] = one if (real == 0) & (imaginary == 0) else real
                    cross_spectra[1, row, index] = imaginary
                row += frame_count
    return cross_spectra


@njit(cache=True)
def _combine_lags(even_part: Samples, odd_part: Samples, out: Samples) -> None:
    """Fill `out` (pairs, frames, lags) from the correlation's even and odd parts (pairs * frames, lags from 0)."""
    pair_count, frame_count, lag_count = out.shape
    center = lag_count // 2
    for row in range(pair_count * frame_count):
        correlation = out[row // frame_count, row % frame_count]
        for lag in range(1, center + 1):
            correlation[center - lag] = even_part[row, lag] + odd_part[row, lag]
        for lag in range(lag_count - center):
            correlation[center + lag] = even_part[row, lag] - odd_part[row, lag]
