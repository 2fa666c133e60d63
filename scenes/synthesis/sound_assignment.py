"""Assign a segment of a sound, a length and a level to each event of a soundscape."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple, get_args

import numpy as np
from numpy.random import Generator

from ..common.errors import DataError
from ..dcase.validation import normalize_class_name
from ..sounds.bank import Sound, SoundBank
from ..sounds.entries import GENERAL_CLASS, assign_folds, select_test_folds
from ..sounds.loading import SoundEvent
from .event_specs import EventSpec
from .soundscape_config import SoundSplit
from .spatializer import Waypoint
from .trajectories import Interpolation

TICKS_PER_SECOND = 16_000
"""The resolution of a schedule, whose labels are thus equal at all sample rates. Fingerprints contain ticks."""
MIN_PAUSE = 0.1
"""Seconds. A sound that is longer than its event ends at least this long before the next onset."""
LENGTH_MATCH_EXPONENT = 3
"""A segment's weight is the ratio of the shorter to the longer of its length and the event's, to this power."""
SOUND_SPLITS: tuple[SoundSplit, ...] = get_args(SoundSplit)


class SoundSegment(NamedTuple):
    """One event of a bank's sound. Times are ticks, and fingerprints depend on the order of the fields."""

    sound_index: int
    start: int
    length: int


class ScheduledSound(NamedTuple):
    """A segment in a clip. Times are ticks, and fingerprints depend on the order of the fields."""

    segment: SoundSegment
    start: int
    length: int
    """If it exceeds the segment's, the segment repeats."""
    label: int
    level_db: float
    """The RMS level at a distance of 1 m."""
    trajectory: tuple[Waypoint, ...]
    interpolation: Interpolation = "step"

    @property
    def duration(self) -> float:
        """Seconds."""
        return self.length / TICKS_PER_SECOND


type SegmentsByClass = dict[int, list[SoundSegment]]


def distribute_sounds(bank: SoundBank, folds: Collection[int], seed: int, has_declared_folds: bool) -> Sequence[Sound]:
    """Return the bank's sounds in order, with folds that cover the `folds` of the clips.

    A bank that has all `folds` is unchanged. Otherwise, declared folds are reassigned whole, because they may be all
    that keeps the files of one recording together; without declared folds, the recordings are reassigned by `seed`.
    """
    missing_folds = sorted(set(folds) - set(bank.folds))
    if not missing_folds:
        return bank.sounds
    if not has_declared_folds:
        return assign_folds(bank.sounds, seed, sorted(folds))
    if len(bank.folds) < len(folds):
        raise DataError(
            f"the annotations have {len(folds)} folds, but {bank.name} have only {len(bank.folds)}, and splitting one "
            f"could put a recording in both training and test; give index.csv at least {len(folds)} values of `fold`, "
            "or remove that column and mark the files of each recording with `group`"
        )
    new_folds = dict(zip(sorted(set(bank.folds) - set(folds)), cycle(missing_folds), strict=False))
    return [replace(sound, fold=new_folds.get(sound.fold, sound.fold)) for sound in bank.sounds]


def split_sounds(bank: SoundBank, has_validation: bool) -> list[Sound]:
    """Return the bank's sounds in order, with the index of their split in `SOUND_SPLITS` as their fold.

    The test sounds are the bank's. With `has_validation`, the last other fold is held out, except for classes that
    would be left without training sounds.
    """
    test_folds = select_test_folds(bank.folds)
    last_fold = max(bank.folds.keys() - test_folds)
    other_labels = {sound.label for sound in bank.sounds if sound.fold < last_fold}

    def find_split(sound: Sound) -> SoundSplit:
        if sound.fold in test_folds:
            return "test"
        return "validation" if has_validation and sound.fold == last_fold and sound.label in other_labels else "train"

    return [replace(sound, fold=SOUND_SPLITS.index(find_split(sound))) for sound in bank.sounds]


def index_class_names(classes: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return the index into `classes` of each normalized class name and alias."""
    return {
        normalize_class_name(alias): label
        for label, name in enumerate(classes)
        for alias in (*aliases.get(name, ()), name)
    }


def group_segments_by_fold(
    sounds: Sequence[Sound], folds: Collection[int], labels: Mapping[str, int], sample_rate: int
) -> dict[int, SegmentsByClass]:
    """Return the segments of `sounds` for each of `folds`, by class index. `labels` is from `index_class_names`."""
    fold_by_recording: dict[str, int] = {}
    segments: dict[int, SegmentsByClass] = {fold: {} for fold in folds}
    for sound_index, sound in enumerate(sounds):
        if sound.fold not in segments:
            continue
        # An index may spread one recording over several folds. It is then used only in the first.
        recording_keys = filter(None, (sound.group, sound.content_hash))
        if any(fold_by_recording.setdefault(key, sound.fold) != sound.fold for key in recording_keys):
            continue
        for onset, offset, name in sound.events or _list_general_events(sound, sample_rate):
            kind = (
                sound.original_label if name == sound.label else name
            )  # DCASE distinguishes the two screams of NIGENS
            label = labels.get(normalize_class_name(kind), labels.get(normalize_class_name(name)))
            start, stop = round(onset * TICKS_PER_SECOND), round(offset * TICKS_PER_SECOND)
            if label is not None and stop > start:
                segments[sound.fold].setdefault(label, []).append(SoundSegment(sound_index, start, stop - start))
    return segments


def _list_general_events(sound: Sound, sample_rate: int) -> list[SoundEvent]:
    """A bank has no events for a `general` sound, so the whole of it is one."""
    return [(0, sound.length / sample_rate, GENERAL_CLASS)] if sound.label == GENERAL_CLASS else []


def truncate_segments(segments: SegmentsByClass, max_duration: float | None) -> SegmentsByClass:
    """Return `segments`, each cut to `max_duration` seconds, if that is given."""
    if max_duration is None:
        return segments
    max_length = round(max_duration * TICKS_PER_SECOND)
    return {
        label: [segment._replace(length=min(segment.length, max_length)) for segment in candidates]
        for label, candidates in segments.items()
    }


def assign_sounds(
    events: Sequence[EventSpec], segments: SegmentsByClass, duration: float, level_spread_db: float, rng: Generator
) -> Iterator[ScheduledSound]:
    """Assign each of `events`, sorted by onset, a segment of its class and of similar length.

    A segment may extend past its event's offset until the next onset or `duration` (seconds), so the polyphony never
    exceeds that of `events`. Levels are uniform in a range of `level_spread_db` around 0 dB.
    """
    onsets = [event.onset for event in events]
    clip_length = round(duration * TICKS_PER_SECOND)
    for event in events:
        start, stop = round(event.onset * TICKS_PER_SECOND), clip_length
        next_index = bisect_left(onsets, event.offset)
        if next_index < len(events):
            stop = min(stop, round(max(event.offset, onsets[next_index] - MIN_PAUSE) * TICKS_PER_SECOND))
        if stop <= start:
            continue
        segment = _draw_segment(segments[event.label], event.offset - event.onset, stop - start, rng)
        level_db = rng.uniform(-0.5, 0.5) * level_spread_db
        yield ScheduledSound(segment, start, min(segment.length, stop - start), event.label, level_db, event.trajectory)


def fill_events(
    events: Sequence[EventSpec], segments: SegmentsByClass, duration: float, level_spread_db: float, rng: Generator
) -> Iterator[ScheduledSound]:
    """Like `assign_sounds`, but each sound lasts exactly as long as its event."""
    for event in events:
        start, stop = (round(min(time, duration) * TICKS_PER_SECOND) for time in (event.onset, event.offset))
        segment = draw_filling_segment(segments[event.label], stop - start, rng)
        level_db = rng.uniform(-0.5, 0.5) * level_spread_db
        yield ScheduledSound(segment, start, stop - start, event.label, level_db, event.trajectory, event.interpolation)


def draw_filling_segment(candidates: Sequence[SoundSegment], length: int, rng: Generator) -> SoundSegment:
    """Draw a segment to truncate or repeat to `length` ticks. Prefer those that need neither by much."""
    ratios = np.array([segment.length for segment in candidates]) / length
    weights = np.where(ratios < 1, ratios**LENGTH_MATCH_EXPONENT / 2, 1 / ratios)
    return candidates[rng.choice(len(candidates), p=weights / weights.sum())]


def _draw_segment(candidates: list[SoundSegment], duration: float, max_length: int, rng: Generator) -> SoundSegment:
    """Prefer segments of about `duration` seconds, and those that fit into `max_length` ticks."""
    lengths = np.array([segment.length for segment in candidates])
    ratios = lengths / (duration * TICKS_PER_SECOND)
    weights = np.minimum(ratios, 1 / ratios) ** LENGTH_MATCH_EXPONENT
    # A segment is truncated only if none that fits is within a factor of 2 of the event's length.
    if weights[lengths <= max_length].max(initial=0) >= 0.5**LENGTH_MATCH_EXPONENT:
        weights[lengths > max_length] = 0
    return candidates[rng.choice(len(lengths), p=weights / weights.sum())]
