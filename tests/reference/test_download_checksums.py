"""The registry against its sources and real files in ../shared."""

from download_mirror import server

from seldbench.scenes.downloads.fetch import fetch_data
from seldbench.scenes.downloads.registry import load_registry
from seldbench.scenes.downloads.verify import verify_data

__all__ = ["server"]


def test_checksums_match_their_sources(shared):
    rows = [
        row for page in ("data/downloads.md", "spec/real-data.md") for row in (shared / page).read_text().split("\n")
    ]
    checksums = [
        (name, resource.source, filename, metadata.checksum.partition(":")[2])
        for name, dataset in load_registry().items()
        for resource in dataset.resources
        for filename, metadata in resource.files.items()
        if metadata.checksum
    ]
    assert len(checksums) == 33
    for name, source, filename, digest in checksums:
        (row,) = [row for row in rows if digest in row]
        assert filename in row
        assert (
            isinstance(source, str)
            or f"| {source} |" in row
            or row.startswith(f"| {name.removeprefix('dcase').upper()} |")
        )


def test_real_starss22_annotations_pass_verification(shared):
    (result,) = verify_data("starss22", shared / "data/starss22", ["metadata"])
    assert result.status == "plausible"


def test_real_corrected_kemar_file_passes_its_checksum(server, shared):
    file = shared / "data/hrir/KEMAR_HRTFs_lfcorr.sofa"
    server.files[f"/qu-kemar-corrected/{file.name}"] = file.read_bytes()
    assert fetch_data("qu-kemar-corrected").read_bytes() == file.read_bytes()
