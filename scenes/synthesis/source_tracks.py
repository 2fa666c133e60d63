"""Mix the separately rendered sources of a static scene, and derive the activity of each source in each block."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..audio import (
    ACTIVITY_THRESHOLD,
    CELLS_PER_SECOND,
    HOPS_PER_SECOND,
    compute_active_power,
    compute_cell_energies,
    compute_frame_power,
    compute_reference_power,
)
from ..blocks import TIME_EPSILON, compute_block_times
from ..clip import Rendering
from ..common.hashing import compute_fingerprint
from ..common.types import Floats, Samples
from ..events import EventTable
from ..ground_truth import StaticSceneTruth
from ..receivers.base import Receiver


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceTracks:
    """The sources of one clip before mixing, which all SNRs of a layout share. Source 0 is the target."""

    key: str
    """A fingerprint of the seed, the layout and the target."""
    classes: tuple[str, ...]
    azimuths: tuple[float, ...]
    events: EventTable
    duration: float
    """Seconds."""
    signals: Samples
    """Sources x channels x samples."""
    noise: Samples | None
    """Channels x samples, scaled for a mixture whose active power is 1."""
    receiver: Receiver

    def mix(self, snrs_db: Sequence[float]) -> Rendering:
        """Mix with the target `snrs_db` above each distractor, and scale the loudest level channel to an RMS of 1."""
        sample_rate = self.receiver.sample_rate
        power_gains = self._compute_power_gains(snrs_db)
        mixture = np.einsum("s,sct->ct", np.sqrt(power_gains, dtype=np.float32), self.signals)
        if self.noise is not None:
            mixture += self.noise * np.float32(
                compute_active_power(self._measure_energies(mixture), sample_rate) ** 0.5
            )
        max_power = self._measure_energies(mixture).mean(axis=1).max() / (sample_rate / CELLS_PER_SECOND)
        mixture *= np.float32(max_power**-0.5)
        mixture.flags.writeable = False

        is_active = self._relative_block_power * power_gains > ACTIVITY_THRESHOLD
        truth = StaticSceneTruth(self.classes, self.events, self.duration, self.azimuths, is_active)
        seed = int(compute_fingerprint(self.key, list(map(float, snrs_db))), 16)
        return Rendering(mixture.T, truth, seed, sample_rate)

    def _compute_power_gains(self, snrs_db: Sequence[float]) -> Floats:
        """Return one gain for each source. That of a silent source is 0."""
        powers = self._active_powers
        required_powers = powers[0] / 10 ** (np.array([0, *snrs_db]) / 10)
        return np.asarray(required_powers / np.where(powers > 0, powers, np.inf))

    def _measure_energies(self, signal: Samples) -> Floats:
        return compute_cell_energies(signal[self.receiver.level_channels], self.receiver.sample_rate)

    @cached_property
    def _cell_energies(self) -> list[Floats]:
        return [self._measure_energies(signal) for signal in self.signals]

    @cached_property
    def _active_powers(self) -> Floats:
        return np.array([compute_active_power(energies, self.receiver.sample_rate) for energies in self._cell_energies])

    @cached_property
    def _relative_block_power(self) -> Floats:
        """Blocks x sources: the mean power of the frames in each block, relative to the target's reference power."""
        sample_rate = self.receiver.sample_rate
        frame_power = np.array([compute_frame_power(energies, 2, sample_rate) for energies in self._cell_energies])
        source_count, _, frame_count = frame_power.shape
        channel_references = compute_reference_power(frame_power[0])
        reference = np.sqrt(channel_references[0] * channel_references[-1])  # the geometric mean of two ears, or W
        cumulative_power = np.zeros((source_count, frame_count + 1))
        np.cumsum(frame_power.mean(axis=1), axis=1, out=cumulative_power[:, 1:])

        # Frame k has the timestamp (k + 1) x 10 ms.
        block_hops = compute_block_times(self.duration) * HOPS_PER_SECOND
        start = np.maximum(np.ceil(block_hops[:, 0] - TIME_EPSILON).astype(int) - 1, 0)
        stop = np.minimum(np.floor(block_hops[:, 1] + TIME_EPSILON).astype(int), frame_count)
        return np.asarray(((cumulative_power[:, stop] - cumulative_power[:, start]) / ((stop - start) * reference)).T)
