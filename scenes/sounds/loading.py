"""Read and normalize the samples of one sound, and detect its events."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.fft import next_fast_len, rfft

from ..audio import DEFAULT_SAMPLE_RATE, resample
from ..common.errors import DataError
from ..common.types import Samples

MAX_SOUND_DURATION = 600
"""Seconds."""
HOPS_PER_SECOND = 100
ACTIVITY_THRESHOLD_DB = 25
"""A frame is active if its level is within this distance of the loudest frame's."""
MIN_EVENT_GAP = 0.3
"""Seconds. Active frames with a shorter gap between them belong to one event."""

type SoundEvent = tuple[float, float, str]
"""The onset and the offset in seconds from the start of a sound, and the class name."""


def read_channels(path: Path, max_seconds: float) -> tuple[Samples, int]:
    """Return the samples (channels x samples) and the sample rate of an audio file of at most `max_seconds`."""
    try:
        with soundfile.SoundFile(path) as file:
            sample_rate = file.samplerate
            if file.frames > max_seconds * sample_rate:
                raise DataError(
                    f"{path}: the duration of {file.frames / sample_rate:g} s exceeds the limit of {max_seconds} s"
                )
            channels = file.read(file.frames, "float32", always_2d=True).T
    except soundfile.LibsndfileError as error:
        cause = f"not readable as audio ({error.error_string})" if path.stat().st_size else "the file is empty"
        raise DataError(f"{path}: {cause}") from None
    if not channels.size:
        raise DataError(f"{path}: the sound is empty (0 samples)")
    if not np.isfinite(channels).all():
        raise DataError(f"{path}: some samples are NaN or infinite")
    return channels, sample_rate


def read_sound(path: Path, sample_rate: int = DEFAULT_SAMPLE_RATE) -> tuple[Samples, float]:
    """Return the normalized loudest channel of a file, and the fraction of its energy above `sample_rate` / 2."""
    channels, file_rate = read_channels(path, MAX_SOUND_DURATION)
    channel_energies = np.einsum("ij,ij->i", channels, channels)
    signal = channels[np.argmax(channel_energies)]
    if np.ptp(signal) == 0:
        raise DataError(f"{path}: the sound is silent")
    samples = normalize_sound(signal, file_rate, sample_rate)
    return samples, compute_out_of_band_fraction(signal, file_rate, sample_rate)


def compute_out_of_band_fraction(signal: Samples, from_rate: int, to_rate: int) -> float:
    """Return the fraction of the energy of `signal` that resampling from `from_rate` to `to_rate` removes."""
    if from_rate <= to_rate:
        return 0.0
    fft_size = next_fast_len(len(signal), real=True)
    power_spectrum = np.abs(rfft(_normalize_amplitude(signal), fft_size)) ** 2
    nyquist_bin = fft_size * to_rate // (2 * from_rate)
    return float(power_spectrum[nyquist_bin + 1 :].sum() / power_spectrum.sum())


def normalize_sound(signal: Samples, from_rate: int, to_rate: int) -> Samples:
    """Remove the DC offset, scale to a peak of 1, resample, and zero-pad to a multiple of the 10 ms hop."""
    resampled = resample(_normalize_amplitude(signal), from_rate, to_rate)
    return _pad_to_hop_size(resampled, to_rate // HOPS_PER_SECOND)


def detect_events(samples: Samples, label: str, sample_rate: int = DEFAULT_SAMPLE_RATE) -> list[SoundEvent]:
    """Return the events of a sound without annotations: runs of 20 ms frames that are near its peak level."""
    hop_size = sample_rate // HOPS_PER_SECOND
    hops = _pad_to_hop_size(samples, hop_size).reshape(-1, hop_size)
    hop_sums = np.append(hops.sum(axis=1, dtype=np.float64), 0)
    hop_energies = np.append(np.einsum("ij,ij->i", hops, hops, dtype=np.float64), 0)
    frame_means = (hop_sums[:-1] + hop_sums[1:]) / (2 * hop_size)
    # The variance, unlike the mean square, ignores a DC offset in the pauses.
    frame_variances = (hop_energies[:-1] + hop_energies[1:]) / (2 * hop_size) - frame_means**2

    active_frames = np.flatnonzero(frame_variances >= frame_variances.max() * 10 ** (-ACTIVITY_THRESHOLD_DB / 10))
    gap_lengths = (np.diff(active_frames) - 2) * hop_size
    runs = np.split(active_frames, np.flatnonzero(gap_lengths >= MIN_EVENT_GAP * sample_rate) + 1)
    intervals = [(int(run[0]) * hop_size, min(int(run[-1] + 2) * hop_size, len(samples))) for run in runs]
    return [(start / sample_rate, stop / sample_rate, label) for start, stop in intervals]


def _normalize_amplitude(signal: Samples) -> Samples:
    zero_mean_signal = signal - signal.mean()
    return np.asarray(zero_mean_signal / np.abs(zero_mean_signal).max())


def _pad_to_hop_size(signal: Samples, hop_size: int) -> Samples:
    return np.pad(signal, (0, -len(signal) % hop_size))
