"""A room that one measured FOA response represents."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..audio import resample
from ..common.errors import DataError
from ..common.types import Floats, Samples
from ..rooms import MAX_RESPONSE_DURATION
from ..sounds.loading import read_channels
from .ambisonics import compute_rotation_matrix
from .foa_formats import ANALYSIS_SAMPLE_RATE, convert_to_sn3d, find_direct_sound_error
from .microphone import RoomReceiver


@dataclass(frozen=True)
class MeasuredRoomFoa(RoomReceiver):
    """Rotates one measured response, reflections included, to each direction."""

    path: Path
    direction: tuple[float, float]
    """The azimuth and elevation of the measured source."""
    normalisation: str

    def resolve_distance(self, distance: float | None) -> float:
        """Return the distance of the measurement, whatever `distance` is."""
        return self.default_distance

    def resolve_positions(self, positions: Floats) -> Floats:
        return np.column_stack([positions[:, :2], np.full(len(positions), self.default_distance)])

    def compute_early_responses(self, positions: Floats) -> Samples:
        response = load_frontal_response(self)
        return np.array([compute_rotation_matrix(*angles) @ response for angles in positions[:, :2]], np.float32)


@lru_cache(16)
def load_frontal_response(receiver: MeasuredRoomFoa) -> Floats:
    """Read and validate the measured response. Return it (4 x taps) in SN3D, rotated to azimuth and elevation 0."""
    path, normalisation = receiver.path, receiver.normalisation
    channels, file_rate = read_channels(path, MAX_RESPONSE_DURATION)
    if len(channels) != 4:
        raise DataError(f"{path}: {len(channels)} channel(s), but an FOA response has 4: W, Y, Z and X")
    if not channels[0].any():
        raise DataError(f"{path}: the W channel is silent")
    response, direct_sound = align_response(channels, file_rate, ANALYSIS_SAMPLE_RATE, slice(1))
    advice = "`azimuth` and `elevation` to the direction of the measured source"
    if error := find_direct_sound_error(response[:, direct_sound], normalisation, receiver.direction, advice):
        raise DataError(f"{path}: {error}")
    if receiver.sample_rate != ANALYSIS_SAMPLE_RATE:
        response, direct_sound = align_response(channels, file_rate, receiver.sample_rate, slice(1))
    response = convert_to_sn3d(response, normalisation)
    response /= np.linalg.norm(response[0, direct_sound])
    return np.asarray(compute_rotation_matrix(*receiver.direction).T @ response)


def align_response(channels: Samples, from_rate: int, to_rate: int, level_channels: slice) -> tuple[Floats, slice]:
    """Resample a response and start it 1 ms before its arrival. Also return the taps within 1 ms of the arrival."""
    padding = from_rate // 500
    response = resample(np.pad(channels, [(0, 0), (padding, padding)]), from_rate, to_rate).astype(float)
    margin = to_rate // 1000
    return response[:, max(0, find_arrival(response[level_channels]) - margin) :], slice(2 * margin + 1)


def find_arrival(response: Floats | Samples) -> int:
    """Return the first tap at which a channel reaches half of the peak, which may belong to a reflection."""
    envelope = np.abs(response).max(axis=0)
    return int(np.argmax(envelope >= envelope.max() / 2))
