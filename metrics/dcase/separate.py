"""Detection without directions and localization without classes: the corrected rules of 2019, under any edition."""

from dataclasses import replace

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.frames import FrameTable
from ..base import CORRECTED, MetricSpec, MetricValues, Statistics, compute_ratio
from .batch_counter import BatchCounter
from .counting import iter_batches
from .editions import EDITIONS, Edition
from .specs import create_metric_specs

_RULES = EDITIONS[2019]
_SPECS = {spec.name: spec for spec in create_metric_specs(_RULES)}
SEPARATE_METRICS: tuple[MetricSpec, ...] = (
    replace(_SPECS["er"], name="sed_er", title="SED ER", definition="Error rate by second, whatever the direction."),
    replace(
        _SPECS["f"],
        name="sed_f",
        title="SED F",
        definition="F-score by second, whatever the direction.",
        is_primary=False,
    ),
    _SPECS["de"],
    _SPECS["fr"],
)
_COUNT_NAMES = (
    "references",
    "predictions",
    "hits",
    "substitutions",
    "frames",
    "equal_frames",
    "blind_pairs",
    "blind_angle",
)


def count_separately(
    reference: FrameTable, predictions: FrameTable, frame_counts: Array, edition: Edition
) -> Statistics:
    """Return counts shaped (clips, classes), in the frames and angles of `edition`, for clips of `frame_counts` frames.

    The counts that belong to no class are at class index 0.
    """
    annotation_format = replace(edition.format, clip_seconds=None)
    rules = replace(_RULES, format=annotation_format, angle_function=edition.angle_function)
    tables = [replace(rows, distance=None, onscreen=None, score=None) for rows in (reference, predictions)]
    batches = [
        BatchCounter(rows[0], rows[1], clip_count, rules, rules.get_behavior(CORRECTED)).count_separately()
        for rows, clip_count in iter_batches(tables, len(frame_counts))
    ]
    counts = {name: np.concatenate([batch[name] for batch in batches]) for name in _COUNT_NAMES}
    silent_frame_counts = (frame_counts[:, None] - counts["frames"]).clip(0)  # after the last row of either side
    for name in ("frames", "equal_frames"):
        counts[name] = counts[name] + silent_frame_counts
    class_count = len(edition.format.classes)
    return {name: np.pad(array, [(0, 0), (0, class_count - array.shape[1])]) for name, array in counts.items()}


def compute_separate_rates(sums: Statistics) -> MetricValues:
    """Reduce sums shaped (..., classes) to `SEPARATE_METRICS`, shaped (...). Classes are pooled."""
    totals = {name: array.sum(axis=-1) for name, array in sums.items()}
    edit_count = totals["references"] + totals["predictions"] - 2 * totals["hits"] - totals["substitutions"]
    return {
        "sed_er": compute_ratio(edit_count, totals["references"]),
        "sed_f": compute_detection_f(totals),
        "de": compute_ratio(totals["blind_angle"], totals["blind_pairs"]),
        "fr": compute_ratio(totals["equal_frames"], totals["frames"]),
    }


def compute_detection_f(sums: Statistics) -> Array:
    """Return `sed_f` with the shape of `sums`."""
    return compute_ratio(2 * sums["hits"], sums["references"] + sums["predictions"])
