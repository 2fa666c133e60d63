"""Render mono signals at static or changing positions. All mixers use it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from ..audio import mix_into
from ..common.types import Floats, Samples
from ..receivers.base import Position, Receiver
from .convolution import add_convolution, add_time_varying_convolution

VERSION = "1"
"""Part of the fingerprint of every clip that `Spatializer.mix` renders. Change it with any change to that audio."""
POSITIONS_PER_SECOND = 10
CROSSFADE_DURATION = 0.02
"""Seconds in which a moving source passes from one waypoint to the next."""


class Waypoint(NamedTuple):
    """The position of a source from `time` until the next waypoint. Fingerprints depend on the order of the fields."""

    time: float
    """Seconds since the onset of the event."""
    azimuth: float
    elevation: float
    distance: float | None

    @property
    def position(self) -> Position:
        return Position(self.azimuth, self.elevation, self.distance)


def split_trajectory(trajectory: Sequence[Waypoint], length: int, rate: int) -> Iterator[tuple[int, int, Waypoint]]:
    """Yield (start, stop, waypoint) for the waypoints within `length`. All times are in units of 1 / `rate` s."""
    starts = [start for waypoint in trajectory if (start := round(waypoint.time * rate)) < length]
    return zip(starts, [*starts[1:], length], trajectory, strict=False)


class Source(NamedTuple):
    """A mono signal and its positions over time."""

    start: int
    """The index in the mixture of the signal's first sample."""
    signal: Samples
    """At the level that its direct sound has at 1 m."""
    positions: Floats
    """Rows of azimuth, elevation and distance: one for a static source, or else one for each of its position times."""


def compute_position_times(sample_count: int, sample_rate: int) -> Floats:
    """Return the times, in seconds from its start, at which a moving signal of `sample_count` needs a position.

    They are 0.1 s apart, to the nearest sample. The last is at or after the end of the signal.
    """
    hop_size = round(sample_rate / POSITIONS_PER_SECOND)
    return np.arange(-(-sample_count // hop_size) + 1) * hop_size / sample_rate


class Spatializer:
    """Convolves mono signals with the impulse responses of a receiver.

    `render` uses `convolve`, which is `scipy.signal.oaconvolve` or by default `fftconvolve`. They round differently,
    so each mixer keeps to one.
    """

    def __init__(self, receiver: Receiver, convolve: Callable[..., Samples] | None = None) -> None:
        self._receiver = receiver
        self._convolve = convolve
        self._last_response: tuple[Position, Samples] | None = None

    def mix(self, sources: Iterable[Source], sample_count: int) -> Samples:
        """Return channels x `sample_count`: the sum of `sources` with their reverberation.

        A moving source is crossfaded linearly between the responses of successive positions. The amplitude of the
        direct sound is inversely proportional to distance. The positions must be supported by the receiver.
        """
        receiver = self._receiver
        hop_size = round(receiver.sample_rate / POSITIONS_PER_SECOND)
        mixture = np.zeros((receiver.channel_count, sample_count), np.float32)
        late_input = np.zeros((1, sample_count), np.float32)
        late_response = receiver.get_late_response()
        for start, whole_signal, requested_positions in sources:
            signal = np.asarray(whole_signal[: max(0, sample_count - start)], np.float32)
            positions = receiver.resolve_positions(requested_positions)
            if 1 < len(positions) < (count := len(compute_position_times(len(signal), receiver.sample_rate))):
                raise ValueError(
                    f"a signal of {len(signal)} samples needs 1 or {count} positions; got {len(positions)}"
                )
            if not len(signal):
                continue
            if (positions == positions[0]).all():
                positions = positions[:1]
                (response,) = receiver.compute_early_responses(positions) / np.float32(positions[0, 2])
                add_convolution(mixture, start, signal, response)
            else:
                add_time_varying_convolution(
                    mixture, start, signal, positions, receiver.compute_early_spectra, hop_size
                )
            if late_response is not None:
                gains = receiver.compute_late_gains(positions) / positions[:, 2]
                mix_into(late_input, start, _apply_gains(signal, gains.astype(np.float32), hop_size)[None])
        if late_response is not None:
            add_convolution(mixture, 0, late_input[0], late_response)
        return mixture

    def render(self, signal: Samples, trajectory: Sequence[Waypoint]) -> Iterator[tuple[int, Samples]]:
        """Yield (start sample, channels x samples) for each waypoint. Their sum is the spatialized `signal`.

        The amplitude falls with a waypoint's distance, if it has one, and is unchanged at 1 m.
        """
        length, sample_rate = len(signal), self._receiver.sample_rate
        margin = round(CROSSFADE_DURATION / 2 * sample_rate)
        for start, stop, waypoint in split_trajectory(trajectory, length, sample_rate):
            window = range(max(0, start - margin), min(length, stop + margin))
            segment = signal[window.start : window.stop]
            if start > 0 or stop < length:
                fade_in = _compute_ramp(start, window, margin) if start > 0 else np.float32(1)
                fade_out = _compute_ramp(stop, window, margin) if stop < length else np.float32(0)
                segment = segment * (fade_in - fade_out)
            convolve = self._convolve or scipy.signal.fftconvolve
            yield window.start, convolve(segment[None], self._get_response(waypoint.position), axes=1)

    def _get_response(self, position: Position) -> Samples:
        """Simulating a response is slow, and successive sounds of a static source share one."""
        if self._last_response is None or self._last_response[0] != position:
            self._last_response = position, self._receiver.response(*position) / np.float32(position.distance or 1)
        return self._last_response[1]


def _apply_gains(signal: Samples, gains: Samples, hop_size: int) -> Samples:
    """Multiply `signal` by one gain, or by the linear interpolation of gains that are `hop_size` samples apart."""
    if len(gains) == 1:
        return signal * gains
    ramp = np.arange(hop_size, dtype=np.float32) / hop_size
    envelope = gains[:-1, None] + np.diff(gains)[:, None] * ramp
    return np.asarray(signal * envelope.ravel()[: len(signal)])


def _compute_ramp(center: int, window: range, margin: int) -> Samples:
    """Return a gain for each sample of `window` that rises from 0 at `center - margin` to 1 at `center + margin`."""
    return np.asarray(((np.arange(window.start, window.stop) - center) / (2 * margin) + 0.5).clip(0, 1), np.float32)
