"""Give numba a cache directory. Without a writable one, `@njit(cache=True)` raises on import."""

import atexit
import os
import sys
from contextlib import suppress
from pathlib import Path


def configure_kernel_cache() -> None:
    """Set NUMBA_CACHE_DIR, which child processes inherit, if none of numba's own locations is writable."""
    if is_writable(Path(__file__).with_name("__pycache__")):
        return
    # Imported here, because every command and worker runs this function at start-up.
    from shutil import rmtree
    from tempfile import mkdtemp

    from platformdirs import user_cache_path

    from .filesystem import get_cache_directory

    if any(path and is_writable(Path(path)) for path in (os.environ.get("NUMBA_CACHE_DIR"), user_cache_path("numba"))):
        return
    if is_writable(directory := get_cache_directory() / "numba"):
        os.environ["NUMBA_CACHE_DIR"] = str(directory)
    else:
        with suppress(OSError):  # commands that use no kernel still work
            os.environ["NUMBA_CACHE_DIR"] = mkdtemp(prefix="seldbench-numba-")
            atexit.register(rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)
    if numba_config := sys.modules.get("numba.core.config"):
        numba_config.reload_config()


def is_writable(directory: Path) -> bool:
    """Return whether `directory` is writable or can be created. Nothing is created."""
    directory = directory.absolute()
    existing_path = next(path for path in (directory, *directory.parents) if path.exists())
    return existing_path.is_dir() and os.access(existing_path, os.W_OK | os.X_OK)
