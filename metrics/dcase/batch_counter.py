"""Count the hits and errors of one batch of clips for each clip and class, by the rules of any edition.

A cell is the set of rows with one key. A key packs a group (a clip, or a clip and class) with a frame or a second.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.frames import (
    FrameTable,
    compute_group_indices,
    find_run_starts,
    pack_frame_key,
    unpack_frame,
    unpack_group,
)
from ..base import Statistics
from .editions import MF_THRESHOLD_DEGREES, THRESHOLD_TOLERANCE, Edition, OfficialBehavior
from .matching import Cells, Pairs, group_into_cells, match_rows, pack_class_keys
from .official_behavior import find_last_frames, get_clip_frame_count, quantize_directions, select_scored_rows


@dataclass(frozen=True)
class PairErrors:
    """The errors between the two rows of each pair."""

    angle: Array
    is_hit: Array
    has_valid_attributes: Array
    """Whether the distance and the onscreen flag allow a hit."""
    distance: Array | None = None
    relative_distance: Array | None = None
    onscreen: Array | None = None
    """0 where the flags are equal, 1 where they differ, and NaN where one is unknown."""


class Matching(NamedTuple):
    """The rows of each class and frame, and their pairs of least total angle."""

    cells: Cells
    pairs: Pairs
    errors: PairErrors


class BatchCounter:
    """Counts the variant with `behavior`. Clip indices must be below `clip_count`.

    A row normally stands for one frame. With `boundaries`, which are ascending keys of clip and frame that include
    every full second, it stands for all frames up to the next boundary. Only the corrected rules of 2019 support that.
    """

    def __init__(
        self,
        reference: FrameTable,
        predictions: FrameTable,
        clip_count: int,
        edition: Edition,
        behavior: OfficialBehavior,
        boundaries: Array | None = None,
    ) -> None:
        self.reference, self.predictions = select_scored_rows(reference, predictions, clip_count, edition, behavior)
        self.clip_count = clip_count
        self.class_count = len(edition.format.classes)
        self.edition = edition
        self.behavior = behavior
        self.boundaries = boundaries
        self.tolerance = 0 if behavior.is_official else THRESHOLD_TOLERANCE

    def match(self) -> Matching:
        """Pair the rows of each class and frame."""
        cells = group_into_cells(self.pack_class_keys(self.reference), self.pack_class_keys(self.predictions))
        # The 2019 script never matches by class, so it has no tie-breaking to reproduce.
        if self.behavior.is_official and self.edition.hit_unit != "activity":
            pairs = match_rows(cells, self.compute_angles, break_ties_as_scipy=True)
        else:
            pairs = match_rows(cells, self._compute_order_independent_costs)
        return Matching(cells, pairs, self.compute_errors(pairs.reference_row, pairs.predicted_row))

    def count(self) -> Statistics:
        """Return the counts, shaped (clips, classes), or (clips, 1) for those that belong to no class."""
        cells, pairs, errors = self.match()
        counts = self._count_close_rows(cells, pairs, errors)
        match self.edition.hit_unit:
            case "activity":
                return counts | self._count_activity(cells) | self._count_class_agnostic_directions()
            case "segment":
                return counts | self.count_segments(cells, pairs, errors)[0]
            case "frame":
                return counts | self._count_frames(cells, pairs, errors)

    def count_separately(self) -> Statistics:
        """Return only the counts for ER, F, DE and FR of 2019, which match no rows by class."""
        cells = group_into_cells(self.pack_class_keys(self.reference), self.pack_class_keys(self.predictions))
        return self._count_activity(cells) | self._count_class_agnostic_directions()

    def pack_class_keys(self, rows: FrameTable) -> Array:
        """Return one key per row for its clip, class and frame."""
        return pack_class_keys(rows, self.class_count)

    def _compute_cell_lengths(self, cells: Cells, groups_per_clip: int) -> Array:
        """Return the number of frames for which each cell stands."""
        if self.boundaries is None:
            return np.ones(len(cells.key), np.int8)
        start_keys = pack_frame_key(unpack_group(cells.key) // groups_per_clip, unpack_frame(cells.key))
        lengths: Array = self.boundaries[np.searchsorted(self.boundaries, start_keys, "right")] - start_keys
        return lengths

    def compute_angles(self, reference_rows: Array, predicted_rows: Array) -> Array:
        """Return the degrees between rows, given as index arrays that broadcast."""
        angle_function = self.behavior.angle_function or self.edition.angle_function
        return angle_function(self.reference, self.predictions, reference_rows, predicted_rows)

    def compute_errors(self, reference_rows: Array, predicted_rows: Array) -> PairErrors:
        """Return all errors between rows, given as index arrays that broadcast."""
        angle = self.compute_angles(reference_rows, predicted_rows)
        is_near = angle <= self.edition.threshold_degrees + self.tolerance
        if self.reference.distance is None or self.predictions.distance is None:
            return PairErrors(angle, is_near, np.ones(angle.shape, bool))
        reference_distance = self.reference.distance[reference_rows]
        distance_error = np.abs(reference_distance - self.predictions.distance[predicted_rows])
        if self.behavior.is_official:
            relative_error = distance_error / (reference_distance + np.finfo(float).eps)
        else:  # a reference distance of 0 is unknown, and gives no error
            is_known = reference_distance > 0
            distance_error *= is_known
            relative_error = distance_error / np.where(is_known, reference_distance, 1)
        is_valid = relative_error <= 1 + self.tolerance
        if self.reference.onscreen is None or self.predictions.onscreen is None:
            return PairErrors(angle, is_near & is_valid, is_valid, distance_error, relative_error)
        onscreen_error = np.abs(self.reference.onscreen[reference_rows] - self.predictions.onscreen[predicted_rows])
        if self.edition.onscreen:
            is_valid &= onscreen_error == 0
        return PairErrors(angle, is_near & is_valid, is_valid, distance_error, relative_error, onscreen_error)

    def _compute_order_independent_costs(self, reference_rows: Array, predicted_rows: Array) -> Array:
        """Return the angle plus a tiny multiple of the other errors, which break ties in place of row order."""
        errors = self.compute_errors(reference_rows, predicted_rows)
        is_mf_miss = errors.angle > MF_THRESHOLD_DEGREES + THRESHOLD_TOLERANCE
        tie_breaker = 100.0 * ~errors.is_hit + 10.0 * is_mf_miss + (errors.angle / 180) ** 2
        if errors.distance is not None and errors.relative_distance is not None:
            tie_breaker += np.arctan(errors.relative_distance) + np.log1p(errors.distance) / 100
        if errors.onscreen is not None:
            tie_breaker += 3.0 * (errors.onscreen == 1)
        costs: Array = errors.angle + THRESHOLD_TOLERANCE * tie_breaker
        return costs

    def _sum_by_class(self, keys: Array, **values: Array) -> Statistics:
        return self._sum_by_group(unpack_group(keys), self.class_count, values)

    def _sum_by_clip(self, keys: Array, **values: Array) -> Statistics:
        return self._sum_by_group(unpack_group(keys), 1, values)

    def _sum_by_group(self, groups: Array, groups_per_clip: int, values: Statistics) -> Statistics:
        """Sum each array of `values` by `groups`, which must be ascending."""
        starts = find_run_starts(groups)
        sums = np.zeros((len(values), self.clip_count * groups_per_clip))
        for row, array in zip(sums, values.values(), strict=True):
            row[groups[starts]] = np.add.reduceat(array, starts, dtype=np.result_type(array, np.int64))
        return dict(zip(values, sums.reshape(len(values), self.clip_count, groups_per_clip), strict=True))

    def _count_close_rows(self, cells: Cells, pairs: Pairs, errors: PairErrors) -> Statistics:
        """Return the counts for MF and SA."""
        lengths = self._compute_cell_lengths(cells, self.class_count)
        close_frames = (errors.angle <= MF_THRESHOLD_DEGREES + THRESHOLD_TOLERANCE) * lengths[pairs.cell]
        has_same_class_overlap = cells.reference_count > 1
        row_counts = self._sum_by_class(
            cells.key,
            reference_rows=cells.reference_count * lengths,
            predicted_rows=cells.prediction_count * lengths,
            same_class_rows=cells.reference_count * has_same_class_overlap * lengths,
        )
        return row_counts | self._sum_by_class(
            cells.key[pairs.cell],
            close_rows=close_frames,
            same_class_close=close_frames * has_same_class_overlap[pairs.cell],
        )

    def _group_into_segments(self, cells: Cells) -> tuple[Array, Array]:
        """Return the key of each second in which a class has cells, and the index of its first cell."""
        frame = unpack_frame(cells.key)
        keys = cells.key - frame + frame // self.edition.format.frame_rate
        starts = find_run_starts(keys)
        return keys[starts], starts

    def _count_activity(self, cells: Cells) -> Statistics:
        """Return the counts for ER and F of 2019."""
        keys, starts = self._group_into_segments(cells)
        frame_rate = self.edition.format.frame_rate
        is_scored: Array | bool = True
        if self.behavior.skips_last_frame_of_second:
            is_scored = unpack_frame(cells.key) % frame_rate != frame_rate - 1
        is_active = np.maximum.reduceat(cells.reference_count * is_scored, starts) > 0
        is_predicted = np.maximum.reduceat(cells.prediction_count * is_scored, starts) > 0
        misses, false_alarms = is_active & ~is_predicted, is_predicted & ~is_active
        counts = self._sum_by_class(
            keys,
            references=is_active,
            predictions=is_predicted,
            hits=is_active & is_predicted,
            misses=misses,
            false_alarms=false_alarms,
        )
        return counts | self._count_edits(keys, false_alarms, misses)

    def _count_class_agnostic_directions(self) -> Statistics:
        """Return the counts for DE and FR of 2019."""
        reference, predictions = self.reference, self.predictions
        if self.behavior.quantizes_angles:
            reference, predictions = quantize_directions(reference), quantize_directions(predictions)

        def compute_angles(reference_rows: Array, predicted_rows: Array) -> Array:
            return self.edition.angle_function(reference, predictions, reference_rows, predicted_rows)

        cells = group_into_cells(*(pack_frame_key(rows.clip, rows.frame) for rows in (reference, predictions)))
        lengths = self._compute_cell_lengths(cells, 1)
        pairs = match_rows(cells, compute_angles)
        angles = compute_angles(pairs.reference_row, pairs.predicted_row)
        clip_lengths = np.maximum(get_clip_frame_count(self.edition), find_last_frames(reference, self.clip_count) + 1)
        counts = self._sum_by_clip(cells.key[pairs.cell], blind_angle=angles * lengths[pairs.cell])
        counts |= self._sum_by_clip(
            cells.key,
            blind_pairs=np.minimum(cells.reference_count, cells.prediction_count) * lengths,
            blind_predictions=cells.prediction_count * lengths,
            unequal_frames=(cells.reference_count != cells.prediction_count) * lengths,
            # A prediction after the clip's end adds its own frame, and not the silence before it, which would raise FR.
            late_frames=unpack_frame(cells.key) >= clip_lengths[unpack_group(cells.key)],
        )
        frame_counts = clip_lengths[:, None] + counts.pop("late_frames")
        equal_frame_counts = frame_counts - counts.pop("unequal_frames")
        return counts | {"frames": frame_counts, "equal_frames": equal_frame_counts}

    def count_segments(self, cells: Cells, pairs: Pairs, errors: PairErrors) -> tuple[Statistics, Array, Array]:
        """Count as in 2020 to 2023, where a hit is a source that is located on average over a second.

        Returns the counts, and the key and the mean angle of each matched source.
        """
        keys, starts = self._group_into_segments(cells)
        reference_counts = np.maximum.reduceat(cells.reference_count, starts)
        prediction_counts = np.maximum.reduceat(cells.prediction_count, starts)
        cell_segments = np.arange(len(keys)).repeat(np.diff(starts, append=len(cells.key)))
        pair_cells, angles, tracks = pairs.cell, errors.angle, pairs.reference_position
        if self.behavior.has_one_source_per_class:
            reference_counts, prediction_counts = reference_counts.clip(max=1), prediction_counts.clip(max=1)
            first_pairs = find_run_starts(pair_cells)
            pair_cells = pair_cells[first_pairs]
            angles = np.add.reduceat(angles, first_pairs)
            tracks = np.zeros(len(first_pairs), np.int64)
        elif not self.behavior.is_official:
            angles, tracks = _rank_angles(pair_cells, angles)

        # The reference sources of all segments are numbered consecutively. `bincount` adds in order, as the scripts do.
        pair_sources = (reference_counts.cumsum() - reference_counts)[cell_segments[pair_cells]] + tracks
        frame_counts = np.bincount(pair_sources)
        matched_sources = np.flatnonzero(frame_counts)
        mean_angles = np.bincount(pair_sources, angles)[matched_sources] / frame_counts[matched_sources]
        source_segments = np.arange(len(keys)).repeat(reference_counts)[matched_sources]
        pair_counts = np.bincount(source_segments, minlength=len(keys))
        is_hit = mean_angles <= self.edition.threshold_degrees + self.tolerance
        hits = np.bincount(source_segments[is_hit], minlength=len(keys))

        misses = (reference_counts - prediction_counts).clip(0)
        false_alarms = (prediction_counts - reference_counts).clip(0)
        # Both tables have the class in this segment, but never in the same frame.
        is_disjoint = (pair_counts == 0) & (reference_counts > 0) & (prediction_counts > 0)
        if self.behavior.is_official:
            misses[is_disjoint] = prediction_counts[is_disjoint]
            false_alarms[is_disjoint] = 0
        else:
            misses[is_disjoint] = reference_counts[is_disjoint]
        counts = (
            self._sum_detections(keys, reference_counts, prediction_counts, pair_counts, hits, misses, false_alarms)
            | self._sum_by_class(keys, apart_unequal=is_disjoint & (reference_counts != prediction_counts))
            | self._sum_by_class(
                keys[source_segments], angle=mean_angles, on_threshold=self._is_on_threshold(mean_angles)
            )
        )
        return counts, keys[source_segments], mean_angles

    def _count_frames(self, cells: Cells, pairs: Pairs, errors: PairErrors) -> Statistics:
        """Return the counts of 2024 and 2025, where a hit is a source that is located in one frame."""
        assert errors.distance is not None
        assert errors.relative_distance is not None
        assert self.reference.distance is not None
        pair_counts = np.minimum(cells.reference_count, cells.prediction_count)
        detections = self._sum_detections(
            cells.key,
            cells.reference_count,
            cells.prediction_count,
            pair_counts,
            hits=np.bincount(pairs.cell[errors.is_hit], minlength=len(pair_counts)),
            misses=cells.reference_count - pair_counts,
            false_alarms=cells.prediction_count - pair_counts,
        )
        pair_values = {
            "angle": errors.angle,
            "on_threshold": self._is_on_threshold(errors.angle),
            "distance": errors.distance,
            "relative_distance": errors.relative_distance,
            "zero_distance_pairs": self.reference.distance[pairs.reference_row] == 0,
        }
        if errors.onscreen is not None:
            pair_values |= {"onscreen_pairs": ~np.isnan(errors.onscreen), "onscreen_correct": errors.onscreen == 0}
        return detections | self._sum_by_class(cells.key[pairs.cell], **pair_values)

    def _sum_detections(
        self,
        keys: Array,
        references: Array,
        predictions: Array,
        pairs: Array,
        hits: Array,
        misses: Array,
        false_alarms: Array,
    ) -> Statistics:
        """Sum the location-dependent counts of each key, and add the edits if the edition has an error rate."""
        counts = self._sum_by_class(
            keys,
            references=references,
            predictions=predictions,
            pairs=pairs,
            hits=hits,
            misses=misses,
            false_alarms=false_alarms,
        )
        if "er" not in self.edition.metrics:
            return counts
        mislocated = pairs - hits
        if self.edition.mislocated_is_miss:
            return counts | self._count_edits(keys, false_alarms, misses + mislocated)
        return counts | self._count_edits(keys, false_alarms + mislocated, misses)

    def _count_edits(self, keys: Array, false_positives: Array, false_negatives: Array) -> Statistics:
        """Return the counts for ER. In a segment or frame, one error of each kind, of any class, is a substitution."""
        clips = unpack_group(keys) // self.class_count
        time_keys, time_indices = np.unique(pack_frame_key(clips, unpack_frame(keys)), return_inverse=True)
        false_positives = np.bincount(time_indices, false_positives)
        false_negatives = np.bincount(time_indices, false_negatives)
        substitutions = np.minimum(false_positives, false_negatives)
        return self._sum_by_clip(
            time_keys,
            substitutions=substitutions,
            deletions=false_negatives - substitutions,
            insertions=false_positives - substitutions,
        )

    def _is_on_threshold(self, angles: Array) -> Array:
        is_on_threshold: Array = np.abs(angles - self.edition.threshold_degrees) <= THRESHOLD_TOLERANCE
        return is_on_threshold


def _rank_angles(pair_cells: Array, angles: Array) -> tuple[Array, Array]:
    """Return `angles` sorted within each cell, and their ranks: tracks that are independent of row order."""
    lengths = np.diff(find_run_starts(pair_cells), append=len(pair_cells))
    unsorted = np.flatnonzero((lengths > 1).repeat(lengths))
    angles = angles.copy()
    angles[unsorted] = angles[unsorted[np.lexsort([angles[unsorted], pair_cells[unsorted]])]]
    return angles, compute_group_indices(lengths)
