"""Class lists other than an edition's own: given by the user, or stored beside annotations as `classes.txt`."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..common.errors import ConfigError, DataError
from . import limits
from .file_discovery import Source, read_matching_files, read_text

type ClassSource = str | os.PathLike[str] | int | Sequence[str]

_FILE_NAME = "classes.txt"
_ANNOTATION_DIRECTORY_PREFIXES = ("metadata", "events")


def parse_classes(classes: ClassSource) -> tuple[str, ...]:
    """Return class names from a file of one name per line, a comma-separated string, a sequence, or a class count."""
    if isinstance(classes, int) or (isinstance(classes, str) and classes.isdecimal()):
        return validate_class_names(list(map(str, range(min(int(classes), limits.MAX_CLASSES + 1)))), "classes")
    if isinstance(classes, str | os.PathLike):
        if Path(classes).is_file():
            return _parse_class_file(str(classes), read_text(Path(classes)))
        if not isinstance(classes, str) or ("," not in classes and any(mark in classes for mark in "./\\")):
            raise ConfigError(f"classes must be a file, a comma-separated list or a count; '{classes}' is not a file")
        classes = classes.split(",")
    return validate_class_names(list(map(str, classes)), "classes")


def find_classes(*sources: Source) -> tuple[str, ...] | None:
    """Return the names in the `classes.txt` files that belong to `sources`, which must agree."""
    classes_by_origin = {
        origin: _parse_class_file(origin, text)
        for source in sources
        if isinstance(source, str | os.PathLike)
        for origin, text in _read_class_files(Path(source))
    }
    if len(set(classes_by_origin.values())) > 1:
        raise DataError(f"{' and '.join(classes_by_origin)} list different classes; select the list with --classes")
    return next(iter(classes_by_origin.values()), None)


def _read_class_files(path: Path) -> list[tuple[str, str]]:
    """Search `path`, and the root of the dataset whose `metadata_*` or `events_*` directory contains it."""
    inner_files = read_matching_files(path, lambda name: name.lower() == _FILE_NAME)
    directory = Path(os.path.abspath(path if path.is_dir() else path.parent))  # noqa: PTH100
    candidates = [] if path.is_dir() or path.suffix.lower() == ".zip" else [directory]
    for ancestor in (directory, directory.parent):  # the second is for metadata_dev/dev-test
        if ancestor.name.lower().startswith(_ANNOTATION_DIRECTORY_PREFIXES):
            candidates.append(ancestor.parent)
    files = [candidate / _FILE_NAME for candidate in candidates]
    return inner_files + [(str(file), read_text(file)) for file in files if file.is_file()]


def _parse_class_file(origin: str, text: str) -> tuple[str, ...]:
    return validate_class_names(text.strip().splitlines(), origin)


def validate_class_names(names: Sequence[str], origin: str) -> tuple[str, ...]:
    """Return `names` without surrounding spaces. `origin` identifies them in error messages."""
    names = tuple(name.strip() for name in names)
    if not 0 < len(names) <= limits.MAX_CLASSES:
        raise DataError(f"{origin}: the number of classes must be from 1 to the limit of {limits.MAX_CLASSES:,}")
    if "" in names:
        raise DataError(f"{origin}: class {names.index('')} has no name; remove the empty entry or name it")
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{origin}: class '{duplicates[0]}' is listed more than once")
    return names
