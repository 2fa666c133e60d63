"""Write synthetic clips in the DCASE directory layout, and load them."""

import numpy as np
import soundfile

from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder import build_experiment

SAMPLE_RATE = 8000


def write_clip(root, name, year, subset="dev"):
    """Write 3 s of FOA with a plane wave of noise of class 0 from 1 to 2 s. `name` seeds its direction."""
    rng = np.random.default_rng(list(name.encode()))
    azimuth, elevation = 10 * rng.integers(-17, 17), 10 * rng.integers(1, 4)
    phi, theta = np.radians([azimuth, elevation])
    gains = np.array([np.sin(phi) * np.cos(theta), np.sin(theta), np.cos(phi) * np.cos(theta)])
    rows = [f"{frame},0,0,{azimuth},{elevation},150" for frame in range(10, 20)]
    if year == 2019:
        gains *= 3**0.5
        rows = ["sound_event_recording,start_time,end_time,ele,azi,dist", f"knock,1,2,{elevation},{azimuth},1"]
    audio = np.zeros((3 * SAMPLE_RATE, 4))
    audio[SAMPLE_RATE : 2 * SAMPLE_RATE] = rng.uniform(-0.3, 0.3, (SAMPLE_RATE, 1)) * [1, *gains]

    subdirectory = ""
    if year >= 2021:
        subdirectory = "dev-test-tau" if name.startswith("fold4") else "dev-train-tau"
    for kind in ("foa", "metadata"):
        (root / f"{kind}_{subset}" / subdirectory).mkdir(parents=True, exist_ok=True)
    soundfile.write(root / f"foa_{subset}" / subdirectory / f"{name}.wav", audio, SAMPLE_RATE)
    (root / f"metadata_{subset}" / subdirectory / f"{name}.csv").write_text("\n".join(rows))


def write_labels(root, name, rows):
    """Replace the annotation of the development clip `name` with the lines `rows`."""
    (path,) = root.glob(f"metadata_dev/**/{name}.csv")
    path.write_text("\n".join(rows))


def load_experiment(project, catalogue, **settings):
    """Build the experiment of `catalogue` on all clips in the project's directory `data`."""
    settings = {"catalogue": catalogue, "recordings": "data", "size": {}} | settings
    return build_experiment(load_benchmark(project.write_benchmark("seldnet", **settings)))
