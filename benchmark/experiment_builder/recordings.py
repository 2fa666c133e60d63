"""Load and validate the recordings of a catalogue."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import cast

import pandas as pd
import soundfile

from ...scenes import downloads
from ...scenes.clip import AudioFormat, DatasetInfo
from ...scenes.common.errors import ConfigError, DataError
from ...scenes.datasets.clip_list import ClipListDataset
from ...scenes.datasets.dcase_layout import list_dcase_clips
from ...scenes.datasets.directory_layout import find_directory
from ...scenes.datasets.noisy_recordings import NoisyRecording
from ...scenes.datasets.own_layouts import list_own_clips
from ...scenes.datasets.recording_labels import apply_class_list
from ...scenes.datasets.recordings import Recording, inspect_recordings
from ...scenes.datasets.split_validation import (
    add_unlisted_folds,
    compare_clip_counts,
    validate_directories,
    validate_label_ends,
    validate_no_leakage,
    validate_test_distances,
)
from ...scenes.datasets.splits import EVALUATION_FOLD, FoldSplit, SplitCatalogue
from ...scenes.dcase.classes import parse_classes, validate_class_names
from ...scenes.dcase.formats import FORMATS, AnnotationFormat
from ...scenes.foa import microphone
from ...scenes.metadata import FACTOR_PREFIX
from ...scenes.receivers.array_geometry import DCASE_ARRAY
from ...scenes.receivers.arrays import create_array_microphone
from ...scenes.receivers.base import DiffuseNoiseModel
from ...scenes.receivers.dcase_arrays import MidSideStereo, TetrahedralArray
from ..config import ConfigLoader
from .clip_collection import ClipCollection
from .conditions import AudioTransforms
from .rendering_inputs import load_head, select_audio_format

_RENDERING_KEYS = ("sounds", "sample_rate", "room", "noise_snr_db", "annotations")


def load_recordings(
    benchmark: ConfigLoader, path: Path, catalogue: SplitCatalogue, fold_splits: list[FoldSplit]
) -> ClipCollection:
    """Return the recordings of the subsets that `fold_splits` use, for the catalogue at `path`."""
    settings, name = benchmark.settings, path.stem
    array = settings.array or catalogue.array
    formats: Sequence[AudioFormat] = catalogue.formats
    if array and "formats" not in catalogue.model_fields_set:
        formats = ["mic", "foa"]
    elif catalogue.classes and "formats" not in catalogue.model_fields_set:
        formats = ["foa", "mic", "binaural", "stereo"]
    audio_format = select_audio_format(benchmark, formats, name)
    inapplicable_keys = _RENDERING_KEYS if audio_format == "binaural" else (*_RENDERING_KEYS, "hrir")
    benchmark.reject_keys(inapplicable_keys, f"{name} is recorded, not rendered")
    if audio_format != "mic":
        benchmark.reject_keys(["array"], f"the format is {audio_format}")
    root = _find_root(benchmark, path, catalogue, audio_format)
    is_dcase_layout = _has_dcase_layout(root, catalogue)
    annotation_format = replace(
        FORMATS[catalogue.edition], classes=_load_classes(path, root, catalogue, is_dcase_layout)
    )
    info = DatasetInfo(
        classes=annotation_format.classes,
        format=audio_format,
        head=load_head(benchmark) if audio_format == "binaural" else None,
        array=(array or DCASE_ARRAY) if audio_format == "mic" else None,
        edition=catalogue.edition,
        is_scored_by_frames=True,
    )
    if is_dcase_layout:
        recordings = _load_dcase_layout(root, catalogue, fold_splits, info, annotation_format)
    else:
        recordings = _load_own_layout(root, catalogue, info, annotation_format)

    fold_splits = add_unlisted_folds(settings.catalogue, catalogue, fold_splits, recordings)
    for fold_split in fold_splits:
        validate_directories(catalogue.edition, fold_split, recordings)
    test_folds = {fold for fold_split in fold_splits for fold in fold_split.test}
    used_folds = {fold for fold_split in fold_splits for fold in fold_split.folds}
    used_recordings = [recording for recording in recordings if recording.fold in used_folds]
    test_recordings = [recording for recording in recordings if recording.fold in test_folds]
    notes = compare_clip_counts(settings.catalogue, catalogue, test_folds, recordings)
    notes += validate_label_ends(settings.catalogue, catalogue, test_folds, used_recordings)
    validate_test_distances(annotation_format, test_recordings)
    unlabelled_recordings = [recording for recording in test_recordings if not recording.annotation]
    if not settings.size.test_clips:
        _validate_evaluation_count(unlabelled_recordings, catalogue.clips.get("eval", 0))

    is_rendered = any(recording.is_rendered for recording in test_recordings)
    create_noise_model = cache(partial(_create_noise_model, benchmark, info))
    return ClipCollection(
        info=info,
        clips=recordings,
        fold_splits=fold_splits,
        description="a resynthesis, not the recordings"
        if is_rendered
        else f"the recordings in '{root.resolve().name}'",
        transforms=AudioTransforms(
            set_noise=partial(_add_noise, create_noise_model),
            rotate_head=f"{name} is recorded, so the orientation of its receiver is fixed",
            set_receiver=f"{name} is recorded, so its rooms are fixed",
        ),
        is_rendered=is_rendered,
        is_resynthesis=is_rendered,
        unlabelled_names=frozenset(recording.name for recording in unlabelled_recordings),
        notes=notes,
        prepare_for_training=lambda clip: clip.mark_as_training_clip() if isinstance(clip, Recording) else clip,
        validate_split=_validate_split,
        has_edition_durations=is_dcase_layout and not (is_rendered or catalogue.classes),
        has_evaluation_fold=is_dcase_layout,
        describe_clips=(lambda metadata: metadata) if is_dcase_layout else partial(_add_index_columns, recordings),
    )


def _find_root(benchmark: ConfigLoader, path: Path, catalogue: SplitCatalogue, audio_format: AudioFormat) -> Path:
    if benchmark.settings.recordings:
        root = benchmark.resolve_path(benchmark.settings.recordings, "recordings")
    elif catalogue.index or catalogue.fold_names or (catalogue.classes and not catalogue.data):
        root = path.parent
    elif catalogue.data:
        with benchmark.locate_errors(["catalogue"]):
            root = downloads.locate(catalogue.data, (audio_format, "metadata"))
    else:
        raise benchmark.create_error(["catalogue"], f"{path.stem} has no `data`; set `recordings` to its directory")
    if not root.is_dir():
        raise DataError(
            f"{root}: not a directory; set `recordings` to the parent of {audio_format}_dev and metadata_dev"
        )
    return root


def _has_dcase_layout(root: Path, catalogue: SplitCatalogue) -> bool:
    if catalogue.index or catalogue.fold_names:
        return False
    return bool(catalogue.data or not catalogue.classes or find_directory(root, "metadata_dev"))


def _load_classes(path: Path, root: Path, catalogue: SplitCatalogue, is_dcase_layout: bool) -> tuple[str, ...]:
    """Return the catalogue's `classes`, or else those of a classes.txt. Only the DCASE layout has a default."""
    if isinstance(catalogue.classes, str):
        return parse_classes(path.parent / catalogue.classes)
    if catalogue.classes:
        return validate_class_names(catalogue.classes, f"{path}: classes")
    if is_dcase_layout:
        return apply_class_list(FORMATS[catalogue.edition], find_directory(root, "metadata_dev")).classes
    if (root / "classes.txt").is_file():
        return parse_classes(root / "classes.txt")
    raise ConfigError(f"{path}: list the class names in `classes`; `edition` names only the scoring rules")


def _load_dcase_layout(
    root: Path,
    catalogue: SplitCatalogue,
    fold_splits: Sequence[FoldSplit],
    info: DatasetInfo,
    annotation_format: AnnotationFormat,
) -> list[Recording]:
    recordings = []
    uses_evaluation_set = any(EVALUATION_FOLD in fold_split.folds for fold_split in fold_splits)
    for subset in ("dev", "eval") if uses_evaluation_set else ("dev",):
        clips = list_dcase_clips(root, info.format, subset)
        directory = root / f"{info.format}_{subset}"
        recordings += inspect_recordings(directory, clips, info, annotation_format, catalogue.normalisation)
    return recordings


def _load_own_layout(
    root: Path, catalogue: SplitCatalogue, info: DatasetInfo, annotation_format: AnnotationFormat
) -> list[Recording]:
    if catalogue.index and not (root / catalogue.index).is_file():
        raise DataError(f"{root / catalogue.index}: the catalogue's `index` does not exist")
    test_folds = {fold for fold_split in catalogue.fold_splits for fold in fold_split.test}
    clips = list_own_clips(root, catalogue, test_folds)
    # The N3D gains belong to the recordings of 2019, and not to its scoring rules.
    return inspect_recordings(root, clips, info, replace(annotation_format, is_n3d=False), catalogue.normalisation)


def _add_index_columns(recordings: Sequence[Recording], metadata: pd.DataFrame) -> pd.DataFrame:
    """Add the folds, factors and groups of a user's own layout to the metadata of its test clips."""
    files_by_name = {recording.name: recording.files for recording in recordings}
    clips = [files_by_name[name] for name in metadata["clip"]]
    factors = {name: [clip.factors[name] or None for clip in clips] for name in clips[0].factors}
    factors["fold"] = (
        [str(clip.fold) for clip in clips] if len({clip.fold for clip in clips}) > 1 else [None] * len(clips)
    )
    units = [clip.group or unit for clip, unit in zip(clips, metadata["resampling_unit"], strict=True)]
    columns = {FACTOR_PREFIX + name: pd.array(levels, "string") for name, levels in factors.items()}
    return metadata.assign(**columns, resampling_unit=units)


def _validate_evaluation_count(recordings: Sequence[Recording], expected_count: int) -> None:
    if 0 < len(recordings) < expected_count:
        raise DataError(
            f"{recordings[0].path.parent}: holds only {len(recordings):,} of the {expected_count:,} eval clips; "
            "complete the download, or set `size.test_clips` for a partial submission"
        )


def _get_recordings(dataset: ClipListDataset | None) -> list[Recording]:
    return [] if dataset is None else cast("list[Recording]", list(dataset.sources))


def _validate_split(train: ClipListDataset, test: ClipListDataset, fold_split: FoldSplit) -> None:
    training_recordings = _get_recordings(train) + _get_recordings(train.validation)
    validate_no_leakage(training_recordings, _get_recordings(test), fold_split.extra)


def _create_noise_model(benchmark: ConfigLoader, info: DatasetInfo, sample_rate: int) -> DiffuseNoiseModel:
    match info.format:
        case "binaural":
            return load_head(benchmark, sample_rate)
        case "foa":
            return microphone(None, Path(), benchmark.settings.seed, sample_rate)
        case "mic" if info.array and info.array != DCASE_ARRAY:
            return create_array_microphone(info.array, sample_rate)
        case "mic":
            return TetrahedralArray(sample_rate)
        case "stereo":
            return MidSideStereo()


def _add_noise(
    create_noise_model: Callable[[int], DiffuseNoiseModel], snr_db: float, dataset: ClipListDataset
) -> ClipListDataset:
    """`create_noise_model` returns the model for a sample rate, which may differ between recordings."""
    noisy_recordings = tuple(
        NoisyRecording(recording, create_noise_model(soundfile.info(recording.path).samplerate), snr_db, dataset.seed)
        for recording in _get_recordings(dataset)
    )
    return replace(dataset, sources=noisy_recordings)
