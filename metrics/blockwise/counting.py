"""Count one clip's block-by-stream decisions against the ground truth."""

from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...scenes.blocks import TIME_EPSILON, compute_coverage
from ...scenes.common.types import Bools, Floats, Ints
from ...scenes.events import EventTable
from ...scenes.geometry import compute_azimuth_distance, wrap_azimuth
from ...scenes.ground_truth import GroundTruth
from .counts import COUNT_NAMES, PLACEMENT_COLUMNS

DECISION_THRESHOLD = 0.5 - TIME_EPSILON
"""The minimum coverage of a block by predicted events for a positive decision. It is inside the ambiguous range."""
BIN_DEGREES = 5


class ClipCounts(NamedTuple):
    """The blockwise statistics of one clip."""

    counts: Floats
    """Classes x `COUNT_NAMES`."""
    placements: Ints
    """Rows x `PLACEMENT_COLUMNS`: the streams of detected blocks, binned by azimuth and by distance from the target."""


def count_block_decisions(truth: GroundTruth, predicted: EventTable, streams: Floats | None = None) -> ClipCounts:
    """Convert events to one decision per block, class and stream, and count the outcomes.

    Args:
        truth: The ground truth of the clip.
        predicted: The system's events.
        streams: The azimuths that the system received, in degrees, blocks x streams. By default, `truth.streams`.
    """
    streams = truth.streams if streams is None else streams
    class_count = len(truth.classes)
    # Blocks x classes x streams
    coverage, azimuth_errors = compute_coverage(predicted, truth.blocks, streams, truth.target_azimuths)
    decisions = coverage >= DECISION_THRESHOLD

    # Blocks x classes
    labels = truth.target_labels
    is_present = labels.is_valid & labels.is_present
    is_absent = labels.is_valid & ~labels.is_present
    stream_counts = np.isfinite(streams).sum(axis=1, keepdims=True)
    positive_counts = decisions.sum(axis=2)
    is_detected = is_present & (positive_counts > 0)
    block_indices = np.arange(len(decisions))[:, None]
    is_target_positive = decisions[block_indices, np.arange(class_count), truth.find_target_streams(streams)]
    block_counts = (  # in the order of COUNT_NAMES
        is_present,
        is_present & is_target_positive,
        is_detected,
        is_present & is_target_positive & (positive_counts == 1),
        is_detected * (positive_counts - 1),
        is_detected * (azimuth_errors * decisions).sum(axis=2) / np.maximum(positive_counts, 1),
        is_present * (stream_counts - 1),
        is_present * (positive_counts - is_target_positive),
        is_absent,
        is_absent & (positive_counts > 0),
        is_absent * stream_counts,
        is_absent * positive_counts,
    )
    undirected_counts = np.bincount(predicted.label[np.isnan(predicted.azimuth)], minlength=class_count)
    counts = np.vstack([np.sum(block_counts, axis=1), undirected_counts]).T
    return ClipCounts(counts, _count_placements(decisions, is_detected, streams, truth.target_azimuths))


def count_errors(counts: Floats) -> tuple[float, float]:
    """Return the number of incorrect decisions and of all decisions in `ClipCounts.counts`.

    There is one decision per stream and class, or one per block and class if the events have no azimuths.
    """
    totals = dict(zip(COUNT_NAMES, counts.sum(axis=0).tolist(), strict=True))
    if totals["undirected"]:
        error_count = totals["present"] - totals["detected"] + totals["absent_alarms"]
        return error_count, totals["present"] + totals["absent"]
    error_count = totals["present"] - totals["right_hits"] + totals["pp_alarms"] + totals["npp_alarms"]
    return error_count, totals["present"] + totals["pp"] + totals["npp"]


def _count_placements(decisions: Bools, is_detected: Bools, streams: Floats, target_azimuths: Floats) -> Ints:
    """Count all streams and the positive streams of detected blocks, by class, azimuth bin and distance bin."""
    block_indices, class_indices, stream_indices = np.nonzero(is_detected[..., None] & np.isfinite(streams)[:, None])
    azimuths = streams[block_indices, stream_indices]
    distances = compute_azimuth_distance(azimuths, target_azimuths[block_indices, class_indices])
    keys = list(zip(class_indices.tolist(), _bin_angles(azimuths), _bin_angles(distances), strict=True))
    positive_counts = Counter(compress(keys, decisions[block_indices, class_indices, stream_indices].tolist()))
    rows = [(*key, stream_count, positive_counts[key]) for key, stream_count in Counter(keys).items()]
    return np.array(rows, np.int64).reshape(-1, len(PLACEMENT_COLUMNS))


def _bin_angles(degrees: Floats) -> list[int]:
    """Round to the nearest multiple of `BIN_DEGREES`, upwards on a tie."""
    return list(wrap_azimuth(np.floor(degrees / BIN_DEGREES + 0.5) * BIN_DEGREES).astype(int).tolist())
