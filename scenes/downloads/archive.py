"""Safe extraction of untrusted zip archives: regular files only, inside the output directory, within limits."""

import copy
import stat
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from inflate64 import Inflater

from .integrity import CorruptFileError, Manifest, RejectedFileError, check_disk_space, iter_chunks
from .progress import ProgressReporter
from .split_zip import join_volumes

MAX_EXTRACTED_GB = 100
MAX_MEMBER_COUNT = 200_000
ZIP_DEFLATE64 = 9
DEFLATE64_INPUT_SIZE = 1024
"""Compressed bytes per call to the inflater. Deflate64 expands at most 29,128-fold, so a call returns about 30 MB."""

# The exceptions that zipfile and `join_volumes` raise on arbitrary bytes.
_FORMAT_ERRORS = (
    BadZipFile,
    EOFError,
    IndexError,
    NotImplementedError,
    OverflowError,
    UnicodeError,
    struct.error,
    zlib.error,
)


def read_archive(volumes: Sequence[Path], reporter: ProgressReporter, output_directory: Path | None = None) -> Manifest:
    """Check the CRC of every member of a zip archive, optionally extract it, and return its manifest.

    Args:
        volumes: The archive's files in order, with the .zip file last.
        reporter: Receives the progress.
        output_directory: A directory to create and extract into. None only checks the archive.

    Raises:
        RejectedFileError: The archive is corrupt, exceeds a limit, or has an unsafe or unsupported member.
    """
    with _open_archive(volumes) as archive:
        members = _validate_members(archive, volumes)
        total_bytes = sum(member.file_size for member in members.values())
        if output_directory:
            output_directory.mkdir()
            check_disk_space(output_directory, total_bytes)
        description = f"{'extracting' if output_directory else 'testing'} {volumes[-1].name}"
        with reporter.track(description, total_bytes) as report_progress:
            for name, member in members.items():
                chunks = _iter_member_chunks(archive, member)
                if output_directory:
                    chunks = _write_chunks(chunks, output_directory / name)
                for chunk in chunks:
                    report_progress(len(chunk))
    return {name: (member.file_size, member.CRC) for name, member in members.items()}


@contextmanager
def _open_archive(volumes: Sequence[Path]) -> Iterator[ZipFile]:
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("rb")) for path in volumes]
        try:
            yield stack.enter_context(ZipFile(join_volumes(files)))
        except _FORMAT_ERRORS as error:
            reason = f"not a valid zip archive ({str(error) or 'unexpected end of file'})"
            raise CorruptFileError(volumes, reason) from None


def _write_chunks(chunks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    """Write `chunks` to the new file `path`, and yield each after writing it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        for chunk in chunks:
            file.write(chunk)
            yield chunk


def _iter_member_chunks(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    """Yield at most the declared size of `member`, and raise BadZipFile if its CRC differs."""
    if member.compress_type == ZIP_DEFLATE64:
        yield from _inflate_deflate64(archive, member)
    else:
        with archive.open(member) as file:
            yield from iter_chunks(file)


def _inflate_deflate64(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    # zipfile has no Deflate64 decoder. It returns the compressed bytes of a member described as stored without a CRC.
    raw_member = copy.copy(member)
    raw_member.compress_type, raw_member.file_size = ZIP_STORED, member.compress_size
    del raw_member.CRC
    inflater, size, crc = Inflater(), 0, 0
    with archive.open(raw_member) as file:
        for compressed in iter_chunks(file, DEFLATE64_INPUT_SIZE):
            try:
                chunk = inflater.inflate(compressed)
            except ValueError as error:
                raise BadZipFile(f"invalid Deflate64 data in {member.filename!r}: {error}") from None
            size, crc = size + len(chunk), zlib.crc32(chunk, crc)
            if size > member.file_size:
                raise BadZipFile(f"{member.filename!r} exceeds its declared size of {member.file_size:,} bytes")
            yield chunk
            if inflater.eof:
                break
    if (size, crc) != (member.file_size, member.CRC):
        raise BadZipFile(f"bad size or CRC-32 for file {member.filename!r}")


def _validate_members(archive: ZipFile, volumes: Sequence[Path]) -> dict[str, ZipInfo]:
    """Return the regular files of `archive` by output path."""
    if len(archive.infolist()) > MAX_MEMBER_COUNT:
        raise RejectedFileError(volumes, f"member count exceeds the limit of {MAX_MEMBER_COUNT:,}")
    if sum(member.file_size for member in archive.infolist()) > MAX_EXTRACTED_GB * 1e9:
        raise RejectedFileError(volumes, f"extracted size exceeds the limit of {MAX_EXTRACTED_GB} GB")
    members: dict[PurePosixPath, ZipInfo] = {}
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if reason := _get_rejection_reason(member, path) or ("is a duplicate" if path in members else None):
            raise RejectedFileError(volumes, f"member {member.filename!r} {reason}")
        if path.parts and not member.filename.endswith(("/", "\\")) and path.parts[0] != "__MACOSX":
            members[path] = member
    if not members:
        raise CorruptFileError(volumes, "contains no files")
    parents = {path.parent for path in members}
    directories = {directory for parent in parents for directory in (parent, *parent.parents)}
    if conflicts := directories & members.keys():
        raise RejectedFileError(volumes, f"member {str(min(conflicts))!r} is both a file and a directory")
    prefix_length = _get_prefix_length(parents, volumes[-1].stem)
    return {"/".join(path.parts[prefix_length:]): member for path, member in members.items()}


def _get_prefix_length(directories: set[PurePosixPath], archive_stem: str) -> int:
    """Return the number of common leading path components, up to the last one that equals `archive_stem`."""
    prefix_length = 0
    for depth, names in enumerate(zip(*(directory.parts for directory in directories), strict=False), 1):
        if len(set(names)) > 1:
            break
        if names[0] == archive_stem:
            prefix_length = depth
    return prefix_length


def _get_rejection_reason(member: ZipInfo, path: PurePosixPath) -> str | None:
    if path.is_absolute() or ".." in path.parts or ":" in member.filename:  # a colon denotes a drive on Windows
        return "may resolve outside the output directory"
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a symbolic link or a special file"
    if member.flag_bits & 1:
        return "is encrypted"
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED, ZIP_DEFLATE64):
        return f"uses compression method {member.compress_type}; supported methods are stored, Deflate and Deflate64"
    return None
