"""Locate the audio and annotation files of a DCASE dataset, however its archives were extracted."""

from collections.abc import Iterator
from pathlib import Path

from ..common.errors import DataError

MAX_SEARCH_DEPTH = 8
"""The 2019 evaluation archives need five levels: proj/asignal/DCASE2019/dataset/foa_eval."""


def find_directory(root: Path, name: str) -> Path | None:
    """Return the child of `root` called `name`, in any letter case, or else its only descendant of that name."""
    matches = [path for path in sorted(root.iterdir()) if path.name.lower() == name and path.is_dir()]
    if not matches:
        for directory, subdirectories, _ in _walk_directories(root):
            if directory != root and directory.name.lower() == name:
                matches.append(directory)
                subdirectories.clear()
            elif len(directory.parts) - len(root.parts) >= MAX_SEARCH_DEPTH:
                subdirectories.clear()
    if len(matches) > 1:
        raise DataError(
            f"{root}: contains more than one {name} directory ({matches[0]} and {matches[1]}); "
            "give the path of a directory that contains only one, or move or merge the two"
        )
    return matches[0] if matches else None


def list_files(directory: Path, *suffixes: str) -> list[Path]:
    """Return the absolute paths of the files under `directory` that have one of `suffixes` and are not hidden."""
    paths = (parent / name for parent, _, names in _walk_directories(directory.absolute()) for name in sorted(names))
    return [path for path in paths if path.suffix.lower() in suffixes and not path.name.startswith(".")]


def find_clip_files(directory: Path, *suffixes: str) -> dict[str, Path]:
    """Return the result of `list_files`, keyed and sorted by clip name."""
    files: dict[str, Path] = {}
    for path in list_files(directory, *suffixes):
        if (other_path := files.setdefault(path.stem, path)) != path:
            raise DataError(f"{other_path} and {path} have the same clip name; keep one")
    return dict(sorted(files.items()))


def _walk_directories(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Like `Path.walk`, but follow each symbolic link once and skip hidden directories."""
    visited_directories = set()
    for directory, subdirectories, names in root.walk(follow_symlinks=True):
        target = directory.resolve()
        if target in visited_directories:
            subdirectories.clear()
            continue
        visited_directories.add(target)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith((".", "__MACOSX")))
        yield directory, subdirectories, names
