"""Diffuse noise that is added to DCASE recordings of the formats `mic` and `stereo`."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
import scipy
from numpy.random import Generator
from scipy.fft import fftshift, irfft, rfftfreq

from ..common.types import Samples
from .ambisonics import generate_foa_noise
from .array_geometry import DCASE_RADIUS
from .rigid_sphere import compute_diffuse_cross_spectra

CAPSULE_ANGLE_COSINE = -1 / 3
"""That of a regular tetrahedron."""
FILTER_LENGTH = 512


@dataclass(frozen=True)
class MidSideStereo:
    """The `DiffuseNoiseModel` of the stereo format of DCASE 2025, which is W + Y and W - Y."""

    fingerprint: ClassVar[str] = "mid-side stereo"
    level_channels: ClassVar[slice] = slice(2)

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        mid, side = generate_foa_noise(sample_count, rng)[:2]
        channel_power = 1 + 1 / 3
        return np.asarray(np.array([mid + side, mid - side]) / np.float32(np.sqrt(2 * channel_power)))


@dataclass(frozen=True)
class TetrahedralArray:
    """The `DiffuseNoiseModel` of the `mic` format."""

    sample_rate: int
    fingerprint: ClassVar[str] = "tetrahedral array"
    level_channels: ClassVar[slice] = slice(4)

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        common_filter, differential_filter = _design_mode_filters(self.sample_rate)
        noise = rng.standard_normal((4, sample_count + FILTER_LENGTH - 1), np.float32)
        mean = noise.mean(axis=0, keepdims=True)
        common = scipy.signal.oaconvolve(mean, common_filter[None], "valid", axes=1)
        differential = scipy.signal.oaconvolve(noise - mean, differential_filter[None], "valid", axes=1)
        return np.asarray(common + differential, np.float32)


@cache
def _design_mode_filters(sample_rate: int) -> Samples:
    """Return 2 x taps: the filters for the mean of four independent noises, and for their differences from it.

    All capsule pairs have the same angle, so these are the two eigenspaces of the cross-spectral matrix.
    """
    frequencies = rfftfreq(FILTER_LENGTH, 1 / sample_rate)
    power, cross_power = compute_diffuse_cross_spectra(frequencies, DCASE_RADIUS, np.array([1, CAPSULE_ANGLE_COSINE]))
    eigenvalues = np.array([power + 3 * cross_power, power - cross_power]).clip(0)
    filters = fftshift(irfft(np.sqrt(eigenvalues)), axes=1)
    total_power = np.square(filters).sum(axis=1) @ [1, 3]
    return np.asarray(filters / np.sqrt(total_power), np.float32)
