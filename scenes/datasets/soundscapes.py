"""Build soundscapes from DCASE annotation files, from listed events or from random ones."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from ..common.errors import ConfigError, DataError, format_suggestion, raise_if_errors
from ..common.hashing import compute_fingerprint
from ..dcase.formats import FORMATS, parse_clip_factors
from ..dcase.validation import normalize_class_name
from ..receivers.base import Receiver
from ..receivers.factory import ReceiverFactory
from ..rooms import Room
from ..sounds.bank import Sound, SoundBank
from ..sounds.entries import GENERAL_CLASS
from ..synthesis.ambience import Ambience, load_ambience
from ..synthesis.event_sampling import plan_clips
from ..synthesis.event_specs import SoundscapeSpec, create_event_spec, read_soundscape_specs
from ..synthesis.scheduling import ScheduleSampler
from ..synthesis.sound_assignment import (
    SOUND_SPLITS,
    SegmentsByClass,
    distribute_sounds,
    group_segments_by_fold,
    index_class_names,
    split_sounds,
    truncate_segments,
)
from ..synthesis.soundscape_config import RandomSoundscapeConfig, SoundscapeConfig
from ..synthesis.soundscape_mixer import Soundscape
from .recording_labels import apply_class_list

logger = logging.getLogger(__name__)

MAX_INTERFERER_DURATION = 10
"""Seconds."""


def build_soundscapes(
    config: SoundscapeConfig,
    edition: int,
    bank: SoundBank,
    receiver_factory: ReceiverFactory,
    base_directory: Path,
    seed: int,
    *,
    has_declared_folds: bool = True,
) -> tuple[tuple[str, ...], list[Soundscape]]:
    """Return the class names and the soundscapes, after validating that all can be rendered.

    Args:
        config: The catalogue's `timelines`.
        edition: The DCASE year whose format the annotations have.
        bank: The sounds. Its sample rate is that of the soundscapes.
        receiver_factory: Creates the receiver in each room of `config`, at that rate.
        base_directory: The directory to which the paths in `config` are relative.
        seed: Seeds all random draws.
        has_declared_folds: Whether the user gave the bank's folds, which must then never be split.
    """
    rooms: list[Room | None] = [*config.rooms] or [None]
    receivers = [receiver_factory.create_receiver(room, base_directory) for room in rooms]
    ambience = load_ambience(config.ambience, base_directory, receivers[0]) if config.ambience else None
    builder = _SoundscapeBuilder(config, bank, _select_classes(config, bank), receivers, ambience, seed)
    if config.folds:
        return builder.classes, list(_build_declared_folds(builder))
    if config.random:
        return builder.classes, list(_build_bank_folds(builder, config.random))
    if config.events:
        specs, duration = list(_convert_listed_events(builder)), None
    elif config.annotations:
        if edition not in FORMATS:
            raise ConfigError(f"there is no edition {edition}; choose from {', '.join(map(str, FORMATS))}")
        path = base_directory / Path(config.annotations).expanduser()
        annotation_format = apply_class_list(FORMATS[edition], path)
        builder = replace(builder, classes=annotation_format.classes)
        specs, duration = read_soundscape_specs(path, annotation_format), annotation_format.clip_seconds
        logger.info("Read the events of %d soundscapes from %s", len(specs), path)
    else:
        raise ConfigError("timelines need annotations (a directory of DCASE annotation files), events or random")
    return builder.classes, list(_build_from_specs(builder, specs, duration, has_declared_folds))


class _FoldSounds(NamedTuple):
    segments: SegmentsByClass
    interferer_segments: SegmentsByClass
    """All under the class index 0."""


@dataclass(frozen=True)
class _SoundscapeBuilder:
    """The inputs that all soundscapes of a catalogue share."""

    config: SoundscapeConfig
    bank: SoundBank
    classes: tuple[str, ...]
    receivers: list[Receiver]
    """One for each room."""
    ambience: Ambience | None
    seed: int

    def group_sounds(self, sounds: Sequence[Sound], folds: Collection[int]) -> dict[int, _FoldSounds]:
        """Return the segments of the events and of the interferers in each of `folds`."""
        interferers, sample_rate = self.config.interferers, self.bank.sample_rate
        interferer_names = [GENERAL_CLASS, *interferers.classes] if interferers else []
        interferer_labels = dict.fromkeys(map(normalize_class_name, interferer_names), 0)
        labels = index_class_names(self.classes, self.config.classes)
        labels = {name: label for name, label in labels.items() if name not in interferer_labels}
        segments = group_segments_by_fold(sounds, folds, labels, sample_rate)
        others = group_segments_by_fold(sounds, folds, interferer_labels, sample_rate)
        return {
            fold: _FoldSounds(segments[fold], truncate_segments(others[fold], MAX_INTERFERER_DURATION))
            for fold in folds
        }

    def build(
        self, name: str, origin: str, fold: int, duration: float, sounds: _FoldSounds, **sampler_fields: Any
    ) -> Soundscape:
        """Return a validated soundscape. `sampler_fields` are its `events`, or its `random` and `overlap`."""
        config, seed = self.config, self.seed
        if config.interferers and not sounds.interferer_segments:
            raise DataError(
                f"timelines.interferers: {self.bank.name} have no interfering sound for fold {fold}; add sounds of "
                f"the class '{GENERAL_CLASS}', or name classes to use in `interferers.classes`"
            )
        if random := sampler_fields.get("random"):
            seed = int(compute_fingerprint(seed, random.seed), 16)
        room = _parse_factor("room", name)
        room = int(compute_fingerprint(seed, name), 16) if room is None else room
        receiver = self.receivers[room % len(self.receivers)]
        sampler = ScheduleSampler(
            name=name,
            duration=duration,
            seed=seed,
            config=config,
            measured_positions=receiver.measured_positions,
            **sounds._asdict(),
            **sampler_fields,
        )
        soundscape = Soundscape(
            name=name,
            origin=origin,
            fold=fold,
            seconds=duration,
            bank=self.bank,
            receiver=receiver,
            snr_db=sampler.sample_snr(),
            ambience=self.ambience,
            level_db=config.level_db,
            sampler=sampler,
            **sampler.sample_schedule(seed)._asdict(),
        )
        soundscape.validate_positions()
        return soundscape


def _select_classes(config: SoundscapeConfig, bank: SoundBank) -> tuple[str, ...]:
    """Return `config.classes` if the bank has half of them, or no others. Otherwise return the bank's classes."""
    bank_classes = {normalize_class_name(name): name for name in bank.classes}
    for name in config.interferers.classes if config.interferers else ():
        if normalize_class_name(name) not in {GENERAL_CLASS, *map(normalize_class_name, bank.classes)}:
            raise ConfigError(
                f"timelines.interferers.classes: '{name}' is no class of {bank.name}; "
                f"{format_suggestion(name, bank.classes)}"
            )
        bank_classes.pop(normalize_class_name(name), None)
    if not bank_classes:
        raise ConfigError(f"timelines.interferers.classes has all classes of {bank.name}; leave one for the events")
    labels = index_class_names(list(config.classes), config.classes)
    matched_labels = [labels[name] for name in bank_classes if name in labels]
    if len(matched_labels) == len(bank_classes) or 0 < len(config.classes) <= 2 * len(set(matched_labels)):
        return tuple(config.classes)
    return tuple(name for name in bank.classes if normalize_class_name(name) in bank_classes)


def _convert_listed_events(builder: _SoundscapeBuilder) -> Iterator[SoundscapeSpec]:
    labels = index_class_names(builder.classes, builder.config.classes)
    for name, configs in sorted(builder.config.events.items()):
        origin, events = f"timelines.events.{name}", []
        for index, config in enumerate(configs):
            if (label := labels.get(normalize_class_name(config.label))) is None:
                suggestion = format_suggestion(config.label, builder.classes)
                raise ConfigError(f"{origin}.{index}.label: unknown class '{config.label}'; {suggestion}")
            events.append(create_event_spec(config, label))
        yield SoundscapeSpec(name, origin, sorted(events, key=lambda event: event.onset))


def _build_from_specs(
    builder: _SoundscapeBuilder, specs: Sequence[SoundscapeSpec], duration: float | None, has_declared_folds: bool
) -> Iterator[Soundscape]:
    """Without a `duration` in seconds, each clip ends after its last event."""
    bank, folds = builder.bank, [_parse_factor("fold", spec.name) or 0 for spec in specs]
    sounds = builder.group_sounds(distribute_sounds(bank, set(folds), builder.seed, has_declared_folds), set(folds))
    errors = {
        event.label: f"{spec.origin}: {_describe_missing_class(bank, builder.classes[event.label], fold)}"
        for spec, fold in zip(specs, folds, strict=True)
        for event in spec.events
        if event.label not in sounds[fold].segments
    }
    raise_if_errors(list(errors.values()), DataError)
    for spec, fold in zip(specs, folds, strict=True):
        seconds = float(duration or spec.compute_duration())
        yield builder.build(spec.name, spec.origin, fold, seconds, sounds[fold], events=spec.events)


def _describe_missing_class(bank: SoundBank, name: str, fold: int) -> str:
    bank_classes = {
        normalize_class_name(label) for sound in bank.sounds for label in (sound.original_label, sound.label)
    }
    if normalize_class_name(name) in bank_classes:
        return f"'{name}' is annotated in fold {fold}, but {bank.name} have no recording of it for that fold"
    return f"'{name}' is annotated, but is no class of {bank.name}; {format_suggestion(name, bank.classes)}"


def _build_bank_folds(builder: _SoundscapeBuilder, config: RandomSoundscapeConfig) -> Iterator[Soundscape]:
    """Yield random soundscapes that are spread over the folds of the bank."""
    bank = builder.bank
    if min(bank.folds) < 0:
        raise DataError(
            f"{bank.name} have the fold {min(bank.folds)}, which a DCASE clip name cannot express; number folds from 1"
        )
    sounds = {
        fold: fold_sounds._replace(segments=truncate_segments(fold_sounds.segments, config.max_event_seconds))
        for fold, fold_sounds in builder.group_sounds(bank.sounds, bank.folds).items()
        if fold_sounds.segments
    }
    for name, fold, overlap in plan_clips(config, sorted(sounds), len(builder.receivers)):
        origin = f"timelines.random, clip {name}"
        yield builder.build(name, origin, fold, float(config.seconds), sounds[fold], random=config, overlap=overlap)


def _build_declared_folds(builder: _SoundscapeBuilder) -> Iterator[Soundscape]:
    """Yield the random soundscapes of `folds`. A clip does not depend on the number of clips."""
    folds = builder.config.resolve_folds()
    has_validation = any(config.sounds == "validation" for config in folds.values())
    sounds_by_split = builder.group_sounds(split_sounds(builder.bank, has_validation), range(len(SOUND_SPLITS)))
    for fold, config in folds.items():
        sounds = sounds_by_split[SOUND_SPLITS.index(config.sounds)]
        if config.sounds == "validation" and not sounds.segments:  # the bank has one training fold
            sounds = sounds_by_split[SOUND_SPLITS.index("train")]
        if not sounds.segments:
            raise DataError(
                f"timelines.folds.{fold}: {builder.bank.name} have no event among their {config.sounds} sounds"
            )
        sounds = sounds._replace(segments=truncate_segments(sounds.segments, config.max_event_seconds))
        combinations = cycle(product(config.overlap, config.rooms or range(len(builder.receivers))))
        for index, (overlap, room) in enumerate(islice(combinations, config.clips)):
            name = f"fold{fold}_room{room}_mix{index + 1:03}"
            origin = f"timelines.folds.{fold}, clip {name}"
            yield builder.build(name, origin, fold, float(config.seconds), sounds, random=config, overlap=overlap)


def _parse_factor(factor: str, clip_name: str) -> int | None:
    (level,) = parse_clip_factors([clip_name])[factor]
    return None if level is None else int(level)
