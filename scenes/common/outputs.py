"""The rule for every output path: seldbench replaces or deletes only what it wrote.

| Output | Class or function | May replace |
|---|---|---|
| One file | `OutputFile` | A file whose content is of the same `OutputKind` |
| Files beside the user's own | `OutputDirectory` | Files that its manifest lists, if they are unmodified |
| A whole directory | `populate_directory` | Nothing |

Symbolic links are followed, and an empty file may always be replaced.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO
from uuid import uuid4

from .errors import OutputPathError
from .filesystem import TEMPORARY_PATTERN, attribute_write_errors, write_atomically
from .hashing import hash_file

MANIFEST_NAME = ".seldbench-manifest"
SIGNATURE_BYTES = 2**24


@dataclass(frozen=True)
class OutputKind:
    """A type of file that seldbench writes, and the predicate that recognises one."""

    description: str
    matches: Callable[[Path], bool]

    @classmethod
    def from_signature(cls, description: str, pattern: str) -> Self:
        """Recognise files whose first `SIGNATURE_BYTES` match the regular expression `pattern` from the start."""

        def has_signature(path: Path) -> bool:
            with path.open("rb") as file:
                return re.match(pattern.encode(), file.read(SIGNATURE_BYTES), re.DOTALL) is not None

        return cls(description, has_signature)


class OutputFile:
    """A validated destination for one file. Create it before the work that computes the content.

    Items of `inputs` that are not paths, such as None for an omitted option, are skipped.
    """

    def __init__(self, path: str | Path, kind: OutputKind, inputs: Iterable[object] = ()) -> None:
        self.path = Path(path)
        self.kind = kind
        if any(is_same_file(self.path, source) for source in inputs if isinstance(source, str | Path)):
            raise OutputPathError(f"{path}: is an input of this command; choose another output path")
        self._validate_path()

    def write(self, content: str | bytes) -> None:
        """Replace the file atomically, or append to it if it is a stream."""
        self._validate_path()
        data = content.encode() if isinstance(content, str) else content
        if not is_stream(self.path):
            with write_atomically(self.path.resolve()) as temporary_path:
                temporary_path.write_bytes(data)
            return
        # Reopening a redirected standard stream would give it a second file offset.
        if stream := _find_standard_stream(self.path):
            stream.flush()
        with (
            attribute_write_errors(self.path),
            os.fdopen(os.dup(stream.fileno()), "wb") if stream else self.path.open("ab") as file,
        ):
            file.write(data)

    def _validate_path(self) -> None:
        if is_stream(self.path):
            return
        if self.path.is_dir():
            raise OutputPathError(f"{self.path}: is a directory; the output path must name a file")
        validate_directory(self.path.resolve().parent)
        if self.path.exists() and not (_is_empty_file(self.path) or self.kind.matches(self.path)):
            raise OutputPathError(
                f"{self.path}: exists and is not a {self.kind.description}; choose another output path, or delete it"
            )


class OutputDirectory:
    """A directory that seldbench shares with the user. Names are relative POSIX paths, and may have subdirectories.

    A manifest records the digest of each file that is written. `recognize(path)` identifies files that seldbench wrote
    without recording them. One process writes at a time.
    """

    def __init__(self, path: str | Path, recognize: Callable[[Path], bool] = lambda path: False) -> None:
        self.path = Path(path)
        self._recognize = recognize
        self._manifest_path = self.path / MANIFEST_NAME
        self._entries: set[tuple[str, str]] = set()
        validate_directory(self.path)
        if self._manifest_path.exists():
            for line in self._manifest_path.read_bytes().splitlines():
                with suppress(ValueError):  # a full disk truncates the last line
                    name, digest = json.loads(line)
                    self._entries.add((name, digest))

    @property
    def recorded_names(self) -> set[str]:
        """The names of all files that seldbench has written, even if they were since modified or deleted."""
        return {name for name, _ in self._entries}

    def is_owned(self, name: str) -> bool:
        """Return whether `name` is a file that seldbench wrote."""
        path = self.path / name
        return path.is_file() and ((name, hash_file(path)) in self._entries or self._recognize(path))

    def validate(self, names: Iterable[str]) -> None:
        """Raise OutputPathError unless every one of `names` can be written."""
        for name in names:
            path = self.path / name
            validate_directory(path.resolve().parent)
            if path.exists() and not (_is_empty_file(path) or self.is_owned(name)):
                raise OutputPathError(
                    f"{path}: exists, and was not written by seldbench or was modified since; "
                    "move it, or choose another output directory"
                )

    @contextmanager
    def replace_file(self, name: str) -> Iterator[Path]:
        """Yield a temporary path that is renamed to the file `name` if the block succeeds."""
        self.validate([name])
        with write_atomically((self.path / name).resolve()) as temporary_path:
            yield temporary_path
            # Recorded before the rename, so that an interruption leaves no unrecorded file.
            entry = (name, hash_file(temporary_path))
            if entry not in self._entries:
                with attribute_write_errors(self._manifest_path), self._manifest_path.open("a") as manifest:
                    manifest.write("\n" + json.dumps(entry))
                self._entries.add(entry)

    def remove_files(self, *patterns: str) -> None:
        """Delete the owned files that match the glob `patterns`, and the subdirectories that this empties.

        A symbolic link and its target are kept, since the link is the user's.
        """
        for path in [path for pattern in patterns for path in self.path.glob(pattern)]:
            relative_path = path.relative_to(self.path)
            if not path.is_symlink() and self.is_owned(relative_path.as_posix()):
                path.unlink()
                with suppress(OSError):  # not empty, or a symbolic link
                    for parent in relative_path.parents[:-1]:
                        (self.path / parent).rmdir()


@contextmanager
def populate_directory(path: Path) -> Iterator[Path]:
    """Yield a temporary directory whose entries move into the new or empty directory `path` if the block succeeds.

    An existing directory is never replaced: it may be a mount point, a link's target or a shell's working directory.
    """
    validate_empty_directory(path)
    directory = path.resolve()
    existed = path.exists()
    for stale_directory in directory.glob(TEMPORARY_PATTERN):
        shutil.rmtree(stale_directory, ignore_errors=True)
    temporary_directory = directory / TEMPORARY_PATTERN.replace("*", uuid4().hex)
    try:
        with attribute_write_errors(directory, temporary_directory):
            temporary_directory.mkdir(parents=True)
            yield temporary_directory
            validate_empty_directory(path)
            for entry in list(temporary_directory.iterdir()):
                entry.rename(directory / entry.name)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
        if not existed:
            with suppress(OSError):  # not empty after a success
                directory.rmdir()


def validate_empty_directory(path: Path) -> None:
    """Raise OutputPathError unless `path` is new, or contains only hidden entries and `lost+found`."""
    validate_directory(path)
    if names := sorted({entry.name for entry in path.glob("[!.]*")} - {"lost+found"}):
        raise OutputPathError(
            f"{path}: is not an empty directory (it contains {names[0]}); choose another output directory"
        )


def validate_directory(path: Path) -> None:
    """Raise OutputPathError unless `path` is a writable directory, or can be created as one."""
    resolved_path = path.resolve()
    ancestor = next(candidate for candidate in (resolved_path, *resolved_path.parents) if candidate.exists())
    if not ancestor.is_dir():
        raise OutputPathError(f"{ancestor}: is a file, where the output needs a directory; choose another output path")
    if not os.access(ancestor, os.W_OK | os.X_OK):
        raise OutputPathError(f"{ancestor}: the directory is not writable; choose another output path")


def is_stream(path: Path) -> bool:
    """Return whether `path` is a terminal, a pipe, a standard stream or the job summary of GitHub Actions."""
    if path.is_char_device() or path.is_fifo() or _find_standard_stream(path):
        return True
    job_summary = os.environ.get("GITHUB_STEP_SUMMARY", "")
    return bool(job_summary) and is_same_file(path, job_summary)


def is_same_file(first: str | Path, second: str | Path) -> bool:
    """Return whether two paths name one file, which need not exist."""
    try:
        return Path(first).samefile(second)
    except OSError:
        return Path(first).resolve() == Path(second).resolve()


def _is_empty_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _find_standard_stream(path: Path) -> TextIO | None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        with suppress(OSError, ValueError):  # the path does not exist, or the stream is closed
            if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None
