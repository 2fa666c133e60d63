"""Render a soundscape: scheduled sounds on static or moving sources, interferers, ambience and diffuse noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..audio import mix_into
from ..common.errors import ConfigError
from ..common.hashing import compute_fingerprint
from ..common.types import Floats, Ints, Samples
from ..events import EventTable
from ..receivers.base import Receiver
from ..sounds.bank import SoundBank
from . import spatializer
from .ambience import Ambience
from .epochs import derive_epoch_seed
from .noise import add_diffuse_noise, measure_event_power
from .scheduling import ScheduleSampler
from .sound_assignment import TICKS_PER_SECOND, ScheduledSound, SoundSegment
from .spatializer import Source, Spatializer, Waypoint, compute_position_times, split_trajectory
from .trajectories import convert_to_positions, interpolate_positions

VERSION = "1"
"""Part of every soundscape's fingerprint. Change it with any change to the rendered audio."""
FADE_IN_DURATION = 0.001
"""Seconds."""
FADE_OUT_DURATION = 0.01
PEAK_AMPLITUDE = 0.5
"""Leaves headroom for the conversion to N3D."""
MAX_AMPLITUDE = 0.99
"""A clip with a fixed level is attenuated if its peak would exceed this."""
TICKS_PER_FRAME = TICKS_PER_SECOND // 10
"""A moving source has one label in each frame of 0.1 s."""
MIN_DISTANCE = 0.1
"""Metres between a line and the receiver."""
MAX_EPOCH_ATTEMPTS = 20


@dataclass(frozen=True, kw_only=True)
class Soundscape:
    """A `ClipSource` whose audio is rendered on demand. `receiver` must have the sample rate of `bank`."""

    name: str
    origin: str
    """Identifies it in error messages."""
    fold: int
    seconds: float
    scheduled_sounds: tuple[ScheduledSound, ...]
    """At the requested positions, which the receiver may replace."""
    interferers: tuple[ScheduledSound, ...] = ()
    """Sounds without labels."""
    bank: SoundBank
    receiver: Receiver
    snr_db: float | None
    noise_seed: int
    ambience: Ambience | None = None
    level_db: float | None = None
    """The gain of the whole clip. None scales its peak to `PEAK_AMPLITUDE`."""
    sampler: ScheduleSampler = field(compare=False)
    epoch: int = 0
    annotation = None

    @cached_property
    def fingerprint(self) -> str:
        """The bank's fingerprint covers the sample rate. Stored runs depend on the value for the original features."""
        inputs = (self.bank.fingerprint, self.receiver.fingerprint)
        sounds = [self._resolve_steps(sound)[:-1] if _is_stepwise(sound) else sound for sound in self.scheduled_sounds]
        values = [VERSION, inputs, self.name, self.seconds, sounds, self.snr_db, self.noise_seed]
        if self.ambience or self.interferers or not all(map(self._is_convolved_alone, self.scheduled_sounds)):
            values += [spatializer.VERSION, self.interferers, self.ambience and self.ambience.fingerprint]
        return compute_fingerprint(*values, *([] if self.level_db is None else [self.level_db]))

    def with_epoch(self, epoch: int) -> Soundscape:
        """Return another mixture of the sounds of its fold, or the original one if no draw fits the room."""
        if epoch == self.epoch:
            return self
        epoch_seed = derive_epoch_seed(self.sampler.seed, epoch)
        for seed in [*range(epoch_seed, epoch_seed + MAX_EPOCH_ATTEMPTS), self.sampler.seed]:
            soundscape = replace(self, **self.sampler.sample_schedule(seed)._asdict(), epoch=epoch)
            if not soundscape._find_position_error():
                break
        return soundscape

    def validate_positions(self) -> None:
        """Raise ConfigError if the receiver cannot render a part of a trajectory."""
        if error := self._find_position_error():
            raise ConfigError(error)

    def load_events(self) -> EventTable:
        """Return the labels, without reverberation. Each scheduled sound is a `track` of its own.

        A static sound has one row. A moving one has a row for each frame, with the position in its middle.
        """
        if not self.scheduled_sounds:
            return EventTable.concatenate([])
        boundaries, positions = zip(*map(self._compute_label_rows, self.scheduled_sounds), strict=True)
        tracks = np.arange(len(positions)).repeat(list(map(len, positions)))
        starts = np.concatenate([ticks[:-1] for ticks in boundaries])
        azimuth, elevation, distance = self.receiver.resolve_positions(np.concatenate(positions)).T
        events = EventTable.from_columns(
            starts / TICKS_PER_SECOND,
            np.concatenate([ticks[1:] for ticks in boundaries]) / TICKS_PER_SECOND,
            np.array([sound.label for sound in self.scheduled_sounds])[tracks],
            azimuth,
            elevation,
            distance,
            track=tracks,
        )
        return self.receiver.convert_labels(events.select(np.argsort(starts, kind="stable")))

    def load_audio(self) -> tuple[Samples, int]:
        """Return samples x channels, and the sample rate."""
        receiver = self.receiver
        mixture = self._mix_sounds(self.scheduled_sounds)
        has_noise = self.snr_db is not None or self.ambience
        event_power = (has_noise and self._measure_event_power(mixture)) or 1
        if self.interferers:
            mixture += self._mix_sounds(self.interferers)
        if self.ambience:
            add_diffuse_noise(mixture, self.ambience, event_power, self.ambience.snr_db, self.noise_seed + 1)
        if self.snr_db is not None:
            add_diffuse_noise(mixture, receiver, event_power, self.snr_db, self.noise_seed)
        peak = max(mixture.max(), -mixture.min()) or 1
        if self.level_db is None:
            mixture *= PEAK_AMPLITUDE / peak
        else:
            mixture *= min(10 ** (self.level_db / 20), MAX_AMPLITUDE / peak)
        return mixture.T, receiver.sample_rate

    def _find_position_error(self) -> str | None:
        sounds = (*self.scheduled_sounds, *self.interferers)
        if not sounds:
            return None
        times, positions = zip(*map(self._compute_rendered_positions, sounds), strict=True)
        error = self.receiver.find_trajectory_error(np.concatenate(positions))
        if error:
            index, message = error
            clip_times = [sound.start / TICKS_PER_SECOND + one for sound, one in zip(sounds, times, strict=True)]
            return f"{self.origin}, at {np.concatenate(clip_times)[index]:.2f} s: {message}"
        return next(filter(None, map(self._find_line_error, sounds)), None)

    def _find_line_error(self, sound: ScheduledSound) -> str | None:
        if sound.interpolation != "line":
            return None
        times = np.arange(0, sound.duration, 0.002)
        distances = self._interpolate_positions(sound, times)[:, 2]
        if distances.min() > MIN_DISTANCE - 1e-9:
            return None
        return (
            f"{self.origin}, at {sound.start / TICKS_PER_SECOND + times[distances.argmin()]:.2f} s: a line passes "
            f"{distances.min():.2f} m from the receiver, less than the minimum of {MIN_DISTANCE} m; use `path: arc`"
        )

    def _compute_rendered_positions(self, sound: ScheduledSound) -> tuple[Floats, Floats]:
        """Return the times (seconds since the onset) and the positions for which the spatializer needs a response."""
        if _is_stepwise(sound):
            waypoints = [step[2] for step in split_trajectory(sound.trajectory, sound.length, TICKS_PER_SECOND)]
            return np.array([waypoint.time for waypoint in waypoints]), convert_to_positions(waypoints)
        times = compute_position_times(self._count_samples(sound), self.receiver.sample_rate)
        return times, self._interpolate_positions(sound, times)

    def _compute_label_rows(self, sound: ScheduledSound) -> tuple[Ints, Floats]:
        """Return the n + 1 ticks that bound the n rows of `sound`, and the requested position in each."""
        start, stop = sound.start, sound.start + sound.length
        if _is_stepwise(sound):
            times, positions = self._compute_rendered_positions(sound)
            return np.append(start + np.rint(times * TICKS_PER_SECOND).astype(int), stop), positions
        frames = np.arange(start // TICKS_PER_FRAME, -(-stop // TICKS_PER_FRAME) + 1)
        boundaries = (frames * TICKS_PER_FRAME).clip(start, stop)
        centre_times = ((boundaries[:-1] + boundaries[1:]) / 2 - start) / TICKS_PER_SECOND
        return boundaries, self._interpolate_positions(sound, centre_times).round(6)

    def _interpolate_positions(self, sound: ScheduledSound, times: Floats) -> Floats:
        return interpolate_positions(sound.trajectory, sound.interpolation, times, self.receiver.resolve_distance(None))

    def _resolve_steps(self, sound: ScheduledSound) -> ScheduledSound:
        """Return a stepwise `sound` with only the waypoints that it reaches, at the positions that are rendered."""
        times, positions = self._compute_rendered_positions(sound)
        rows = zip(sound.trajectory[: len(times)], self.receiver.resolve_positions(positions).tolist(), strict=True)
        return sound._replace(trajectory=tuple(Waypoint(waypoint.time, *position) for waypoint, position in rows))

    def _is_convolved_alone(self, sound: ScheduledSound) -> bool:
        """Return whether `sound` gets whole responses, in place of one late response for all sounds of the clip.

        That is slower. Steps need it, and the audio of stored runs has it, none of which has a fixed level.
        """
        is_original_format = self.receiver.audio_format in ("foa", "binaural") and self.level_db is None
        return _is_stepwise(sound) and (is_original_format or len(sound.trajectory) > 1)

    def _mix_sounds(self, sounds: Sequence[ScheduledSound]) -> Samples:
        """Return channels x samples."""
        renderer = Spatializer(self.receiver)
        sources = (
            Source(
                self._convert_to_samples(sound.start),
                self._load_signal(sound),
                self._compute_rendered_positions(sound)[1],
            )
            for sound in sounds
            if not self._is_convolved_alone(sound) and self._count_samples(sound)
        )
        mixture = renderer.mix(sources, round(self.seconds * self.receiver.sample_rate))
        for sound in map(self._resolve_steps, filter(self._is_convolved_alone, sounds)):
            for offset, spatialized in renderer.render(self._load_signal(sound), sound.trajectory):
                mix_into(mixture, self._convert_to_samples(sound.start) + offset, spatialized)
        return mixture

    def _measure_event_power(self, mixture: Samples) -> float:
        is_active = np.zeros(mixture.shape[1], bool)
        for sound in self.scheduled_sounds:
            start = self._convert_to_samples(sound.start)
            is_active[start : start + self._count_samples(sound)] = True
        return measure_event_power(mixture[self.receiver.level_channels], is_active)

    def _load_signal(self, sound: ScheduledSound) -> Samples:
        """Return the mono signal of `sound` at its level and length, faded at both ends."""
        segment, length = sound.segment, self._count_samples(sound)
        start, stop = self._locate_segment(segment)
        samples = self.bank.read_samples(self.bank.sounds[segment.sound_index])[start:stop]
        gain = 10 ** (sound.level_db / 20) / (np.sqrt(np.square(samples).mean(dtype=float)) or 1)
        if sound.length > segment.length:
            samples = np.resize(self._apply_fades(samples), length)
        return np.asarray(self._apply_fades(samples[:length]) * gain, np.float32)

    def _locate_segment(self, segment: SoundSegment) -> tuple[int, int]:
        """Return the start and the stop of `segment` among the samples of its sound."""
        sample_count = self.bank.sounds[segment.sound_index].length
        start = min(self._convert_to_samples(segment.start), sample_count - 1)
        return start, min(start + max(1, self._convert_to_samples(segment.length)), sample_count)

    def _count_samples(self, sound: ScheduledSound) -> int:
        length = self._convert_to_samples(sound.length)
        start, stop = self._locate_segment(sound.segment)
        return length if sound.length > sound.segment.length else min(length, stop - start)

    def _apply_fades(self, samples: Samples | Floats) -> Floats:
        fade_in_length = round(FADE_IN_DURATION * self.receiver.sample_rate)
        fade_out_length = round(FADE_OUT_DURATION * self.receiver.sample_rate)
        faded, length = samples.astype(float), len(samples)
        head_length = min(fade_in_length, length)
        indices = np.append(np.arange(head_length), np.arange(max(head_length, length - fade_out_length), length))
        faded[indices] *= np.minimum((indices + 1) / fade_in_length, (length - indices) / fade_out_length).clip(max=1)
        return faded

    def _convert_to_samples(self, ticks: int) -> int:
        return round(ticks * self.receiver.sample_rate / TICKS_PER_SECOND)


def _is_stepwise(sound: ScheduledSound) -> bool:
    """A static sound is stepwise, with one step."""
    return sound.interpolation == "step"
