"""Count everything that the analysis reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ...scenes.common.types import Array, Floats, Ints
from ...scenes.dcase.frames import FrameTable, find_run_starts, unpack_group
from ..average_precision import ScoredItems
from ..dcase.batch_counter import Matching
from ..dcase.editions import THRESHOLD_TOLERANCE, Edition
from .batch import AnalysisBatch
from .definitions import AP_TOLERANCE_FACTORS, EVENT_FACTORS, OUTCOME_CODES
from .error_types import ErrorClassifier
from .event_levels import group_by_levels
from .search import NOT_FOUND, RowIndex
from .tracks import Tracks, link_tracks

LEVEL_STATISTICS = ("references", "predictions", "hits", "pairs", "angle")
SEGMENT_STATISTICS = ("references", "predictions", "pairs", "misses", "false_alarms")


@dataclass(frozen=True)
class AnalysisCounts:
    """Numbers of frames. An outcome axis follows `OUTCOME_CODES`, and a side axis has references, then predictions."""

    by_clip: dict[str, Array]
    """`outcomes`, shaped (clips, sides, classes, outcomes), and each event factor's (clips, levels, statistics)."""
    totals: dict[str, Array]
    """Each event factor's (sides, levels, outcomes), and `frame_hits`, shaped (tolerances, classes).

    Editions that score segments add `segment_hits` likewise, and `segments`, shaped (statistics, classes).
    """
    items: ScoredItems
    """The predictions and candidates. It is empty if any of them lacks a field that `ap` needs."""

    @classmethod
    def concatenate(cls, batches: Sequence[AnalysisCounts], clip_indices: Ints | None = None) -> AnalysisCounts:
        """Join one or more `batches`. `clip_indices` gives the index of each of their clips, if those are unordered."""
        first_clips = np.cumsum([0, *(len(one.by_clip["outcomes"]) for one in batches)])
        indices = np.arange(first_clips[-1]) if clip_indices is None else clip_indices
        order = np.argsort(indices)
        items = (
            replace(one.items, clip=indices[first + one.items.clip])
            for one, first in zip(batches, first_clips[:-1], strict=True)
        )
        return cls(
            {name: np.concatenate([one.by_clip[name] for one in batches])[order] for name in batches[0].by_clip},
            {name: np.sum([one.totals[name] for one in batches], axis=0) for name in batches[0].totals},
            ScoredItems.concatenate(list(items)),
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return all arrays, named `GROUP/NAME`."""
        groups = {"by_clip": self.by_clip, "totals": self.totals, "items": vars(self.items)}
        return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> AnalysisCounts:
        """Invert `to_arrays`. The names may have a prefix that ends in a slash."""
        groups: dict[str, dict[str, Array]] = {field.name: {} for field in fields(cls)}
        for key, array in arrays.items():
            *_, group, name = key.split("/")
            groups[group][name] = array
        return cls(groups["by_clip"], groups["totals"], ScoredItems(**groups["items"]))


def get_tolerances(edition: Edition) -> Floats:
    """Return the ascending angles, in degrees, at which F is computed. They include the edition's threshold."""
    return np.union1d([*range(1, 61), *range(65, 181, 5)], [edition.threshold_degrees])


def count_batch(batch: AnalysisBatch, *, with_event_factors: bool = True) -> AnalysisCounts:
    matching, tracks = batch.counter.match(), link_tracks(batch)
    errors = ErrorClassifier(batch, matching, tracks)
    shape = batch.clip_count, len(batch.edition.format.classes), len(OUTCOME_CODES)
    sides = (
        (batch.counter.reference, errors.reference_outcomes, batch.reference_lengths),
        (batch.counter.predictions, errors.predicted_outcomes, batch.prediction_lengths),
    )
    outcomes = [_sum_cells((rows.clip, rows.label, codes), lengths, shape) for rows, codes, lengths in sides]
    level_statistics, level_outcomes = (
        _count_levels(batch, matching, tracks, errors) if with_event_factors else ({}, {})
    )
    return AnalysisCounts(
        {"outcomes": np.stack(outcomes, axis=1).astype(np.int32), **level_statistics},
        level_outcomes | _count_tolerances(batch, matching),
        _match_by_score(batch),
    )


def _sum_cells(indices: tuple[Array, ...], weights: Array, shape: tuple[int, ...]) -> Floats:
    cells = indices[0]
    for index, size in zip(indices[1:], shape[1:], strict=True):
        cells = cells * size + index
    return np.bincount(cells, weights, np.prod(shape)).reshape(shape).astype(float, copy=False)


def _count_levels(
    batch: AnalysisBatch, matching: Matching, tracks: Tracks, errors: ErrorClassifier
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return the arrays of the event factors for `AnalysisCounts.by_clip` and for `AnalysisCounts.totals`."""
    groups = group_by_levels(batch, tracks, errors.partners)
    shape, paired_rows = (len(groups.clip), len(OUTCOME_CODES)), matching.pairs.reference_row
    references = _sum_cells((groups.of_references, errors.reference_outcomes), batch.reference_lengths, shape)
    predictions = _sum_cells((groups.of_predictions, errors.predicted_outcomes), batch.prediction_lengths, shape)
    pair_lengths = batch.reference_lengths[paired_rows]
    group_statistics = (
        references.sum(axis=1),
        predictions.sum(axis=1),
        references[:, OUTCOME_CODES["hit"]],
        np.bincount(groups.of_references[paired_rows], pair_lengths, shape[0]),
        np.bincount(groups.of_references[paired_rows], pair_lengths * matching.errors.angle, shape[0]),
    )
    statistics, outcomes = {}, {}
    for name, levels in groups.levels.items():
        level_count = len(EVENT_FACTORS[name].levels)
        sums = [_sum_cells((groups.clip, levels), one, (batch.clip_count, level_count)) for one in group_statistics]
        statistics[name] = np.stack(sums, axis=-1)
        outcomes[name] = (levels == np.arange(level_count)[:, None]) @ np.stack([references, predictions])
    return statistics, outcomes


def _count_tolerances(batch: AnalysisBatch, matching: Matching) -> dict[str, Array]:
    tolerances, class_count = get_tolerances(batch.edition), len(batch.edition.format.classes)

    def count_hits(labels: Ints, angles: Floats, weights: Array) -> Floats:
        indices = np.searchsorted(tolerances + THRESHOLD_TOLERANCE, angles)
        return _sum_cells((indices, labels), weights, (len(tolerances), class_count)).cumsum(axis=0)

    rows, errors = matching.pairs.reference_row, matching.errors
    weights = batch.reference_lengths[rows] * errors.has_valid_attributes
    totals = {"frame_hits": count_hits(batch.counter.reference.label[rows], errors.angle, weights)}
    if batch.edition.hit_unit == "segment":
        counts, keys, angles = batch.counter.count_segments(*matching)
        totals["segment_hits"] = count_hits(unpack_group(keys) % class_count, angles, np.ones(len(keys)))
        totals["segments"] = np.array([counts[name].sum(axis=0) for name in SEGMENT_STATISTICS])
    return totals


def _match_by_score(batch: AnalysisBatch) -> ScoredItems:
    """Let each prediction, by descending score, take the nearest free reference of its class and frame."""
    rows = FrameTable.concatenate([batch.predictions, batch.candidates]) if len(batch.candidates) else batch.predictions
    if batch.ignored_fields or rows.score is None or np.isnan(rows.score).any():
        rows = replace(rows[:0], score=np.zeros(0))
    counter = batch.counter if rows is batch.predictions else batch.create_counter(rows)

    def compute_cost(reference_rows: Array, predicted_rows: Array) -> Array:
        errors = counter.compute_errors(reference_rows, predicted_rows)
        return np.where(errors.has_valid_attributes, errors.angle, np.inf)

    assert rows.score is not None
    max_angles = [factor * batch.edition.threshold_degrees + THRESHOLD_TOLERANCE for factor in AP_TOLERANCE_FACTORS]
    index = RowIndex(counter.pack_class_keys(counter.reference))
    is_hit = index.match_greedily(counter.pack_class_keys(rows), rows.score, compute_cost, max_angles) != NOT_FOUND
    starts = find_run_starts(rows.clip, rows.label, rows.score, *is_hit)  # the frames of one event share an item
    weights = np.add.reduceat(batch.compute_lengths(rows), starts)
    return ScoredItems(rows.clip[starts], rows.label[starts], rows.score[starts], is_hit.T[starts], weights)
