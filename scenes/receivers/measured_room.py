"""A room that is measured at many source positions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..audio import transform_partitions
from ..common.types import Array, Bools, Floats, Ints, Samples
from ..geometry import compute_unit_vectors, convert_to_cartesian
from ..rooms import SPEED_OF_SOUND
from .ambisonics import compute_rotation_matrix
from .foa_formats import convert_to_sn3d
from .measured_response import align_response
from .microphone import RoomReceiver
from .response_sets import ResponseSet

FOA_TOLERANCE = 30
"""Degrees by which an FOA response is rotated at most, unless the room sets `tolerance`."""
NATIVE_TOLERANCE = 5
"""Degrees by which a source is moved at most to a response that cannot be rotated."""
DISTANCE_WEIGHT = 10
"""The degrees of direction that count as much as a factor of 2 in distance, when a response is chosen."""
MAX_BATCH_VALUES = 2**20
NOISE_FRAME_DURATION = 0.01
"""Seconds."""
MAX_NOISE_FLOOR_DECAY = 1.4
"""The power ratio between the last two quarters of a response below which they are measurement noise."""


@dataclass(frozen=True)
class MeasuredRoom(RoomReceiver):
    """Uses the nearest response. An FOA response is rotated to the source; otherwise the source is moved to it."""

    responses: ResponseSet = field(compare=False)
    positions: Floats = field(compare=False)
    normalisation: str | None
    """The FOA convention of `responses`, or None if they have the channels of `microphone`."""
    tolerance: float
    """The maximum degrees between a source and its response."""

    @property
    def measured_positions(self) -> Floats:
        return self.positions

    def resolve_distance(self, distance: float | None) -> float:
        """Return the nearest measured distance, in any direction."""
        distances = self.positions[:, 2]
        return float(distances[np.abs(np.log(distances / (distance or self.default_distance))).argmin()])

    def resolve_positions(self, positions: Floats) -> Floats:
        resolved = self.positions[self._find_responses(positions)[0]]
        if self.normalisation:
            resolved[:, :2] = positions[:, :2]
        return resolved

    def supports_positions(self, positions: Floats) -> Bools:
        return self._find_responses(positions)[1] <= self.tolerance

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        (index,), (angle,) = self._find_responses(np.array([[azimuth, elevation, distance or np.nan]]))
        if angle <= self.tolerance:
            return None
        nearest_azimuth, nearest_elevation, _ = self.positions[index]
        return (
            f"{self.name} does not cover azimuth {azimuth:g}, elevation {elevation:g}: the nearest response, at "
            f"azimuth {nearest_azimuth:g}, elevation {nearest_elevation:g}, is {angle:.3g}° away, and the room's "
            f"`tolerance` is {self.tolerance:g}°"
        )

    def compute_early_responses(self, positions: Floats) -> Samples:
        measurements = [_load_response(self, index) for index in self._find_responses(positions)[0].tolist()]
        tap_count = max(measurement.shape[1] for measurement in measurements)
        responses = np.zeros((len(positions), self.channel_count, tap_count), np.float32)
        for response, measurement, position in zip(responses, measurements, positions, strict=True):
            response[:, : measurement.shape[1]] = self._rotate_response(measurement, position)
        return responses

    def compute_early_spectra(self, positions: Floats, block_size: int) -> Sequence[Array]:
        return [
            self._rotate_response(_load_spectra(self, index, block_size), position)
            for index, position in zip(self._find_responses(positions)[0].tolist(), positions, strict=True)
        ]

    def _rotate_response(self, frontal: Array, position: Floats) -> Array:
        """Rotate an FOA response or its spectra, with channels on the first axis, to the direction of `position`."""
        if not self.normalisation:
            return frontal
        rotated = compute_rotation_matrix(*position[:2]).astype(np.float32) @ frontal.reshape(4, -1).view(np.float32)
        return np.asarray(rotated.view(frontal.dtype).reshape(frontal.shape))

    def _find_responses(self, positions: Floats) -> tuple[Ints, Floats]:
        """Return the index of the best response for each position, and the degrees between their directions."""
        measured_vectors, measured_octaves = compute_unit_vectors(self.positions).T, np.log2(self.positions[:, 2])
        indices, errors = np.empty(len(positions), np.int64), np.empty(len(positions))
        batch_size = max(1, MAX_BATCH_VALUES // len(self.positions))
        for start in range(0, len(positions), batch_size):
            rows = slice(start, start + batch_size)
            cosines = compute_unit_vectors(positions[rows]) @ measured_vectors
            angles = np.degrees(np.arccos(cosines.clip(-1, 1))).round(4)
            octaves = np.log2(np.nan_to_num(positions[rows, 2:], nan=self.default_distance))
            costs = angles + np.where(
                angles <= self.tolerance, DISTANCE_WEIGHT * np.abs(octaves - measured_octaves), 1e3
            )
            indices[rows] = costs.argmin(axis=1)
            errors[rows] = angles[np.arange(len(angles)), indices[rows]]
        return indices, errors


@lru_cache(64)
def _load_response(room: MeasuredRoom, index: int) -> Samples:
    """Return channels x taps, with the direct sound at its free-field level. FOA is rotated to straight ahead."""
    ((channels, file_rate),) = room.responses.read_responses([index])
    channels = _remove_noise_floor(channels[: room.channel_count], file_rate)
    response, direct_sound = align_response(channels, file_rate, room.sample_rate, room.level_channels)
    if room.normalisation:
        response = compute_rotation_matrix(*room.positions[index, :2]).T @ convert_to_sn3d(response, room.normalisation)
    if array := room.clip_array:
        direct_sound = slice(direct_sound.stop + round(2 * array.radius / SPEED_OF_SOUND * room.sample_rate))
    free_field = room.microphone.compute_path_responses(convert_to_cartesian(room.positions[[index]]))[0]
    gain = np.linalg.norm(free_field[room.level_channels]) / np.linalg.norm(response[room.level_channels, direct_sound])
    return np.ascontiguousarray(response * gain, np.float32)


@lru_cache(64)
def _load_spectra(room: MeasuredRoom, index: int, block_size: int) -> Array:
    """A response is padded to at least one block, so that all have the same FFT size."""
    response = _load_response(room, index)
    return transform_partitions(np.pad(response, [(0, 0), (0, max(0, block_size - response.shape[1]))]), block_size)


def _remove_noise_floor(channels: Samples, sample_rate: int) -> Samples:
    """If the second half of a response does not decay, subtract its offset and cut the response where it meets it."""
    frame_size, half = round(NOISE_FRAME_DURATION * sample_rate), channels.shape[1] // 2
    frame_count = channels.shape[1] // frame_size
    if frame_count < 16:
        return channels
    centred = channels - channels[:, half:].mean(axis=1, keepdims=True)
    power = np.square(centred[:, : frame_count * frame_size]).sum(axis=0).reshape(frame_count, -1).mean(axis=1)
    third_quarter, last_quarter = map(np.median, np.array_split(power[frame_count // 2 :], 2))
    if not last_quarter or third_quarter > MAX_NOISE_FLOOR_DECAY * last_quarter:
        return channels
    # The decay ends where the power that has accumulated above twice the floor is greatest.
    excess = np.cumsum(power.astype(float) - 2 * last_quarter)
    return np.asarray(centred[:, : (excess.argmax() + 2) * frame_size])
