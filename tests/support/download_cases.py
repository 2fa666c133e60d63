"""Synthetic file contents, zip archive writers, and helpers of the download tests."""

import io
import random
import struct
import wave
import zipfile
import zlib

import pytest
from inflate64 import Deflater

from seldbench.scenes.common.errors import DownloadError
from seldbench.scenes.downloads import archive, locate
from seldbench.scenes.downloads.progress import ProgressReporter


def make_wav(seed, frame_count=4000):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(random.Random(seed).randbytes(2 * frame_count))
    return buffer.getvalue()


SOFA = random.Random(0).randbytes(65536)
CLIPS = {f"dev-train/mix{index}.wav": make_wav(index) for index in range(4)}
LABELS = {f"dev-train/mix{index}.csv": b"0,1,0,%d,0\n" % index for index in range(4)}
NIGENS = {
    name: data
    for fold in range(1, 9)
    for name, data in {
        f"dog/{fold}.wav": make_wav(fold),
        f"dog/{fold}.wav.txt": b"0.0\t0.2\n",
        f"NIGENS_8-foldSplit_fold{fold}_wo_timit.flist": b"dog/%d.wav\n" % fold,
    }.items()
}


def make_zip(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


def compress_deflate64(data):
    deflater = Deflater()
    return deflater.deflate(data) + deflater.flush()


def make_deflate64_zip(members, compress=compress_deflate64):
    return make_split_zip(members, 1, compress=compress)[0]


def make_split_zip(members, count, zip64=False, compress=None):
    """Return `count` volumes. `zip64` moves every eligible field to a zip64 record; `compress` selects Deflate64."""
    body, entries, method = bytearray(b"PK\7\10" if count > 1 else b""), [], 9 if compress else 0
    for name, data in members.items():
        payload, crc = compress(data) if compress else data, zlib.crc32(data)
        entries.append((name.encode(), crc, len(payload), len(data), len(body)))
        body += struct.pack("<4s5H3I2H", b"PK\3\4", 21, 0, method, 0, 33, crc, len(payload), len(data), len(name), 0)
        body += name.encode() + payload
    volume_size, directory = len(body) // count + 1, b""
    for name, crc, compressed_size, size, position in entries:
        (volume, offset), extra = divmod(position, volume_size), struct.pack("<HHB", 0x5455, 1, 0)
        if zip64:
            extra += struct.pack("<HHQQQI", 1, 28, size, compressed_size, offset, volume)
            size, compressed_size, offset, volume = 2**32 - 1, 2**32 - 1, 2**32 - 1, 2**16 - 1
        fields = (crc, compressed_size, size, len(name), len(extra), 0, volume, 0, 0, offset)
        directory += struct.pack("<4s6H3I5H2I", b"PK\1\2", 45, 45, 0, method, 0, 33, *fields) + name + extra
    last_index = count - 1
    fields = (last_index, last_index, len(entries), len(entries), len(directory), len(body) - last_index * volume_size)
    if zip64:
        locator = struct.pack("<4sIQI", b"PK\6\7", last_index, fields[-1] + len(directory), count)
        directory += struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, *fields) + locator
        fields = (2**16 - 1,) * 4 + (2**32 - 1,) * 2
    content = bytes(body) + directory + struct.pack("<4s4H2IH", b"PK\5\6", *fields, 0)
    return [content[index * volume_size : (index + 1) * volume_size] for index in range(last_index)] + [
        content[last_index * volume_size :]
    ]


def write_tree(directory, members):
    for name, data in members.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def corrupt_byte(data, position):
    return data[:position] + bytes([data[position] ^ 0x55]) + data[position + 1 :]


def extract_volumes(directory, volumes):
    names = [f"set.z{index:02}" for index in range(1, len(volumes))] + ["set.zip"]
    write_tree(directory, dict(zip(names, volumes, strict=True)))
    archive.read_archive(
        [directory / name for name in names], ProgressReporter(False), output_directory=directory / "out"
    )
    return read_tree(directory / "out")


def assert_not_fetched(name):
    with pytest.raises(DownloadError, match=f"`seldbench data fetch {name}`"):
        locate(name)
