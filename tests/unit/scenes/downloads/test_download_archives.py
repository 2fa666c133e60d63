import random
import stat
import tracemalloc
import zipfile

import pytest
from download_cases import (
    CLIPS,
    LABELS,
    corrupt_byte,
    extract_volumes,
    make_deflate64_zip,
    make_split_zip,
    make_zip,
    read_tree,
)

from seldbench.scenes.common.errors import DownloadError
from seldbench.scenes.downloads import archive


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("count", [2, 3, 11])
def test_split_archive_is_extracted(tmp_path, count, zip64):
    assert extract_volumes(tmp_path, make_split_zip(CLIPS, count, zip64)) == CLIPS


def test_missing_volume_is_reported(tmp_path):
    with pytest.raises(DownloadError, match="expected 3 volumes, got 2"):
        extract_volumes(tmp_path, make_split_zip(CLIPS, 3)[1:])


@pytest.mark.parametrize(
    "volumes",
    [
        [make_zip(LABELS)],
        [make_deflate64_zip(LABELS)],
        make_split_zip(LABELS, 2),
        make_split_zip(LABELS, 2, zip64=True),
    ],
)
def test_corrupt_byte_is_rejected_or_has_no_effect(tmp_path, volumes):
    rejected_count = 0
    for position in range(len(volumes[-1])):
        try:
            extracted = extract_volumes(tmp_path / str(position), [*volumes[:-1], corrupt_byte(volumes[-1], position)])
        except DownloadError:
            rejected_count += 1
        else:
            assert extracted == LABELS, position
    assert rejected_count > len(volumes[-1]) / 3


def make_symlink_member():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("../escaped", "outside the output directory"),
        ("a/../../escaped", "outside the output directory"),
        ("..\\escaped", "outside the output directory"),
        ("C:escaped", "outside the output directory"),
        ("{directory}/escaped", "outside the output directory"),
        (make_symlink_member(), "is a symbolic link"),
        ("./first", "is a duplicate"),
        ("first/second", "both a file and a directory"),
    ],
)
def test_unsafe_member_is_rejected_before_extraction(tmp_path, member, message):
    member = member.format(directory=tmp_path) if isinstance(member, str) else member
    with pytest.raises(DownloadError, match=message):
        extract_volumes(tmp_path, [make_zip({"first": b"1", member: b"2"})])
    assert list(read_tree(tmp_path)) == ["set.zip"]


def test_unsupported_compression_method_is_rejected(tmp_path):
    with pytest.raises(DownloadError, match="compression method 12"):
        extract_volumes(tmp_path, [make_zip(LABELS, zipfile.ZIP_BZIP2)])


@pytest.mark.parametrize(("limit", "value"), [("MAX_EXTRACTED_GB", 1e-5), ("MAX_MEMBER_COUNT", 3)])
def test_archive_over_limit_is_rejected(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archive, limit, value)
    with pytest.raises(DownloadError, match="exceeds the limit"):
        extract_volumes(tmp_path, [make_zip(CLIPS)])
    assert not (tmp_path / "out").exists()


def test_prefix_is_stripped_only_up_to_archive_name(tmp_path):
    assert extract_volumes(tmp_path / "1", [make_zip({"set/": b"", "set/a": b"1", "__MACOSX/set/._a": b"2"})]) == {
        "a": b"1"
    }
    assert extract_volumes(tmp_path / "2", [make_zip({"other/a": b"1"})]) == {"other/a": b"1"}
    assert extract_volumes(tmp_path / "3", [make_zip({"proj/data/set/a": b"1"})]) == {"a": b"1"}
    members = {"set/set/a": b"1", "set/b": b"2"}
    assert extract_volumes(tmp_path / "4", [make_zip(members)]) == {"set/a": b"1", "b": b"2"}


def test_deflate64_long_match_and_long_distance_are_decoded(tmp_path):
    """The stream is assembled from the format's definition, and uses the two codes that Deflate does not have."""
    prefix = random.Random(0).randbytes(50_000)
    stored_block = b"\0" + (50_000).to_bytes(2, "little") + (50_000 ^ 0xFFFF).to_bytes(2, "little") + prefix
    fields = [
        "110",  # final block with fixed Huffman codes
        "11000101" + f"{1000 - 3:016b}"[::-1],  # length code 285 with 16 extra bits: length 1,000
        "11111" + f"{50_000 - 49_153:014b}"[::-1],  # distance code 31 with 14 extra bits: distance 50,000
        "0000000",  # end of block
    ]
    stream = stored_block + int("".join(fields)[::-1], 2).to_bytes(7, "little")
    members = {"a": prefix + prefix[:1000]}
    assert extract_volumes(tmp_path, [make_deflate64_zip(members, lambda _: stream)]) == members


def test_deflate64_members_are_extracted(tmp_path):
    members = CLIPS | {"empty": b"", "repetitive": b"abc" * 100_000}
    assert extract_volumes(tmp_path, [make_deflate64_zip(members)]) == members


def test_deflate64_expansion_has_bounded_memory(tmp_path):
    """A member declares one byte and expands to 1.3 GB."""
    bits = "110" + "00110000" + ("11000101" + "1" * 16 + "00000") * 20_000  # a zero, then matches of 65,538 bytes
    stream = int(bits[::-1], 2).to_bytes(len(bits) // 8 + 2, "little")
    tracemalloc.start()
    try:
        with pytest.raises(DownloadError, match="exceeds its declared size of 1 bytes"):
            extract_volumes(tmp_path, [make_deflate64_zip({"a": b"\0"}, lambda _: stream)])
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 100e6
