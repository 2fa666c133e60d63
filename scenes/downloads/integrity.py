"""Checks of size, checksum, file count and disk space, and the manifests of extracted archives."""

import errno
import fnmatch
import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import TypeAdapter, ValidationError

from ..common.errors import DownloadError
from ..common.filesystem import read_text, write_atomically
from .progress import ProgressReporter
from .registry import FileMetadata

CHUNK_SIZE = 1 << 18
MAX_MANIFEST_MB = 100

Manifest = dict[str, tuple[int, int]]
"""The size and CRC-32 of each archive member, by its path relative to the extracted directory."""

_MANIFEST_ADAPTER = TypeAdapter(Manifest)


class RejectedFileError(DownloadError):
    """The files at `paths` (one file, or the volumes of one archive) must not be used, for `reason`."""

    def __init__(self, paths: Sequence[Path], reason: str) -> None:
        super().__init__(f"{paths[-1]}: {reason}")
        self.paths, self.reason = paths, reason


class CorruptFileError(RejectedFileError):
    """A rejection that a second download may resolve."""


def iter_chunks(file: IO[bytes], chunk_size: int = CHUNK_SIZE) -> Iterator[bytes]:
    """Yield the remainder of `file` in chunks of at most `chunk_size` bytes."""
    while chunk := file.read(chunk_size):
        yield chunk


def check_file(path: Path, expected: FileMetadata, reporter: ProgressReporter) -> None:
    """Raise CorruptFileError if the size or checksum of `path` differs from `expected`."""
    size = path.stat().st_size
    if expected.size not in (None, size):
        raise CorruptFileError([path], f"size is {size:,} bytes, expected {expected.size:,}")
    if not expected.checksum:
        return
    checksum_type, _, expected_digest = expected.checksum.partition(":")
    algorithm, prefix = ("sha1", b"blob %d\0" % size) if checksum_type == "git-blob" else (checksum_type, b"")
    digest = hashlib.new(algorithm, prefix, usedforsecurity=False)
    with path.open("rb") as file, reporter.track(f"checking {path.name}", size) as report_progress:
        for chunk in iter_chunks(file):
            digest.update(chunk)
            report_progress(len(chunk))
    if digest.hexdigest() != expected_digest:
        raise CorruptFileError([path], f"{checksum_type} checksum is {digest.hexdigest()}, expected {expected_digest}")


def find_count_errors(paths: Iterable[str], min_file_counts: Mapping[str, int]) -> Iterator[str]:
    """Yield a message for each pattern of `min_file_counts` that too few file names in `paths` match."""
    filenames = (PurePosixPath(path).name.lower() for path in paths)
    visible_filenames = [filename for filename in filenames if not filename.startswith(".")]
    for pattern, min_count in min_file_counts.items():
        if (file_count := len(fnmatch.filter(visible_filenames, pattern))) < min_count:
            yield f"contains {file_count:,} {pattern} files, expected at least {min_count:,}"


def check_disk_space(directory: Path, required_bytes: int) -> None:
    """Raise OSError if the file system of `directory` has fewer than `required_bytes` free."""
    if required_bytes > (free_bytes := shutil.disk_usage(directory).free):
        message = (
            f"{required_bytes / 1e9:.2f} GB required, {free_bytes / 1e9:.2f} GB free; "
            "free disk space, or set SELDBENCH_DATA to a directory on another disk"
        )
        raise OSError(errno.ENOSPC, message, str(directory))


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Store `manifest` next to the extracted `directory`, for verification after the archive is deleted."""
    with write_atomically(_get_manifest_path(directory)) as temporary_path:
        temporary_path.write_bytes(_MANIFEST_ADAPTER.dump_json(manifest))


def read_manifest(directory: Path) -> Manifest | None:
    """Return the manifest stored for the extracted `directory`, or None."""
    if not (path := _get_manifest_path(directory)).exists():
        return None
    try:
        return _MANIFEST_ADAPTER.validate_json(read_text(path, MAX_MANIFEST_MB))
    except ValidationError:
        raise DownloadError(f"{path}: not a valid manifest of sizes and CRCs; delete it to verify without it") from None


def _get_manifest_path(directory: Path) -> Path:
    return directory.parent / f".{directory.name}.contents.json"
