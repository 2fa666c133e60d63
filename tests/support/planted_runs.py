"""Scored runs of 12 clips with planted errors, whose values are easy to compute by hand."""

import pandas as pd

from seldbench.benchmark import score

CLIP_COUNT = 12


def create_rows(mislocated_count=0, missed_count=0):
    """Each clip has a `bell` and then a `dog`, of 10 frames each. In the first clips, they are 40° off or missing."""
    events = [(clip, "bell", 0, 70 if clip < mislocated_count else 30) for clip in range(CLIP_COUNT)]
    events += [(clip, "dog", 20, -60) for clip in range(missed_count, CLIP_COUNT)]
    rows = [
        (f"fold4_room{clip % 2}_mix{clip:03}", frame, int(label == "dog"), azimuth, 20 * (label == "dog"), 1.0)
        for clip, label, onset, azimuth in events
        for frame in range(onset, onset + 10)
    ]
    return pd.DataFrame(rows, columns=["file", "frame", "class", "azimuth", "elevation", "distance"])


def score_rows(directory, *repeats):
    """Write a run under the rules of 2024, whose system is named like `directory`."""
    predictions = list(repeats) if len(repeats) > 1 else repeats[0]
    score(
        create_rows(),
        predictions,
        edition=2024,
        classes=["bell", "dog"],
        reference_distance_unit="m",
        out=directory,
        name=directory.name,
    )
    return directory
