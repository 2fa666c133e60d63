"""Convert directions between spherical coordinates in degrees and Cartesian ones: x ahead, y left, z up."""

import numpy as np

from ..common.types import Array


def convert_to_cartesian(azimuth: Array, elevation: Array) -> tuple[Array, Array, Array]:
    """Return the x, y and z of unit vectors."""
    azimuth, elevation = np.radians(azimuth), np.radians(elevation)
    horizontal_length = np.cos(elevation)
    return np.cos(azimuth) * horizontal_length, np.sin(azimuth) * horizontal_length, np.sin(elevation)


def convert_to_spherical(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
    """Return the azimuth and elevation of vectors of any length.

    As in the official scripts, a zero vector points ahead. The order of operations is also theirs, because rounding
    decides whether an error of exactly 20° is a hit.
    """
    return np.arctan2(y, x) * 180 / np.pi, np.arctan2(z, np.sqrt(x**2 + y**2)) * 180 / np.pi
