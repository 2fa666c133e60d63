"""Store a run directory and a baseline file of scenes and of scored predictions, from synthetic data.

    python tests/stored/store_current_format.py

Run it once for each new format. The directories of older formats stay unchanged: the tests show that they still open.
"""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from seldbench import run, save_baseline, score
from seldbench.reports.storage.schema import FORMAT_VERSION, LOCK_FILE

rng = np.random.default_rng(0)
reference, predictions = {}, {}
for clip_index in range(20):
    rows = pd.DataFrame({"frame": range(40), "class": rng.integers(3, size=4).repeat(10), "elevation": 0})
    name = f"fold4_room{1 + clip_index % 2}_mix{clip_index:03}"
    reference[name] = rows.assign(azimuth=rng.integers(-90, 90))
    predictions[name] = rows.assign(azimuth=reference[name]["azimuth"] + rng.integers(-30, 30))[rng.integers(20) :]

with chdir(Path(__file__).parent):
    (output_directory := Path(f"format-{FORMAT_VERSION}")).mkdir()
    score(reference, predictions, edition=2023, out=output_directory / "dcase", name="synthetic")
    overrides = {"systems": ["fullstream"], "metrics": ["../../examples/metrics/duration_error.py:DurationError"]}
    run("benchmark.yaml", output_directory / "binaural", overrides=overrides, jobs=1, report=False)
    for name in ("binaural", "dcase"):
        save_baseline(output_directory / name, output_directory / f"{name}.tar.xz")
        (output_directory / name / LOCK_FILE).unlink(missing_ok=True)
