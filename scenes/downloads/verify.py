"""Read-only verification of a copy of a dataset, as published files or extracted."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..common.errors import DownloadError, InputError
from ..common.wav_header import find_truncation_error, read_riff_size
from ..sounds.entries import GENERAL_CLASS
from ..sounds.index import find_nigens_root, list_sounds
from .archive import read_archive
from .integrity import Manifest, RejectedFileError, check_file, find_count_errors, iter_chunks, read_manifest
from .progress import ProgressReporter
from .registry import DatasetSpec, Resource, get_data_directory, get_dataset_spec

MAX_REPORTED_ERRORS = 5


@dataclass(frozen=True)
class VerificationResult:
    """The status of one file or directory."""

    path: Path
    status: Literal["verified", "intact", "plausible", "absent", "bad"]
    """verified: matches the checksum. intact: matches an archive's CRCs. plausible: passes the structural checks."""
    detail: str


def verify_data(
    name: str, path: str | Path | None = None, parts: Sequence[str] = (), *, progress: bool = True
) -> list[VerificationResult]:
    """Verify a copy of a dataset without modifying it.

    Args:
        name: A dataset name from `list_data`.
        path: A published file, an extracted directory, or a directory that contains them. Defaults to the fetched copy.
        parts: The parts to verify, each of which must be present. Empty selects every part that is present.
        progress: Print the progress to stderr.

    Returns:
        One result per file or directory. The copy is valid if no status is "bad".

    Raises:
        DownloadError: `path` does not exist or contains no part of the dataset.
    """
    dataset, reporter = get_dataset_spec(name), ProgressReporter(progress)
    target = get_data_directory() / name if path is None else Path(path).expanduser().absolute()
    resources = dataset.select_resources(parts) if parts else dataset.resources
    if not target.exists():
        reason = (
            "no such file or directory" if path else f"not fetched; pass a path, or run `seldbench data fetch {name}`"
        )
        raise DownloadError(f"{target}: {reason}")
    if matches := [item for item in resources if target.name in item.files or _is_extracted_directory(item, target)]:
        resources = resources if parts else matches
    elif target.is_file() and len(resources) > 1:
        resources = []
    results = []
    for resource in resources:
        missing = VerificationResult(target / resource.name, "bad" if parts else "absent", "not found")
        results += list(_verify_resource(dataset, resource, target, reporter)) or [missing]
    if all(result.status == "absent" for result in results):
        expected = ", ".join(resource.main_filename for resource in dataset.resources)
        raise DownloadError(f"{target}: no part of {name} found; expected {expected}, or an extracted archive")
    return results


def find_installation_errors(resource: Resource, path: Path, reporter: ProgressReporter) -> list[str]:
    """Return the errors of the copy of `resource` at `path`, without computing the CRCs of extracted files."""
    if not (path.is_dir() if resource.is_zip else path.is_file()):
        return [f"not a {'directory' if resource.is_zip else 'regular file'}"]
    if not resource.is_zip:
        return [result.detail for result in _verify_checksums(resource, [path], reporter) if result.status == "bad"]
    manifest = read_manifest(path)
    return list(_find_size_errors(path, manifest) if manifest else _find_structure_errors(path, resource))


def format_errors(errors: Sequence[str]) -> str:
    """Join the first MAX_REPORTED_ERRORS messages of `errors`, and append the number of omitted ones."""
    omitted_count = len(errors) - MAX_REPORTED_ERRORS
    return "; ".join(errors[:MAX_REPORTED_ERRORS]) + (f"; and {omitted_count:,} more" if omitted_count > 0 else "")


def _is_extracted_directory(resource: Resource, path: Path) -> bool:
    """Return whether `path` is the extracted `resource`, and not a parent directory with the same name."""
    return path.name == resource.name and not any((path / name).exists() for name in (resource.name, *resource.files))


def _verify_resource(
    dataset: DatasetSpec, resource: Resource, target: Path, reporter: ProgressReporter
) -> Iterator[VerificationResult]:
    root = target.parent if target.is_file() or _is_extracted_directory(resource, target) else target
    paths = [root / filename for filename in resource.files]
    if target.is_file() and len(dataset.resources) == len(paths) == 1:
        paths = [target]  # a single-file dataset may have any file name
    manifest = None
    if any(path.exists() for path in paths):
        results, manifest = _verify_published_files(resource, paths, reporter)
        yield from results
    if target.is_file() or not resource.is_zip:
        return
    directory = resource.find_copy(root)
    if directory and manifest:
        # `read_archive` strips the path up to the innermost directory with the archive's name; unzip programs do not.
        while not (directory / next(iter(manifest))).exists() and (nested := resource.find_copy(directory)):
            directory = nested
    if directory and (manifest := manifest or read_manifest(directory)):
        errors = [*_find_size_errors(directory, manifest), *_find_crc_errors(directory, manifest, reporter)]
        yield _build_result(directory, "intact", f"{len(manifest):,} files match the archive's sizes and CRCs", errors)
        return
    if dataset.layout == "nigens":
        directory = find_nigens_root(target) or directory
    if directory:
        detail = "no archive or manifest to compare with; only file counts and WAV headers were checked"
        yield _build_result(directory, "plausible", detail, list(_find_structure_errors(directory, resource)))


def _verify_published_files(
    resource: Resource, paths: list[Path], reporter: ProgressReporter
) -> tuple[list[VerificationResult], Manifest | None]:
    results = list(_verify_checksums(resource, paths, reporter))
    if not resource.is_zip or any(result.status == "bad" for result in results):
        return results, None
    try:
        manifest = read_archive(paths, reporter)
    except RejectedFileError as error:
        return [*results, VerificationResult(paths[-1], "bad", error.reason)], None
    if not resource.has_checksums:
        size_detail = "the size matches and " if resource.files[resource.main_filename].size else ""
        detail = f"no checksum is known; {size_detail}{len(manifest):,} files match their CRCs"
        errors = list(find_count_errors(manifest, resource.min_file_counts))
        results.append(_build_result(paths[-1], "intact", detail, errors))
    return results, manifest


def _verify_checksums(
    resource: Resource, paths: list[Path], reporter: ProgressReporter
) -> Iterator[VerificationResult]:
    for path, metadata in zip(paths, resource.files.values(), strict=True):
        try:
            check_file(path, metadata, reporter)
        except FileNotFoundError:
            yield VerificationResult(path, "bad", "this volume of a split archive is missing")
        except RejectedFileError as error:
            yield VerificationResult(path, "bad", error.reason)
        else:
            if metadata.checksum:
                yield VerificationResult(path, "verified", f"matches the checksum {metadata.checksum}")


def _build_result(
    path: Path, status: Literal["intact", "plausible"], detail: str, errors: list[str]
) -> VerificationResult:
    return (
        VerificationResult(path, "bad", format_errors(errors)) if errors else VerificationResult(path, status, detail)
    )


def _find_size_errors(directory: Path, manifest: Manifest) -> Iterator[str]:
    """Yield a message for each file of `manifest` that is missing or has another size. Additional files are ignored."""
    for name, (expected_size, _) in manifest.items():
        if not (path := directory / name).is_file():
            yield f"{name} is missing"
        elif (size := path.stat().st_size) != expected_size:
            yield f"{name} has {size:,} bytes, expected {expected_size:,}"


def _find_crc_errors(directory: Path, manifest: Manifest, reporter: ProgressReporter) -> Iterator[str]:
    """Yield a message for each file of `manifest` that has the expected size but another CRC."""
    with reporter.track(f"checking {directory.name}", sum(size for size, _ in manifest.values())) as report_progress:
        for name, (expected_size, expected_crc) in manifest.items():
            if (path := directory / name).is_file() and path.stat().st_size == expected_size:
                crc = 0
                with path.open("rb") as file:
                    for chunk in iter_chunks(file):
                        crc = zlib.crc32(chunk, crc)
                        report_progress(len(chunk))
                if crc != expected_crc:
                    yield f"{name} has a CRC mismatch"


def _find_structure_errors(directory: Path, resource: Resource) -> Iterator[str]:
    """Yield the errors that are detectable without a manifest: too few files, truncated WAV files, missing labels."""
    paths = sorted(path for path in directory.rglob("[!.]*") if path.is_file())
    if not paths:
        yield "contains no files"
        return
    yield from find_count_errors((path.name for path in paths), resource.min_file_counts)
    for path in paths:
        if path.suffix.lower() == ".wav" and (error := _find_wav_error(path)):
            yield f"{path.relative_to(directory)} {error}"
    if nigens_root := find_nigens_root(directory):
        yield from _find_nigens_errors(nigens_root)


def _find_wav_error(path: Path) -> str | None:
    return "is not a WAV file" if read_riff_size(path) is None else find_truncation_error(path)


def _find_nigens_errors(root: Path) -> Iterator[str]:
    try:
        entries = list_sounds(root)
    except InputError as error:
        yield str(error)
        return
    for entry in entries:
        if entry.label != GENERAL_CLASS and not (root / f"{entry.file}.txt").is_file():
            yield f"{entry.file}.txt is missing"
