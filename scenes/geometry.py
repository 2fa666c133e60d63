"""Directions in degrees: 0 is ahead, a positive azimuth is left, and a positive elevation is up."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from .common.types import Floats

DEFAULT_DISTANCE = 1.5
"""Metres to a source for which neither its event nor its room gives a distance."""

Azimuth = Annotated[float, Field(ge=-360, le=360)]
Elevation = Annotated[float, Field(ge=-90, le=90)]


def wrap_azimuth(azimuth: ArrayLike) -> Floats:
    """Map `azimuth` to (-180, 180]."""
    degrees = np.asarray(azimuth, np.float64)
    return np.asarray(degrees - 360 * np.ceil((degrees - 180) / 360))


def compute_azimuth_distance(first: ArrayLike, second: ArrayLike) -> Floats:
    """Return the absolute circular difference of two azimuths, from 0 to 180."""
    return np.abs(wrap_azimuth(np.subtract(first, second)))


def compute_unit_vector(azimuth: float, elevation: float) -> Floats:
    """Return the direction as x (ahead), y (left) and z (up)."""
    azimuth_radians, elevation_radians = np.radians(azimuth), np.radians(elevation)
    horizontal_length = np.cos(elevation_radians)
    x = np.cos(azimuth_radians) * horizontal_length
    y = np.sin(azimuth_radians) * horizontal_length
    return np.array([x, y, np.sin(elevation_radians)])


def compute_unit_vectors(positions: Floats) -> Floats:
    """Return n x 3 unit vectors for `positions`, whose first two columns are azimuth and elevation."""
    azimuth, elevation = np.radians(positions[:, :2]).T
    horizontal_length = np.cos(elevation)
    x, y = np.cos(azimuth) * horizontal_length, np.sin(azimuth) * horizontal_length
    return np.column_stack([x, y, np.sin(elevation)])


def compute_lengths(vectors: Floats) -> Floats:
    """Return the Euclidean norms along the last axis. For many short vectors it is faster than `linalg.norm`."""
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))


def convert_to_cartesian(positions: Floats) -> Floats:
    """Convert n x 3 rows of azimuth, elevation and distance to x (ahead), y (left) and z (up)."""
    return compute_unit_vectors(positions) * positions[:, 2:]


def convert_to_spherical(points: Floats) -> Floats:
    """Convert n x 3 rows of x (ahead), y (left) and z (up) to azimuth, elevation and distance."""
    x, y, z = points.T
    azimuth, elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return np.column_stack([azimuth, elevation, compute_lengths(points)])


def create_sphere_grid(count: int) -> Floats:
    """Return `count` x 3 unit vectors that cover the sphere almost uniformly, on a Fibonacci spiral."""
    indices = np.arange(count) + 0.5
    elevations = np.degrees(np.arcsin(1 - 2 * indices / count))
    return compute_unit_vectors(np.column_stack([indices * 180 * (3 - np.sqrt(5)), elevations]))


def create_angle_grid(bounds: tuple[float, float], step: float) -> Floats:
    """Return the angles from the lower of `bounds` to the higher one, inclusive, at intervals of `step`."""
    return np.arange(min(bounds), max(bounds) + 1e-9, step, dtype=np.float64).round(6)
