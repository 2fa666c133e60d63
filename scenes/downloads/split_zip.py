"""A split zip archive (.z01, .z02, ..., .zip) as a single-volume archive, without a joined copy on disk.

The concatenated volumes contain every member, but `zipfile` cannot use their central directory, whose offsets are
relative to the start of a volume. A new central directory with absolute offsets is therefore appended in memory.
The records are those of PKWARE's APPNOTE, sections 4.3.12 to 4.3.16 and 4.5.3.
"""

import io
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from struct import Struct, pack, unpack_from
from typing import IO, Any, override
from zipfile import BadZipFile

MAX_CENTRAL_DIRECTORY_MB = 100

# Each record begins with a signature. Fields that are copied without parsing are declared as bytes.
_END_RECORD = Struct("<4sHHHHIIH")  # last volume, directory volume, 2 counts, directory size and offset, comment length
_ZIP64_LOCATOR = Struct("<4sIQI")  # volume and offset of the zip64 end record, volume count
_ZIP64_END_RECORD = Struct("<4sQHHIIQQQQ")  # length, 2 versions, then as _END_RECORD without the comment length
_DIRECTORY_ENTRY = Struct("<4s16sIIHHHH6sI")  # versions to CRC, 2 sizes, 3 lengths, volume, attributes, offset
_END_SIGNATURE = b"PK\5\6"
_ZIP64_LOCATOR_SIGNATURE = b"PK\6\7"
_ZIP64_END_SIGNATURE = b"PK\6\6"
_ENTRY_SIGNATURE = b"PK\1\2"
_MAX_UINT16, _MAX_UINT32 = 0xFFFF, 0xFFFFFFFF
"""A field at its maximum indicates that the value is in a zip64 record."""
_ZIP64_TAG = 1


def join_volumes(volumes: Sequence[IO[bytes]]) -> IO[bytes]:
    """Return a seekable single-volume view of `volumes`, given in order. An unsplit archive is one volume."""
    stream = _ConcatenatedFile(volumes)
    directory, declared_count = _read_central_directory(stream)
    directory, entry_count = _rebase_offsets(directory, stream.offsets)
    # zipfile does not compare the counts and would omit members silently. Without zip64 the count wraps at 2**16.
    if (entry_count - declared_count) % (_MAX_UINT16 + 1):
        raise BadZipFile(f"the central directory has {entry_count:,} entries, expected {declared_count:,}")
    offset, size = stream.offsets[-1], len(directory)
    record_length = _ZIP64_END_RECORD.size - 12
    end_records = (
        _ZIP64_END_RECORD.pack(_ZIP64_END_SIGNATURE, record_length, 45, 45, 0, 0, *[entry_count] * 2, size, offset)
        + _ZIP64_LOCATOR.pack(_ZIP64_LOCATOR_SIGNATURE, 0, offset + size, 1)
        + _END_RECORD.pack(_END_SIGNATURE, 0, 0, _MAX_UINT16, _MAX_UINT16, _MAX_UINT32, _MAX_UINT32, 0)
    )
    return io.BufferedReader(_ConcatenatedFile([*volumes, io.BytesIO(directory + end_records)]))


class _ConcatenatedFile(io.RawIOBase):
    """A read-only, seekable concatenation of files."""

    def __init__(self, files: Sequence[IO[bytes]]) -> None:
        self._files, self._position = files, 0
        self.offsets = [0, *accumulate(file.seek(0, io.SEEK_END) for file in files)]
        """The start offset of each file, followed by the total size."""

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.offsets[-1])[whence]
        return self._position

    @override
    def readinto(self, buffer: Any) -> int:
        data = self.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def read_at(self, position: int, size: int) -> bytes:
        data = b""
        for index in range(bisect_right(self.offsets, position) - 1, len(self._files)):
            self._files[index].seek(max(0, position - self.offsets[index]))
            data += self._files[index].read(size - len(data))
            if len(data) == size:
                break
        return data


def _read_central_directory(stream: _ConcatenatedFile) -> tuple[bytes, int]:
    """Return the central directory and the entry count that the end record declares."""
    tail_size = _ZIP64_LOCATOR.size + _END_RECORD.size + _MAX_UINT16  # a comment may follow the end record
    tail = stream.read_at(max(0, stream.offsets[-1] - tail_size), tail_size)
    if (end_position := tail.rfind(_END_SIGNATURE)) < _ZIP64_LOCATOR.size:
        raise BadZipFile("no end record: the file is truncated, empty or of another type")
    _, last_volume, volume, _, entry_count, size, offset, _ = _END_RECORD.unpack_from(tail, end_position)
    volume_count = len(stream.offsets) - 1
    if last_volume not in (_MAX_UINT16, volume_count - 1):
        raise BadZipFile(f"expected {last_volume + 1} volumes, got {volume_count}")
    signature, record_volume, record_offset, _ = _ZIP64_LOCATOR.unpack_from(tail, end_position - _ZIP64_LOCATOR.size)
    if signature == _ZIP64_LOCATOR_SIGNATURE:
        record = stream.read_at(stream.offsets[record_volume] + record_offset, _ZIP64_END_RECORD.size)
        signature, *_, volume, _, entry_count, size, offset = _ZIP64_END_RECORD.unpack(record)
        if signature != _ZIP64_END_SIGNATURE:
            raise BadZipFile("invalid signature of the zip64 end record")
    if size > MAX_CENTRAL_DIRECTORY_MB * 1e6:
        raise BadZipFile(f"the central directory exceeds the limit of {MAX_CENTRAL_DIRECTORY_MB} MB")
    return stream.read_at(stream.offsets[volume] + offset, size), entry_count


def _rebase_offsets(directory: bytes, volume_offsets: Sequence[int]) -> tuple[bytes, int]:
    """Rewrite each entry with its sizes and absolute offset in a zip64 field. Return the entries and their count."""
    stream, entries = io.BytesIO(directory), []
    while header := stream.read(_DIRECTORY_ENTRY.size):
        signature, copied, compressed_size, size, *lengths, volume, attributes, offset = _DIRECTORY_ENTRY.unpack(header)
        if signature != _ENTRY_SIGNATURE:
            raise BadZipFile("invalid signature of a central directory entry")
        name, extra, _ = map(stream.read, lengths)
        zip64_field = io.BytesIO(_find_zip64_field(extra))
        size, compressed_size, offset = (
            int.from_bytes(zip64_field.read(8), "little") if value == _MAX_UINT32 else value
            for value in (size, compressed_size, offset)
        )
        volume = int.from_bytes(zip64_field.read(4), "little") if volume == _MAX_UINT16 else volume
        extra = pack("<HHQQQ", _ZIP64_TAG, 24, size, compressed_size, volume_offsets[volume] + offset)
        header = _DIRECTORY_ENTRY.pack(
            signature, copied, _MAX_UINT32, _MAX_UINT32, len(name), len(extra), 0, 0, attributes, _MAX_UINT32
        )
        entries.append(header + name + extra)
    return b"".join(entries), len(entries)


def _find_zip64_field(extra: bytes) -> bytes:
    while len(extra) >= 4:
        tag, length = unpack_from("<HH", extra)
        if tag == _ZIP64_TAG:
            return extra[4 : 4 + length]
        extra = extra[4 + length :]
    return b""
