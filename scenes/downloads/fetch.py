"""Download, verify and extract a dataset. Each resource is renamed to its final path only when it is complete."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..common.errors import ConfigError, DownloadError
from ..common.filesystem import attribute_write_errors, write_atomically
from .archive import read_archive
from .http import download_file
from .integrity import CorruptFileError, RejectedFileError, check_file, find_count_errors, write_manifest
from .progress import ProgressReporter
from .registry import Resource, get_data_directory, get_dataset_spec, locate
from .verify import find_installation_errors, format_errors

logger = logging.getLogger(__name__)

DOWNLOAD_DIRECTORY_NAME = ".downloads"
STAGING_DIRECTORY_NAME = ".unpacking"
"""Constant, so that the next fetch removes what a killed process has extracted."""


def fetch_data(
    name: str,
    parts: Sequence[str] = (),
    *,
    mirror: str | None = None,
    archives: str | Path | None = None,
    keep_archives: bool = False,
    progress: bool = True,
) -> Path:
    """Install the missing parts of a dataset in the data directory. Existing files are checked, never replaced.

    Args:
        name: A dataset name from `list_data`.
        parts: The parts to install. Empty selects the default parts.
        mirror: A base URL that serves each file at MIRROR/NAME/FILE. Defaults to $SELDBENCH_MIRROR.
        archives: A directory that contains the published files, which is only read. Disables downloads.
        keep_archives: Keep the downloaded archives next to the extracted directories.
        progress: Print the licence and the progress to stderr.

    Returns:
        The path of the dataset, as `locate` returns it.

    Raises:
        ConfigError: An argument is invalid.
        DownloadError: A download fails, or a file fails verification.
    """
    dataset = get_dataset_spec(name)
    directory = get_data_directory() / name
    reporter = ProgressReporter(progress)
    resources = dataset.select_resources(parts)
    mirror = mirror or os.environ.get("SELDBENCH_MIRROR")
    if mirror and not mirror.lower().startswith(("http://", "https://")):
        raise ConfigError(f"mirror must be an http:// or https:// URL, got '{mirror}'; for a directory, use --archives")
    reporter.log(f"{dataset.title}\nLicence: {dataset.licence}. Terms, authors and citation: {dataset.page}")
    if dataset.note:
        reporter.log(dataset.note)
    directory.mkdir(parents=True, exist_ok=True)
    for resource in resources:
        with _lock_directory(directory, reporter), attribute_write_errors(directory):
            if _check_existing_copy(resource, directory, reporter):
                continue
            if unverifiable := [filename for filename, metadata in resource.files.items() if not metadata.checksum]:
                reporter.log(f"No checksum is known for {', '.join(unverifiable)}; checking CRCs and file counts.")
            if archives:
                _install_resource(resource, _find_files(resource, Path(archives).expanduser()), directory, reporter)
            else:
                source = f"{mirror.rstrip('/')}/{name}" if mirror else resource.source
                _download_resource(resource.model_copy(update={"source": source}), directory, keep_archives, reporter)
    return locate(name, parts)


def validate_selection(names: Sequence[str], parts: Sequence[str], archives: Path | None) -> None:
    """Raise ConfigError unless every dataset of `names` has `parts` and one `archives` directory can serve them all."""
    resources = [resource for name in names for resource in get_dataset_spec(name).select_resources(parts)]
    filename, dataset_count = Counter(resource.main_filename for resource in resources).most_common(1)[0]
    if archives and dataset_count > 1:
        raise ConfigError(
            f"--archives {archives}: {dataset_count} of these datasets have a file named {filename}; "
            "fetch each dataset separately, from its own directory"
        )


@contextmanager
def _lock_directory(directory: Path, reporter: ProgressReporter) -> Iterator[None]:
    """Hold the exclusive write lock of a dataset directory."""
    lock = FileLock(directory / ".lock")
    try:
        acquired_lock = lock.acquire(timeout=0)
    except Timeout:
        reporter.log(f"waiting for another fetch of {directory.name}")
        acquired_lock = lock.acquire()
    with acquired_lock:
        yield


def _check_existing_copy(resource: Resource, directory: Path, reporter: ProgressReporter) -> bool:
    """Return whether `resource` is installed. An invalid copy is an error, since it may hold the user's files."""
    path = resource.find_copy(directory) or directory / resource.name
    if not path.exists(follow_symlinks=False):
        return False
    if errors := find_installation_errors(resource, path, reporter):
        raise DownloadError(f"{path}: {format_errors(errors)}; move or delete it, then repeat the command")
    reporter.log(f"{resource.name} is already installed")
    return True


def _find_files(resource: Resource, archive_directory: Path) -> list[Path]:
    paths = [archive_directory / filename for filename in resource.files]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise DownloadError(f"{archive_directory}: expected a directory that contains {', '.join(missing)}")
    return paths


def _download_resource(resource: Resource, directory: Path, keep_archives: bool, reporter: ProgressReporter) -> None:
    """Download and install `resource`, then delete its downloads or move them into `directory`."""
    download_directory = directory / DOWNLOAD_DIRECTORY_NAME
    download_directory.mkdir(exist_ok=True)
    # An existing file at the destination of a kept archive must not be overwritten, so it replaces the download.
    existing_paths = {
        filename: directory / filename
        for filename in resource.files
        if keep_archives and (directory / filename).exists(follow_symlinks=False)
    }
    paths = [existing_paths.get(filename, download_directory / filename) for filename in resource.files]
    download_paths = [path for path in paths if path.name not in existing_paths]
    rejected_paths: set[Path] = set()
    while True:
        for path in download_paths:
            if not path.exists():
                download_file(resource.get_url(path.name), path, resource.files[path.name].size, reporter)
        try:
            _install_resource(resource, paths, directory, reporter)
            break
        except RejectedFileError as error:
            if any(path not in download_paths for path in error.paths):
                raise DownloadError(f"{error}; move or delete the existing archive, then repeat the command") from None
            # The files are renamed and not deleted, because the registry entry may be incorrect.
            renamed_paths = [path.replace(f"{path}.rejected") for path in error.paths]
            filename = error.paths[-1].name
            if not isinstance(error, CorruptFileError) or rejected_paths.issuperset(renamed_paths):
                url = resource.get_url(filename)
                raise DownloadError(f"{url}: {error.reason}; the download is kept as {renamed_paths[-1]}") from None
            rejected_paths.update(renamed_paths)
            reporter.log(f"{filename}: {error.reason}; downloading it again")
    for path in download_paths:
        if keep_archives and resource.is_zip:
            path.rename(directory / path.name)
        else:
            path.unlink()
        Path(f"{path}.rejected").unlink(missing_ok=True)
    with suppress(OSError):  # not empty if another resource has a partial download
        download_directory.rmdir()


def _install_resource(resource: Resource, paths: Sequence[Path], directory: Path, reporter: ProgressReporter) -> None:
    """Verify the published files at `paths`, then copy or extract them into `directory`."""
    for path, metadata in zip(paths, resource.files.values(), strict=True):
        check_file(path, metadata, reporter)
    destination = directory / resource.name
    logger.info("Installing %s at %s", resource.main_filename, destination)
    if not resource.is_zip:
        with write_atomically(destination) as temporary_path:
            shutil.copyfile(paths[0], temporary_path)
        return
    staging_directory = directory / STAGING_DIRECTORY_NAME
    if any(path.resolve().is_relative_to(staging_directory.resolve()) for path in paths):
        raise DownloadError(
            f"{staging_directory}: reserved for temporary files; move the archives to another directory"
        )
    shutil.rmtree(staging_directory, ignore_errors=True)
    try:
        manifest = read_archive(paths, reporter, staging_directory)
        if not resource.has_checksums and (errors := list(find_count_errors(manifest, resource.min_file_counts))):
            raise RejectedFileError(paths, format_errors(errors))
        write_manifest(destination, manifest)
        staging_directory.rename(destination)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
