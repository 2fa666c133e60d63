"""List the clips of an extracted DCASE dataset, whose folds are in the clips' names."""

from pathlib import Path

from ..clip import AudioFormat
from ..common.errors import DataError, raise_if_errors
from ..dcase.formats import get_folds
from .directory_layout import find_clip_files, find_directory
from .recordings import AUDIO_SUFFIXES, ClipFiles
from .splits import EVALUATION_FOLD


def list_dcase_clips(root: Path, audio_format: AudioFormat, subset: str) -> list[ClipFiles]:
    """Return the clips of one subset, sorted by name.

    Args:
        root: The directory that contains the audio and metadata directories, at any depth.
        audio_format: Selects the audio directory, such as foa_dev.
        subset: `dev`, or `eval`, which may have no annotations.
    """
    audio_directory = find_directory(root, f"{audio_format}_{subset}")
    label_directory = find_directory(root, f"metadata_{subset}")
    audio_paths = find_clip_files(audio_directory, *AUDIO_SUFFIXES) if audio_directory else {}
    if not (audio_directory and audio_paths):
        raise _create_missing_directory_error(root, f"{audio_format}_{subset}", "WAV")
    label_paths = find_clip_files(label_directory, ".csv") if label_directory else {}
    if label_directory and label_paths:
        raise_if_errors(
            _find_unpaired_files(audio_paths, label_paths, f"annotation in {label_directory}")
            + _find_unpaired_files(label_paths, audio_paths, f"audio in {audio_directory}"),
            DataError,
            max_count=5,
        )
    elif subset == "dev" or any(root.glob("metadata_eval.z*")):
        raise _create_missing_directory_error(root, f"metadata_{subset}", "CSV")

    clips, errors = [], []
    for (name, path), fold in zip(audio_paths.items(), get_folds(list(audio_paths)), strict=True):
        if subset == "dev" and fold in (None, EVALUATION_FOLD):
            errors.append(f"{path}: its name gives no fold from 1; expected fold1_... or split1_...")
        subdirectories = path.relative_to(audio_directory.absolute()).parts[:-1]
        if label_directory and name in label_paths:
            subdirectories += label_paths[name].relative_to(label_directory.absolute()).parts[:-1]
        clip_fold = fold if fold and subset == "dev" else EVALUATION_FOLD
        clips.append(ClipFiles(name, path, label_paths.get(name), clip_fold, subdirectories=subdirectories))
    raise_if_errors(errors, DataError)
    return clips


def _create_missing_directory_error(root: Path, name: str, file_type: str) -> DataError:
    archive_names = ", ".join(sorted(path.name for path in root.glob(f"{name}.z*")))
    advice = f"; extract {archive_names} there" if archive_names else ""
    return DataError(f"{root}: has no directory {name} with {file_type} files{advice}")


def _find_unpaired_files(paths: dict[str, Path], counterparts: dict[str, Path], description: str) -> list[str]:
    return [
        f"{path}: has no {description}; check that the download and the extraction are complete"
        for name, path in paths.items()
        if name not in counterparts
    ]
