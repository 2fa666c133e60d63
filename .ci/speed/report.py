"""Measure the time and the size of the report on fabricated runs.

    python .ci/speed/report.py [FILES_PER_CLASS]

The runs have the 468 scenes of trowitzsch2019, 13 classes and three worst clips per system, without audio. The largest
has 10 systems under 10 conditions; the goal for it is 20 s and 10 MB. FILES_PER_CLASS (default 2) sets the size of the
counts, which only the leaderboard reads.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fabricated_runs import create_condition, write_fabricated_run

from seldbench.reports.page import report
from seldbench.reports.sections.context import ReportContext
from seldbench.reports.sections.leaderboard import create_leaderboard_section
from seldbench.reports.storage.schema import ConditionInfo, SystemInfo
from seldbench.scenes.catalogue import CATALOGUE_DIRECTORY, load_catalogue

CLASSES = [f"class {number}" for number in range(13)]
CONDITIONS = [
    *(create_condition("azimuth_error", sigma) for sigma in (5, 10, 20, 45, None)),
    *(create_condition("count_error", change) for change in (-2, -1, 1, 2)),
]
SIZES: tuple[tuple[int, list[ConditionInfo]], ...] = ((1, []), (2, CONDITIONS[:4]), (10, CONDITIONS))


def measure_time(function: Callable[[], object]) -> str:
    """Return the wall time and the CPU time of a call in seconds. The CPU time includes child processes."""
    wall_start = time.perf_counter()
    cpu_start = sum(os.times()[:4])
    function()
    return f"{time.perf_counter() - wall_start:.1f} ({sum(os.times()[:4]) - cpu_start:.1f})"


def main(files_per_class: int = 2) -> None:
    print(f"Fabricated runs with {files_per_class * len(CLASSES)} test files. Seconds of wall time (of CPU time).")
    print("| systems x conditions | command line | Python | of which leaderboard | with exports | MB |")
    for system_count, conditions in SIZES:
        with TemporaryDirectory() as directory:
            run = write_fabricated_run(
                Path(directory, "run"),
                [SystemInfo(name=f"system {number}", oracle=True) for number in range(system_count)],
                scenes=load_catalogue(CATALOGUE_DIRECTORY / "trowitzsch2019.yaml").test,
                conditions=conditions,
                classes=CLASSES,
                files_per_class=files_per_class,
                worst_clip_count=3,
            )
            page_path = Path(directory, "report.html")
            command = [Path(sys.executable).with_name("seldbench"), "report", run.folder, "--out", page_path]
            create_leaderboard = partial(create_leaderboard_section, ReportContext([run]))
            cells = [
                f"{system_count} x {1 + len(conditions)}",
                measure_time(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)),
                measure_time(partial(report, [run.folder], page_path)),
                measure_time(create_leaderboard) if system_count > 1 else "none",
                measure_time(partial(report, [run.folder], page_path, export=Path(directory, "paper"))),
                f"{page_path.stat().st_size / 1e6:.1f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
