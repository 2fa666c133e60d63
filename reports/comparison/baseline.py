"""Save a run as a baseline file."""

from pathlib import Path

from ..folder import open_run_or_baseline
from ..storage.baseline_archive import write_baseline
from ..storage.run import Run


def save_baseline(run: str | Path | Run, out: str | Path) -> Path:
    """Save what `compare`, `leaderboard` and `history` need of a run as one small file, without any predictions.

    Args:
        run: A run directory, a baseline file, or an open run.
        out: The file to write, such as `baseline.tar.xz`. An earlier baseline file is replaced.

    Raises:
        InputError: If the run is damaged or has a failure, or if `out` is another kind of file.
    """
    write_baseline(open_run_or_baseline(run), Path(out))
    return Path(out)
