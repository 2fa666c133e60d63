"""Give each false prediction and each missed reference the first error type that explains it."""

from dataclasses import replace

import numpy as np

from ...scenes.common.types import Array, Bools, Ints
from ...scenes.dcase.frames import expand_ranges, pack_frame_key
from ..dcase.batch_counter import Matching
from ..dcase.editions import THRESHOLD_TOLERANCE
from .batch import AnalysisBatch, get_collar_frame_count
from .definitions import OUTCOME_CODES
from .search import NOT_FOUND, RowIndex
from .tracks import Tracks

_UNEXPLAINED = -1


class ErrorClassifier:
    """Starts from the edition's own matching, so that its hits are those of the score.

    Attributes:
        reference_outcomes: For each reference row, a value of `OUTCOME_CODES`.
        predicted_outcomes: Likewise for each prediction.
        partners: For each prediction, the reference row with which it forms a hit or one error, or `NOT_FOUND`.
    """

    def __init__(self, batch: AnalysisBatch, matching: Matching, tracks: Tracks) -> None:
        self._batch, self._counter, self._tracks = batch, batch.counter, tracks
        self._reference, self._predictions = batch.counter.reference, batch.counter.predictions
        self._pairs, self._errors = matching.pairs, matching.errors
        self._max_angle = batch.edition.threshold_degrees + THRESHOLD_TOLERANCE
        self.reference_outcomes = np.full(len(self._reference), _UNEXPLAINED, np.int8)
        self.predicted_outcomes = np.full(len(self._predictions), _UNEXPLAINED, np.int8)
        class_keys = [self._counter.pack_class_keys(rows) for rows in (self._reference, self._predictions)]
        frame_keys = [pack_frame_key(rows.clip, rows.frame) for rows in (self._reference, self._predictions)]
        self.partners = np.full(len(self._predictions), NOT_FOUND)

        self._explain_pairs("hit", self._errors.is_hit)
        self._explain_wrong_attributes()
        detected_rows = np.flatnonzero(self.reference_outcomes != _UNEXPLAINED)
        # Within twice the threshold, a mirror image cannot be told from an imprecise direction.
        self._explain_pairs("localization", self._errors.angle <= 2 * self._max_angle)
        self._explain_mirror_images()
        self._explain_substitutions(*frame_keys)
        self._explain_near_predictions("duplicate", detected_rows, class_keys[0][detected_rows], class_keys[1])
        self._explain_pairs("localization", np.ones(len(self._pairs.cell), bool))
        self._explain_early_and_late_predictions(class_keys[1])
        self._explain_missed_edges(detected_rows)
        self._explain_near_predictions("wrong_class", np.arange(len(self._reference)), frame_keys[0], frame_keys[1])
        self.predicted_outcomes[self.predicted_outcomes == _UNEXPLAINED] = OUTCOME_CODES["background"]
        self.reference_outcomes[self.reference_outcomes == _UNEXPLAINED] = OUTCOME_CODES["miss"]

    def _find_unexplained_pairs(self) -> Bools:
        is_unexplained: Bools = self.reference_outcomes[self._pairs.reference_row] == _UNEXPLAINED
        is_unexplained &= self.predicted_outcomes[self._pairs.predicted_row] == _UNEXPLAINED
        return is_unexplained

    def _explain_pairs(self, outcome: str, is_selected: Bools) -> None:
        pairs = np.flatnonzero(is_selected & self._find_unexplained_pairs())
        self._set_partners(outcome, self._pairs.reference_row[pairs], self._pairs.predicted_row[pairs])

    def _set_partners(self, outcome: str, reference_rows: Ints, predicted_rows: Ints) -> None:
        self.reference_outcomes[reference_rows] = self.predicted_outcomes[predicted_rows] = OUTCOME_CODES[outcome]
        self.partners[predicted_rows] = reference_rows

    def _explain_wrong_attributes(self) -> None:
        if (relative_distance := self._errors.relative_distance) is not None:
            is_located = self._errors.angle <= self._max_angle
            self._explain_pairs("distance", is_located & (relative_distance > 1 + THRESHOLD_TOLERANCE))
            self._explain_pairs("onscreen", is_located)

    def _explain_mirror_images(self) -> None:
        pairs = np.flatnonzero(self._find_unexplained_pairs())
        reference_rows, predicted_rows = self._pairs.reference_row[pairs], self._pairs.predicted_row[pairs]
        predictions = self._predictions[predicted_rows]
        front_back, left_right = (
            self._batch.edition.angle_function(
                self._reference, replace(predictions, azimuth=azimuth), reference_rows, np.arange(len(pairs))
            )
            for azimuth in (180 - predictions.azimuth, -predictions.azimuth)
        )
        is_mirrored = np.minimum(front_back, left_right) <= self._max_angle
        for outcome, is_nearer in (("front_back", front_back <= left_right), ("left_right", front_back > left_right)):
            self._set_partners(
                outcome, reference_rows[is_mirrored & is_nearer], predicted_rows[is_mirrored & is_nearer]
            )

    def _explain_substitutions(self, reference_keys: Array, prediction_keys: Array) -> None:
        """Pair false predictions with missed references of another class in their direction."""
        missed = np.flatnonzero(self.reference_outcomes == _UNEXPLAINED)
        false = np.flatnonzero(self.predicted_outcomes == _UNEXPLAINED)

        def compute_cost(rows: Array, queries: Array) -> Array:
            is_same_class = self._reference.label[missed[rows]] == self._predictions.label[false[queries]]
            return np.where(is_same_class, np.inf, self._counter.compute_angles(missed[rows], false[queries]))

        (matches,) = RowIndex(reference_keys[missed]).match_greedily(
            prediction_keys[false], np.zeros(len(false)), compute_cost, [self._max_angle]
        )
        self._set_partners("wrong_class", missed[matches[matches != NOT_FOUND]], false[matches != NOT_FOUND])

    def _explain_early_and_late_predictions(self, prediction_keys: Array) -> None:
        tracks, collar = self._tracks, get_collar_frame_count(self._batch.edition)
        for outcome, edge_rows, start, stop in (
            ("onset", tracks.first_row, np.maximum(tracks.start_frame - collar, 0), tracks.start_frame),
            ("offset", tracks.last_row, tracks.stop_frame, tracks.stop_frame + collar),
        ):
            track_indices, frames = expand_ranges(start, stop)
            rows = edge_rows[track_indices]
            keys = self._counter.pack_class_keys(replace(self._reference[rows], frame=frames))
            self._explain_near_predictions(outcome, rows, keys, prediction_keys)

    def _explain_missed_edges(self, detected_rows: Ints) -> None:
        """Explain the missed frames within the collar that precede an event's first detection or follow its last."""
        tracks, frame, collar = self._tracks, self._reference.frame, get_collar_frame_count(self._batch.edition)
        first_detected, last_detected = tracks.stop_frame.copy(), np.full(len(tracks.stop_frame), -1)
        np.minimum.at(first_detected, tracks.track[detected_rows], frame[detected_rows])
        np.maximum.at(last_detected, tracks.track[detected_rows], frame[detected_rows])
        rows = np.flatnonzero((self.reference_outcomes == _UNEXPLAINED) & (last_detected >= 0)[tracks.track])
        is_late = frame[rows] < np.minimum(first_detected, tracks.start_frame + collar)[tracks.track[rows]]
        is_early = frame[rows] >= np.maximum(last_detected + 1, tracks.stop_frame - collar)[tracks.track[rows]]
        self.reference_outcomes[rows[is_late]] = OUTCOME_CODES["onset"]
        self.reference_outcomes[rows[is_early]] = OUTCOME_CODES["offset"]

    def _explain_near_predictions(self, outcome: str, rows: Ints, row_keys: Array, prediction_keys: Array) -> None:
        """Explain each false prediction within the threshold of one of the reference `rows` that has its key."""
        false = np.flatnonzero(self.predicted_outcomes == _UNEXPLAINED)
        _, angles = RowIndex(row_keys).find_nearest(
            prediction_keys[false], lambda found, queries: self._counter.compute_angles(rows[found], false[queries])
        )
        self.predicted_outcomes[false[angles <= self._max_angle]] = OUTCOME_CODES[outcome]
