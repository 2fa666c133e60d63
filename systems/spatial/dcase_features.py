"""The input features of the DCASE baselines of 2022 to 2025."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from ...scenes.common.types import Samples
from ..simd import flush_denormals
from .band_cues import compute_mel_intensity
from .features import compute_gcc_phat, compute_mel_power, compute_power, convert_to_decibels, create_mel_filterbank
from .stft import Spectrogram, iter_frame_batches, transform_frames

SAMPLE_RATE = 24_000
HOP_SAMPLES = 480
FFT_SIZE = 1024
BAND_COUNT = 64
DYNAMIC_RANGE_DB = 80
SAMPLE_OFFSET = 1e-8
"""Added to every sample, until 2024."""
SALSA_BINS = slice(2, 384)
"""50 Hz to 9 kHz."""
SALSA_SPATIAL_BIN_COUNT = 85
"""The path differences of all later bins of `SALSA_BINS`, from about 2 kHz, are 0."""
SPEED_OF_SOUND = 343
"""Metres per second."""
SALSA_WAVELENGTHS = SPEED_OF_SOUND * FFT_SIZE / SAMPLE_RATE / np.r_[SALSA_BINS][:SALSA_SPATIAL_BIN_COUNT]
"""Metres, for each bin with a path difference."""

# The window is in double precision, as in the official code: the rounding errors of an FFT affect the weak bands.
_WINDOW = np.pad(np.hanning(2 * HOP_SAMPLES + 1)[:-1], FFT_SIZE // 2 - HOP_SAMPLES)


def compute_mel_features(audio: Samples, spatial_cue: Literal["intensity", "gcc"] | None) -> Samples:
    """Return each channel's log-mel spectrum in dB, followed by the spatial channels.

    Args:
        audio: Shape (samples, channels), at `SAMPLE_RATE`.
        spatial_cue: The intensity vector of FOA, or GCC-PHAT of each channel pair. None selects the features of
            2025, which have no spatial channels, and one floor for all log-mel channels.

    Returns:
        Shape (feature channels, frames, `BAND_COUNT`). Frame `t` is centered on sample `t * HOP_SAMPLES`.
    """
    channel_count = audio.shape[1]
    spatial_count = {"intensity": 3, "gcc": channel_count * (channel_count - 1) // 2, None: 0}[spatial_cue]
    features = np.empty((channel_count + spatial_count, _count_frames(audio), BAND_COUNT), np.float32)
    log_mel, spatial = features[:channel_count], features[channel_count:]
    filterbank = create_mel_filterbank(SAMPLE_RATE, FFT_SIZE, BAND_COUNT, min_hz=0)
    with flush_denormals():
        for frames, spectra in _iter_spectra(audio, SAMPLE_OFFSET if spatial_cue else 0):
            log_mel[:, frames] = convert_to_decibels(compute_mel_power(spectra, filterbank))
            if spatial_cue == "intensity":
                spatial[:, frames] = compute_mel_intensity(spectra, filterbank)
            elif spatial_count:
                compute_gcc_phat(spectra, out=spatial[:, frames])
    max_levels = log_mel.max(axis=(1, 2) if spatial_cue else None, keepdims=True)
    np.maximum(log_mel, max_levels - DYNAMIC_RANGE_DB, out=log_mel)
    return features


def compute_salsa_lite(audio: Samples) -> Samples:
    """Return each channel's log power spectrum in dB, then the path difference in metres of each channel to the first.

    `audio` has the shape (samples, channels) at `SAMPLE_RATE`, and the result (2 * channels - 1, frames, 382 bins).
    """
    channel_count = audio.shape[1]
    features = np.zeros((2 * channel_count - 1, _count_frames(audio), len(np.r_[SALSA_BINS])), np.float32)
    path_differences = features[channel_count:, :, :SALSA_SPATIAL_BIN_COUNT]
    with flush_denormals():
        for frames, spectra in _iter_spectra(audio, SAMPLE_OFFSET):
            features[:channel_count, frames] = convert_to_decibels(compute_power(spectra)[..., SALSA_BINS])
            low_bins = spectra[..., SALSA_BINS][..., :SALSA_SPATIAL_BIN_COUNT]
            path_differences[:, frames] = np.angle(low_bins[1:] * low_bins[0].conj()) * SALSA_WAVELENGTHS / (2 * np.pi)
    return features


def _count_frames(audio: Samples) -> int:
    return max(1, len(audio) // HOP_SAMPLES)


def _iter_spectra(audio: Samples, offset: float) -> Iterator[tuple[slice, Spectrogram]]:
    """Yield each batch of frames with its spectra. `audio` is increased by `offset`, and then padded with zeros."""
    centers = HOP_SAMPLES * np.arange(_count_frames(audio))
    for frames in iter_frame_batches(len(centers), FFT_SIZE * audio.shape[1]):
        start, stop = centers[frames][[0, -1]] + [-FFT_SIZE // 2, FFT_SIZE // 2]
        samples = audio[max(start, 0) : stop].T
        segment = np.zeros((audio.shape[1], stop - start))
        np.add(samples, offset, out=segment[:, max(-start, 0) :][:, : samples.shape[1]], dtype=float)
        yield frames, transform_frames(segment.T, centers[frames] - start, _WINDOW)
