"""The official DCASE 2026 metrics as plain loops over SciPy calls: an oracle for the tests, and a speed baseline."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.interpolate import griddata
from scipy.optimize import linear_sum_assignment
from scipy.spatial import QhullError

GRID_Y, GRID_X = np.mgrid[:50, :200]


def render_polygon(polygon):
    points = np.array(polygon, np.float32)
    x, y, energy = points[:, 0] * np.float32(100 / 360), points[:, 1] * np.float32(50 / 180), points[:, 2]
    ordered = np.sort(x)
    gaps = np.diff(ordered)
    if len(gaps) and gaps.max() > 50:
        x = np.where(x <= ordered[gaps.argmax()], x + 100, x)
    if len(points) >= 3:
        try:
            return griddata((x, y), energy, (GRID_X, GRID_Y), fill_value=0).clip(min=0).astype(np.float32)
        except QhullError:
            pass
    canvas = np.zeros((50, 200), np.float32)
    for point_x, point_y, value in zip(x, y, energy, strict=True):
        cell = min(round(point_y), 49), min(round(point_x), 199)
        canvas[cell] = max(canvas[cell], value)
    return canvas


def render_item(polygons):
    image = np.zeros((50, 100), np.float32)
    for polygon in polygons:
        canvas = render_polygon(polygon)
        image = np.maximum(image, np.maximum(canvas[:, :100], canvas[:, 100:]))
    return image / image.max() if image.max() > 1e-8 else image


def compute_iou(first, second):
    union = np.maximum(first, second).sum()
    return np.minimum(first, second).sum() / union if union >= 1e-8 else 0


def compute_average_precision(scores, hits, reference_count):
    hit_counts = np.cumsum(np.array(hits, np.float32)[np.argsort(-np.array(scores), kind="stable")])
    recall, precision = hit_counts / np.float32(reference_count), hit_counts / np.arange(1, len(hits) + 1)
    return np.mean([precision[recall >= level].max(initial=0) for level in np.linspace(0, 1, 101)])


def read_cells(path):
    cells = defaultdict(list)
    for item in json.loads(path.read_text())["annotations"]:
        image = render_item(item["segmentation"])
        cells[item["metadata_frame_index"], item["category_id"]].append((item.get("score", 0), image))
    return cells


def score_directories(reference_directory, prediction_directory):
    """Return macro mAP and macro Pearson r."""
    reference_counts, detections, correlations = defaultdict(int), defaultdict(list), defaultdict(list)
    for path in sorted(Path(reference_directory).glob("*_std.json")):
        references = read_cells(path)
        predictions = read_cells(Path(prediction_directory) / path.name.replace("_std", ""))
        for (_, label), items in references.items():
            reference_counts[label] += len(items)
        for cell, items in predictions.items():
            images = [image for _, image in references.get(cell, [])]
            iou = np.array([[compute_iou(image, item[1]) for item in items] for image in images]).reshape(
                -1, len(items)
            )
            partner_iou = np.zeros(len(items))
            for row, column in zip(*linear_sum_assignment(-iou), strict=True):
                partner_iou[column] = iou[row, column]
                first, second = (image[images[row] > 0].astype(float) for image in (images[row], items[column][1]))
                if len(first) >= 2 and min(first.std(), second.std()) >= 1e-12:
                    correlations[cell[1]].append(np.corrcoef(first, second)[0, 1])
            detections[cell[1]] += [(score, value) for (score, _), value in zip(items, partner_iou, strict=True)]
    average_precisions = [
        compute_average_precision(
            [score for score, _ in detections[label]], [value >= threshold for _, value in detections[label]], count
        )
        for label, count in reference_counts.items()
        for threshold in (0.25, 0.5, 0.75)
    ]
    return {"map": np.mean(average_precisions), "pearson_r": np.mean([np.mean(one) for one in correlations.values()])}
