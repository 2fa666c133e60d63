"""Small synthetic datasets of each kind, for tests of the experiment builder."""

import numpy as np
import soundfile
import yaml

from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder import build_experiment

CROSS_VALIDATION = {"development": [{"train": 3, "validation": 4, "test": 1}, {"train": 3, "test": 2}]}
CATALOGUES = {
    "scenes": {"test": {"layouts": [{"azimuths": [60, -30, 10], "snrs_db": [5, -5]}]}, "train": {"layouts": [[0]]}},
    "soundscapes": {
        "edition": 2019,
        "timelines": {"random": {"clips": 8, "seconds": 3, "pause_seconds": 0.3, "overlap": [1, 2]}},
        "splits": CROSS_VALIDATION,
    },
    "recordings": {"edition": 2022, "formats": ["foa", "mic", "stereo", "binaural"], "splits": CROSS_VALIDATION},
}


def write_tone_bank(root):
    """Write two classes of tones, each with two lengths in four declared folds, and with exact annotations."""
    rows = ["file,label,fold"]
    for index in range(16):
        duration = 0.5 + 0.25 * (index % 2)
        tone = np.sin(2 * np.pi * (300 + 100 * index) * np.arange(duration * 48_000) / 48_000)
        soundfile.write(root / f"{index}.wav", np.pad(tone, 4800) / 2, 48_000)
        (root / f"{index}.txt").write_text(f"0.1 {0.1 + duration}")
        rows.append(f"{index}.wav,{('knock', 'phone')[index // 8]},{index // 2 % 4 + 1}")
    (root / "index.csv").write_text("\n".join(rows))
    return root


def write_recordings(root, audio_format="foa", channel_count=4):
    """Write one clip for each fold: 2 s at 24 kHz, with loud noise only during its event from 0.5 to 1.5 s."""
    for name in (f"{audio_format}_dev", "metadata_dev"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for fold in range(1, 5):
        audio = np.random.default_rng(fold).normal(0, 0.001, (48_000, channel_count))
        audio[12_000:36_000] *= 100
        soundfile.write(root / f"{audio_format}_dev" / f"fold{fold}_room1_mix001.wav", audio, 24_000, "FLOAT")
        rows = "".join(f"{frame},0,0,{10 * fold},0\n" for frame in range(5, 15))
        (root / "metadata_dev" / f"fold{fold}_room1_mix001.csv").write_text(rows)


def write_benchmark(directory, kind, catalogue_keys=None, **settings):
    """Write a benchmark file and its catalogue of the `kind` in `CATALOGUES`, and return the path of the first."""
    defaults = {"scenes": {"size": {"min_seconds": 3}}, "soundscapes": {}, "recordings": {"recordings": "."}}[kind]
    settings = {key: str(value) if key == "sounds" else value for key, value in settings.items()}
    (directory / "catalogue.yaml").write_text(yaml.safe_dump(CATALOGUES[kind] | (catalogue_keys or {})))
    (directory / "benchmark.yaml").write_text(yaml.safe_dump({"catalogue": "catalogue.yaml"} | defaults | settings))
    return directory / "benchmark.yaml"


def build_case(directory, kind, catalogue_keys=None, **settings):
    return build_experiment(load_benchmark(write_benchmark(directory, kind, catalogue_keys, **settings)))


def build_timelines(directory, timelines, **settings):
    """Return the experiment of `timelines` under the rules of 2024, with the training fold 1 and the test fold 2."""
    keys = {"edition": 2024, "timelines": timelines, "splits": {"development": {"train": 1, "test": 2}}}
    return build_case(directory, "soundscapes", keys, **settings)
