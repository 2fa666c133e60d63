"""The schema of a room, and the acoustics of a simulated one."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from .common.types import Bools, Floats
from .common.yaml_config import Schema
from .geometry import DEFAULT_DISTANCE, Azimuth, Elevation

SPEED_OF_SOUND = 343.0
"""Metres per second."""
EARLY_REFLECTION_DURATION = 0.05
"""Seconds after the direct sound in which reflections are image sources. Later, the field is diffuse."""
MAX_RESPONSE_DURATION = 10
"""Seconds."""
RT60_DECAY = 6 * np.log(10)
"""The natural logarithm of a power ratio of 60 dB."""
DISTANCE_RANGE = (0.1, 100)
"""Metres."""
BAND_TRANSITION_OCTAVES = 0.25

Coordinates = tuple[float, float, float]
"""Metres ahead, left and up."""
SideLength = Annotated[float, Field(ge=2, le=200)]
Distance = Annotated[float, Field(ge=DISTANCE_RANGE[0], le=DISTANCE_RANGE[1])]
Rt60 = Annotated[float, Field(ge=0.05, le=MAX_RESPONSE_DURATION)]
Rt60ByBand = Annotated[dict[Annotated[float, Field(ge=20, le=24_000)], Rt60], Field(min_length=1, max_length=32)]
"""Seconds by the centre frequency of the band in Hz."""


def _parse_rt60(value: Any) -> Any:
    """Select the type by the value, so that an error concerns only that one."""
    if isinstance(value, list):
        raise ValueError(
            f"expected seconds, or seconds by frequency in Hz such as {{250: 0.8, 4000: 0.4}}; got {value}"
        )
    return TypeAdapter(Rt60ByBand if isinstance(value, dict) else Rt60 | None).validate_python(value)


class Room(Schema):
    """A simulated room with `size` and `rt60`, or the measured responses in `file`."""

    size: tuple[SideLength, SideLength, SideLength] | None = None
    """Metres from back to front, from right to left, and from floor to ceiling."""
    rt60: Annotated[float | dict[float, float] | None, BeforeValidator(_parse_rt60)] = None
    """The reverberation time in seconds, 0.05 to 10, or seconds by band in Hz, such as `{250: 0.8, 4000: 0.4}`."""
    position: Coordinates | None = None
    """The receiver's offset in metres from the back right corner of the floor. By default just off the centre, and at
    most 1.5 m up."""
    file: str | None = None
    """One FOA response, a SOFA file, or a directory of responses. Each lasts up to 10 s, at any sample rate."""
    table: str | None = None
    """The table of positions, relative to the directory. The default is the only one in it, or else in its parent."""
    tolerance: Annotated[float, Field(gt=0, le=180)] | None = None
    """For a set of responses, the largest angle in degrees between a source and its response. By default 30 for FOA,
    and otherwise 5."""
    azimuth: Azimuth = 0
    """For one response, the azimuth of the measured source in degrees."""
    elevation: Elevation = 0
    """Likewise, its elevation."""
    normalisation: Literal["sn3d", "n3d", "fuma", "SN3D", "N3D", "FuMa", "FUMA"] | None = None
    """Of measured FOA. SN3D and N3D have the channels W, Y, Z, X; FuMa has W, X, Y, Z, with W at -3 dB. By default FuMa
    for a file with an AMB header, and otherwise SN3D."""
    distance: Distance = DEFAULT_DISTANCE
    """Metres to a source or a measured response that has no distance of its own."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if self.file:
            if self.size or self.rt60 or self.position:
                raise ValueError("size, rt60 and position describe a simulated room, and cannot be combined with file")
        elif not (self.size and self.rt60):
            raise ValueError("give size and rt60 for a simulated room, or file for a measured response")
        elif self.azimuth or self.elevation or (self.normalisation or "sn3d").lower() != "sn3d":
            raise ValueError("azimuth, elevation and normalisation describe a measured response, and require file")
        elif self.table or self.tolerance:
            raise ValueError("table and tolerance describe a set of measured responses, and require file")
        elif not ShoeboxRoom.from_dimensions(self.size, self.rt60, self.position).is_inside(np.zeros(3)):
            raise ValueError(f"position is outside the room: expected less than {self.size} m, got {self.position}")
        return self


@dataclass(frozen=True)
class ShoeboxRoom:
    """A room whose six walls have the same absorption. Coordinates are relative to the microphone."""

    size: Coordinates
    band_frequencies: tuple[float, ...]
    """Ascending centre frequencies in Hz. Each frequency belongs to the nearest band on a logarithmic scale."""
    rt60s: tuple[float, ...]
    """Seconds, for each band."""
    position: Coordinates
    """The microphone's offset from the back right corner of the floor."""

    @classmethod
    def from_dimensions(
        cls, size: Coordinates, rt60: float | dict[float, float], position: Coordinates | None
    ) -> ShoeboxRoom:
        """Create a room. The default `position` is off centre, so that opposite reflections do not coincide."""
        frequencies, rt60s = zip(*sorted(rt60.items() if isinstance(rt60, dict) else [(1000, rt60)]), strict=True)
        return cls(size, frequencies, rt60s, position or (0.47 * size[0], 0.52 * size[1], min(1.5, 0.45 * size[2])))

    def describe(self) -> str:
        """Return display text."""
        rt60 = " to ".join(f"{seconds:g}" for seconds in sorted({min(self.rt60s), max(self.rt60s)}))
        size = " x ".join(f"{length:g}" for length in self.size)
        return f"a simulated room of {size} m with an RT60 of {rt60} s"

    def is_inside(self, points: Floats) -> Bools:
        """Return whether each of `points`, whose last axis has 3 coordinates, is inside the room."""
        offsets_from_corner = points + self.position
        return np.asarray(((offsets_from_corner > 0) & (offsets_from_corner < self.size)).all(axis=-1))

    def compute_band_weights(self, frequencies: Floats) -> Floats:
        """Return bands x `frequencies` (Hz): amplitude weights that sum to 1."""
        centres = np.log2(self.band_frequencies)
        edges = np.array([-np.inf, *(centres[:-1] + centres[1:]) / 2, np.inf])
        steps = ((np.log2(np.maximum(frequencies, 1)) - edges[:, None]) / BAND_TRANSITION_OCTAVES + 0.5).clip(0, 1)
        return np.asarray(-np.diff(np.sin(np.pi / 2 * steps) ** 2, axis=0))

    def compute_reflection_coefficients(self) -> Floats:
        """Return the fraction of the amplitude that a wall reflects, for each band."""
        return np.exp(-self._compute_wall_attenuations() / 2).clip(1e-6)

    def compute_image_sources(self, source: Floats) -> tuple[Floats, Floats]:
        """Return the coordinates (3 x n) of `source` and its early images, and their amplitudes in the first band."""
        import pyroomacoustics

        max_path_length = np.linalg.norm(source) + SPEED_OF_SOUND * EARLY_REFLECTION_DURATION
        absorption = -np.expm1(-self._compute_wall_attenuations()[0])
        max_order = int(max_path_length * np.linalg.norm(1 / np.array(self.size))) + 3
        room = pyroomacoustics.ShoeBox(self.size, materials=pyroomacoustics.Material(absorption), max_order=max_order)
        room.add_source(source + self.position).add_microphone(self.position).image_source_model()
        images = room.sources[0].images - np.array(self.position)[:, None]
        is_early = np.linalg.norm(images, axis=0) < max_path_length
        return images[:, is_early], room.sources[0].damping[0, is_early]

    def compute_tail_envelopes(self, distance: float, sample_rate: int) -> Floats:
        """Return bands x samples: the diffuse field's amplitude after a direct sound of amplitude 1 / `distance`."""
        times = np.arange(round((EARLY_REFLECTION_DURATION + max(self.rt60s)) * sample_rate)) / sample_rate
        # There is one image per room volume, so their growing density cancels their spherical spreading.
        undamped_power = 4 * np.pi * SPEED_OF_SOUND / (np.prod(self.size) * sample_rate)
        rt60s = np.array(self.rt60s)[:, None]
        power = undamped_power * np.exp(-RT60_DECAY * (times + distance / SPEED_OF_SOUND) / rt60s)
        return np.asarray(np.sqrt(power) * (times >= EARLY_REFLECTION_DURATION))

    def _compute_wall_attenuations(self) -> Floats:
        """Return the natural logarithm of the ratio of incident to reflected power, for each band."""
        walls_per_metre = 1 / np.array(self.size)
        # Eyring's formula: on average, a ray meets half the sum of `walls_per_metre` in each metre.
        return np.asarray(RT60_DECAY / (SPEED_OF_SOUND * np.array(self.rt60s) * walls_per_metre.sum() / 2))
