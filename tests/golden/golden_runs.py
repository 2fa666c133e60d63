"""Three small runs on synthetic data, and a snapshot of all that a refactoring must not change in them.

Run this file to replace the snapshots after an intended change of results.
"""

import json
import lzma
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from seldbench.benchmark import run

GOLDEN_DIRECTORY = Path(__file__).parent
RESULT_TABLES = ("summary", "scenes", "slices", "classes", "confusions", "curves")
TABLES_BY_BENCHMARK = {
    "scenes": (*RESULT_TABLES, "placement", "catalogue", "files", "counts/0", "placements/0"),
    "soundscapes": (*RESULT_TABLES, "counts", "blocks"),
    "recordings": (*RESULT_TABLES, "counts", "blocks"),
}


def write_recordings(root):
    """Write 3 s of noise for each clip, with labels of moving and overlapping sources."""
    rng = np.random.default_rng(0)
    for subdirectory in ("foa_dev", "metadata_dev"):
        (root / subdirectory).mkdir(parents=True)
    for index in range(14):
        name = f"fold{3 if index < 2 else 4}_room{index % 2}_mix{index:03}"
        soundfile.write(root / "foa_dev" / f"{name}.wav", rng.integers(-3000, 3000, (24_000, 4), np.int16), 8000)
        rows = []
        for track in range(3):
            label, first_frame, azimuth, distance = rng.integers((0, 0, -150, 80), (3, 15, 150, 400))
            rows += [(first_frame + step, label, track, azimuth + step // 4, 0, distance) for step in range(12)]
        np.savetxt(root / "metadata_dev" / f"{name}.csv", sorted(rows), "%d", ",")


def run_golden_benchmark(name, directory):
    shutil.copytree(GOLDEN_DIRECTORY / "inputs", directory, dirs_exist_ok=True)
    write_recordings(directory / "recordings")
    (directory / "signatures").mkdir()
    return run(directory / f"{name}.yaml", directory / "run", jobs=1, report=False, progress=False)


def create_snapshot(name, directory):
    """Return the fingerprints, audio signatures and tables of the run in `directory` as JSON values."""
    info = json.loads((directory / "run" / "run.json").read_text())
    tables = {table: pd.read_parquet(directory / "run" / f"{table}.parquet") for table in TABLES_BY_BENCHMARK[name]}
    return {
        "fingerprints": info["fingerprints"],
        "conditions": {condition["name"]: condition["fingerprint"] for condition in info["conditions"]},
        "audio": {path.stem: json.loads(path.read_text()) for path in sorted(directory.glob("signatures/*"))},
        "tables": {key: json.loads(table.to_json(orient="records")) for key, table in tables.items()},
    }


def get_snapshot_path(name):
    return GOLDEN_DIRECTORY / "snapshots" / f"{name}.json.xz"


if __name__ == "__main__":
    for benchmark_name in TABLES_BY_BENCHMARK:
        with TemporaryDirectory() as temporary_directory:
            run_golden_benchmark(benchmark_name, Path(temporary_directory))
            snapshot = create_snapshot(benchmark_name, Path(temporary_directory))
        get_snapshot_path(benchmark_name).write_bytes(lzma.compress(json.dumps(snapshot).encode()))
