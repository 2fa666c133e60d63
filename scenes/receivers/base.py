"""The interface of every receiver.

An argument named `positions` is an array of n x 3: azimuth and elevation in degrees, and distance in metres.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from ..audio import transform_partitions
from ..common.errors import ConfigError
from ..common.types import Array, Bools, Floats, Samples
from ..events import EventTable
from ..geometry import DEFAULT_DISTANCE

if TYPE_CHECKING:
    from ..clip import AudioFormat
    from .array_geometry import MicrophoneArray
    from .hrtf import HrirSet


class Position(NamedTuple):
    """The position of a source relative to the receiver."""

    azimuth: float
    """Degrees; 0 is ahead and positive is left."""
    elevation: float = 0
    """Degrees; positive is up."""
    distance: float | None = None
    """Metres. None stands for the receiver's default."""


class DiffuseNoiseModel(Protocol):
    """The response of a head or a microphone to a diffuse sound field. It suffices for adding noise to recordings."""

    @property
    def fingerprint(self) -> str:
        """A digest of the geometry or the measurements. It is independent of the sample rate."""

    @property
    def level_channels(self) -> slice:
        """The channels on which levels and SNRs are measured."""

    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        """Return channels x samples of diffuse white noise, whose power summed over `level_channels` is 1."""


class Receiver(ABC):
    """A head or a microphone in its room, at one sample rate. It is immutable, picklable and a `DiffuseNoiseModel`.

    A response has an early part for each position, and may have a late part that all positions share. Neither is
    attenuated by distance: the direct sound has the same level everywhere.
    """

    if TYPE_CHECKING:  # read-only, so that a subclass can define each as a field, a constant or a property

        @property
        def name(self) -> str:
            """Display text."""

        @property
        def fingerprint(self) -> str: ...

        @property
        def audio_format(self) -> AudioFormat: ...

        @property
        def channel_count(self) -> int: ...

        @property
        def level_channels(self) -> slice: ...

        @property
        def sample_rate(self) -> int: ...

    truncates_reverberation = False
    """Whether a sound's reverberation ends with its padding in a static scene, as in Trowitzsch et al."""

    @property
    def clip_head(self) -> HrirSet | None:
        """The responses that systems receive as `clip.head`. None unless the format is `binaural`."""
        return None

    @property
    def clip_array(self) -> MicrophoneArray | None:
        """The geometry that systems receive as `clip.array`. None unless the format is `mic`."""
        return None

    @property
    def measured_positions(self) -> Floats | None:
        """The positions of a measured room's responses, if sources are confined to their neighbourhood."""
        return None

    @abstractmethod
    def generate_diffuse_noise(self, sample_count: int, rng: Generator) -> Samples:
        """Return channels x samples of diffuse white noise, whose power summed over `level_channels` is 1."""

    def resolve_distance(self, distance: float | None) -> float:
        """Return the distance in metres at which a source with the requested `distance` is rendered."""
        return distance or DEFAULT_DISTANCE

    def resolve_positions(self, positions: Floats) -> Floats:
        """Return the positions that are rendered, and must be labelled, for the requested `positions`.

        A distance of NaN stands for the default. A measured room substitutes the distances of its measurements.
        """
        resolved = np.array(positions, float)
        resolved[np.isnan(resolved[:, 2]), 2] = self.resolve_distance(None)
        return resolved

    def supports_positions(self, positions: Floats) -> Bools:
        """Return whether a source can be rendered at each of `positions`, whose distances may be NaN."""
        return np.ones(len(positions), bool)

    def find_position_error(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> str | None:
        """Return a message with the values and the cause if a source cannot be rendered at that `Position`."""
        return None

    def find_trajectory_error(self, positions: Floats) -> tuple[int, str] | None:
        """Return the index of the first of `positions` that cannot be rendered, and the message for it."""
        for index in np.flatnonzero(~self.supports_positions(positions)):
            azimuth, elevation, distance = positions[index].tolist()
            if error := self.find_position_error(azimuth, elevation, None if np.isnan(distance) else distance):
                return int(index), error
        return None

    def convert_labels(self, events: EventTable) -> EventTable:
        """Return the reference labels of this format for `events` at their true positions."""
        return events

    @abstractmethod
    def compute_early_responses(self, positions: Floats) -> Samples:
        """Return positions x channels x taps, for resolved `positions`."""

    def compute_early_spectra(self, positions: Floats, block_size: int) -> Sequence[Array]:
        """Return `transform_partitions` of each early response. All have the same number of bins."""
        return list(transform_partitions(self.compute_early_responses(positions), block_size))

    def get_late_response(self) -> Samples | None:
        """Return the late reverberation (channels x taps) that all positions share, if there is any."""
        return None

    def compute_late_gains(self, positions: Floats) -> Floats:
        """Return the amplitude of the late response at each of the resolved `positions`."""
        return np.zeros(len(positions))

    def response(self, azimuth: float, elevation: float = 0, distance: float | None = None) -> Samples:
        """Return the whole impulse response (channels x taps) of that `Position`."""
        if error := self.find_position_error(azimuth, elevation, distance):
            raise ConfigError(error)
        positions = self.resolve_positions(np.array([[azimuth, elevation, distance or np.nan]]))
        early, late = self.compute_early_responses(positions)[0], self.get_late_response()
        if late is None:
            return np.asarray(early)
        response = np.zeros((len(early), max(early.shape[1], late.shape[1])), np.float32)
        response[:, : late.shape[1]] = late * self.compute_late_gains(positions)[0]
        response[:, : early.shape[1]] += early
        return response
