"""Measure the runner's own overhead, with a system that predicts nothing, on synthetic sounds.

    python .ci/speed/runner.py [--files 26] [--seconds 3]

26 files in each of the nine classes give 109,512 clips, about as many as the paper has.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from seldbench import run
from seldbench.scenes.sounds.synthetic import synthesize_sounds

SYSTEM_SOURCE = """
import pandas as pd

class Silent:
    def predict(self, clip):
        return pd.DataFrame()
"""


def write_sound_bank(directory, test_file_count):
    """Write the synthetic sounds, with `test_file_count` of each class in the test fold."""
    rows = ["file,label,fold"]
    for entry, samples in synthesize_sounds():
        (directory / entry.label).mkdir(parents=True, exist_ok=True)
        soundfile.write(directory / f"{entry.file}.wav", np.clip(samples / 2, -1, 1), 16000)
        rows.append(f"{entry.file}.wav,{entry.label},{2 if int(entry.file[-2:]) < test_file_count else 1}")
    (directory / "index.csv").write_text("\n".join(rows))


def get_cpu_seconds():
    """Return the CPU time of this process and its finished children."""
    return sum(os.times()[:4])


def measure_first_run():
    start_seconds = get_cpu_seconds()
    result = run("b.yaml", "out", progress=False)
    cpu_seconds = get_cpu_seconds() - start_seconds
    audio_seconds = result.info.audio_seconds
    clip_count = len(result.table("metadata"))
    print(f"{clip_count:,} clips, {audio_seconds:,.0f} s of audio in {cpu_seconds:.0f} s of CPU, report included:")
    print(f"  {audio_seconds / cpu_seconds:,.0f} s of audio for each CPU second")
    for name, scope in (("coordinator", resource.RUSAGE_SELF), ("largest worker", resource.RUSAGE_CHILDREN)):
        print(f"  {name}: {resource.getrusage(scope).ru_maxrss / 1024:.0f} MB")
    for directory in ("out", "cache/systems", "cache/references", "cache/statistics"):
        files = [path for path in Path(directory).rglob("*") if path.is_file()]
        print(f"  {directory}: {len(files)} files, {sum(path.stat().st_size for path in files) / 1e6:.1f} MB")


def measure_repeated_runs():
    start_time = time.perf_counter()
    run("b.yaml", "out", progress=False)
    print(f"  repeated in Python in {time.perf_counter() - start_time:.1f} s")
    start_time = time.perf_counter()
    command = [Path(sys.executable).with_name("seldbench"), "run", "b.yaml", "--out", "out"]
    subprocess.run(command, check=True, capture_output=True)
    print(f"  repeated on the command line in {time.perf_counter() - start_time:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=26)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        os.environ["SELDBENCH_CACHE"] = f"{temporary_directory}/cache"
        write_sound_bank(Path("sounds"), options.files)
        Path("silent.py").write_text(SYSTEM_SOURCE)
        Path("b.yaml").write_text(
            f"sounds: sounds\nsize: {{min_seconds: {options.seconds}}}\nsystems: {{use: silent.py:Silent, version: a}}"
        )
        measure_first_run()
        measure_repeated_runs()


if __name__ == "__main__":
    main()
