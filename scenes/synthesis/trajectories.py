"""Trajectories: the waypoints of a source, and the rule that gives its position between them."""

from collections.abc import Sequence
from math import cos, radians
from typing import Literal

import numpy as np

from ..common.types import Floats
from ..geometry import convert_to_cartesian, convert_to_spherical, wrap_azimuth
from .spatializer import POSITIONS_PER_SECOND, Waypoint

Interpolation = Literal["step", "arc", "line"]
"""Between waypoints, a source stays where it is, changes its angles and distance linearly, or moves straight."""
MAX_SPEED = 360
"""Degrees per second."""


def convert_to_positions(trajectory: Sequence[Waypoint]) -> Floats:
    """Return n x 3: the azimuth, elevation and distance of each waypoint. An unknown distance is NaN."""
    return np.array([waypoint[1:] for waypoint in trajectory], float).reshape(-1, 3)


def interpolate_positions(
    trajectory: Sequence[Waypoint], interpolation: Interpolation, times: Floats, default_distance: float
) -> Floats:
    """Return the position (azimuth, elevation, distance) at each of `times`, in seconds since the onset.

    A source rests before its first waypoint and after its last. The azimuths of an arc are not wrapped, so one from
    0 to 720 makes two turns. `default_distance` is for waypoints without a distance.
    """
    waypoint_times, positions = [waypoint.time for waypoint in trajectory], convert_to_positions(trajectory)
    positions[np.isnan(positions[:, 2]), 2] = default_distance
    if interpolation == "step":
        return np.asarray(positions[np.maximum(np.searchsorted(waypoint_times, times, "right") - 1, 0)])
    coordinates = convert_to_cartesian(positions) if interpolation == "line" else positions
    interpolated = np.column_stack([np.interp(times, waypoint_times, column) for column in coordinates.T])
    if interpolation == "line":
        return convert_to_spherical(interpolated)
    interpolated[:, 0] = wrap_azimuth(interpolated[:, 0])
    return interpolated


def compute_azimuth_rate(speed: float, elevation: float) -> float:
    """Return the degrees of azimuth per second at which a source at `elevation` covers `speed` degrees of arc.

    Near a pole, the rate is limited to one turn per second.
    """
    # Rounded, because it enters fingerprints, and the last digit of a cosine differs between platforms.
    return round(float(max(-MAX_SPEED, min(speed / cos(radians(elevation)), MAX_SPEED))), 9)


def create_arc(start: Waypoint, azimuth_rate: float, duration: float) -> tuple[Waypoint, ...]:
    """Return an arc around the vertical axis that lasts `duration` seconds. A positive rate turns to the left."""
    end_time = duration + 1 / POSITIONS_PER_SECOND  # the spatializer's last position is after the signal's end
    return start._replace(time=0), start._replace(time=end_time, azimuth=start.azimuth + azimuth_rate * end_time)


def unwrap_azimuths(trajectory: Sequence[Waypoint]) -> tuple[Waypoint, ...]:
    """Return `trajectory` with each turn in the shorter direction. A difference of 360° is a full turn."""
    steps = np.diff([waypoint.azimuth for waypoint in trajectory])
    steps = np.where(steps % 180 == 0, steps, wrap_azimuth(steps))
    azimuths = wrap_azimuth(trajectory[0].azimuth) + np.cumulative_sum(steps, include_initial=True)
    return tuple(one._replace(azimuth=azimuth) for one, azimuth in zip(trajectory, azimuths.tolist(), strict=True))
