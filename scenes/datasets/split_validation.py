"""Validate recorded clips against a catalogue's split: fold assignment, completeness and train/test leakage."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ..common.errors import DataError, raise_if_errors
from ..common.wording import format_count
from ..dcase.clip_names import get_recording_name
from ..dcase.formats import AnnotationFormat
from .recordings import Recording
from .splits import EVALUATION_FOLD, FoldSplit, SplitCatalogue

MAX_REPORTED_ERRORS = 5
MAX_OVERRUN_FRACTION = 0.05
"""Labels past the audio are truncated in up to this fraction of the clips, if none of them is a test clip."""

_SPLIT_DIRECTORY = re.compile(r"(?:dev[-_])?(train|test)(?:ing)?(?:[-_].*)?", re.IGNORECASE)
_EXCERPT_NAME = re.compile(r"(?:fold|split)\d+_(.+)_deg\d+_start\d+")
"""Captures the source recording of a DCASE 2025 clip. Unlike `get_recording_name`, it omits the fold."""


def add_unlisted_folds(
    catalogue_name: str, catalogue: SplitCatalogue, fold_splits: list[FoldSplit], recordings: Sequence[Recording]
) -> list[FoldSplit]:
    """Apply the catalogue's `unlisted_folds` policy to the folds that none of its splits names."""
    listed_folds = {EVALUATION_FOLD}.union(*(fold_split.folds for fold_split in catalogue.fold_splits))
    unlisted_recordings = [recording for recording in recordings if recording.fold not in listed_folds]
    if unlisted_recordings and catalogue.unlisted_folds == "refuse":
        recording = unlisted_recordings[0]
        raise DataError(
            f"{recording.path}: {catalogue_name} has no fold {recording.fold} ({len(unlisted_recordings):,} clip(s) "
            "are in such folds); remove them, or train on them with "
            + _format_override(catalogue_name, "unlisted_folds: train")
        )
    if catalogue.unlisted_folds != "train":
        return fold_splits
    folds = sorted({recording.fold for recording in unlisted_recordings})
    return [fold_split.model_copy(update={"extra": fold_split.extra + folds}) for fold_split in fold_splits]


def validate_directories(edition: int, fold_split: FoldSplit, recordings: Sequence[Recording]) -> None:
    """Reject clips whose train or test directory contradicts the fold in their name."""
    official_test_fold = {2019: None, 2020: 1, 2021: 6}.get(edition, 4)
    recording_roles = [
        (recording, _get_directory_roles(recording)) for recording in recordings if recording.fold != EVALUATION_FOLD
    ]
    folds_in_test_directories = {recording.fold for recording, roles in recording_roles if "test" in roles}
    errors = []
    for recording, roles in recording_roles:
        fold = recording.fold
        is_tested = fold in fold_split.test
        # A catalogue may reassign the official folds, whose directories keep their official names.
        expected_roles = {"test" if is_tested else "train", "test" if fold == official_test_fold else "train"}
        unexpected_roles = roles - expected_roles
        if unexpected_roles and fold in fold_split.folds and fold not in fold_split.validation:
            cause = f"its audio or annotation is in a {unexpected_roles.pop()} directory"
        elif is_tested and fold in folds_in_test_directories and "test" not in roles:
            cause = "it is outside the test directories that contain the rest of that fold"
        else:
            continue
        errors.append(
            f"{recording.path}: its name assigns it to {'test' if is_tested else 'training'} fold {fold}, but {cause}; "
            "correct the fold in its name, or move it"
        )
    raise_if_errors(errors, DataError, max_count=MAX_REPORTED_ERRORS)


def validate_label_ends(
    catalogue_name: str, catalogue: SplitCatalogue, test_folds: Collection[int], recordings: Sequence[Recording]
) -> list[str]:
    """Reject labels that end after their audio, except in a few training clips. Return notes on those accepted."""
    overruns = [recording for recording in recordings if recording.has_labels_past_audio]
    is_within_limit = len(overruns) <= max(1, MAX_OVERRUN_FRACTION * len(recordings))
    if not catalogue.allow_labels_past_audio:
        errors = [
            f"{recording.path}: lasts {recording.seconds:.1f} s, and its annotation goes on to "
            f"{recording.label_end_seconds:.1f} s; replace the audio if it is truncated, or accept such labels "
            f"with {_format_override(catalogue_name, 'allow_labels_past_audio: true')}"
            for recording in overruns
            if recording.fold in test_folds or not is_within_limit
        ]
        raise_if_errors(errors, DataError, max_count=MAX_REPORTED_ERRORS)
    return [f"labels past the end of the audio in {format_count(len(overruns), 'clip')}"] if overruns else []


def validate_test_distances(annotation_format: AnnotationFormat, test_recordings: Sequence[Recording]) -> None:
    """Reject test clips without distances if the edition scores distance."""
    errors = [
        f"{recording.annotation}: has no distance column, which edition {annotation_format.year} scores; only "
        "training clips may omit it, so give this clip a training fold, or use an `edition` before 2024"
        for recording in test_recordings
        if recording.labels and recording.labels.format.distance_unit != annotation_format.distance_unit
    ]
    raise_if_errors(errors, DataError, max_count=MAX_REPORTED_ERRORS)


def compare_clip_counts(
    catalogue_name: str, catalogue: SplitCatalogue, test_folds: Collection[int], recordings: Sequence[Recording]
) -> list[str]:
    """Return notes on differences from the published clip counts. Additional clips in a test fold are an error."""
    clip_counts = Counter(recording.fold for recording in recordings)
    recorded_test_folds = {recording.fold for recording in recordings if not recording.is_rendered} & set(test_folds)
    notes = []
    for subset, expected_total in catalogue.clips.items():
        missing_count = 0
        for folds, expected_count in _list_expected_counts(catalogue, subset, expected_total, clip_counts.keys()):
            count = sum(clip_counts[fold] for fold in folds)
            if count <= expected_count:
                missing_count += expected_count - count
                continue
            fold_names = " and ".join(map(str, sorted(folds)))
            if folds & recorded_test_folds:
                raise DataError(
                    f"{catalogue_name} has {expected_count:,} clips in fold {fold_names}, but this copy has {count:,}, "
                    "and the additional clips could be tested; give additional training clips a fold number of their "
                    f"own, or for other data use {_format_override(catalogue_name, 'clips: {}, fold_clips: {}')}"
                )
            notes.append(
                f"{format_count(count - expected_count, 'more clip')} in fold {fold_names} than were published"
            )
        if missing_count:
            notes.append(f"only {expected_total - missing_count:,} of the {expected_total:,} {subset} clips")
    return notes


def validate_no_leakage(
    training_recordings: Sequence[Recording], test_recordings: Sequence[Recording], extra_folds: Collection[int]
) -> None:
    """Reject test clips that share their audio or their source recording with a training or validation clip."""
    path_by_content_hash = {recording.content_hash: recording.path for recording in training_recordings}
    # Synthetic clips reuse the room and mix numbers of real recordings, so their names identify no source.
    path_by_source_name = {
        _parse_source_name(recording): recording.path
        for recording in training_recordings
        if recording.fold not in extra_folds or recording.files.group
    }
    errors = []
    for recording in test_recordings:
        source_name = _parse_source_name(recording)
        if training_path := path_by_content_hash.get(recording.content_hash):
            errors.append(f"{recording.path}: this test clip is the same audio as {training_path}, a training clip")
        elif source_name and source_name in path_by_source_name:
            errors.append(
                f"{recording.path}: this test clip is cut from the same recording ({source_name}) as "
                f"{path_by_source_name[source_name]}, a training clip; give all cuts of one recording the same fold"
            )
    raise_if_errors(errors, DataError)


def _format_override(catalogue_name: str, setting: str) -> str:
    return f"a catalogue file that contains `{{extends: {catalogue_name}, {setting}}}`"


def _get_directory_roles(recording: Recording) -> set[str]:
    """Return which of "train" and "test" the directories of `recording` are named for."""
    return {match[1].lower() for name in recording.files.subdirectories if (match := _SPLIT_DIRECTORY.fullmatch(name))}


def _list_expected_counts(
    catalogue: SplitCatalogue, subset: str, total: int, loaded_folds: Collection[int]
) -> list[tuple[set[int], int]]:
    """Return each group of folds of `subset` that has a published clip count, with that count."""
    if subset == "eval":
        return [({EVALUATION_FOLD}, total)] if EVALUATION_FOLD in loaded_folds else []
    folds = set(catalogue.required_folds) - {EVALUATION_FOLD}
    if not folds:
        return []
    return [({fold}, count) for fold, count in catalogue.fold_clips.items()] or [(folds, total)]


def _parse_source_name(recording: Recording) -> str | None:
    if recording.files.group:
        return recording.files.group
    if match := _EXCERPT_NAME.fullmatch(recording.path.stem):
        return match[1]
    source_name = get_recording_name(recording.path.stem)
    return None if source_name == recording.path.stem else source_name
