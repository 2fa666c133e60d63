"""Measure directions in FOA signals, independently of the renderer."""

from itertools import product

import numpy as np

SPHERE_DIRECTIONS = list(product(range(-180, 180, 50), (-80, -30, 0, 20, 60)))


def estimate_direction(channels):
    """Return the azimuth and elevation in degrees of the intensity vector of W, Y, Z, X x samples."""
    y, z, x = channels[1:].astype(float) @ channels[0]
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


def compute_angle(first, second):
    """Return the angle in degrees between two (azimuth, elevation) pairs."""
    azimuths, elevations = np.radians([first, second]).T
    cosine = np.sin(elevations).prod() + np.cos(elevations).prod() * np.cos(azimuths[0] - azimuths[1])
    return np.degrees(np.arccos(min(1, cosine)))
