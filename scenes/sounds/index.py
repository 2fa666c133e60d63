"""List the sounds of a bank with their classes and folds, from NIGENS lists, an index file or class directories."""

from collections.abc import Sequence
from pathlib import Path

from ..common.errors import DataError
from ..common.filesystem import read_text
from ..common.index_table import MAX_INDEX_MB
from .annotations import find_annotations
from .entries import GENERAL_CLASS, IndexEntry
from .index_files import SoundsConfig, read_index_files
from .validation import validate_class_directories, validate_other_files

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff"}
NIGENS_FOLD_COUNT = 8
NIGENS_FOLD_LIST_NAME = "NIGENS_8-foldSplit_fold{}_wo_timit.flist"
NIGENS_MERGED_CLASSES = {"femaleScream": "scream", "maleScream": "scream"}


def is_nigens(root: Path) -> bool:
    """Return whether the directory `root` contains NIGENS fold lists."""
    return any(root.glob(NIGENS_FOLD_LIST_NAME.format("*")))


def find_nigens_root(directory: Path) -> Path | None:
    """Return the shallowest directory with NIGENS fold lists, at or below `directory`, or None."""
    if not directory.is_dir():
        return None
    roots = {path.parent for path in _list_files(directory) if path.match(NIGENS_FOLD_LIST_NAME.format("*"))}
    return min(roots, key=lambda root: (len(root.parts), root), default=None)


def resolve_bank_root(directory: Path) -> Path:
    """Return `directory`, or the copy of NIGENS that extraction has nested in it, as in NIGENS/NIGENS."""
    if not directory.is_dir() or is_nigens(directory) or _find_index_file(directory):
        return directory
    root = find_nigens_root(directory)
    if root is None:
        return directory
    if any(_is_audio_file(path) and not path.is_relative_to(root) for path in _list_files(directory)):
        raise DataError(f"{directory}: contains NIGENS and other sounds; set `sounds` to {root} to use NIGENS")
    return root


def list_sounds(root: Path, config: SoundsConfig | None = None) -> list[IndexEntry]:
    """Return the sounds of the bank at `root`, sorted by `file`. `fold` is None if the bank defines no folds.

    `config` can name index tables, relative to `root`, and their columns.
    """
    if not root.is_dir():
        raise DataError(f"{root}: no such directory")
    if config and config.index:
        entries = read_index_files(root, [root / path for path in config.index], config)
    elif is_nigens(root):
        entries = _read_nigens_lists(root)
    elif index_path := _find_index_file(root):
        entries = read_index_files(root, [index_path], SoundsConfig(directory=str(root)))
    else:
        entries = _scan_class_directories(root)
    if not entries:
        raise DataError(f"{root}: no sounds found; expected one directory of audio files for each class")
    return sorted(entries, key=lambda entry: entry.file)


def list_annotations(root: Path, entries: Sequence[IndexEntry]) -> dict[str, Path]:
    """Map the `file` of each entry that has an annotation to the annotation's path."""
    if is_nigens(root):
        return {entry.file: path for entry in entries if (path := root / f"{entry.file}.txt").is_file()}
    # An index may list files outside `root`.
    directories = {(root / entry.file).parent for entry in entries}
    adjacent_files = {path for directory in directories for path in directory.iterdir() if path.is_file()}
    return find_annotations(root, [entry.file for entry in entries], adjacent_files.union(_list_files(root)))


def _is_audio_file(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def _find_index_file(root: Path) -> Path | None:
    return next((path for path in root.iterdir() if path.name.lower() == "index.csv"), None)


def _list_files(root: Path) -> list[Path]:
    """Return the files under `root`, except hidden ones. Top-level directories may be symbolic links."""
    paths = [path for child in root.iterdir() for path in (child.rglob("*") if child.is_dir() else [child])]
    return [
        path
        for path in paths
        if not (path.is_dir() or any(part.startswith((".", "__MACOSX")) for part in path.parts[len(root.parts) :]))
    ]


def _scan_class_directories(root: Path) -> list[IndexEntry]:
    paths = _list_files(root)
    files = [path.relative_to(root).as_posix() for path in paths if _is_audio_file(path)]
    validate_other_files(root, files, paths)
    validate_class_directories(root, files)
    kinds = {file: file.partition("/")[0] for file in files}
    return [
        IndexEntry(file, kind, GENERAL_CLASS if kind.lower() == GENERAL_CLASS else kind) for file, kind in kinds.items()
    ]


def _read_nigens_lists(root: Path) -> list[IndexEntry]:
    entries = []
    for fold in range(1, NIGENS_FOLD_COUNT + 1):
        path = root / NIGENS_FOLD_LIST_NAME.format(fold)
        for line_number, line in enumerate(read_text(path, MAX_INDEX_MB, DataError).splitlines(), 1):
            file = line.strip().replace("\\", "/")
            if not file:
                continue
            if not (root / file).is_file():
                raise DataError(f"{path}, line {line_number}: {root / file} is missing")
            kind = Path(file).parent.name
            entries.append(IndexEntry(file, kind, NIGENS_MERGED_CLASSES.get(kind, kind), fold))
    return entries
