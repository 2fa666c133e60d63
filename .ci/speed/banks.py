"""Measure complete runs of `segregated` and `fullstream` on unusual banks of synthetic sounds, with an empty cache.

python .ci/speed/banks.py [usual] [48kHz] [long] [tiny] [50-classes] [silence]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder import build_experiment

BENCHMARK = """
catalogue: scenes.yaml
sounds: sounds
size: {min_seconds: 0}
systems: [segregated, fullstream]
"""
CATALOGUE = "test: [{random: {count: 12, seed: 1}}]\ntrain: [{random: {count: 4}}]\n"


class BankSpec(NamedTuple):
    class_count: int = 5
    files_per_class: int = 16
    duration: float = 4
    """Seconds per file."""
    sample_rate: int = 16_000
    active_fraction: float = 1
    """The fraction of each file that precedes digital silence."""


BANK_SPECS = {
    "usual": BankSpec(),
    "48kHz": BankSpec(sample_rate=48_000),
    "long": BankSpec(files_per_class=4, duration=160),
    "tiny": BankSpec(files_per_class=640, duration=0.1),
    "50-classes": BankSpec(class_count=50),
    "silence": BankSpec(active_fraction=0.1),
}


def write_benchmark(spec: BankSpec, directory: Path) -> None:
    """Write bank.yaml, its catalogue and its sounds. Each class is a tone of its own pitch in noise."""
    rng = np.random.default_rng(0)
    times = np.arange(round(spec.duration * spec.sample_rate)) / spec.sample_rate
    is_active = times < spec.active_fraction * spec.duration
    for class_index, pitch in enumerate(np.geomspace(200, 4000, spec.class_count)):
        class_directory = directory / "sounds" / f"class{class_index}"
        class_directory.mkdir(parents=True)
        for file_index in range(spec.files_per_class):
            sound = 0.1 * np.sin(2 * np.pi * pitch * rng.uniform(0.8, 1.2) * times) + rng.normal(0, 0.1, len(times))
            soundfile.write(class_directory / f"{file_index}.wav", sound * is_active, spec.sample_rate)
    (directory / "scenes.yaml").write_text(CATALOGUE)
    (directory / "bank.yaml").write_text(BENCHMARK)


def measure_run(directory: Path) -> tuple[float, float]:
    """Return the CPU seconds of the command with all its workers, and the peak megabytes of its largest process."""
    command = [Path(sys.executable).with_name("seldbench"), "run", "bank.yaml"]
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        error_output = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(error_output)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_bank(name: str, spec: BankSpec) -> str:
    """Return the table row of one bank."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        os.environ["SELDBENCH_CACHE"] = str(directory / "cache")
        write_benchmark(spec, directory)
        cpu_seconds, peak_megabytes = measure_run(directory)
        (task,) = build_experiment(load_benchmark(directory / "bank.yaml")).tasks
        audio_seconds = task.train.duration + task.test.duration
    return (
        f"{name:10} {spec.class_count * spec.files_per_class:7,} {audio_seconds:11,.0f} {cpu_seconds:9.0f} "
        f"{cpu_seconds / audio_seconds * 1e3:16.1f} {peak_megabytes:13.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("banks", nargs="*", default=list(BANK_SPECS))
    names = parser.parse_args().banks
    print("bank         files  s of audio  s of CPU  ms for a second  largest process")
    for name in names:
        print(measure_bank(name, BANK_SPECS[name]), flush=True)


if __name__ == "__main__":
    main()
