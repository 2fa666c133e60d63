"""The first-order ambisonic (FOA) microphone, with the channels W, Y, Z and X in SN3D."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..common.hashing import compute_fingerprint
from ..common.types import Floats, Samples
from ..geometry import compute_lengths, compute_unit_vector, compute_unit_vectors
from .microphone import Microphone, PathFilters

VERSION = "1"
"""Part of every FOA receiver's fingerprint. Change it with any change to the responses."""
CHANNEL_AXES = [1, 2, 0]
"""The Cartesian axis of the channels Y, Z and X."""
DIFFUSE_FIELD_GAINS = np.sqrt(np.array([1, 1 / 3, 1 / 3, 1 / 3], np.float32))[:, None]
"""The amplitude of each channel in a diffuse field."""


@dataclass(frozen=True)
class FreeFieldFoa(Microphone):
    """An ideal FOA microphone. The direct sound has no delay and a gain of 1 on W."""

    sample_rate: int
    name = "a free field"
    fingerprint = compute_fingerprint(VERSION)
    audio_format = "foa"
    channel_count = 4
    level_channels = slice(1)
    """W, which is omnidirectional."""
    tap_count = 1
    diffuse_field_power = 1.0

    def compute_early_responses(self, positions: Floats) -> Samples:
        return encode_directions(compute_unit_vectors(positions))[..., None].astype(np.float32)

    def select_path_filters(self, points: Floats) -> PathFilters:
        gains = encode_directions((points.T / compute_lengths(points)).T)
        return PathFilters(np.ones((1, 1), np.float32), gains=gains)

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        return generate_foa_noise(sample_count, rng)


def generate_foa_noise(sample_count: int, rng: Generator) -> Samples:
    """Return 4 x `sample_count` samples of spherically diffuse white noise, with a power of 1 on W."""
    noise = rng.standard_normal((4, sample_count), np.float32)
    noise *= DIFFUSE_FIELD_GAINS
    return noise


def encode_directions(unit_vectors: Floats) -> Floats:
    """Return the channel gains (n x 4) of plane waves from `unit_vectors` (n x 3)."""
    return np.column_stack([np.ones(len(unit_vectors)), *(unit_vectors[:, axis] for axis in CHANNEL_AXES)])


def convert_to_channel_matrix(matrix: Floats) -> Floats:
    """Return the 4 x 4 matrix that has the effect on the channels that the orthogonal `matrix` has on directions."""
    channel_matrix = np.eye(4)
    channel_matrix[1:, 1:] = matrix[np.ix_(CHANNEL_AXES, CHANNEL_AXES)]
    return channel_matrix


def compute_rotation_matrix(azimuth: float, elevation: float) -> Floats:
    """Return the 4 x 4 matrix that moves a source from straight ahead to the direction."""
    axes = [
        compute_unit_vector(azimuth, elevation),
        compute_unit_vector(azimuth + 90, 0),
        compute_unit_vector(azimuth, elevation + 90),
    ]
    return convert_to_channel_matrix(np.column_stack(axes))
