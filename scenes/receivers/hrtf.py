"""The binaural receiver: head-related impulse responses (HRIRs), interpolated between their directions."""

import bz2
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft, next_fast_len, rfft

from ..audio import DEFAULT_SAMPLE_RATE, resample
from ..common.hashing import hash_file
from ..common.types import Bools, Floats, Samples
from ..geometry import compute_azimuth_distance, wrap_azimuth
from .hrir_interpolation import DIRECTION_TOLERANCE, MAX_GAP, HrirInterpolator
from .microphone import Microphone, PathFilters

CLIP_HEAD_SAMPLE_RATE = 16_000
"""The sample rate of `clip.head` in Hz. The plugin contract fixes it for all sample rates of rendering."""
NOISE_LOOP_LENGTH = 2**20
"""Samples of the precomputed diffuse noise, which repeats in longer clips."""
REVERBERATION_DELAY = 0.01
"""Seconds after the peak of a response."""
MAX_ANECHOIC_LATE_ENERGY = 0.01
"""The fraction of the energy of anechoic responses that may follow `REVERBERATION_DELAY`."""

type HrirReader = Callable[[], tuple[Floats, Floats]]
"""Returns rows of azimuth and elevation, and their responses as directions x ears x taps. It is picklable."""


@dataclass(frozen=True, eq=False)
class HrirSet(Microphone):
    """Two ears, without near-field cues. The fields hold the horizontal plane, and the rest is read on demand."""

    name: str
    fingerprint: str
    azimuths: Floats
    """Degrees, one for each direction."""
    responses: Samples
    """Directions x ears (left, right) x taps, at `sample_rate`."""
    sample_rate: int = CLIP_HEAD_SAMPLE_RATE
    resampled_clip_head: HrirSet | None = None
    """The same responses at `CLIP_HEAD_SAMPLE_RATE`, if `sample_rate` differs from it."""
    read_elevated: Callable[[int], tuple[Floats, Samples]] | None = None
    """Returns the directions outside the horizontal plane, and their responses at a sample rate."""
    audio_format = "binaural"
    channel_count = 2
    level_channels = slice(2)
    truncates_reverberation = True

    @classmethod
    def from_measurements(
        cls,
        name: str,
        fingerprint: str,
        azimuths: Floats,
        responses: Floats,
        measured_rate: int,
        sample_rate: int,
        read_elevated: HrirReader | None = None,
    ) -> HrirSet:
        """Resample horizontal `responses` (directions x ears x taps) to `sample_rate`; keep the first per azimuth."""
        azimuths, rows = np.unique(wrap_azimuth(np.round(azimuths.astype(float), 3)), return_index=True)
        convert = partial(_resample_responses, np.abs(responses[rows]).max(), measured_rate)
        head = cls(
            name,
            fingerprint,
            azimuths,
            convert(responses[rows], CLIP_HEAD_SAMPLE_RATE),
            read_elevated=partial(_read_resampled, read_elevated, convert) if read_elevated else None,
        )
        if sample_rate == head.sample_rate:
            return head
        resampled = convert(responses[rows], sample_rate)
        return replace(head, responses=resampled, sample_rate=sample_rate, resampled_clip_head=head)

    @property
    def clip_head(self) -> HrirSet:
        return self.resampled_clip_head or self

    @property
    def tap_count(self) -> int:
        return int(self.responses.shape[2])

    @cached_property
    def diffuse_field_power(self) -> float:
        return float(np.square(self.responses).sum(dtype=float) / len(self.responses))

    @cached_property
    def is_reverberant(self) -> bool:
        """Whether the responses include a room."""
        power = np.square(self.responses).sum(axis=1)
        delays = (np.arange(self.tap_count) - power.argmax(axis=1)[:, None]) / self.sample_rate
        return bool(power[delays > REVERBERATION_DELAY].sum() > MAX_ANECHOIC_LATE_ENERGY * power.sum())

    def supports_positions(self, positions: Floats) -> Bools:
        return _create_interpolator(self).covers_directions(positions[:, :2])

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        if self._is_measured(azimuth, elevation) or self.supports_positions(np.array([[azimuth, elevation]]))[0]:
            return None
        elevations = _create_interpolator(self).directions[:, 1]
        if not elevation:
            coverage = self._describe_grid()
        elif elevations.any():
            coverage = f"is measured at elevations from {elevations.min():z.3g}° to {elevations.max():z.3g}°"
        else:
            coverage = "is measured only at elevation 0°"
        return (
            f"{self.name} {coverage}; use a head that covers the sources with gaps of at most {MAX_GAP}°, or move "
            f"the sources: it does not cover azimuth {azimuth:g}, elevation {elevation:g}"
        )

    def compute_early_responses(self, positions: Floats) -> Samples:
        return _create_interpolator(self).interpolate(positions[:, :2])

    def select_path_filters(self, points: Floats) -> PathFilters:
        interpolator = _create_interpolator(self)
        rows = np.asarray(2 * interpolator.find_nearest_rows(points)[:, None] + [0, 1], np.int64)
        return PathFilters(interpolator.responses.reshape(-1, self.tap_count), rows)

    def response(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> Samples:
        """Return the response (ears x taps) of a direction in degrees.

        At elevation 0 it is the nearest measured one if that is within 2.5°, or if the gap is too wide to interpolate.
        A tie is resolved towards the median plane, so that mirrored scenes get mirrored responses.
        """
        if elevation or not (self._is_measured(azimuth, 0) or self.find_position_error(azimuth)):
            return super().response(azimuth, elevation)
        index = np.argmin(compute_azimuth_distance(self.azimuths, azimuth) + 1e-3 * self._laterality)
        return np.asarray(self.responses[index])

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        """Return ears x samples of white noise from all measured directions, with a power of 1 over both ears."""
        indices = rng.integers(NOISE_LOOP_LENGTH) + np.arange(sample_count)
        return _generate_noise_loop(self).take(indices, axis=1, mode="wrap")

    def _is_measured(self, azimuth: float, elevation: float) -> bool:
        nearest_distance = compute_azimuth_distance(self.azimuths, azimuth).min()
        return not elevation and bool(nearest_distance <= DIRECTION_TOLERANCE + 1e-3)

    def _describe_grid(self) -> str:
        if len(self.azimuths) == 1:
            return f"is measured only at azimuth {self.azimuths[0]:g}°"
        gaps = np.diff(self.azimuths, append=self.azimuths[0] + 360)
        spacing = np.median(np.sort(gaps)[:-1])
        widest = gaps.argmax()
        description = f"is measured every {spacing:.3g}°"
        if gaps[widest] > 1.1 * spacing:
            description += f", with a gap of {gaps[widest]:.3g}° to the left of azimuth {self.azimuths[widest]:g}°"
        return description

    @cached_property
    def _laterality(self) -> Floats:
        return np.abs(np.sin(np.radians(self.azimuths)))

    # Compared by content, so that models fitted to a head can be cached.
    def __hash__(self) -> int:
        return hash((self.fingerprint, self.sample_rate))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, HrirSet):
            return NotImplemented
        return (other.fingerprint, other.sample_rate) == (self.fingerprint, self.sample_rate)


def _resample_responses(peak: float, from_rate: int, responses: Floats, to_rate: int) -> Samples:
    """Divide `responses` (directions x ears x taps) by `peak` and resample them."""
    # Half the length of the resampling filter, which is 0.7 ms unless a lower rate lengthens it.
    padding = round(0.0007 * from_rate * max(1, CLIP_HEAD_SAMPLE_RATE / to_rate))
    return resample(np.pad(responses, [(0, 0), (0, 0), (padding, padding)]) / peak, from_rate, to_rate)


def _read_resampled(
    read: HrirReader, convert: Callable[[Floats, int], Samples], sample_rate: int
) -> tuple[Floats, Samples]:
    directions, responses = read()
    return directions, convert(responses, sample_rate)


@lru_cache(2)
def _create_interpolator(head: HrirSet) -> HrirInterpolator:
    directions, responses = np.column_stack([head.azimuths, np.zeros(len(head.azimuths))]), head.responses
    if head.read_elevated:
        elevated_directions, elevated_responses = head.read_elevated(head.sample_rate)
        directions, responses = np.vstack([directions, elevated_directions]), np.vstack([responses, elevated_responses])
    return HrirInterpolator(directions, np.ascontiguousarray(responses, np.float32), head.sample_rate)


@lru_cache(2)
def _generate_noise_loop(head: HrirSet) -> Samples:
    """Return ears x samples. Cross-spectra determine Gaussian noise, so two filtered sources replace all directions."""
    tap_count = head.responses.shape[2]
    fft_size = next_fast_len(2 * tap_count, real=True)
    spectra = rfft(head.responses.astype(float), fft_size)
    correlation = irfft(np.einsum("daf,dbf->abf", spectra, spectra.conj()), fft_size)
    lags = np.arange(1 - tap_count, tap_count)
    padded_correlation = np.zeros((2, 2, NOISE_LOOP_LENGTH))
    padded_correlation[..., lags] = correlation[..., lags]
    (left_power, _), (cross_power, right_power) = rfft(padded_correlation)

    # The Cholesky factor of the cross-spectral matrix at each frequency.
    left_gain = np.sqrt(np.maximum(left_power.real, 1e-12 * left_power.real.max()))
    coherent_gain = cross_power / left_gain
    incoherent_gain = np.sqrt(np.maximum(right_power.real - np.abs(coherent_gain) ** 2, 0))

    first, second = rfft(np.random.default_rng(0).standard_normal((2, NOISE_LOOP_LENGTH)))
    noise = irfft([left_gain * first, coherent_gain * first + incoherent_gain * second], NOISE_LOOP_LENGTH)
    return np.asarray(noise / np.sqrt(noise.var(axis=1).sum()), np.float32)


@lru_cache(4)
def load_default_hrir_set(sample_rate: int = DEFAULT_SAMPLE_RATE) -> HrirSet:
    """Load the MIT KEMAR of Gardner and Martin, from the copy that slab ships, at `sample_rate` in Hz."""
    fingerprint, directions, responses, measured_rate = _read_kemar()
    rows = directions[:, 1] == 0
    return HrirSet.from_measurements(
        "MIT KEMAR", fingerprint, directions[rows, 0], responses[rows], measured_rate, sample_rate, _read_elevated_kemar
    )


def _read_elevated_kemar() -> tuple[Floats, Floats]:
    _, directions, responses, _ = _read_kemar()
    rows = directions[:, 1] != 0
    return directions[rows], responses[rows]


@cache
def _read_kemar() -> tuple[str, Floats, Floats, int]:
    """Return the file's hash, the rows of azimuth and elevation, the responses and their sample rate."""
    path = Path(str(distribution("slab").locate_file("slab/data/mit_kemar_normal_pinna.bz2")))
    with bz2.open(path) as file:
        kemar = _SlabUnpickler(file).load()
    responses = np.array([measurement.data.T for measurement in kemar.data])
    return hash_file(path), kemar.sources[:, :2].astype(float), responses, round(kemar.samplerate)


class _SlabUnpickler(pickle.Unpickler):
    """Reads slab's classes as plain records, because importing slab fails on machines without an audio library."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("slab."):
            return type(name, (), {})
        return super().find_class(module.replace("numpy.core", "numpy._core"), name)
