"""Kill a run at ten random times, and verify that it ends with the tables of uninterrupted runs.

python .ci/speed/resume.py [SEED]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

BENCHMARK = """
catalogue: frontal
size: {train_files_per_class: 4, test_files_per_class: 8, min_seconds: 8}
conditions: {azimuth_error: 20}
"""
KILL_COUNT = 10


def start_run(name, job_count):
    """Start a run with the output directory `name`, and a cache that no run of another name uses."""
    executable = Path(sys.executable).with_name("seldbench")
    command = [executable, "run", "b.yaml", "--out", name, "--jobs", str(job_count)]
    environment = os.environ | {"SELDBENCH_CACHE": f"{name}-cache"}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def read_tables(name):
    paths = [path for path in Path(name).rglob("*.parquet") if path.stem != "timings"]
    return {path.relative_to(name): pd.read_parquet(path).drop(columns="audio", errors="ignore") for path in paths}


def count_cache_entries(pattern):
    return len(list(Path("killed-cache").glob(f"systems/*/{pattern}")))


def kill_run_after(seconds):
    process = start_run("killed", 2)
    time.sleep(seconds)
    process.kill()
    state = "killed" if process.wait() else "had finished"
    print(
        f"{state} after {seconds:.1f} s, with {count_cache_entries('extracts/[0-9]*')} training shards, "
        f"{count_cache_entries('model')} models, {count_cache_entries('predictions/*/[0-9]*')} test shards"
    )


def main():
    random.seed(sys.argv[1] if sys.argv[1:] else 0)
    Path("b.yaml").write_text(BENCHMARK)
    assert start_run("one", 1).wait() == 0
    start_time = time.perf_counter()
    assert start_run("two", 2).wait() == 0
    run_seconds = time.perf_counter() - start_time
    for _ in range(KILL_COUNT):
        kill_run_after(random.uniform(0.05, 0.3) * run_seconds)
    assert start_run("killed", 2).wait() == 0
    expected = read_tables("one")
    for name in ("two", "killed"):
        actual = read_tables(name)
        assert actual.keys() == expected.keys()
        for path, table in expected.items():
            pd.testing.assert_frame_equal(actual[path], table, check_exact=True)
        print(f"{name}: all {len(expected)} tables equal those of one worker")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        main()
