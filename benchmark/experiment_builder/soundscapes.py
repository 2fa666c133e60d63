"""Load the soundscapes of a catalogue with `timelines`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ...scenes.clip import DatasetInfo
from ...scenes.datasets.clip_list import ClipListDataset
from ...scenes.datasets.soundscapes import build_soundscapes
from ...scenes.datasets.splits import FoldSplit, SplitCatalogue
from ...scenes.receivers.base import Receiver
from ...scenes.synthesis.soundscape_config import MAX_CLIP_COUNT, SoundscapeConfig
from ...scenes.synthesis.soundscape_mixer import Soundscape
from ..config import ConfigLoader
from .clip_collection import ClipCollection
from .conditions import AudioTransforms
from .paired_factors import create_soundscape_factors
from .rendering_inputs import describe_sample_rate, load_receiver_factory, select_audio_format
from .sounds import has_declared_folds, load_sounds

STEREO_EDITION = 2025
"""The only edition whose labels are folded."""


def load_soundscapes(
    benchmark: ConfigLoader, path: Path, catalogue: SplitCatalogue, fold_splits: list[FoldSplit]
) -> ClipCollection:
    """Return the soundscapes of all folds of the catalogue at `path`, which must have `timelines`."""
    assert catalogue.timelines
    settings, name = benchmark.settings, path.stem
    benchmark.reject_keys(("recordings",), f"{name} is rendered from `sounds`")
    audio_format = select_audio_format(benchmark, ("foa", "binaural", "mic", "stereo"), name)
    config = _apply_size(_apply_overrides(catalogue.timelines, benchmark), benchmark, fold_splits)
    _validate_sound_splits(config, benchmark, fold_splits)
    sample_rate = settings.sample_rate or catalogue.sample_rate
    factory = load_receiver_factory(benchmark, audio_format, sample_rate)
    bank = load_sounds(benchmark, sample_rate)
    is_resynthesis = bool(config.annotations)
    keeps_folds = bool(config.annotations or config.events) and has_declared_folds(benchmark)
    with benchmark.locate_errors(["catalogue"]):
        classes, soundscapes = build_soundscapes(
            config, catalogue.edition, bank, factory, path.parent, settings.seed, has_declared_folds=keeps_folds
        )
    method = "a resynthesis" if is_resynthesis else "rendered"
    version = f"version {config.version}, " if config.version else ""
    receiver = soundscapes[0].receiver
    return ClipCollection(
        info=DatasetInfo(
            classes=classes,
            format=audio_format,
            sample_rate=sample_rate,
            head=receiver.clip_head,
            array=receiver.clip_array,
            edition=STEREO_EDITION if audio_format == "stereo" else catalogue.edition,
            is_scored_by_frames=True,
        ),
        clips=soundscapes,
        fold_splits=fold_splits,
        description=f"{version}{method} with {bank.name}{describe_sample_rate(sample_rate)}",
        notes=list(_describe_classes(config, classes, soundscapes)),
        transforms=AudioTransforms(
            set_noise=lambda snr_db, dataset: _replace_soundscapes(dataset, snr_db=snr_db),
            rotate_head=f"the sources of a clip of {name} change, so there is no single layout to bisect",
            set_receiver=_set_receiver,
            paired_factors=create_soundscape_factors(config.rooms, factory),
            baseline_snr_db=config.snr_db,
        ),
        is_rendered=True,
        is_resynthesis=is_resynthesis,
        audio_sharing=bank.audio_sharing,
        remix_source=Soundscape.with_epoch,
    )


def _apply_overrides(config: SoundscapeConfig, benchmark: ConfigLoader) -> SoundscapeConfig:
    """Return `config` with the benchmark's `annotations`, `room` and `noise_snr_db`, where it has them."""
    settings = benchmark.settings
    changes: dict[str, Any] = {}
    if config.random or config.folds or config.events:
        benchmark.reject_keys(("annotations",), "the catalogue has events of its own")
    if settings.annotations:
        changes["annotations"] = str(benchmark.resolve_path(settings.annotations, "annotations").absolute())
    if settings.room:
        file = settings.room.file and str(benchmark.resolve_path(settings.room.file, "room").absolute())
        changes["rooms"] = [settings.room.model_copy(update={"file": file})]
    if settings.noise_snr_db is not None:
        changes |= {"snr_db": settings.noise_snr_db, "snr_range": None}
    return config.model_copy(update=changes)


def _apply_size(config: SoundscapeConfig, benchmark: ConfigLoader, fold_splits: list[FoldSplit]) -> SoundscapeConfig:
    """Return `config` with the clip counts of the benchmark's `size` in its `folds`, if it has any."""
    size, clip_counts = benchmark.settings.size, dict[int, int]()
    for fold_split in fold_splits:
        for key, folds in (("train_clips", fold_split.train), ("test_clips", fold_split.test)):
            total = getattr(size, key)
            if total and total > MAX_CLIP_COUNT and config.folds:
                raise benchmark.create_error(["size", key], f"must be at most {MAX_CLIP_COUNT:,}; got {total:,}")
            for fold in config.folds.keys() & folds if total else ():
                clip_counts[fold] = max(clip_counts.get(fold, 0), -(-total // len(folds)))
    resized = {fold: config.folds[fold].model_copy(update={"clips": count}) for fold, count in clip_counts.items()}
    config = config.model_copy(update={"folds": config.folds | resized})
    try:
        for fold_config in config.resolve_folds().values():
            fold_config.validate_size()
    except ValueError as error:
        raise benchmark.create_error(["size"], str(error)) from None
    return config


def _validate_sound_splits(config: SoundscapeConfig, benchmark: ConfigLoader, fold_splits: list[FoldSplit]) -> None:
    """Raise ConfigError if a test fold plays sounds that a system receives for training."""
    for fold_split in fold_splits:
        for test_fold in config.folds.keys() & fold_split.test:
            sounds = config.folds[test_fold].sounds
            for fold in (config.folds.keys() & fold_split.folds) - set(fold_split.test):
                if sounds != "test" or config.folds[fold].sounds == "test":
                    raise benchmark.create_error(
                        ["catalogue"],
                        f"timelines.folds: the test fold {test_fold} has `sounds: {sounds}`, and the training fold "
                        f"{fold} has `sounds: {config.folds[fold].sounds}`; give the test folds, and no others, "
                        "`sounds: test`",
                    )


def _describe_classes(config: SoundscapeConfig, classes: tuple[str, ...], clips: list[Soundscape]) -> Iterator[str]:
    """Yield how the sounds' classes differ from the catalogue's `classes`, if it has any."""
    available_count = len({label for clip in clips for label in clip.sampler.segments})
    if config.classes and classes != tuple(config.classes):
        yield f"with the {len(classes)} classes of the sounds in place of the catalogue's {len(config.classes)}"
    elif config.classes and available_count < len(classes):
        yield f"with sounds for {available_count} of the {len(classes)} classes"


def _replace_soundscapes(dataset: ClipListDataset, **changes: Any) -> ClipListDataset:
    soundscapes = cast("tuple[Soundscape, ...]", dataset.sources)
    return replace(dataset, sources=tuple(replace(soundscape, **changes) for soundscape in soundscapes))


def _set_receiver(receiver: Receiver, dataset: ClipListDataset) -> ClipListDataset:
    """Render the clips of `dataset` and of its validation set with `receiver`, which must support their positions."""
    dataset = _replace_soundscapes(dataset, receiver=receiver)
    for soundscape in cast("tuple[Soundscape, ...]", dataset.sources):
        soundscape.validate_positions()
    validation = None if dataset.validation is None else _set_receiver(receiver, dataset.validation)
    return replace(
        dataset, info=replace(dataset.info, head=receiver.clip_head, array=receiver.clip_array), validation=validation
    )
