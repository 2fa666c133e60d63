"""Arrays of omnidirectional microphones, in open air or on a rigid sphere."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.random import Generator
from scipy.fft import irfft, rfftfreq

from ..common.hashing import compute_fingerprint
from ..common.types import Bools, Floats, Samples
from ..geometry import compute_lengths, compute_unit_vectors, convert_to_cartesian
from ..rooms import SPEED_OF_SOUND
from .array_geometry import DCASE_ARRAY, MicrophoneArray
from .microphone import Microphone, PathFilters
from .rigid_sphere import compute_diffuse_cross_spectra, compute_mode_strengths

VERSION = "1"
"""Part of every array's fingerprint. Change it with any change to the responses or the noise."""
FILTER_MARGIN = 24
"""Taps on each side of a band-limited impulse. The filters are accurate up to 90 % of the Nyquist frequency."""
DELAY_STEPS = 64
"""Steps per sample of the delay of a reflection."""
ANGLE_STEPS = 720
"""Steps from 0 to 180° of the angle between a reflection and a microphone on a sphere."""
MIN_CLEARANCE = 0.05
"""Metres between a source and a microphone or the sphere."""
NOISE_FRAME_SIZE = 2048
NOISE_OVERLAP = 256
NOISE_BATCH_SIZE = 16
"""Frames."""


@dataclass(frozen=True)
class ArrayMicrophone(Microphone):
    """The format `mic`. All channels share a delay that makes the responses causal."""

    array: MicrophoneArray
    sample_rate: int
    audio_format = "mic"
    level_channels = slice(None)

    @cached_property
    def name(self) -> str:
        return "the DCASE array" if self.array == DCASE_ARRAY else f"an array of {self.channel_count} microphones"

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(VERSION, self.array.fingerprint)

    @cached_property
    def channel_count(self) -> int:
        return self.array.channel_count

    @property
    def clip_array(self) -> MicrophoneArray:
        return self.array

    @cached_property
    def latency(self) -> int:
        """The index of the tap at which a wave passes the origin."""
        return FILTER_MARGIN + ceil(self.array.radius / SPEED_OF_SOUND * self.sample_rate)

    @property
    def diffuse_field_power(self) -> float:
        return _design_noise_mixer(self)[1]

    @abstractmethod
    def compute_cross_spectra(self, frequencies: Floats) -> Floats:
        """Return channels x channels x `frequencies` (Hz) in a diffuse field whose free-field power is 1."""

    @abstractmethod
    def compute_clearances(self, points: Floats) -> Floats:
        """Return the metres from each of `points` (n x 3) to the nearest part of the array."""

    def supports_positions(self, positions: Floats) -> Bools:
        return self.compute_clearances(convert_to_cartesian(self.resolve_positions(positions))) >= MIN_CLEARANCE

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        distance = self.resolve_distance(distance)
        if self.supports_positions(np.array([[azimuth, elevation, distance]]))[0]:
            return None
        return (
            f"a source at azimuth {azimuth:g}, elevation {elevation:g} and {distance:g} m is less than "
            f"{MIN_CLEARANCE} m from {self.name}"
        )

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        """Independent frames are drawn in the frequency domain, and crossfaded at constant power."""
        mixer, channel_count = _design_noise_mixer(self)[0], self.channel_count
        hop_size = NOISE_FRAME_SIZE - NOISE_OVERLAP
        batch_count = ceil((sample_count + NOISE_OVERLAP) / (hop_size * NOISE_BATCH_SIZE))
        fade_in = np.sin(np.pi / 2 * (np.arange(NOISE_OVERLAP, dtype=np.float32) + 0.5) / NOISE_OVERLAP)
        noise = np.zeros((channel_count, batch_count * NOISE_BATCH_SIZE + 1, hop_size), np.float32)
        for start in range(0, batch_count * NOISE_BATCH_SIZE, NOISE_BATCH_SIZE):
            white = rng.standard_normal((len(mixer), channel_count, 2 * NOISE_BATCH_SIZE), np.float32)
            frames = irfft((mixer @ white).view(np.complex64).transpose(1, 2, 0), norm="ortho")
            frames[..., :NOISE_OVERLAP] *= fade_in
            stop = start + NOISE_BATCH_SIZE
            noise[:, start:stop] += frames[..., :hop_size]
            noise[:, start + 1 : stop + 1, :NOISE_OVERLAP] += frames[..., hop_size:] * fade_in[::-1]
        return noise.reshape(channel_count, -1)[:, NOISE_OVERLAP : NOISE_OVERLAP + sample_count]


class OpenArray(ArrayMicrophone):
    """Microphones that do not disturb the field. Waves are spherical, so delays and gains depend on distance."""

    @property
    def tap_count(self) -> int:
        return 2 * self.latency + 2

    def compute_early_responses(self, positions: Floats) -> Samples:
        delays, gains = self._compute_delays_and_gains(convert_to_cartesian(positions))
        return (gains[..., None] * _design_delay_filters(delays, self.tap_count)).astype(np.float32)

    def select_path_filters(self, points: Floats) -> PathFilters:
        delays, gains = self._compute_delays_and_gains(points)
        whole_delays, rows = np.divmod(np.rint((delays - FILTER_MARGIN) * DELAY_STEPS).astype(np.int64), DELAY_STEPS)
        return PathFilters(_tabulate_delay_filters(), rows, gains, whole_delays)

    def compute_cross_spectra(self, frequencies: Floats) -> Floats:
        spacings = self._compute_path_lengths(self.array.coordinates)
        return np.sinc(2 * frequencies * spacings[..., None] / SPEED_OF_SOUND)

    def compute_clearances(self, points: Floats) -> Floats:
        return np.asarray(self._compute_path_lengths(points).min(axis=1))

    def _compute_path_lengths(self, points: Floats) -> Floats:
        """Return points x channels."""
        return compute_lengths(points[:, None] - self.array.coordinates)

    def _compute_delays_and_gains(self, points: Floats) -> tuple[Floats, Floats]:
        """Return two arrays of points x channels. The delays are in samples."""
        path_lengths, distances = self._compute_path_lengths(points), compute_lengths(points)[:, None]
        return self.latency + (path_lengths - distances) * self.sample_rate / SPEED_OF_SOUND, distances / path_lengths


class RigidSphereArray(ArrayMicrophone):
    """Microphones on a rigid sphere. Waves are plane, as in the descriptions of the DCASE datasets."""

    @property
    def tap_count(self) -> int:
        """The response has decayed after sound has travelled 8 radii past the centre."""
        return self.latency + 8 * (self.latency - FILTER_MARGIN) + FILTER_MARGIN

    def compute_early_responses(self, positions: Floats) -> Samples:
        return _evaluate_sphere_filters(self, compute_unit_vectors(positions) @ self._axes.T)

    def select_path_filters(self, points: Floats) -> PathFilters:
        cosines = (points @ self._axes.T / compute_lengths(points)[:, None]).clip(-1, 1)
        rows = np.rint(np.arccos(cosines) * (ANGLE_STEPS / np.pi)).astype(np.int64)
        return PathFilters(_tabulate_sphere_filters(self), rows)

    def compute_cross_spectra(self, frequencies: Floats) -> Floats:
        return compute_diffuse_cross_spectra(frequencies, self.array.radius, self._axes @ self._axes.T)

    def compute_clearances(self, points: Floats) -> Floats:
        return compute_lengths(points) - self.array.radius

    @cached_property
    def _axes(self) -> Floats:
        return self.array.coordinates / compute_lengths(self.array.coordinates)[:, None]


def create_array_microphone(array: MicrophoneArray, sample_rate: int) -> ArrayMicrophone:
    """Return the free-field receiver of `array` at `sample_rate` in Hz."""
    return (RigidSphereArray if array.rigid_sphere else OpenArray)(array, sample_rate)


def _design_delay_filters(delays: Floats, tap_count: int) -> Floats:
    """Return Hann-windowed sinc filters for `delays` in samples, with the taps on a new last axis."""
    offsets = np.arange(tap_count) - delays[..., None]
    return np.asarray(np.sinc(offsets) * np.cos(np.pi / 2 * (offsets / FILTER_MARGIN).clip(-1, 1)) ** 2)


@lru_cache(1)
def _tabulate_delay_filters() -> Samples:
    delays = FILTER_MARGIN + np.arange(DELAY_STEPS) / DELAY_STEPS
    return _design_delay_filters(delays, 2 * FILTER_MARGIN + 1).astype(np.float32)


@lru_cache(8)
def _design_mode_filters(sphere: RigidSphereArray) -> Floats:
    """Return orders x taps: the impulse response of each term of the Legendre series."""
    fft_size = 8 * sphere.tap_count
    strengths = compute_mode_strengths(rfftfreq(fft_size, 1 / sphere.sample_rate), sphere.array.radius)
    filters = np.roll(irfft(strengths), sphere.latency, axis=1)[:, : sphere.tap_count]
    taper = np.sin(np.pi / 2 * np.arange(FILTER_MARGIN) / FILTER_MARGIN) ** 2
    filters[:, :FILTER_MARGIN] *= taper
    filters[:, -FILTER_MARGIN:] *= taper[::-1]
    return np.asarray(filters)


def _evaluate_sphere_filters(sphere: RigidSphereArray, cosines: Floats) -> Samples:
    """Return the filters for angles of incidence with `cosines`, with the taps on a new last axis."""
    mode_filters = _design_mode_filters(sphere)
    return np.asarray(legvander(cosines, len(mode_filters) - 1) @ mode_filters, np.float32)


@lru_cache(8)
def _tabulate_sphere_filters(sphere: RigidSphereArray) -> Samples:
    return _evaluate_sphere_filters(sphere, np.cos(np.linspace(0, np.pi, ANGLE_STEPS + 1)))


@lru_cache(4)
def _design_noise_mixer(microphone: ArrayMicrophone) -> tuple[Samples, float]:
    """Return bins x channels x channels: the square root of the normalized cross-spectral matrix. Also its trace."""
    cross_spectra = microphone.compute_cross_spectra(rfftfreq(NOISE_FRAME_SIZE, 1 / microphone.sample_rate))
    eigenvalues, eigenvectors = np.linalg.eigh(cross_spectra.transpose(2, 0, 1))
    power = float(eigenvalues.sum(axis=1).mean())
    # The symmetric root is unique, unlike the eigenvectors. Real and imaginary parts each carry half of the power.
    root = eigenvectors * np.sqrt(eigenvalues.clip(0) / (2 * power))[:, None] @ eigenvectors.mT
    return root.astype(np.float32), power
