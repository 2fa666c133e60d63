"""The official metrics of DCASE 2023 from CSV files, in plain Python loops: an oracle and a speed baseline."""

import csv
import math
from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment


def read_segments(path, is_cartesian):
    """Return unit vectors by second, class and frame. Rows are frame, class, track, and then the direction."""
    segments = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    with path.open(newline="") as file:
        for row in csv.reader(file):
            frame, label, values = int(row[0]), int(row[1]), [float(cell) for cell in row[3:]]
            if is_cartesian:
                vector = np.array(values[:3]) / math.hypot(*values[:3])
            else:
                azimuth, elevation = np.radians(values[:2])
                vector = np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
            segments[frame // 10][label][frame].append(vector)
    return segments


def count_class(reference_frames, predicted_frames):
    """Return the counts of one class in one second."""
    reference_count = max(map(len, reference_frames.values()), default=0)
    predicted_count = max(map(len, predicted_frames.values()), default=0)
    angles_by_track = defaultdict(list)
    for frame in reference_frames.keys() & predicted_frames.keys():
        cosines = np.array(reference_frames[frame]) @ np.array(predicted_frames[frame]).T
        angles = np.degrees(np.arccos(cosines.clip(-1, 1)))
        for track, prediction in zip(*linear_sum_assignment(angles), strict=True):
            angles_by_track[track].append(angles[track, prediction])
    if reference_count and predicted_count and not angles_by_track:
        return {"references": reference_count, "misses": predicted_count}
    mean_angles = [np.mean(angles) for angles in angles_by_track.values()]
    return {
        "references": reference_count,
        "pairs": len(mean_angles),
        "angle": sum(mean_angles),
        "mislocated": sum(angle > 20 for angle in mean_angles),
        "misses": max(reference_count - predicted_count, 0),
        "false_alarms": max(predicted_count - reference_count, 0),
    }


def score_files(reference_paths, prediction_paths, class_count):
    """Return the macro-averaged `er`, `f`, `le`, `lr` and `seld`."""
    totals, edit_count = [Counter() for _ in range(class_count)], 0
    for reference_path, prediction_path in zip(reference_paths, prediction_paths, strict=True):
        reference, predictions = read_segments(reference_path, False), read_segments(prediction_path, True)
        last_frame = max(frame for labels in reference.values() for frames in labels.values() for frame in frames)
        for second in range(math.ceil(last_frame / 10)):
            segment = Counter()
            for label in range(class_count):
                counts = count_class(reference[second][label], predictions[second][label])
                totals[label].update(counts)
                segment.update(counts)
            edit_count += max(segment["misses"], segment["false_alarms"] + segment["mislocated"])
    references, pairs, angle, mislocated, misses, false_alarms = (
        np.array([counts[name] for counts in totals], float)
        for name in ("references", "pairs", "angle", "mislocated", "misses", "false_alarms")
    )
    er = edit_count / references.sum()
    f = np.mean((pairs - mislocated) / np.maximum(pairs + (misses + false_alarms) / 2, 1e-9))
    le = np.mean(np.where(pairs > 0, angle / np.maximum(pairs, 1), 180))
    lr = np.mean(pairs / np.maximum(pairs + misses, 1))
    return {"er": er, "f": f, "le": le, "lr": lr, "seld": (er + 1 - f + le / 180 + 1 - lr) / 4}
