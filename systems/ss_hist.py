"""SS-hist: the peaks of the single-source histograms are the predicted directions. It predicts no classes."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ..scenes.clip import Clip, TrainingClip
from ..scenes.common.errors import DataError
from ..scenes.common.types import Bools, Ints, Samples
from .candidates import ThresholdedSystem, append_candidates
from .frames import expand_frame_ranges
from .protocol import TrainingClips
from .spatial.peaks import PEAK_FRAME_RATE, SmoothedDoaHistogram

logger = logging.getLogger(__name__)

CANDIDATE_WINDOWS = ((2, 2), (4, 1), (5, 5), (7, 3), (9, 1), (14, 6), (25, 15))
"""The smoothing windows that `fit` compares, as the numbers of 20 ms frames before and after a frame."""
MAX_SOURCE_COUNT = 4
MAX_TUNING_SECONDS = 1800
"""The duration of audio after which `fit` samples no further clip."""
_NO_PEAK = -1
_MODEL_FILE_NAME = "peaks.npz"


class SsHist(ThresholdedSystem):
    """Thresholds the peaks of the smoothed histograms. The rank of a peak is 0 for the highest one in its frame."""

    formats = ("binaural", "foa")
    classifies = False
    citation = "Nguyen, Jones and Gan (2020)"
    smoothing_window: tuple[int, int]
    """One of `CANDIDATE_WINDOWS`."""
    thresholds: Samples
    """The minimum height of a peak of each rank. Its length is the maximum number of concurrent sources."""

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return one event for each run of frames in which the peak of one rank is in the same cell.

        A peak's score is its height divided by the sum of its height and its rank's tuned threshold, which is 0.5 at
        that threshold. An event has the mean score of its frames.
        """
        histogram = SmoothedDoaHistogram.from_clip(clip)
        cells, heights = histogram.find_peaks(*self.smoothing_window, len(self.thresholds))
        scores = heights.clip(min=0) / (heights.clip(min=0) + self.thresholds[:, None])
        is_active = heights >= self.thresholds[:, None] * (self.threshold / (1 - self.threshold))
        events = _create_events(histogram, np.where(is_active, cells, _NO_PEAK), scores)
        if self.min_score is None:
            return events
        is_candidate = ~is_active & (heights > 0) & (scores >= self.min_score)
        return append_candidates(events, _create_events(histogram, np.where(is_candidate, cells, _NO_PEAK), scores))

    def fit(self, clips: TrainingClips) -> None:
        """Select the smoothing window and the thresholds that maximize true positives minus false positives.

        The validation clips are used if there are any, and otherwise the training clips.
        """
        tuning_clips = clips.validation if len(clips.validation) else clips
        matches = [_match_peaks(clip) for clip in _sample_clips(tuning_clips, clips.seed)]
        if not matches:
            raise DataError("ss-hist needs at least one training or validation clip to tune its thresholds; got 0")
        heights, is_true_positive = (np.concatenate(arrays, axis=2) for arrays in zip(*matches, strict=True))

        # gains[window, rank, i] is the objective if the threshold is the i-th highest of all peaks of that rank.
        order = np.argsort(-heights, axis=2)
        heights = np.take_along_axis(heights, order, axis=2)
        is_true_positive = np.take_along_axis(is_true_positive, order, axis=2)
        gains = np.cumsum(np.where(is_true_positive, 1, -1) * (heights > 0), axis=2)
        max_gains = gains.max(axis=2)

        window_index = max_gains.clip(min=0).sum(axis=1).argmax()
        thresholds = heights[window_index, np.arange(MAX_SOURCE_COUNT), gains[window_index].argmax(axis=1)]
        self.smoothing_window = CANDIDATE_WINDOWS[window_index]
        self.thresholds = thresholds[np.logical_and.accumulate(max_gains[window_index] > 0)]
        logger.info("Selected the smoothing window %s and the thresholds %s", self.smoothing_window, self.thresholds)

    def save(self, directory: Path) -> None:
        """Write the parameters that `fit` selected to `directory`."""
        np.savez(directory / _MODEL_FILE_NAME, span=self.smoothing_window, thresholds=self.thresholds)

    def load(self, directory: Path) -> None:
        """Read the parameters that `save` wrote."""
        with np.load(directory / _MODEL_FILE_NAME) as archive:
            self.smoothing_window = tuple(archive["span"].tolist())
            self.thresholds = archive["thresholds"]


def _create_events(histogram: SmoothedDoaHistogram, cells: Ints, scores: Samples) -> pd.DataFrame:
    """Run-length encode `cells`, except `_NO_PEAK`. It and `scores` have the shape (ranks, frames)."""
    # All ranks are encoded at once. The appended frame ends each rank's last run.
    cells = np.pad(cells, [(0, 0), (0, 1)], constant_values=_NO_PEAK)
    scores = np.pad(scores, [(0, 0), (0, 1)])
    run_starts = np.flatnonzero(np.diff(cells.ravel(), prepend=_NO_PEAK))
    active_runs = np.flatnonzero(cells.flat[run_starts] != _NO_PEAK)
    starts, stops = bounds = run_starts[[active_runs, active_runs + 1]]
    onset, offset = bounds % cells.shape[1] / PEAK_FRAME_RATE
    azimuth, elevation = histogram.directions[:, cells.flat[starts]]
    score = np.add.reduceat(scores.ravel(), run_starts, dtype=float)[active_runs] / (stops - starts)
    return pd.DataFrame({"onset": onset, "offset": offset, "azimuth": azimuth, "elevation": elevation, "score": score})


def _sample_clips(clips: TrainingClips, seed: int) -> Iterator[TrainingClip]:
    """Yield `clips` in random order, until their total duration reaches `MAX_TUNING_SECONDS`."""
    total_seconds = 0.0
    for index in np.random.default_rng(seed).permutation(len(clips)).tolist():
        clip = clips[index]
        yield clip
        total_seconds += len(clip.audio) / clip.sample_rate
        if total_seconds >= MAX_TUNING_SECONDS:
            return


def _match_peaks(clip: TrainingClip) -> tuple[Samples, Bools]:
    """Return the height of each peak and whether it is a true positive, both of shape (windows, ranks, frames).

    A true positive is the highest peak within `MIN_SEPARATION_DEGREES` of an active reference event.
    """
    histogram = SmoothedDoaHistogram.from_clip(clip)
    events = clip.truth.events
    frame_count = len(histogram.heights)
    frame_centers = (np.arange(frame_count) + 0.5) / PEAK_FRAME_RATE
    # A reference is one event in one frame.
    event_indices, frames = expand_frame_ranges(*np.searchsorted(frame_centers, [events.onset, events.offset]))
    is_nearby = histogram.find_nearby_cells(events.azimuth, events.elevation)[event_indices]

    heights = np.empty((len(CANDIDATE_WINDOWS), MAX_SOURCE_COUNT, frame_count), np.float32)
    is_true_positive = np.zeros(heights.shape, bool)
    for window_index, window in enumerate(CANDIDATE_WINDOWS):
        cells, heights[window_index] = histogram.find_peaks(*window, MAX_SOURCE_COUNT)
        is_match = is_nearby[np.arange(len(frames)), cells[:, frames]]  # (ranks, references)
        ranks, references = np.nonzero(is_match & (is_match.cumsum(axis=0) == 1))
        is_true_positive[window_index, ranks, frames[references]] = True
    return heights, is_true_positive
