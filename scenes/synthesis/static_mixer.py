"""Render a static scene: one target sound among distractors, at fixed positions and at any SNRs.

Sounds are scheduled in hops of 10 ms, so the random draws and the labels are independent of the sample rate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from ..audio import DEFAULT_SAMPLE_RATE, HOPS_PER_SECOND, compute_active_power, compute_cell_energies, mix_into
from ..clip import DatasetInfo
from ..common.hashing import compute_fingerprint
from ..common.types import Floats, Samples
from ..dcase.wav_writer import SCENE_GAIN
from ..events import EventTable
from ..geometry import wrap_azimuth
from ..perturbations import rotate_to_bisect
from ..receivers.base import Receiver
from ..sounds.bank import Sound, SoundBank
from .epochs import derive_epoch_seed
from .source_tracks import SourceTracks
from .spatializer import Spatializer, Waypoint

VERSION = "1"
"""Identifies the rendering rules in run fingerprints. Change it with any change to the rendered audio."""
TARGET_PADDING = 50
"""Hops of silence before and after each repetition of the target."""
DISTRACTOR_PADDING = 25


class _CandidateEvent(NamedTuple):
    """An event of a sound at its time in the clip. Unlike a row of an `EventTable`, it has the sound's `kind`."""

    onset: float
    offset: float
    label: str
    kind: str
    track: int


@dataclass(frozen=True)
class StaticMixer:
    """Renders the sounds of `bank` through `receiver`, which must have the bank's sample rate."""

    bank: SoundBank
    receiver: Receiver
    seed: int
    min_seconds: float
    noise_snr_db: float | None = None
    """The active power of the sources relative to diffuse noise. None for no noise."""
    rotates_head: bool = False
    epoch: int = 0

    def __post_init__(self) -> None:
        if self.receiver.sample_rate != self.bank.sample_rate:
            raise ValueError(
                f"the receiver is at {self.receiver.sample_rate} Hz, the bank at {self.bank.sample_rate} Hz"
            )

    @property
    def sample_rate(self) -> int:
        return self.receiver.sample_rate

    @cached_property
    def fingerprint(self) -> str:
        """The bank's fingerprint covers the sample rate."""
        parameters = (self._epoch_seed, float(self.min_seconds), self.noise_snr_db, self.rotates_head)
        return compute_fingerprint(self.bank.fingerprint, self.receiver.fingerprint, parameters)

    @property
    def _epoch_seed(self) -> int:
        return derive_epoch_seed(self.seed, self.epoch)

    @cached_property
    def info(self) -> DatasetInfo:
        return DatasetInfo(
            classes=self.bank.classes,
            format=self.receiver.audio_format,
            head=self.receiver.clip_head,
            array=self.receiver.clip_array,
            sample_rate=self.sample_rate,
            wav_gain=SCENE_GAIN,
        )

    def get_relative_azimuths(self, azimuths: Sequence[float]) -> tuple[float, ...]:
        """Return a scene's `azimuths` in degrees relative to the receiver, after any head rotation."""
        return rotate_to_bisect(tuple(azimuths)) if self.rotates_head else _normalize_azimuths(azimuths)

    def count_hops(self, target: Sound) -> int:
        """Return the length in hops of every clip of `target`, which repeats whole until it fills `min_seconds`."""
        period = self._count_padded_hops(target, TARGET_PADDING)
        # Stored runs depend on the rounding of this quotient, so it is in samples of one rate for all rates.
        period_samples = period * DEFAULT_SAMPLE_RATE // HOPS_PER_SECOND
        repetition_count = np.ceil((self.min_seconds - 0.01) * DEFAULT_SAMPLE_RATE / period_samples)
        return period * max(1, int(repetition_count))

    def render_sources(
        self, azimuths: Sequence[float], target: Sound, elevations: Sequence[float] = ()
    ) -> SourceTracks:
        """Render each source separately. The random draws depend only on the seed, the layout and the target.

        Args:
            azimuths: Degrees, one for each source. The first source is the target.
            target: The target's sound. Distractors are drawn from its fold.
            elevations: Degrees, one for each source. By default, all are 0.
        """
        elevations = elevations or [0.0] * len(azimuths)
        positions = self.receiver.resolve_positions(
            np.column_stack([self.get_relative_azimuths(azimuths), elevations, np.full(len(azimuths), np.nan)])
        )
        key = compute_fingerprint(
            self._epoch_seed, _normalize_azimuths(azimuths), target.file, *encode_elevations(elevations)
        )
        rng = np.random.default_rng(int(key, 16))
        hop_count = self.count_hops(target)
        sample_count = self._convert_to_samples(hop_count)
        signals = np.empty((len(azimuths), self.receiver.channel_count, sample_count), np.float32)

        spatializer = Spatializer(self.receiver, scipy.signal.oaconvolve)
        waypoints = [Waypoint(0, azimuth, elevation, None) for azimuth, elevation in positions[:, :2].tolist()]
        events = self._render_target(signals[0], spatializer, waypoints[0], target)
        for track in range(1, len(waypoints)):
            schedule = self._draw_distractors(track, target, events, rng)
            self._render_distractor(signals[track], spatializer, waypoints[track], schedule)
        noise = None
        if self.noise_snr_db is not None:
            noise = self.receiver.generate_diffuse_noise(sample_count, rng) * np.float32(
                10 ** (-self.noise_snr_db / 20)
            )
        duration = hop_count / HOPS_PER_SECOND
        sources = self._label_sources(positions)
        return SourceTracks(
            key=key,
            classes=self.bank.classes,
            azimuths=tuple(sources.azimuth.tolist()),
            events=_create_event_table(events, self.bank.classes, sources, duration),
            duration=duration,
            signals=signals,
            noise=noise,
            receiver=self.receiver,
        )

    def _label_sources(self, positions: Floats) -> EventTable:
        """Return one row for each source, with the position that its events are labelled with."""
        azimuths, elevations, distances = positions.T
        # Static scenes have no distance labels, but the annotations of stereo cannot omit them.
        distances = distances if self.receiver.audio_format == "stereo" else np.nan
        tracks = np.arange(len(positions))
        sources = EventTable.from_columns(0 * tracks, 0, 0, azimuths, elevations, distances, track=tracks)
        return self.receiver.convert_labels(sources)

    def _render_target(
        self, output: Samples, spatializer: Spatializer, waypoint: Waypoint, target: Sound
    ) -> list[_CandidateEvent]:
        """Fill `output` (channels x samples) with repetitions of `target`, and return their events."""
        ((_, spatialized),) = spatializer.render(self.bank.read_samples(target), [waypoint])
        period = self._count_padded_hops(target, TARGET_PADDING)
        events: list[_CandidateEvent] = []
        tails = []
        for start_hop in range(0, self.count_hops(target), period):
            start, stop = self._convert_to_samples(start_hop), self._convert_to_samples(start_hop + period)
            tails.append((stop, self._write_padded(output[:, start:stop], spatialized, TARGET_PADDING)))
            events += _iter_events(target, start_hop + TARGET_PADDING, track=0)
        for start, tail in tails:
            mix_into(output, start, tail)
        return events

    def _draw_distractors(
        self, track: int, target: Sound, events: list[_CandidateEvent], rng: Generator
    ) -> list[tuple[range, Sound]]:
        """Return the padded hop range and the sound of each distractor on `track`, and add to `events`."""
        schedule = []
        start_hop, hop_count = 0, self.count_hops(target)
        while start_hop < hop_count:
            sound = _draw_sound(self.bank.folds[target.fold], start_hop + DISTRACTOR_PADDING, target, events, rng)
            events += _iter_events(sound, start_hop + DISTRACTOR_PADDING, track)
            hops = range(start_hop, start_hop + self._count_padded_hops(sound, DISTRACTOR_PADDING))
            schedule.append((hops, sound))
            start_hop = hops.stop
        return schedule

    def _render_distractor(
        self, output: Samples, spatializer: Spatializer, waypoint: Waypoint, schedule: list[tuple[range, Sound]]
    ) -> None:
        """Fill `output` (channels x samples) with the scheduled sounds, each at the active power of those before it."""
        level_channels, sample_rate = self.receiver.level_channels, self.sample_rate
        track_energies = np.empty((len(output[level_channels]), 0))
        tails = []
        for hops, sound in schedule:
            start, stop = self._convert_to_samples(hops.start), self._convert_to_samples(hops.stop)
            ((_, spatialized),) = spatializer.render(self.bank.read_samples(sound), [waypoint])
            padded = np.empty((len(output), stop - start), np.float32)
            tail = self._write_padded(padded, spatialized, DISTRACTOR_PADDING)

            energies = compute_cell_energies(padded[level_channels], sample_rate)
            power_gain = 1.0
            if start:
                track_power = compute_active_power(track_energies, sample_rate)
                power_gain = track_power / compute_active_power(energies, sample_rate)
            track_energies = np.concatenate([track_energies, power_gain * energies], axis=1)

            gain = np.float32(power_gain**0.5)
            np.multiply(padded[:, : output.shape[1] - start], gain, out=output[:, start:stop])
            tails.append((stop, tail * gain))
        for start, tail in tails:
            mix_into(output, start, tail)

    def _write_padded(self, output: Samples, signal: Samples, padding_hops: int) -> Samples:
        """Fill `output` with `signal` after `padding_hops` of silence. Return the reverberation that did not fit."""
        start = self._convert_to_samples(padding_hops)
        length = min(signal.shape[1], output.shape[1] - start)
        output[:, :start] = 0
        output[:, start : start + length] = signal[:, :length]
        output[:, start + length :] = 0
        return signal[:, :0] if self.receiver.truncates_reverberation else signal[:, length:]

    def _count_padded_hops(self, sound: Sound, padding_hops: int) -> int:
        return round(sound.length * HOPS_PER_SECOND / self.sample_rate) + 2 * padding_hops

    def _convert_to_samples(self, hop_count: int) -> int:
        """Round up, so that the audio is never shorter than its labels."""
        return -(-hop_count * self.sample_rate // HOPS_PER_SECOND)


def encode_elevations(elevations: Sequence[float]) -> list[float]:
    """Return the values that `elevations` add to a fingerprint: none if all are 0."""
    return [elevation + 0.0 for elevation in elevations] if any(elevations) else []


def _normalize_azimuths(azimuths: Sequence[float]) -> tuple[float, ...]:
    return tuple((wrap_azimuth(azimuths) + 0.0).tolist())  # the sum turns -0 into 0


def _iter_events(sound: Sound, start_hop: int, track: int) -> Iterator[_CandidateEvent]:
    start_time = start_hop / HOPS_PER_SECOND
    for onset, offset, label in sound.events:
        kind = sound.original_label if label == sound.label else label
        yield _CandidateEvent(start_time + onset, start_time + offset, label, kind, track)


def _draw_sound(
    candidates: list[Sound], start_hop: int, target: Sound, events: list[_CandidateEvent], rng: Generator
) -> Sound:
    """Draw a sound that overlaps no `events` of the same kind or, if there is none, one not of the target's class."""
    order = rng.permutation(len(candidates))
    later_events = [event for event in events if event.offset >= start_hop / HOPS_PER_SECOND]
    for sound in map(candidates.__getitem__, order):
        if not any(
            new.kind == old.kind and new.onset <= old.offset and old.onset <= new.offset
            for new in _iter_events(sound, start_hop, 0)
            for old in later_events
        ):
            return sound
    return min(map(candidates.__getitem__, order), key=lambda sound: sound.label == target.label)


def _create_event_table(
    events: list[_CandidateEvent], classes: tuple[str, ...], sources: EventTable, duration: float
) -> EventTable:
    """Return the `events` that start within `duration` seconds, sorted by onset and clipped to the duration."""
    events = sorted(event for event in events if event.onset < duration)
    return replace(
        sources.select(np.array([event.track for event in events], np.int64)),
        onset=np.array([event.onset for event in events], float),
        offset=np.array([min(event.offset, duration) for event in events], float),
        label=np.array([classes.index(event.label) for event in events], np.int64),
    )
