"""ACCDOA decoding and the ADPIT loss in plain Python loops: oracles for the tests and the speed scripts."""

import math
from itertools import combinations, permutations

import numpy as np


def decode_in_loops(output, class_count, threshold=0.5, merge_degrees=15):
    """Return rows (frame, class, x, y, z[, distance]) of flat three-track output (frames, 3 * values * classes)."""
    tracks = np.array(output, float).reshape(len(output), 3, -1, class_count)
    tracks[:, :, 3:] = np.maximum(tracks[:, :, 3:], 0)
    is_active = np.linalg.norm(tracks[:, :, :3], axis=2) > threshold
    rows = []
    for frame in range(len(tracks)):
        for label in range(class_count):
            values = tracks[frame, :, :, label]
            active = [track for track in range(3) if is_active[frame, track, label]]
            similar = [pair for pair in combinations(active, 2) if compute_angle(*values[list(pair)]) < merge_degrees]
            if not similar:
                groups = [[track] for track in active]
            elif len(similar) == 1:
                groups = [*([track] for track in active if track not in similar[0]), list(similar[0])]
            else:
                groups = [[0, 1, 2]]
            rows += [(frame, label, *values[group].mean(axis=0).tolist()) for group in groups]
    return rows


def compute_angle(first, second):
    """Return the angle in degrees between the first three values of each."""
    cosine = first[:3] @ second[:3] / (np.linalg.norm(first[:3]) * np.linalg.norm(second[:3]))
    return math.degrees(math.acos(min(1, max(-1, cosine))))


def compute_adpit_loss_in_loops(output, targets):
    """Return the loss of arrays (batch, frames, 3 tracks, classes, values), from the table of candidate targets."""
    candidates_by_count = {
        0: ["AAA"],
        1: ["AAA"],
        2: ["AAB", "ABA", "ABB", "BAA", "BAB", "BBA"],
        3: list(permutations("ABC")),
    }
    costs = []
    for clip, frame, label in np.ndindex(*targets.shape[:2], targets.shape[3]):
        sources = dict(zip("ABC", targets[clip, frame, :, label], strict=True))
        candidates = candidates_by_count[sum(source.any() for source in sources.values())]
        errors = [output[clip, frame, :, label] - [sources[name] for name in names] for names in candidates]
        costs.append(min(np.mean(np.square(error)) for error in errors))
    return np.mean(costs)


def create_output(rows, frame_count, class_count):
    """Return flat three-track float32 output of rows (frame, class, x, y, z, distance), which fill tracks in order."""
    output = np.zeros((frame_count, 3, 4, class_count), np.float32)
    track_counts = np.zeros((frame_count, class_count), int)
    for frame, label, *values in rows:
        frame, label = int(frame), int(label)
        output[frame, track_counts[frame, label], :, label] = values
        track_counts[frame, label] += 1
    return output.reshape(frame_count, -1)
