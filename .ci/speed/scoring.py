"""Time the DCASE scorer against one plain CSV parse, in CPU seconds.

    python .ci/speed/scoring.py [DIRECTORY]

DIRECTORY contains `2019/` and `2021/`, each with `reference/` and `predictions/` for 100 one-minute clips. Without it,
synthetic clips of about the same size are timed. The baseline is `csv.reader` over both directories, with
`float()` on every field of each row that starts with a digit.
The official scorers take 135 (2019) and 16 (2021) times as long.
"""

import csv
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from seldbench.benchmark import score
from seldbench.scenes.dcase.formats import FORMATS

OFFICIAL_TIME_RATIOS = {2019: 135, 2021: 16}
ROLES = ("reference", "predictions")


def parse_with_csv_module(directory: Path) -> None:
    for role in ROLES:
        for path in (directory / role).iterdir():
            with path.open(newline="") as file:
                for row in csv.reader(file):
                    if row and row[0][:1].isdigit():
                        [float(field) for field in row]


def score_in_process(directory: Path, year: int, intervals: bool) -> None:
    """Read, score both variants and diagnose, as the command does before it prints."""
    scores = score(directory / "reference", directory / "predictions", edition=year, intervals=intervals)
    assert scores.overall
    assert scores.notes is not None


def measure_cpu_seconds(jobs: list[Callable[[], None]], round_count: int) -> list[float]:
    """Return median CPU seconds. The jobs alternate, after one warm-up round."""
    seconds = [[] for _ in jobs]
    for _ in range(round_count + 1):
        for job, samples in zip(jobs, seconds, strict=True):
            start = time.process_time()
            job()
            samples.append(time.process_time() - start)
    return [median(samples[1:]) for samples in seconds]


def measure_command(directory: Path, year: int, *options: str) -> tuple[float, float, float]:
    """Return CPU seconds, wall seconds and peak megabytes (on Linux) of the total_seconds command."""
    program = Path(sys.executable).with_name("seldbench")
    arguments = [program, "score", *(directory / role for role in ROLES), "--edition", str(year), *options]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(arguments, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024


def write_synthetic_clips(directory: Path, year: int, clip_count: int, seconds: int, event_count: int) -> Path:
    """Write random events, and predictions that detect most of them to within about ten degrees."""
    annotation_format, random = FORMATS[year], np.random.default_rng(0)
    classes = annotation_format.classes
    header = ["frame,class,source,azimuth,distance,onscreen"] if annotation_format.is_stereo else []
    for role in ROLES:
        (directory / role).mkdir(parents=True)
    for clip in range(clip_count):
        reference = ["sound_event_recording,start_time,end_time,ele,azi,dist"] if year == 2019 else [*header]
        predictions = [*header]
        for _ in range(event_count):
            onset, length = random.uniform(0, seconds - 2), random.uniform(0.3, 2)
            label, azimuth, elevation = random.integers([0, -9, -4], [len(classes), 9, 5]) * [
                1,
                10,
                10,
            ]
            frames = range(
                int(onset * annotation_format.frame_rate), int((onset + length) * annotation_format.frame_rate)
            )
            values = f"{azimuth},200,1" if annotation_format.is_stereo else f"{azimuth},{elevation}"
            if year == 2019:
                reference.append(f"{classes[label]},{onset},{onset + length},{elevation},{azimuth},2")
            else:
                reference += [f"{frame},{label},0,{values}" for frame in frames]
            estimates = random.normal([azimuth, elevation], 8, (len(frames), 2)).tolist()
            if random.random() < 0.9:
                predictions += [
                    _format_prediction(year, frame, label, *estimate)
                    for frame, estimate in zip(frames, estimates, strict=True)
                ]
        for role, lines in zip(ROLES, (reference, predictions), strict=True):
            (directory / role / f"fold1_room1_mix{clip:05}.csv").write_text("\n".join(lines) + "\n")
    return directory


def _format_prediction(year: int, frame: int, label: int, azimuth: float, elevation: float) -> str:
    if year == 2019:
        return f"{frame},{label},{azimuth:.0f},{elevation:.0f}"
    if year == 2025:
        return f"{frame},{label},0,{azimuth:.0f},{200 + elevation:.0f},1"
    azimuth, elevation = np.radians([azimuth, elevation])
    x, y, z = np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)
    return f"{frame},{label},0,{x},{y},{z}"


def copy_clips(directory: Path, destination: Path, copy_count: int) -> Path:
    for role in ROLES:
        (destination / role).mkdir(parents=True)
        for path in (directory / role).iterdir():
            for number in range(copy_count):
                shutil.destination(path, destination / role / f"{path.stem}_{number}.csv")
    return destination


def main() -> None:
    with TemporaryDirectory() as name:
        scratch_directory, cases = Path(name), []
        for year in OFFICIAL_TIME_RATIOS:
            real_directory = Path(sys.argv[1], str(year)) if sys.argv[1:] else None
            directory = real_directory or write_synthetic_clips(
                scratch_directory / str(year), year, clip_count=100, seconds=60, event_count=50
            )
            cases += [(year, directory, 7), (year, copy_clips(directory, scratch_directory / f"{year}x10", 10), 3)]
        short = write_synthetic_clips(scratch_directory / "2025", 2025, clip_count=3000, seconds=5, event_count=8)
        cases += [(2025, short, 3), (2025, copy_clips(short, scratch_directory / "2025x10", 10), 1)]

        # Commands run first: the child's peak memory starts from that of this process.
        print("Command line\nedition   clips  CPU s  wall s  peak MB  CPU s, --no-intervals")
        for year, directory, round_count in cases:
            runs = [
                (*measure_command(directory, year), measure_command(directory, year, "--no-intervals")[0])
                for _ in range(round_count)
            ]
            cpu, wall, memory, seconds = np.median(runs, axis=0)
            print(
                f"{year:7} {_count_clips(directory):7} {cpu:6.2f} {wall:7.2f} {memory:8.0f} {seconds:22.2f}",
                flush=True,
            )

        print("\nPython\nedition   clips   baseline s  scorer s  with intervals s  times the official scorer")
        for year, directory, round_count in cases:
            jobs = [
                partial(parse_with_csv_module, directory),
                *(partial(score_in_process, directory, year, flag) for flag in (False, True)),
            ]
            baseline_seconds, seconds, total_seconds = measure_cpu_seconds(jobs, round_count)
            speedup = (
                f"{OFFICIAL_TIME_RATIOS[year] * baseline_seconds / seconds:.0f}"
                if year in OFFICIAL_TIME_RATIOS
                else "-"
            )
            print(
                f"{year:7} {_count_clips(directory):7} {baseline_seconds:12.3f} "
                f"{seconds:9.3f} {total_seconds:17.3f} {speedup:>26}",
                flush=True,
            )


def _count_clips(directory: Path) -> int:
    return len(list((directory / "reference").iterdir()))


if __name__ == "__main__":
    main()
