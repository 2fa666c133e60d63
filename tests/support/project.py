"""A user's project directory, for tests that use seldbench through its public interface."""

import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import pandas as pd
import yaml

import seldbench

COMMAND = Path(sys.executable).with_name("seldbench")
CATALOGUE = """
test:
  - layouts: [[45], [-30, 30], [0, 60, -60]]
    snr_db: [-10, 10]
train:
  - layouts: [[0], [40, -40], [-20, 70, 20]]
"""
HELPERS_SOURCE = """
import numpy as np
import pandas as pd

def loud(clip, azimuth=45.0, floor=0.1):
    '''Predict the first class in each 100 ms frame whose power exceeds `floor`.'''
    frame_length = clip.sample_rate // 10
    samples = clip.audio[: len(clip.audio) // frame_length * frame_length, 0]
    power = (samples.reshape(-1, frame_length) ** 2).mean(axis=1)
    onsets = np.flatnonzero(power > floor) / 10
    return pd.DataFrame({"onset": onsets, "offset": onsets + 0.1, "label": clip.classes[0], "azimuth": azimuth})
"""


class Project:
    """Its `metrics.py` fails on import, which shows that no user module shadows one of seldbench."""

    def __init__(self, directory):
        self.directory = directory
        self.write_file("scenes.yaml", CATALOGUE)
        self.write_file("helpers.py", HELPERS_SOURCE)
        self.write_file("metrics.py", "raise SystemExit('the user has a metrics module of their own')")

    def write_file(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def write_plugin(self, name, body):
        """Write `name.py` with a class `System`, and return its entry for a benchmark file."""
        methods = dedent(body).replace("\n", "\n    ")
        imports = "import os, time\nfrom pathlib import Path\nimport numpy as np\nfrom helpers import loud\n"
        self.write_file(f"{name}.py", f"{imports}\nclass System:\n    {methods}\n")
        return {"name": name, "use": f"{name}.py:System"}

    def write_benchmark(self, *systems, **settings):
        """Write `bench.yaml`, by default with 45 test clips and 81 training clips, and return its path."""
        size = {"train_files_per_class": 3, "test_files_per_class": 1, "min_seconds": 0}
        settings = {"catalogue": "scenes.yaml", "size": size, "systems": list(systems)} | settings
        return self.write_file("bench.yaml", yaml.safe_dump(settings, sort_keys=False))

    def run_command(self, *arguments, **options):
        return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def run_in_process(benchmark, out=None, **options):
    """Run a benchmark as cheaply as possible: without worker processes, a report or progress output."""
    return seldbench.run(benchmark, out, **{"jobs": 0, "report": False, "progress": False} | options)


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def get_summary_values(run, system, condition="baseline"):
    """Return the summary values of one system, indexed by metric name."""
    rows = run.summary.query("system == @system and condition == @condition")
    return rows.set_index("metric")["value"]


def assert_same_tables(first_directory, second_directory):
    """Compare all Parquet files, except the timings and the embedded audio, whose Ogg serial numbers are random."""
    directories = Path(first_directory), Path(second_directory)
    first_names, second_names = ({path.relative_to(root) for path in root.rglob("*.parquet")} for root in directories)
    assert first_names == second_names
    assert Path("summary.parquet") in first_names
    for name in first_names - {Path("timings.parquet")}:
        tables = (pd.read_parquet(root / name).drop(columns="audio", errors="ignore") for root in directories)
        pd.testing.assert_frame_equal(*tables, check_exact=True, obj=str(name))
