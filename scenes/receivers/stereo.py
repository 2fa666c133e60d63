"""The stereo format of DCASE 2025: the channels W + Y and W - Y of FOA, with folded azimuths and onscreen flags."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from ..common.hashing import compute_fingerprint
from ..common.types import Bools, Floats, Samples
from ..events import EventTable
from ..geometry import compute_unit_vectors, wrap_azimuth
from .base import Receiver
from .dcase_arrays import MidSideStereo

SCREEN_HALF_WIDTH = np.tan(np.radians(50))
"""At a distance of 1 from a level pinhole camera that faces ahead and covers 100°."""
SCREEN_HALF_HEIGHT = SCREEN_HALF_WIDTH * 9 / 16


@dataclass(frozen=True)
class Stereo(Receiver):
    """A pair of coincident cardioids that face left and right, in the room of `foa`."""

    foa: Receiver
    audio_format = "stereo"
    channel_count = 2
    level_channels = slice(2)

    @cached_property
    def name(self) -> str:
        return self.foa.name

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(MidSideStereo.fingerprint, self.foa.fingerprint)

    @cached_property
    def sample_rate(self) -> int:
        return self.foa.sample_rate

    @property
    def measured_positions(self) -> Floats | None:
        return self.foa.measured_positions

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        return MidSideStereo().generate_diffuse_noise(sample_count, rng)

    def resolve_distance(self, distance: float | None) -> float:
        return self.foa.resolve_distance(distance)

    def resolve_positions(self, positions: Floats) -> Floats:
        return self.foa.resolve_positions(positions)

    def supports_positions(self, positions: Floats) -> Bools:
        return self.foa.supports_positions(positions)

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        return self.foa.find_position_error(azimuth, elevation, distance)

    def convert_labels(self, events: EventTable) -> EventTable:
        """Flag the events on screen, mirror those behind the microphone to the front, and set all elevations to 0."""
        azimuth = wrap_azimuth(events.azimuth)
        x, y, z = compute_unit_vectors(np.column_stack([azimuth, events.elevation])).T
        margin = np.minimum(SCREEN_HALF_WIDTH * x - np.abs(y), SCREEN_HALF_HEIGHT * x - np.abs(z))
        return replace(
            events,
            azimuth=np.where(np.abs(azimuth) > 90, np.copysign(180, azimuth) - azimuth, azimuth),
            elevation=np.zeros(len(events)),
            onscreen=(margin > -1e-9).astype(float),
        )

    def compute_early_responses(self, positions: Floats) -> Samples:
        return _downmix_foa(self.foa.compute_early_responses(positions))

    def get_late_response(self) -> Samples | None:
        late_response = self.foa.get_late_response()
        return None if late_response is None else _downmix_foa(late_response)

    def compute_late_gains(self, positions: Floats) -> Floats:
        return self.foa.compute_late_gains(positions)

    def response(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> Samples:
        return _downmix_foa(self.foa.response(azimuth, elevation, distance))


def _downmix_foa(responses: Samples) -> Samples:
    """The last two axes of `responses` are channels and taps."""
    mid, side = responses[..., 0, :], responses[..., 1, :]
    return np.stack([mid + side, mid - side], axis=-2)
