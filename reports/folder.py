"""Open a run directory or a baseline file."""

from pathlib import Path

from ..scenes.common.errors import CorruptRunError
from .storage.baseline_archive import open_baseline
from .storage.loading import load_run
from .storage.run import Run


def open_run(folder: str | Path | Run) -> Run:
    """Open a finished run directory that this or any earlier release wrote.

    Raises:
        InputError: If `folder` is no run directory, or the run is unfinished, damaged or of a newer format.
    """
    run = load_run(Path(folder))
    if not run.info.finished:
        raise CorruptRunError(f"{folder}: the run is unfinished; repeat its command to finish it")
    return run


def open_run_or_baseline(source: str | Path | Run) -> Run:
    """Open a run directory or a baseline file. An open run is returned as it is."""
    if isinstance(source, Run):
        return source
    path = Path(source)
    if not path.exists():
        raise CorruptRunError(f"{path}: no such run directory or baseline file")
    return open_run(path) if path.is_dir() else open_baseline(path)
