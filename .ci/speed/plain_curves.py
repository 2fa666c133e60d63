"""A plain oracle for the curves over score thresholds, in Python loops.

A reference is (clip, frame, label, azimuth, elevation). A prediction has a score as well.
"""

from collections import defaultdict
from math import acos, cos, degrees, radians, sin
from statistics import mean


def compute_angle(first, second) -> float:
    (azimuth1, elevation1), (azimuth2, elevation2) = (map(radians, row[3:5]) for row in (first, second))
    cosine = sin(elevation1) * sin(elevation2) + cos(elevation1) * cos(elevation2) * cos(azimuth1 - azimuth2)
    return degrees(acos(max(-1, min(1, cosine))))


def match_by_score(references, predictions, tolerance: float) -> list[tuple[float, bool]]:
    """Return (score, is_hit) of each prediction, by descending score."""
    by_cell = defaultdict(list)
    for reference in references:
        by_cell[reference[:3]].append(reference)

    def get_priority(prediction):
        return -prediction[5], min((compute_angle(one, prediction) for one in by_cell[prediction[:3]]), default=0)

    outcomes = []
    for prediction in sorted(predictions, key=get_priority):
        free = by_cell[prediction[:3]]
        angles = [compute_angle(one, prediction) for one in free]
        is_hit = bool(angles) and min(angles) <= tolerance
        if is_hit:
            del free[angles.index(min(angles))]
        outcomes.append((prediction[5], is_hit))
    return outcomes


def compute_curve(references, predictions, tolerance: float) -> dict[float, tuple[int, int]]:
    """Return the numbers of hits and of predictions at each distinct score."""
    curve, hit_count = {}, 0
    for count, (score, is_hit) in enumerate(match_by_score(references, predictions, tolerance), 1):
        hit_count += is_hit
        curve[score] = hit_count, count
    return curve


def compute_average_precision(references, predictions, tolerances=(10, 20, 30)) -> float:
    values = []
    for label in {row[2] for row in references}:
        class_references, class_predictions = (
            [row for row in rows if row[2] == label] for rows in (references, predictions)
        )
        for tolerance in tolerances:
            points = compute_curve(class_references, class_predictions, tolerance).values()
            values += [
                max((hits / count for hits, count in points if 100 * hits >= step * len(class_references)), default=0)
                for step in range(101)
            ]
    return mean(values)
