"""Make all random draws of one soundscape: its sounds, their times and trajectories, and its noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..common.hashing import compute_fingerprint
from ..common.types import Floats
from .event_sampling import sample_events, sample_measured_positions, sample_motion
from .event_specs import EventSpec
from .sound_assignment import ScheduledSound, SegmentsByClass, assign_sounds, fill_events
from .soundscape_config import RandomSoundscapeConfig, SoundscapeConfig


class Schedule(NamedTuple):
    """The fields of a `Soundscape` that are drawn at random."""

    scheduled_sounds: tuple[ScheduledSound, ...]
    interferers: tuple[ScheduledSound, ...]
    noise_seed: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ScheduleSampler:
    """Draws schedules for one clip. Each feature has a generator of its own, so it changes no other draw."""

    name: str
    duration: float
    """Seconds."""
    seed: int
    config: SoundscapeConfig
    segments: SegmentsByClass
    interferer_segments: SegmentsByClass = field(default_factory=dict)
    events: Sequence[EventSpec] = ()
    """The given events, unless there is `random`."""
    random: RandomSoundscapeConfig | None = None
    overlap: int = 0
    """The number of random tracks."""
    measured_positions: Floats | None = None
    """The only positions at which random sources may start."""

    def sample_schedule(self, seed: int) -> Schedule:
        """Return the schedule of `seed`. That of `self.seed` is the catalogue's own."""
        rng = _create_generator(seed, self.name)
        if self.random:
            sounds = self._sample_tracks(self.overlap, self.segments, seed, rng)
        else:
            assign = fill_events if self.config.events else assign_sounds
            sounds = tuple(assign(self.events, self.segments, self.duration, self.config.level_spread_db, rng))
        return Schedule(sounds, self._sample_interferers(seed), int(rng.integers(2**63)))

    def sample_extra_track(self, track_index: int) -> tuple[ScheduledSound, ...]:
        """Return the sounds of one more random track, which depend only on the clip and on `track_index`."""
        seed = int(compute_fingerprint(self.seed, "track", track_index), 16)
        return self._sample_tracks(1, self.segments, seed, _create_generator(seed, self.name))

    def sample_snr(self) -> float | None:
        """Return the SNR in dB against diffuse noise, which is the same in all epochs."""
        if not self.config.snr_range:
            return self.config.snr_db
        low, high = sorted(self.config.snr_range)
        return round(_create_generator("snr", self.seed, self.name).uniform(low, high), 1)

    def _sample_interferers(self, seed: int) -> tuple[ScheduledSound, ...]:
        if not (config := self.config.interferers):
            return ()
        seed = int(compute_fingerprint(seed, "interferers"), 16)
        sounds = self._sample_tracks(config.overlap, self.interferer_segments, seed, _create_generator(seed, self.name))
        return tuple(sound._replace(level_db=sound.level_db + config.level_db) for sound in sounds)

    def _sample_tracks(
        self, track_count: int, segments: SegmentsByClass, seed: int, rng: Generator
    ) -> tuple[ScheduledSound, ...]:
        """`rng` assigns the sounds, and `seed` determines the other draws."""
        config = self.random or RandomSoundscapeConfig(seconds=self.duration)
        event_rng = _create_generator("cues", seed, self.name)  # stored runs depend on "cues"
        events = sample_events(config, track_count, segments, event_rng)
        sounds = list(assign_sounds(events, segments, self.duration, self.config.level_spread_db, rng))
        if self.measured_positions is not None:
            sounds = list(sample_measured_positions(sounds, self.measured_positions, event_rng))
        if any(config.speeds):
            sounds = [sample_motion(sound, config, event_rng) for sound in sounds]
        return tuple(sounds)


def _create_generator(*keys: object) -> Generator:
    return np.random.default_rng(int(compute_fingerprint(*keys), 16))
