"""The short-time Fourier transform of selected frames, so that callers can work in batches that fit the CPU cache."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.fft import rfft

from ...scenes.common.types import Array, Ints, Samples

Spectrogram = NDArray[np.complex64]
SAMPLES_PER_BATCH = 2**17


def compute_stft(audio: Samples, centers: Ints, window_length: int, gain: float = 1) -> Spectrogram:
    """Return the spectra of Hann windows, of shape (channels, frames, `window_length` // 2 + 1).

    Args:
        audio: Shape (samples, channels). It is padded by reflection at both ends.
        centers: The center sample of each frame, in ascending order.
        window_length: The window length and FFT size in samples.
        gain: A linear factor that is applied to the audio.
    """
    return transform_frames(audio, centers, _create_hann_window(window_length) * np.float32(gain))


def transform_frames(audio: Array, centers: Ints, window: Array) -> Spectrogram:
    """Return the result of `compute_stft` for any `window`. The FFT has its length and its precision."""
    frames = _extract_windowed_frames(audio, centers - len(window) // 2, window)
    return np.asarray(rfft(frames, overwrite_x=True), np.complex64)


def iter_frame_batches(frame_count: int, samples_per_frame: int) -> Iterator[slice]:
    """Yield ranges of frames whose windows, of `samples_per_frame` over all channels, fit the CPU cache."""
    batch_size = max(1, SAMPLES_PER_BATCH // samples_per_frame)
    for start in range(0, frame_count, batch_size):
        yield slice(start, start + batch_size)


@cache
def _create_hann_window(length: int) -> Samples:
    return np.hanning(length + 1)[:-1].astype(np.float32)


@njit(cache=True)
def _extract_windowed_frames(audio: Array, starts: Ints, window: Array) -> Array:
    """Return the frames that begin at the samples `starts`, times `window`, of shape (channels, frames, samples)."""
    sample_count, channel_count = audio.shape
    frames = np.empty((channel_count, len(starts), len(window)), window.dtype)
    segment = np.zeros(starts[-1] + len(window) - starts[0], window.dtype)  # the samples of all frames, contiguous
    reflection_period = max(1, 2 * sample_count - 2)
    for channel in range(channel_count):
        if starts[0] >= 0 and starts[0] + len(segment) <= sample_count:
            samples = audio[starts[0] :, channel]
            for index in range(len(segment)):
                segment[index] = samples[index]
        elif sample_count:
            for index in range(len(segment)):
                position = starts[0] + index
                if not 0 <= position < sample_count:
                    position = min(position % reflection_period, -position % reflection_period)
                segment[index] = audio[position, channel]
        for frame in range(len(starts)):
            source = segment[starts[frame] - starts[0] :]
            destination = frames[channel, frame]
            for index in range(len(window)):
                destination[index] = source[index] * window[index]
    return frames
