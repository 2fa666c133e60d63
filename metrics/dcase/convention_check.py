"""Detect predictions that follow another convention than the edition's, such as a mirrored azimuth.

Every candidate transform is tried on a sample of the predictions. Only transforms with a large gain there are scored
in full. The predictions themselves are never changed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.frames import FrameTable, expand_ranges, pack_frame_key
from ...scenes.dcase.reader import Annotations
from .counting import count_annotations
from .counts import Counts, total
from .editions import THRESHOLD_DEGREES, Edition
from .rates import rates

Transform = Callable[[FrameTable], FrameTable]

_SAMPLE_ROW_COUNT = 600
_CANDIDATE_HOPS_MS = (10, 20, 40, 50, 100, 200)
_MAX_FRAME = 1 << 24
"""Beyond the end of any recording."""
_MAX_TRANSFORM_COUNT = 3
_MIN_AGREEMENT_GAIN = 0.15
_MIN_AGREEMENT_FACTOR = 1.5
_MIN_METRIC_CHANGES = {"f": 0.05, "mf": 0.05, "de": -10, "le": -10, "doae": -10, "rde": -0.2}
"""The full score confirms a transform if one metric changes by at least this much, in the direction of its sign."""


@dataclass(frozen=True)
class Diagnosis:
    """Transforms that would greatly improve the score."""

    changes: tuple[str, ...]
    """The description of each transform."""
    counts: Counts
    """The counts of the predictions after all transforms."""
    is_conclusive: bool = False
    """Whether the gain is too large, for the number of sources, to be chance."""

    @property
    def message(self) -> str:
        values = rates(total(self.counts.corrected), self.counts.edition)
        scores = ", ".join(f"{name.upper()} {value:.4g}" for name, value in values.items() if not np.isnan(value))
        return (
            f"The predictions would score far better {' and '.join(self.changes)}: {scores} (corrected). "
            "Nothing was changed."
        )


def diagnose_conventions(reference: Annotations, predictions: Annotations, edition: Edition) -> Diagnosis | None:
    """Search for a convention that explains a low score. `predictions` may have classes and angles out of range."""
    estimator = _AgreementEstimator(reference.rows, edition)
    candidates = _create_transforms(
        edition, include_units=not (predictions.has_stated_unit or predictions.missing_fields)
    )
    if predictions.missing_fields & {"label", "azimuth"}:
        return None  # the constants in their place agree with some transform by chance
    rows = predictions.rows
    descriptions: list[str] = []
    while len(descriptions) < _MAX_TRANSFORM_COUNT:
        description = estimator.select_transform(rows, candidates)
        if description is None:
            break
        descriptions.append(description)
        rows = candidates.pop(description)(rows)
    if not descriptions:
        return None

    def count_valid_rows(rows: FrameTable) -> Counts:
        has_valid_label = (rows.label >= 0) & (rows.label < len(edition.format.classes))
        return count_annotations(reference, replace(predictions, rows=rows[has_valid_label]), edition)

    transformed_counts = count_valid_rows(rows)
    if not _is_confirmed(transformed_counts, count_valid_rows(predictions.rows)):
        return None
    return Diagnosis(tuple(descriptions), transformed_counts, estimator.is_conclusive(predictions.rows, rows))


def _is_confirmed(transformed: Counts, original: Counts) -> bool:
    edition = replace(transformed.edition, average="micro")
    after, before = (rates(total(counts.corrected), edition) for counts in (transformed, original))
    return any(
        (after[name] - before[name]) * np.sign(change) >= abs(change)
        for name, change in _MIN_METRIC_CHANGES.items()
        if name in after
    )


def _create_transforms(edition: Edition, *, include_units: bool) -> dict[str, Transform]:
    """Return the candidate transforms by description."""
    transforms: dict[str, Transform] = {
        "mirrored left to right (azimuth negated)": partial(_map_azimuth, -1, 0),
        "rotated by +90° in azimuth": partial(_map_azimuth, 1, 90),
        "rotated by -90° in azimuth": partial(_map_azimuth, 1, -90),
        "read as radians": _convert_to_degrees,
    }
    if not edition.format.is_stereo:
        transforms |= {
            "rotated by 180° in azimuth": partial(_map_azimuth, 1, 180),
            "mirrored front to back (x negated)": partial(_map_azimuth, -1, 180),
            "mirrored by swapping x and y": partial(_map_azimuth, -1, 90),
            "mirrored top to bottom (elevation negated)": lambda rows: replace(rows, elevation=-rows.elevation),
            "with azimuth and elevation swapped": _swap_angles,
        }
    transforms["with classes counted from 1"] = lambda rows: replace(rows, label=rows.label - 1)
    edition_hop_ms = 1000 // edition.format.frame_rate
    for hop_ms in _CANDIDATE_HOPS_MS:
        if hop_ms != edition_hop_ms:
            description = f"read at a frame hop of {hop_ms} ms, not {edition_hop_ms} ms"
            transforms[description] = partial(_resample_frames, hop_ms, edition_hop_ms)
    if edition.format.distance_unit and include_units:
        transforms |= {
            "with distances multiplied by 100 (metres written for centimetres)": partial(_scale_distance, 100),
            "with distances divided by 100 (centimetres written for metres)": partial(_scale_distance, 0.01),
        }
    return transforms


def _map_azimuth(sign: int, offset_degrees: int, rows: FrameTable) -> FrameTable:
    return replace(rows, azimuth=(sign * rows.azimuth + offset_degrees + 180) % 360 - 180)


def _convert_to_degrees(rows: FrameTable) -> FrameTable:
    return replace(rows, azimuth=np.degrees(rows.azimuth), elevation=np.degrees(rows.elevation))


def _swap_angles(rows: FrameTable) -> FrameTable:
    return replace(rows, azimuth=rows.elevation, elevation=rows.azimuth)


def _scale_distance(factor: float, rows: FrameTable) -> FrameTable:
    return replace(rows, distance=None if rows.distance is None else rows.distance * factor)


def _resample_frames(source_hop_ms: int, target_hop_ms: int, rows: FrameTable) -> FrameTable:
    """Give each target frame the rows of the source frame in which it starts."""
    start, stop = (-(-frame * source_hop_ms // target_hop_ms) for frame in (rows.frame, rows.frame + 1))
    row_indices, frame = expand_ranges(start, np.where(stop < _MAX_FRAME, stop, start))
    return replace(rows[row_indices], frame=frame)


def _sample_rows(rows: FrameTable) -> tuple[FrameTable, float]:
    """Return a seeded sample, and the number of rows that each sampled row represents."""
    indices = np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE_ROW_COUNT), replace=False)
    return rows[np.sort(indices)], len(rows) / max(len(indices), 1)


class _AgreementEstimator:
    """Estimates frame-level F-scores from a sample of predictions, under up to four definitions of a hit."""

    def __init__(self, reference: FrameTable, edition: Edition) -> None:
        self.reference = reference
        self.edition = edition
        keys = pack_frame_key(reference.clip, reference.frame)
        self.order = np.argsort(keys, kind="stable")
        self.sorted_keys = keys[self.order]
        # With few sources, some transform often improves the agreement by chance.
        source_count = np.count_nonzero(np.bincount(reference.clip * len(edition.format.classes) + reference.label))
        chance_gain = max(int(source_count), 4) ** -0.5
        self.min_gain = max(_MIN_AGREEMENT_GAIN, chance_gain)
        self.conclusive_gain = max(_MIN_AGREEMENT_GAIN, 2 * chance_gain)

    def is_conclusive(self, original: FrameTable, transformed: FrameTable) -> bool:
        """Return whether `transformed` agrees better than `original` by more than chance can explain."""
        before, after = (self._estimate_f_scores(*_sample_rows(rows)) for rows in (original, transformed))
        return bool((after - before > self.conclusive_gain).any())

    def select_transform(self, rows: FrameTable, candidates: dict[str, Transform]) -> str | None:
        """Return the key of the candidate with the largest gain, or None if no gain is large enough."""
        if not len(rows) or not len(self.reference):
            return None
        sample, weight = _sample_rows(rows)
        before = self._estimate_f_scores(sample, weight)
        gains = {}
        for description, transform in candidates.items():
            after = self._estimate_f_scores(transform(sample), weight)
            if ((after >= before + self.min_gain) & (after >= before * _MIN_AGREEMENT_FACTOR)).any():
                gains[description] = (after - before).sum()
        return max(gains, key=gains.__getitem__, default=None)

    def _estimate_f_scores(self, sample: FrameTable, weight: float) -> Array:
        # Each sampled row is compared with every reference row of its frame.
        keys = pack_frame_key(sample.clip, sample.frame)
        sample_rows, sorted_rows = expand_ranges(
            np.searchsorted(self.sorted_keys, keys), np.searchsorted(self.sorted_keys, keys, side="right")
        )
        reference = self.reference[self.order[sorted_rows]]
        angles = self.edition.angle_function(reference, sample, np.arange(len(reference)), sample_rows)
        is_same_class = reference.label == sample.label[sample_rows]
        is_near = angles <= THRESHOLD_DEGREES
        hit_masks = [is_same_class, is_near, is_same_class & is_near]
        if reference.distance is not None and sample.distance is not None:
            deviation = np.abs(sample.distance[sample_rows] - 1.25 * reference.distance)
            is_within_factor_two = deviation <= 0.75 * reference.distance
            hit_masks.append(is_same_class & is_within_factor_two)
        hits = weight * np.array([np.count_nonzero(np.bincount(sample_rows[mask])) for mask in hit_masks])
        f_scores: Array = 2 * hits.clip(max=len(self.reference)) / (len(self.reference) + weight * len(sample))
        return f_scores
