"""The geometry of a microphone array, as benchmark files give it and as systems receive it."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..common.hashing import compute_fingerprint
from ..common.types import Floats
from ..common.yaml_config import Schema
from ..geometry import compute_lengths, compute_unit_vectors

MAX_CHANNEL_COUNT = 128
MAX_RADIUS = 3
"""Metres from the origin to a microphone."""
SPHERE_RADIUS_RANGE = (0.005, 0.25)
"""Metres."""
DCASE_RADIUS = 0.042
"""Metres: the rigid sphere of an Eigenmike."""
DCASE_DIRECTIONS = np.array([(45.0, 35), (-45, -35), (135, -35), (-135, 35)])
"""The azimuth and elevation of each capsule."""


class MicrophoneArray(Schema):
    """Omnidirectional microphones around the origin, from which the positions of sources are measured."""

    shorthand = "positions"

    positions: Annotated[tuple[tuple[float, float, float], ...], Field(min_length=1, max_length=MAX_CHANNEL_COUNT)]
    """For each channel, metres ahead (x), left (y) and up (z)."""
    rigid_sphere: bool = False
    """Whether the microphones are on the surface of a rigid sphere around the origin, and not in open air."""

    @model_validator(mode="after")
    def _validate_radii(self) -> Self:
        radii = compute_lengths(self.coordinates)
        if self.radius > MAX_RADIUS:
            raise ValueError(
                f"positions must be in metres and within {MAX_RADIUS} m of the origin; "
                f"got {list(self.positions[radii.argmax()])}"
            )
        low, high = SPHERE_RADIUS_RANGE
        if self.rigid_sphere and not (low <= self.radius <= high and radii.min() >= 0.95 * self.radius):
            raise ValueError(
                f"rigid_sphere requires positions at one distance from the origin, between {low} and {high} m; "
                f"got {radii.min():.3g} to {self.radius:.3g} m"
            )
        return self

    @property
    def coordinates(self) -> Floats:
        """`positions` as an array of channels x 3."""
        return np.array(self.positions)

    @property
    def channel_count(self) -> int:
        return len(self.positions)

    @property
    def radius(self) -> float:
        """Metres from the origin to the farthest microphone."""
        return float(compute_lengths(self.coordinates).max())

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint((self.coordinates.round(9) + 0.0).tolist(), self.rigid_sphere)


DCASE_ARRAY = MicrophoneArray(
    positions=(DCASE_RADIUS * compute_unit_vectors(DCASE_DIRECTIONS)).round(12).tolist(), rigid_sphere=True
)
"""The tetrahedral array of the DCASE datasets, which is the default of the format `mic`."""
