"""Time intervals, leaderboards and `compare` on simulated counts.

    python .ci/speed/comparison.py [--tenfold]

`--tenfold` adds inputs that are ten times as large.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from simulated_counts import (
    BLOCKWISE_SPEC,
    PAPER_CATALOGUE,
    compute_estimates,
    create_file_table,
    create_scene_set,
    flatten_scene_counts,
    simulate_scene_counts,
    write_clip_run,
    write_scene_run,
)

from seldbench.reports.comparison.baseline import save_baseline
from seldbench.reports.comparison.leaderboard import leaderboard
from seldbench.reports.comparison.regression_output import compare
from seldbench.reports.storage.schema import BASELINE_CONDITION


@contextmanager
def measure_time(title):
    wall_start, cpu_start = time.perf_counter(), sum(os.times()[:4])
    yield
    cpu_seconds, wall_seconds = sum(os.times()[:4]) - cpu_start, time.perf_counter() - wall_start
    print(f"{title:<68}{cpu_seconds:8.2f} s CPU{wall_seconds:8.2f} s wall", flush=True)


def run_command(*arguments):
    process = subprocess.run([Path(sys.executable).with_name("seldbench"), *arguments], capture_output=True, text=True)
    assert process.returncode in {0, 1}, process.stderr


def time_resampling(system_count):
    statistics = flatten_scene_counts(simulate_scene_counts(PAPER_CATALOGUE, 14, 17, system_seed=0))
    with measure_time(f"1,000 resamples, {system_count} systems, 468 scenes x 238 files x 13 classes"):
        clips = create_scene_set(PAPER_CATALOGUE, create_file_table(14, 17))
        for _ in range(system_count):
            estimates = compute_estimates(BLOCKWISE_SPEC, statistics, clips)
            estimates.compute_intervals(estimates.keys)


def time_compare(directory, file_count):
    runs = []
    for is_degraded in (False, True):
        systems = {
            f"s{seed}": {BASELINE_CONDITION: simulate_scene_counts(PAPER_CATALOGUE, 9, file_count, seed, is_degraded)}
            for seed in (0, 1)
        }
        runs.append(write_scene_run(directory / f"rendered-{file_count}-{is_degraded}", PAPER_CATALOGUE, systems))
    baseline = save_baseline(runs[0], directory / "baseline.tar.xz")
    with measure_time(f"compare, 2 systems, {9 * file_count} files: Python"):
        compare(baseline, runs[1])
    with measure_time(f"compare, 2 systems, {9 * file_count} files: command"):
        run_command("compare", baseline, runs[1])


def time_leaderboard(directory, system_count, clip_count):
    runs = [
        write_clip_run(
            directory / f"{clip_count}" / f"s{seed}", clip_count, system_seed=seed, skill=seed / system_count
        )
        for seed in range(system_count)
    ]
    with measure_time(f"DCASE leaderboard, {system_count} systems, {clip_count:,} clips: Python"):
        leaderboard(runs, directory / "board")
    with measure_time(f"DCASE leaderboard, {system_count} systems, {clip_count:,} clips: command"):
        run_command("leaderboard", *runs, "--out", directory / "board")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        for scale in (1, 10) if "--tenfold" in sys.argv else (1,):
            time_compare(Path(temporary_directory), 2 * scale)
            time_leaderboard(Path(temporary_directory), 100, 400 * scale)
        time_resampling(10)
