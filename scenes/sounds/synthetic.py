"""Synthesize the default bank. Its classes overlap on purpose, so that no system is perfect on them.

In this module, `times` holds the time of each sample in seconds, and frequencies and rates are in Hz. The order of
the random draws determines the sounds.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy
from numpy.random import Generator

from ..audio import DEFAULT_SAMPLE_RATE
from ..common.types import Floats, Samples
from .entries import DEFAULT_FOLD_COUNT, GENERAL_CLASS, IndexEntry
from .loading import normalize_sound

VERSION = "synthetic-1"
"""The fingerprint of the bank in stored runs. Change it with any change to the sounds."""
FILES_PER_CLASS = 32
SYNTHESIS_RATE = 16_000
"""The sounds are resampled from this rate, so that the bank holds the same sounds at every sample rate."""
MAX_NOISE_FREQUENCY = 7800
MAX_MODE_FREQUENCY = 7500
RAMP_DURATION = 0.01


def synthesize_sounds(sample_rate: int = DEFAULT_SAMPLE_RATE) -> Iterator[tuple[IndexEntry, Samples]]:
    """Yield the index entry of each synthetic sound, and its normalized samples at `sample_rate`."""
    for class_index, (label, generate_sound) in enumerate(GENERATORS.items()):
        for file_index in range(FILES_PER_CLASS):
            rng = np.random.default_rng([class_index, file_index])
            times = np.arange(int(rng.uniform(1.2, 3) * SYNTHESIS_RATE)) / SYNTHESIS_RATE
            signal = _simulate_microphone(rng, times, generate_sound(rng, times))
            name = f"{label}/{file_index:02}"
            entry = IndexEntry(
                file=name, original_label=label, label=label, fold=file_index % DEFAULT_FOLD_COUNT + 1, group=name
            )
            yield entry, normalize_sound(signal.astype(np.float32), SYNTHESIS_RATE, sample_rate)


def _draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _generate_harmonics(pitch: Floats, rolloff: float, harmonic_count: int = 12) -> Floats:
    """Sum the harmonics of the contour `pitch` below the Nyquist frequency, the nth with amplitude n ** -rolloff."""
    phase = 2 * np.pi * np.cumsum(pitch) / SYNTHESIS_RATE
    harmonics = [
        np.sin(order * phase) * (order * pitch < SYNTHESIS_RATE / 2) / order**rolloff
        for order in range(1, harmonic_count + 1)
    ]
    return np.asarray(np.sum(harmonics, axis=0))


def _generate_band_noise(rng: Generator, times: Floats, low_frequency: float, high_frequency: float) -> Floats:
    """Return band-pass noise with unit variance."""
    band = [low_frequency, min(high_frequency, MAX_NOISE_FREQUENCY)]
    sections = scipy.signal.butter(2, band, "bandpass", fs=SYNTHESIS_RATE, output="sos")
    noise = scipy.signal.sosfilt(sections, rng.normal(size=len(times)))
    return np.asarray(noise / noise.std())


def _generate_modulation(rng: Generator, times: Floats, knot_rate: float) -> Floats:
    """Interpolate linearly between random values in [-1, 1]."""
    knot_times = np.arange(0, times[-1] + 1, 1 / knot_rate)
    return np.interp(times, knot_times, rng.uniform(-1, 1, len(knot_times)))


def _generate_pulse_times(rng: Generator, times: Floats, pulse_rate: float, jitter: float) -> Floats:
    """Return the seconds since the latest pulse at each of `times`. Pulse intervals vary by the fraction `jitter`."""
    intervals = rng.uniform(1 - jitter, 1 + jitter, int(times[-1] * pulse_rate * 2) + 2) / pulse_rate
    onsets = np.cumsum(intervals) - intervals[0]
    return np.asarray(times - onsets[np.searchsorted(onsets, times, side="right") - 1])


def _compute_envelope(elapsed_times: Floats, duration: float) -> Floats:
    """Return a trapezoid that is positive while `elapsed_times` is between 0 and `duration`."""
    return np.clip(np.minimum(elapsed_times, duration - elapsed_times) / RAMP_DURATION, 0, 1)


def _generate_resonances(rng: Generator, pulse_times: Floats, lowest_frequency: float, decay_time: float) -> Floats:
    """Sum five inharmonic, exponentially decaying modes that restart at each pulse."""
    frequencies = np.minimum(lowest_frequency * np.cumprod([1, *rng.uniform(1.2, 1.9, 4)]), MAX_MODE_FREQUENCY)
    modes = [
        np.sin(2 * np.pi * frequency * pulse_times) * np.exp(-pulse_times * (1 + index / 2) / decay_time)
        for index, frequency in enumerate(frequencies)
    ]
    return np.asarray(rng.uniform(0.2, 1, len(modes)) @ np.array(modes))


def _apply_peak_filter(signal: Floats, frequency: float, quality_factor: float) -> Floats:
    numerator, denominator = scipy.signal.iirpeak(frequency, quality_factor, fs=SYNTHESIS_RATE)
    return np.asarray(scipy.signal.lfilter(numerator, denominator, signal))


def _generate_siren(rng: Generator, times: Floats) -> Floats:
    sweep = np.sin(2 * np.pi * _draw_log_uniform(rng, 0.3, 5) * times + rng.uniform(0, 6))
    pitch = _draw_log_uniform(rng, 350, 1400) * 2 ** (rng.uniform(0.05, 0.6) * sweep)
    return _generate_harmonics(pitch, rng.uniform(0.8, 2.5))


def _generate_beep(rng: Generator, times: Floats) -> Floats:
    pulse_rate = _draw_log_uniform(rng, 1.5, 9)
    pulse_times = _generate_pulse_times(rng, times, pulse_rate, 0.02)
    envelope = _compute_envelope(pulse_times, rng.uniform(0.4, 0.85) / pulse_rate)
    pitch = np.full_like(times, _draw_log_uniform(rng, 400, 3000))
    return envelope * _generate_harmonics(pitch, rng.uniform(0.8, 3))


def _generate_chirp(rng: Generator, times: Floats) -> Floats:
    pulse_rate = _draw_log_uniform(rng, 2, 10)
    pulse_times = _generate_pulse_times(rng, times, pulse_rate, 0.4)
    base_pitch = _draw_log_uniform(rng, 1000, 4000)
    octaves = rng.uniform(-1, 1) * pulse_times * pulse_rate + 0.1 * _generate_modulation(rng, times, 30)
    envelope = _compute_envelope(pulse_times, rng.uniform(0.3, 0.7) / pulse_rate)
    return envelope * _generate_harmonics(base_pitch * 2**octaves, rng.uniform(1.5, 4), 3)


def _generate_vowels(rng: Generator, times: Floats) -> Floats:
    pitch = _draw_log_uniform(rng, 90, 420) * 2 ** (0.25 * _generate_modulation(rng, times, 4))
    excitation = _generate_harmonics(pitch, 0.8, 30)
    formant_frequencies = [_draw_log_uniform(rng, low, high) for low, high in ((300, 900), (900, 2400), (2300, 3400))]
    signal = sum(
        _apply_peak_filter(excitation, frequency, quality_factor) * (1 + _generate_modulation(rng, times, 6))
        for frequency, quality_factor in zip(formant_frequencies, (4, 6, 8), strict=True)
    )
    envelope = np.clip(0.6 + _generate_modulation(rng, times, _draw_log_uniform(rng, 4, 10)), 0, 1)
    return np.asarray(signal * envelope)


def _generate_motor(rng: Generator, times: Floats) -> Floats:
    pitch = _draw_log_uniform(rng, 30, 220) * 2 ** (rng.uniform(0, 0.2) * _generate_modulation(rng, times, 1))
    noise = _generate_band_noise(rng, times, 100, _draw_log_uniform(rng, 500, 5000))
    modulated_noise = noise * (1 + _generate_harmonics(pitch, 1, 1))
    return _generate_harmonics(pitch, rng.uniform(0.5, 1.5), 25) + _draw_log_uniform(rng, 0.1, 1) * modulated_noise


def _generate_knock(rng: Generator, times: Floats) -> Floats:
    pulse_times = _generate_pulse_times(rng, times, _draw_log_uniform(rng, 2, 7), 0.3)
    decay_time = _draw_log_uniform(rng, 0.01, 0.1)
    noise = _generate_band_noise(rng, times, 200, _draw_log_uniform(rng, 800, 6000))
    transients = noise * np.exp(-3 * pulse_times / decay_time)
    resonances = _generate_resonances(rng, pulse_times, _draw_log_uniform(rng, 90, 700), decay_time)
    return resonances + _draw_log_uniform(rng, 0.1, 1) * transients


def _generate_bell(rng: Generator, times: Floats) -> Floats:
    pulse_times = _generate_pulse_times(rng, times, _draw_log_uniform(rng, 0.7, 6), 0.15)
    return _generate_resonances(rng, pulse_times, _draw_log_uniform(rng, 300, 2000), _draw_log_uniform(rng, 0.06, 0.9))


def _generate_crackle(rng: Generator, times: Floats) -> Floats:
    pulse_times = _generate_pulse_times(rng, times, _draw_log_uniform(rng, 5, 60), 0.95)
    pulses = np.exp(-pulse_times / _draw_log_uniform(rng, 0.001, 0.02))
    envelope = pulses * 3 ** _generate_modulation(rng, times, 20) + _draw_log_uniform(rng, 0.01, 0.2)
    return envelope * _generate_band_noise(rng, times, _draw_log_uniform(rng, 200, 2000), MAX_NOISE_FREQUENCY)


def _generate_general_sound(rng: Generator, times: Floats) -> Floats:
    """Add modulated noise to a tone or to resonances, which may resemble one of the target classes."""
    low_frequency = _draw_log_uniform(rng, 60, 2500)
    noise = _generate_band_noise(rng, times, low_frequency, low_frequency * _draw_log_uniform(rng, 1.3, 10))
    modulated_noise = noise * 4 ** _generate_modulation(rng, times, _draw_log_uniform(rng, 1, 15))
    pitch = _draw_log_uniform(rng, 60, 2500) * 2 ** (rng.uniform(0, 1) * _generate_modulation(rng, times, 3))
    tone = _generate_harmonics(pitch, rng.uniform(0.5, 3))
    pulse_times = _generate_pulse_times(rng, times, _draw_log_uniform(rng, 1, 20), 0.8)
    resonances = _generate_resonances(rng, pulse_times, low_frequency, _draw_log_uniform(rng, 0.01, 0.3))
    return modulated_noise * _draw_log_uniform(rng, 0.03, 1) + (tone if rng.random() < 0.5 else 3 * resonances)


def _simulate_microphone(rng: Generator, times: Floats, signal: Floats) -> Floats:
    """Apply a random frequency response, add a noise floor, and fade in and out."""
    filtered = signal + rng.uniform(-0.9, 3) * _apply_peak_filter(signal, _draw_log_uniform(rng, 200, 5000), 1)
    noise = _generate_band_noise(rng, times, 50, _draw_log_uniform(rng, 500, MAX_NOISE_FREQUENCY))
    noise_floor = noise * 10 ** (-rng.uniform(15, 50) / 20)
    return np.asarray((filtered / filtered.std() + noise_floor) * _compute_envelope(times, times[-1]))


GENERATORS: dict[str, Callable[[Generator, Floats], Floats]] = {
    "beep": _generate_beep,
    "bell": _generate_bell,
    "chirp": _generate_chirp,
    "crackle": _generate_crackle,
    "knock": _generate_knock,
    "motor": _generate_motor,
    "siren": _generate_siren,
    "vowels": _generate_vowels,
    GENERAL_CLASS: _generate_general_sound,
}
