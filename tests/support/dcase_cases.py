"""Seeded synthetic DCASE clips, and shorthand for writing and scoring a few rows."""

import numpy as np
import pandas as pd
import pytest

from seldbench.benchmark import score

YEARS = range(2019, 2026)
CLEAN_ROWS = "3,1,0,-30.5,10\n4,12,0,120,-20\n"
FRAME_HEADER = "frame,class,track,azimuth,elevation\n"
EVENT_HEADER = "onset,offset,label,azimuth,elevation\n"
STEREO_HEADER = "frame,class,source,azimuth,distance,onscreen\n"


def create_frames(*records):
    """Return a table of (frame, class, azimuth[, elevation[, distance in cm[, onscreen]]])."""
    defaults = (None, None, None, 0, 200, 1)
    names = ["frame", "class", "azimuth", "elevation", "distance_cm", "onscreen"]
    return pd.DataFrame([(*record, *defaults[len(record) :]) for record in records], columns=names)


def create_events(**columns):
    """Return a table of two events, with `columns` added or replaced."""
    return pd.DataFrame({"onset": 0, "offset": 1, "label": ["bell", "music"], "azimuth": 30, "elevation": 0} | columns)


def repeat_source(frames, *values):
    """Return the records of one static source in each of `frames`."""
    return [(frame, *values) for frame in frames]


def score_rows(year, reference_records, predicted_records, **options):
    return score(create_frames(*reference_records), create_frames(*predicted_records), edition=year, **options)


def create_random_clips(year, seed, clip_count=3, angle_step=None):
    """Return references and predictions by clip name. Sources overlap, and a coarse `angle_step` gives many ties."""
    random = np.random.default_rng(seed)
    frame_rate = 50 if year == 2019 else 10
    reference, predictions = {}, {}
    for clip in range(clip_count):
        reference_records, predicted_records = [], []
        for _ in range(random.integers(5, 14)):
            # Some events cross 60 s, where the scripts up to 2021 stop.
            start = random.integers(3 * frame_rate) + 58 * frame_rate * (random.random() < 0.3)
            frames = range(start, start + random.integers(1, 2 * frame_rate))
            label, values = random.integers(3), random.uniform([-180, -50, 100, 0], [180, 50, 400, 1])
            reference_records += repeat_source(frames, label, *values)
            for _ in range(random.choice([0, 1, 1, 1, 2])):
                predicted_label = label if random.random() < 0.8 else random.integers(4)
                delay = random.integers(8)
                estimates = random.normal(values, [12, 8, 150, 0.3], (len(frames), 4)).tolist()
                for frame, (azimuth, elevation, distance, onscreen) in zip(frames, estimates, strict=True):
                    predicted_records.append(
                        (frame + delay, predicted_label, azimuth, elevation, abs(distance), onscreen)
                    )
        for tables, records in ((reference, reference_records), (predictions, predicted_records)):
            array = np.array(records, float).reshape(-1, 6)
            array[:, 5] = array[:, 5] > 0.5
            if angle_step:
                steps = [angle_step, angle_step, 100]
                array[:, 2:5] = (array[:, 2:5] / steps).round() * steps
            tables[f"fold{clip % 2 + 1}_room{clip + 1}_mix001"] = create_frames(*array.tolist())
    return reference, predictions


def map_clips(tables, transform):
    return {name: transform(table) for name, table in tables.items()}


def convert_to_cartesian(table, length=1.0):
    azimuth, elevation = np.radians(table[["azimuth", "elevation"]].to_numpy().T)
    x, y, z = np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)
    return table.drop(columns=["azimuth", "elevation"]).assign(x=x * length, y=y * length, z=z * length)


def write_files(directory, **texts):
    """Write each text to `NAME.csv`, and return `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (directory / f"{name}.csv").write_text(text)
    return directory


def write_clips(directory, tables):
    return write_files(directory, **map_clips(tables, lambda table: table.to_csv(index=False, lineterminator="\n")))


def approximate(values, tolerance=1e-9):
    """Return `pytest.approx` with `tolerance` as both its relative and its absolute tolerance."""
    return None if values is None else pytest.approx(values, rel=tolerance, abs=tolerance)
