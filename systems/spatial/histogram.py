"""Direction histograms of single-source time-frequency bins, after Nguyen, Jones and Gan (2020)."""

from functools import lru_cache

import numpy as np
from scipy.fft import rfft

from ...scenes.clip import CHANNEL_COUNTS, Clip
from ...scenes.common.errors import DataError
from ...scenes.common.types import Ints, Samples
from ...scenes.geometry import compute_azimuth_distance
from ...scenes.receivers.hrtf import HrirSet
from ..feature_cache import LastClipCache
from ..simd import flush_denormals
from .grid import AZIMUTH_COUNT, ELEVATION_COUNT, GRID_DEGREES
from .single_source_bins import CONTEXT_FRAMES, DoaHistogramAccumulator, HistogramCounts
from .stft import compute_stft

HISTOGRAM_FRAME_RATE = 100
"""Frames per second."""
WINDOW_SECONDS = 0.032
MIN_FREQUENCY_HZ = 50
MAX_FREQUENCY_HZ = 9000
DIRECT_SOUND_SECONDS = 0.004
"""The part of an impulse response after its onset that steering vectors use. Later samples are room reflections."""
FRAMES_PER_BATCH = 96
BAND_EDGES_HZ = (300, 600, 1000, 1500, 2200, 3200, 4500, 6000)
"""The frequencies between the bands of `by_band`. There are as many bands as elevations."""
FINE_STEERING_DEGREES = GRID_DEGREES / 2
"""A source between two steering vectors often fits one on the other side of the interaural axis better than both."""


def histograms(clip: Clip, by_band: bool = False) -> HistogramCounts:
    """Count, for each frame and direction cell, the single-source bins that arrive from that direction.

    Args:
        clip: FOA audio, or binaural audio with its `head`, at any sample rate.
        by_band: For binaural audio, which has no elevation: use the last axis for the bands of `BAND_EDGES_HZ`, and
            match each bin with steering vectors every `FINE_STEERING_DEGREES`. FOA ignores it.

    Returns:
        A read-only array of shape (frames, 36 azimuths, 9 elevations), on the grid of `grid.AZIMUTHS` and
        `grid.ELEVATIONS`. Frame `t` is centered on `t` * 10 ms. Consecutive calls for equal audio share the result.
    """
    if clip.format not in ("foa", "binaural"):
        raise DataError(f"clip.format must be 'foa' or 'binaural' for direction histograms; got {clip.format!r}")
    if clip.format == "binaural" and clip.head is None:
        raise DataError("clip.head must be set for direction histograms of binaural audio; got None")
    head = clip.head if clip.format == "binaural" else None
    return _get_histogram_cache(clip.sample_rate, head, by_band and head is not None)(clip)


@lru_cache(maxsize=4)
def _get_histogram_cache(sample_rate: int, head: HrirSet | None, by_band: bool) -> LastClipCache[HistogramCounts]:
    """Return one cache per sample rate and HRIR set, because `LastClipCache` compares only the audio."""
    return LastClipCache(lambda clip: compute_histograms(clip.audio, sample_rate, head, by_band))


def compute_histograms(
    audio: Samples, sample_rate: int, head: HrirSet | None = None, by_band: bool = False
) -> HistogramCounts:
    """Return the result of `histograms`, without caching.

    Args:
        audio: Shape (samples, 4) for FOA in SN3D, or (samples, 2) if `head` is given.
        sample_rate: The sample rate of `audio` in Hz.
        head: The HRIR set of binaural audio. Its sample rate may differ from that of `audio`.
        by_band: See `histograms`.
    """
    audio = np.asarray(audio, np.float32)
    channel_count = CHANNEL_COUNTS["binaural" if head else "foa"]
    if audio.shape[1:] != (channel_count,):
        raise DataError(f"audio must have the shape (samples, {channel_count} channels); got {audio.shape}")

    window_length = round(WINDOW_SECONDS * sample_rate)
    nyquist_hz = (min(sample_rate, head.sample_rate) if head else sample_rate) / 2
    max_frequency_hz = min(MAX_FREQUENCY_HZ, nyquist_hz - 1)
    bins = slice(
        int(MIN_FREQUENCY_HZ * window_length / sample_rate) + 1, int(max_frequency_hz * window_length / sample_rate) + 1
    )
    if head:
        steering_vectors, azimuth_indices = _compute_steering_vectors(
            head, FINE_STEERING_DEGREES if by_band else GRID_DEGREES
        )
    else:
        steering_vectors, azimuth_indices = np.zeros((0, 3, 0), np.float32), np.zeros(0, np.int64)
    bins_hz = np.arange(bins.start, bins.stop) * sample_rate / window_length
    rows = np.searchsorted(BAND_EDGES_HZ, bins_hz) if by_band else np.full(len(bins_hz), ELEVATION_COUNT // 2)
    steering_cells = azimuth_indices[:, None] * ELEVATION_COUNT + rows
    gain = 1 / max(float(audio.max(initial=0)), -float(audio.min(initial=0)), 1e-30)  # normalizes the peak to 1

    frame_count = 1 + len(audio) * HISTOGRAM_FRAME_RATE // sample_rate
    counts = np.zeros((frame_count, AZIMUTH_COUNT, ELEVATION_COUNT), np.uint16)
    accumulator = DoaHistogramAccumulator(
        channel_count, bins, min(FRAMES_PER_BATCH, frame_count), steering_vectors[..., bins], steering_cells
    )
    with flush_denormals():
        for start in range(0, frame_count, FRAMES_PER_BATCH):
            batch_counts = counts[start : start + FRAMES_PER_BATCH]
            frames = np.arange(start - CONTEXT_FRAMES, start + len(batch_counts) + CONTEXT_FRAMES)
            spectra = compute_stft(audio, frames * sample_rate // HISTOGRAM_FRAME_RATE, window_length, gain)
            accumulator.accumulate(spectra, batch_counts)
    counts.flags.writeable = False
    return counts


@lru_cache(maxsize=8)
def _compute_steering_vectors(head: HrirSet, step_degrees: float) -> tuple[Samples, Ints]:
    """Return the unit Stokes vectors of the direct sound, of shape (directions, 3, bins), and their azimuth indices.

    The directions are the multiples of `step_degrees` within half a cell of a measured direction of `head`.
    """
    azimuths = np.linspace(-180, 180, round(360 / step_degrees), endpoint=False)
    azimuths = azimuths[compute_azimuth_distance(azimuths[:, None], head.azimuths).min(axis=1) <= GRID_DEGREES / 2]
    # A symmetric HRIR set has equal vectors at 0° and 180°. The first direction wins a tie, so frontal ones go first.
    azimuths = azimuths[np.argsort(np.abs(azimuths), stable=True)]
    # A direction between two cells belongs to the more frontal one, so that mirrored audio has mirrored counts.
    azimuth_indices = np.trunc(azimuths / GRID_DEGREES).astype(int) + AZIMUTH_COUNT // 2

    responses = np.array([head.response(azimuth) for azimuth in azimuths], float)
    envelope = np.abs(responses).max(axis=1, keepdims=True)
    onsets = (envelope >= envelope.max(axis=2, keepdims=True) / 4).argmax(axis=2, keepdims=True)
    relative_times = (np.arange(responses.shape[2]) - onsets) / (DIRECT_SOUND_SECONDS * head.sample_rate)
    direct_sound = responses * np.interp(relative_times, [0.5, 1], [1, 0])

    # A response may be longer than the window: transform it at a multiple of the window length, and decimate the bins.
    window_length = round(WINDOW_SECONDS * head.sample_rate)
    oversampling = -(-responses.shape[2] // window_length)
    spectra = rfft(direct_sound, oversampling * window_length)[..., ::oversampling]
    left, right = spectra[:, 0], spectra[:, 1]
    cross_spectra = 2 * right * left.conj()
    stokes = np.stack([np.abs(left) ** 2 - np.abs(right) ** 2, cross_spectra.real, cross_spectra.imag], axis=1)
    return (stokes / (np.linalg.norm(stokes, axis=1, keepdims=True) + 1e-300)).astype(np.float32), azimuth_indices
