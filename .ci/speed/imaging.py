"""Time `score` for DCASE 2026 against the plain version, on synthetic energy maps. Usage: imaging.py [CLIPS]"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from plain_imaging import score_directories

from seldbench import score


def create_item(rng, frame, label, centre, **fields):
    offsets = rng.normal(0, 9, (rng.integers(6, 41), 2))
    x, y = (centre + offsets).T
    points = np.stack([x % 360, y.clip(0, 180), np.exp(-(offsets**2).sum(axis=1) / 300)], axis=1).round(3)
    return {"metadata_frame_index": frame, "category_id": int(label), "segmentation": [points.tolist()], **fields}


def write_case(directory, clip_count, frame_count, seed=0):
    """Write `reference` and `predictions`: a source in most frames, with misses, false alarms and duplicates."""
    rng = np.random.default_rng(seed)
    for role in ("reference", "predictions"):
        (directory / role).mkdir(parents=True)
    for clip in range(clip_count):
        references, predictions = [], []
        for frame in range(frame_count):
            for label in rng.integers(0, 4, rng.integers(0, 3)):
                centre = rng.uniform((0, 30), (360, 150))
                references.append(create_item(rng, frame, label, centre))
                for _ in range(rng.choice(3, p=[0.15, 0.7, 0.15])):
                    predicted_label = label if rng.random() < 0.9 else rng.integers(13)
                    item = create_item(rng, frame, predicted_label, centre + rng.normal(0, 3, 2), score=rng.random())
                    predictions.append(item)
        name = f"fold4_room{clip % 3}_mix{clip:03}"
        (directory / "reference" / f"{name}_std.json").write_text(json.dumps({"annotations": references}))
        (directory / "predictions" / f"{name}.json").write_text(json.dumps({"annotations": predictions}))
    return directory / "reference", directory / "predictions"


def main():
    with tempfile.TemporaryDirectory() as directory:
        score(*write_case(Path(directory, "warm-up"), 1, 5), edition=2026)
        paths = write_case(Path(directory, "case"), int(sys.argv[1]) if sys.argv[1:] else 12, 600)
        start = time.process_time()
        expected = score_directories(*paths)
        middle = time.process_time()
        actual = score(*paths, edition=2026).official
        plain_seconds, seconds = middle - start, time.process_time() - middle
    difference = max(abs(actual[name] - value) for name, value in expected.items())
    print(f"plain {plain_seconds:.2f} s, score {seconds:.2f} s with both variants and intervals")
    print(f"{plain_seconds / seconds:.1f} times as fast; largest difference {difference:.1e}")


if __name__ == "__main__":
    main()
