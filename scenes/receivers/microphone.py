"""A receiver in free field, and the base class of those that put one in a room."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from ..common.types import Floats, Ints, Samples
from .base import Receiver

if TYPE_CHECKING:
    from ..clip import AudioFormat
    from .array_geometry import MicrophoneArray
    from .hrtf import HrirSet


class PathFilters(NamedTuple):
    """The filter of each channel for each of many waves. All fields but `table` broadcast to paths x channels."""

    table: Samples
    """Rows x taps."""
    rows: Ints | int = 0
    gains: Floats | float = 1.0
    delays: Ints | int = 0
    """Samples."""


class Microphone(Receiver):
    """A head or a microphone in free field. Its early responses are the direct sound."""

    @property
    @abstractmethod
    def tap_count(self) -> int:
        """The length of a response."""

    @property
    @abstractmethod
    def diffuse_field_power(self) -> float:
        """The energy of a response, summed over `level_channels` and averaged over directions."""

    @abstractmethod
    def select_path_filters(self, points: Floats) -> PathFilters:
        """Return the filters for waves from `points` (n x 3, metres) in any direction. They may be quantized."""

    def add_paths(self, responses: Samples, indices: Ints, points: Floats, amplitudes: Floats, delays: Ints) -> None:
        """Add waves to `responses` (n x channels x taps), which must have `tap_count` taps after each delay.

        Each wave has an index into `responses`, a point of origin, an amplitude and a delay in samples.
        """
        from .path_kernels import add_filters  # numba is slow to import

        table, *channel_values = self.select_path_filters(points)
        rows, gains, channel_delays = (np.broadcast_to(v, (len(points), self.channel_count)) for v in channel_values)
        add_filters(responses, (indices, amplitudes, delays), table, rows, gains, channel_delays)

    def compute_path_responses(self, points: Floats) -> Samples:
        """Return n x channels x taps for sources at `points` (n x 3, metres), including unsupported directions."""
        count = len(points)
        responses = np.zeros((count, self.channel_count, self.tap_count), np.float32)
        self.add_paths(responses, np.arange(count), points, np.ones(count), np.zeros(count, np.int64))
        return responses


@dataclass(frozen=True)
class RoomReceiver(Receiver):
    """A receiver with the format and the diffuse noise of `microphone`."""

    name: str
    fingerprint: str
    microphone: Microphone
    default_distance: float
    """Metres."""

    @cached_property
    def audio_format(self) -> AudioFormat:
        return self.microphone.audio_format

    @cached_property
    def channel_count(self) -> int:
        return self.microphone.channel_count

    @cached_property
    def level_channels(self) -> slice:
        return self.microphone.level_channels

    @cached_property
    def sample_rate(self) -> int:
        return self.microphone.sample_rate

    @property
    def clip_head(self) -> HrirSet | None:
        return self.microphone.clip_head

    @property
    def clip_array(self) -> MicrophoneArray | None:
        return self.microphone.clip_array

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        return self.microphone.generate_diffuse_noise(sample_count, rng)

    def resolve_distance(self, distance: float | None) -> float:
        return distance or self.default_distance
