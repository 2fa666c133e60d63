"""Render a room that was measured in FOA for an array or a head."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ..common.types import Bools, Floats, Samples
from ..geometry import create_sphere_grid
from .ambisonics import DIFFUSE_FIELD_GAINS, encode_directions
from .base import Receiver
from .microphone import Microphone, RoomReceiver

DIRECT_SOUND_DURATION = 0.0025
"""Seconds from the start of a measured response, which is 1 ms before the direct sound."""
GRID_SIZE = 1000
FAR_FIELD_DISTANCE = 100
"""Metres."""


@dataclass(frozen=True)
class DecodedRoom(RoomReceiver):
    """The direct sound passes through the response of `microphone`, and the rest through a first-order decoder."""

    foa: Receiver

    @property
    def measured_positions(self) -> Floats | None:
        return self.foa.measured_positions

    def resolve_distance(self, distance: float | None) -> float:
        return self.foa.resolve_distance(distance)

    def resolve_positions(self, positions: Floats) -> Floats:
        return self.foa.resolve_positions(positions)

    def supports_positions(self, positions: Floats) -> Bools:
        is_supported = self.microphone.supports_positions(self.resolve_positions(positions))
        return is_supported & self.foa.supports_positions(positions)

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        (position,) = self.resolve_positions(np.array([[azimuth, elevation, distance or np.nan]])).tolist()
        error = self.foa.find_position_error(azimuth, elevation, distance)
        return error or self.microphone.find_position_error(*position)

    def compute_early_responses(self, positions: Floats) -> Samples:
        measured = self.foa.compute_early_responses(positions)
        tap_count = measured.shape[2] + self.microphone.tap_count - 1
        fft_size = next_fast_len(tap_count, real=True)
        is_direct = np.arange(measured.shape[2]) < DIRECT_SOUND_DURATION * self.sample_rate
        spectra = rfft(self.microphone.compute_early_responses(positions), fft_size)
        spectra *= rfft(measured[:, :1] * is_direct, fft_size)
        reverberation = rfft(measured * ~is_direct, fft_size)
        for channel, filters in enumerate(rfft(_design_decoder(self.microphone), fft_size)):
            spectra += reverberation[:, channel, None] * filters
        return np.asarray(irfft(spectra, fft_size)[..., :tap_count])


@lru_cache(4)
def _design_decoder(microphone: Microphone) -> Samples:
    """Return 4 x channels x taps: the least-squares decoder, equalized to each channel's power in a diffuse field."""
    grid, tap_count = create_sphere_grid(GRID_SIZE), microphone.tap_count
    responses = microphone.compute_path_responses(grid * FAR_FIELD_DISTANCE)
    target_power = np.square(np.abs(rfft(responses, 2 * tap_count))).mean(axis=0)
    spectra = rfft(np.tensordot(np.linalg.pinv(encode_directions(grid)), responses, 1), 2 * tap_count)
    power = np.square(np.abs(spectra) * DIFFUSE_FIELD_GAINS[..., None]).sum(axis=0)
    filters = irfft(spectra * np.sqrt(target_power / (power + 1e-12)))
    return np.asarray(filters[..., :tap_count], np.float32)
