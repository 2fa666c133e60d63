"""Size-limited reads, atomic writes, and the cache directory."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from platformdirs import user_cache_path

from .errors import InputError

TEMPORARY_PATTERN = ".draft-*"
"""The glob pattern of the temporary paths that a killed process may leave behind."""


def read_text(path: Path, limit_mb: int, error_type: type[InputError] = InputError) -> str:
    """Read a UTF-8 file of at most `limit_mb` megabytes. Any failure raises `error_type`."""
    try:
        size = path.stat().st_size
        if size > limit_mb * 1e6:
            raise error_type(
                f"{path}: its size of {size:,} bytes exceeds the limit of {limit_mb} MB for this file type"
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise error_type(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise error_type(f"{path}: not UTF-8 text; save it as UTF-8") from None


@contextmanager
def attribute_write_errors(path: Path, temporary_path: Path | None = None) -> Iterator[None]:
    """Add `path` to an OSError without a filename, as `write` raises on a full disk, or with `temporary_path`."""
    try:
        yield
    except OSError as error:
        if error.filename is None and type(error) is OSError:
            filename = path
        elif temporary_path and Path(str(error.filename)).is_relative_to(temporary_path):
            filename = path / Path(error.filename).relative_to(temporary_path)
        else:
            raise
        if error.errno is None:  # NumPy reports a short write without an errno
            raise OSError(errno.EIO, f"{error}; the disk may be full", str(filename)) from error
        raise OSError(error.errno, error.strerror, str(filename)) from error


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds. For a user's path, see `outputs`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(TEMPORARY_PATTERN.replace("*", uuid4().hex + path.suffix))
    try:
        with attribute_write_errors(path, temporary_path):
            yield temporary_path
            # Directories are content-addressed, so one that another process has created is equivalent.
            if not (temporary_path.is_dir() and path.is_dir()):
                temporary_path.replace(path)
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)
        temporary_path.unlink(missing_ok=True)


def get_cache_directory() -> Path:
    """Return $SELDBENCH_CACHE or the user cache directory. All of its content can be recomputed."""
    return Path(os.environ.get("SELDBENCH_CACHE") or user_cache_path("seldbench")).absolute()


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield a new directory in the cache, which is deleted when the block ends."""
    parent = get_cache_directory() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=parent) as directory:
        yield Path(directory)
