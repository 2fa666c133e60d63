"""Permutations and sign changes of channels that are equivalent to rotating or mirroring the scene."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..common.types import Floats, Samples
from ..geometry import wrap_azimuth
from .ambisonics import convert_to_channel_matrix
from .array_geometry import DCASE_ARRAY, MicrophoneArray

if TYPE_CHECKING:
    from ..clip import AudioFormat

POSITION_TOLERANCE = 1e-4
"""Metres within which a transformed microphone coincides with another."""


@dataclass(frozen=True)
class ChannelSwap:
    """New channel i is `signs[i]` times old channel `order[i]`. Distances and onscreen flags do not change."""

    order: tuple[int, ...]
    signs: tuple[int, ...]
    azimuth_sign: int
    azimuth_offset: int
    """Degrees, added after `azimuth_sign` is applied."""
    elevation_sign: int

    @property
    def matrix(self) -> Floats:
        """The 3 x 3 matrix that takes a source's old Cartesian column vector to its new one."""
        return _compute_matrix(self.azimuth_sign, self.azimuth_offset, self.elevation_sign)

    def transform_audio(self, audio: Samples) -> Samples:
        """Return the swapped copy of `audio`, whose last axis is the channels."""
        return audio[..., self.order] * np.array(self.signs, audio.dtype)

    def transform_directions(self, azimuth: ArrayLike, elevation: ArrayLike) -> tuple[Floats, Floats]:
        """Return the azimuth and the elevation in degrees that a source has after the swap."""
        new_azimuth = wrap_azimuth(self.azimuth_sign * np.asarray(azimuth, float) + self.azimuth_offset)
        return new_azimuth, self.elevation_sign * np.asarray(elevation, float) + 0.0


@lru_cache(16)
def list_channel_swaps(audio_format: AudioFormat, array: MicrophoneArray | None = None) -> tuple[ChannelSwap, ...]:
    """Return the swaps of a format, starting with the identity.

    FOA has 16: quarter turns, with or without mirroring left to right and top to bottom. `mic` has those of them that
    map `array` onto itself, which are 8 for the default DCASE array. Stereo and binaural audio can be mirrored left to
    right, which assumes a symmetric head.
    """
    if audio_format in ("binaural", "stereo"):
        return ChannelSwap((0, 1), (1, 1), 1, 0, 1), ChannelSwap((1, 0), (1, 1), -1, 0, 1)
    swaps = []
    for elevation_sign, azimuth_sign, azimuth_offset in product((1, -1), (1, -1), (0, 90, 180, -90)):
        transform = azimuth_sign, azimuth_offset, elevation_sign
        matrix = _compute_matrix(*transform)
        if audio_format == "foa":
            channel_matrix = convert_to_channel_matrix(matrix)
            order, signs = np.abs(channel_matrix).argmax(axis=1), channel_matrix.sum(axis=1).astype(int)
            swaps.append(ChannelSwap(tuple(order.tolist()), tuple(signs.tolist()), *transform))
        elif permutation := _find_permutation((array or DCASE_ARRAY).coordinates, matrix):
            swaps.append(ChannelSwap(permutation, (1,) * len(permutation), *transform))
    return tuple(swaps)


def _compute_matrix(azimuth_sign: int, azimuth_offset: int, elevation_sign: int) -> Floats:
    cosine, sine = np.rint([np.cos(np.radians(azimuth_offset)), np.sin(np.radians(azimuth_offset))])
    return np.array([[cosine, -sine * azimuth_sign, 0], [sine, cosine * azimuth_sign, 0], [0, 0, elevation_sign]])


def _find_permutation(coordinates: Floats, matrix: Floats) -> tuple[int, ...] | None:
    """Return, for each microphone, the one that `matrix` moves to its position. None if the array is not invariant."""
    order: list[int] = []
    for is_match in np.linalg.norm(coordinates[:, None] - coordinates @ matrix.T, axis=2) < POSITION_TOLERANCE:
        is_match[order] = False  # microphones may coincide
        if not is_match.any():
            return None
        order.append(int(is_match.argmax()))
    return tuple(order)
