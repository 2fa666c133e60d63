"""The official variant against the published formulas, written as plain loops in their notation."""

from collections import Counter, defaultdict
from math import acos, ceil, cos, degrees, floor, radians, sin

import numpy as np
import pytest
from dcase_cases import YEARS, approximate, create_random_clips
from scipy.optimize import linear_sum_assignment

from seldbench.benchmark import score


def compute_angle(a, b, year):
    if year == 2025:
        return abs(degrees(np.arcsin(sin(radians(a[0])))) - degrees(np.arcsin(sin(radians(b[0])))))
    azimuth_a, elevation_a, azimuth_b, elevation_b = map(radians, [*a[:2], *b[:2]])
    cosine = sin(elevation_a) * sin(elevation_b) + cos(elevation_a) * cos(elevation_b) * cos(azimuth_a - azimuth_b)
    return degrees(acos(min(1, cosine / (1 + 1e-10 * (year == 2024)))))


def match_sources(reference_rows, predicted_rows, year):
    costs = np.array([[compute_angle(a, b, year) for b in predicted_rows] for a in reference_rows]).reshape(
        len(reference_rows), len(predicted_rows)
    )
    return [(i, j, costs[i, j]) for i, j in zip(*linear_sum_assignment(costs), strict=True)]


def group_by_cell(table, stop):
    cells = defaultdict(list)
    for frame, label, *rest in table.to_numpy().tolist():
        if frame < stop:
            cells[int(frame), int(label)].append(rest)
    return cells


def compute_plain_metrics(year, reference, predictions):
    counts = Counter()
    for name, table in reference.items():
        last = int(table["frame"].max())
        stop = {2019: 3000, 2020: 600, 2021: 600, 2024: last, 2025: last}.get(year, 10 * ceil(last / 10))
        reference_rows, predicted_rows = group_by_cell(table, stop), group_by_cell(predictions[name], stop)
        for cell in reference_rows.keys() | predicted_rows.keys():
            close = sum(angle <= 10 for *_, angle in match_sources(reference_rows[cell], predicted_rows[cell], year))
            counts.update(a=close, rows=len(reference_rows[cell]) + len(predicted_rows[cell]))
            if len(reference_rows[cell]) > 1:
                counts.update(same_a=close, same=len(reference_rows[cell]))
        length = 50 if year == 2019 else 10 if year < 2024 else 1
        for start in {frame // length * length for frame, _ in [*reference_rows, *predicted_rows]}:
            frames = range(start, start + length - (year == 2019))
            segment_counts = Counter()
            for label in range(4):
                segment_counts.update(
                    count_class(
                        year, [reference_rows[f, label] for f in frames], [predicted_rows[f, label] for f in frames]
                    )
                )
            fp, fn = segment_counts["FP"] + segment_counts["FPs"], segment_counts["FN"]
            counts.update(segment_counts, edits=max(fp, fn))
        if year == 2019:
            counts.update(count_directions(reference_rows, predicted_rows))
    return compute_metrics(year, counts)


def count_class(year, reference_rows, predicted_rows):
    reference_count, predicted_count = max(map(len, reference_rows)), max(map(len, predicted_rows))
    if year <= 2020:
        reference_count, predicted_count = min(reference_count, 1), min(predicted_count, 1)
    counts = Counter(Nref=reference_count, Nsys=predicted_count)
    shared = (
        [match_sources(a, b, year) for a, b in zip(reference_rows, predicted_rows, strict=True) if a and b]
        if year > 2019
        else []
    )
    if not (reference_count and predicted_count):
        counts.update(FN=reference_count, FP=predicted_count)
    elif year == 2019:
        counts.update(TP=1)
    elif not shared:
        counts.update(FN=predicted_count)
    elif year == 2020:
        mean = np.mean([sum(angle for *_, angle in frame) for frame in shared])
        counts.update({"K": 1, "A": mean, "TP" if mean <= 20 else "FN": 1})
    else:
        counts.update(FP=max(0, predicted_count - reference_count), FN=max(0, reference_count - predicted_count))
        tracks = defaultdict(list)
        for i, j, angle in (pair for frame in shared for pair in frame):
            tracks[i].append(angle)
            relative = (
                abs(reference_rows[0][i][2] - predicted_rows[0][j][2]) / reference_rows[0][i][2] if year >= 2024 else 0
            )
            counts.update(rho=relative, too_far=relative > 1 and angle <= 20)
        for errors in tracks.values():
            counts.update({"K": 1, "A": np.mean(errors), "TP" if np.mean(errors) <= 20 else "FPs": 1})
        counts.update(TP=-counts["too_far"], FPs=counts["too_far"])
    return counts


def count_directions(reference_rows, predicted_rows):
    def quantize_directions(cells, frame):
        return [
            triple[1:]
            for triple in {
                (label, floor(min(max(row[0], -180), 170) / 10) * 10, floor(min(max(row[1], -40), 40) / 10) * 10)
                for label in range(4)
                for row in cells[frame, label]
            }
        ]

    counts = Counter(frames=3000)
    for frame in {frame for frame, _ in [*reference_rows, *predicted_rows]}:
        a, b = quantize_directions(reference_rows, frame), quantize_directions(predicted_rows, frame)
        counts.update(A=sum(angle for *_, angle in match_sources(a, b, 2019)), doas=len(b), unequal=len(a) != len(b))
    return counts


def compute_metrics(year, counts):
    values = {
        "mf": 2 * counts["a"] / counts["rows"],
        "sa": counts["same_a"] / counts["same"] if counts["same"] else None,
    }
    if year < 2025:
        values["er"] = counts["edits"] / counts["Nref"]
    if year <= 2020:
        values["f"] = 2 * counts["TP"] / (counts["Nref"] + counts["Nsys"])
    else:
        values["f"] = counts["TP"] / (
            counts["TP"] + counts["FPs"] * (0.5 if year == 2021 else 1) + (counts["FP"] + counts["FN"]) / 2
        )
    if year == 2019:
        return values | {"de": counts["A"] / counts["doas"], "fr": 1 - counts["unequal"] / counts["frames"]}
    if year < 2025:
        values["lr"] = (
            2 * counts["K"] / (counts["Nref"] + counts["Nsys"])
            if year == 2020
            else counts["K"] / (counts["K"] + counts["FN"])
        )
    return values | (
        {"le": counts["A"] / counts["K"]}
        if year < 2024
        else {"doae": counts["A"] / counts["K"], "rde": counts["rho"] / counts["K"]}
    )


@pytest.mark.parametrize("year", YEARS)
def test_official_variant_equals_published_formulas(year):
    reference, predictions = create_random_clips(year, seed=year, clip_count=5)
    if year == 2025:
        # On a line, overlapping sources tie, and the last bit of an angle would decide.
        predictions = {name: table.drop_duplicates(["frame", "class"]) for name, table in predictions.items()}
    expected = compute_plain_metrics(year, reference, predictions)
    official = score(reference, predictions, edition=year, average="micro").official
    assert {name: official[name] for name in expected} == approximate(expected, 1e-6)
