"""Two extensions of the paper's systems, which apply context classifiers to the logits of its detectors."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...scenes.clip import Clip, TrainingClip
from ...scenes.common.types import Array, Bools, Floats, Ints, Samples
from ..auditory import SAMPLE_RATE
from ..candidates import ThresholdedSystem
from ..protocol import TrainingClips
from ..spatial.peaks import PEAK_FRAME_RATE, SmoothedDoaHistogram
from .baseline import (
    Fullstream,
    Segregated,
    build_events,
    compute_logits,
    compute_stream_labels,
    get_feature_extractor,
    stack_weights,
)
from .context_classifier import ContextClassifier, build_context_features, find_argmax_by_block
from .detector_training import Detector
from .sampling import NEGATIVE_NPP, POSITIVE, encode_groups

CONTEXT_TRAINING_BLOCK_COUNT = 60_000
"""The approximate number of blocks on which the context classifiers are trained."""
CLIPS_PER_TASK = 50
NEGATIVE_SAMPLING_RATE = 0.1
"""The probability that a block is a training sample for a class that it does not contain."""
LOGIT_MARGIN = 0.3
"""A stream can be positive only if its logit is within this margin of the largest in its block."""
HALF_BLOCK_FRAMES = PEAK_FRAME_RATE // 4
MAX_ESTIMATED_STREAMS = 4
MIN_RELATIVE_PEAK_HEIGHT = 0.2
"""A histogram peak becomes a stream only if it exceeds this fraction of the highest peak of its block."""
MIN_PEAK_DISTANCE = 0.3
"""The minimum difference between two streams: of the sines of their azimuths if binaural, and in degrees for FOA."""


class _ContextSamples(NamedTuple):
    """Training samples of the context classifiers. Each is one stream for one class."""

    features: Samples
    roles: Ints
    active_source_counts: Ints
    is_block_start: Bools
    """Whether the sample is the first stream of its block."""


class _FullSeriesSegregated(Segregated):
    """Has masks that distinguish front from back."""

    uses_full_series = True


class SegregatedPlus(ThresholdedSystem):
    """Applies two context classifiers to the logits of segregated and fullstream detectors.

    The `score` of an event is the presence classifier's probability that its block contains its class.
    """

    formats = Segregated.formats
    sample_rate = SAMPLE_RATE
    needs_directions = True
    stream_classifier: ContextClassifier
    """Ranks the streams of a block for each class."""
    presence_classifier: ContextClassifier
    """Decides from the top-ranked stream whether the block contains the class.

    There is one decision per block, so the false positive rate does not grow with the number of streams.
    """

    def __init__(
        self, max_samples: int = 200_000, threshold: float | None = None, min_score: float | None = None
    ) -> None:
        """Limit the training set of each detector to `max_samples`. The others are as in `ThresholdedSystem`."""
        super().__init__(threshold, min_score)
        self.segregated = _FullSeriesSegregated(max_samples)
        self.fullstream = Fullstream(max_samples)
        self.subsystems = {"segregated": self.segregated, "fullstream": self.fullstream}

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return an event for each top-ranked stream of each block and class with a score above the threshold."""
        streams, features = self._compute_context_features(clip, self.segregated.weights, self.fullstream.weights)
        block_indices, stream_indices = np.nonzero(np.isfinite(streams))
        stream_logits = self.stream_classifier.compute_logits(features)
        best_rows = find_argmax_by_block(stream_logits, stream_indices == 0)  # blocks x classes
        class_indices = np.arange(len(clip.classes))
        is_candidate = stream_logits >= stream_logits[best_rows, class_indices][block_indices] - LOGIT_MARGIN
        presence_logits = self.presence_classifier.compute_logits(features[best_rows, class_indices])
        logits = np.where(is_candidate, presence_logits[block_indices], -np.inf)
        azimuths = streams[block_indices, stream_indices]
        return build_events(clip, logits, block_indices, azimuths, self.threshold, self.min_score)

    def extract_for_fit(self, clip: TrainingClip) -> dict[str, Array]:
        """Return the training samples of both subsystems, each array prefixed with the name of its subsystem."""
        return {
            f"{subsystem_name}_{array_name}": array
            for subsystem_name, subsystem in self.subsystems.items()
            for array_name, array in subsystem.extract_for_fit(clip).items()
        }

    def fit(self, clips: TrainingClips) -> None:
        """Train the detectors, then the stream classifier, and then the presence classifier."""
        detectors = [
            subsystem.train_detectors(clips, replace(clips.extracted, prefix=f"{name}_"))
            for name, subsystem in self.subsystems.items()
        ]
        results = clips.map(partial(self._extract_context_samples, clips, detectors), _sample_clip_batches(clips))
        samples_by_clip = [samples for result in results for samples in result]
        features, roles, source_counts, is_block_start = map(np.concatenate, zip(*samples_by_clip, strict=True))
        self.stream_classifier = ContextClassifier.train(features, encode_groups(roles, source_counts), clips.seed)

        best_rows = find_argmax_by_block(self.stream_classifier.compute_logits(features), is_block_start)
        block_roles = np.where(roles[best_rows] == NEGATIVE_NPP, NEGATIVE_NPP, POSITIVE)
        block_groups = encode_groups(block_roles, source_counts[best_rows])
        self.presence_classifier = ContextClassifier.train(features[best_rows], block_groups, clips.seed)

    def save(self, directory: Path) -> None:
        """Write the trained model to `directory`."""
        for name, subsystem in self.subsystems.items():
            (directory / name).mkdir()
            subsystem.save(directory / name)
        self.stream_classifier.save(directory / "stream_classifier.npz")
        self.presence_classifier.save(directory / "presence_classifier.npz")

    def load(self, directory: Path) -> None:
        """Read the model that `save` wrote to `directory`."""
        for name, subsystem in self.subsystems.items():
            subsystem.load(directory / name)
        self.stream_classifier = ContextClassifier.load(directory / "stream_classifier.npz")
        self.presence_classifier = ContextClassifier.load(directory / "presence_classifier.npz")

    def _find_streams(self, clip: Clip) -> tuple[Floats, Floats]:
        """Return azimuths in degrees, padded with NaN, and confidences from 0 to 1. Both are blocks x streams."""
        assert clip.streams is not None
        return clip.streams, np.ones_like(clip.streams)

    def _compute_context_features(
        self, clip: Clip, segregated_weights: Samples, fullstream_weights: Samples
    ) -> tuple[Floats, Samples]:
        """Return the azimuths of `_find_streams`, and the context features from detectors with the given weights."""
        extractor = get_feature_extractor(clip)
        streams, confidences = self._find_streams(clip)
        stream_features = extractor.extract_segregated(self.segregated.cue_model, streams)
        stream_logits = compute_logits(stream_features, segregated_weights)
        mixture_logits = compute_logits(extractor.extract_fullstream(), fullstream_weights)
        return streams, build_context_features(streams, confidences, stream_logits, mixture_logits)

    def _extract_context_samples(
        self, clips: TrainingClips, detectors: list[list[Detector]], clip_indices: Ints
    ) -> list[_ContextSamples]:
        """Return the samples of each of `clip_indices`. `detectors` is indexed by subsystem, and then by class.

        The logits are out-of-fold, so that the context classifiers learn the detectors' errors on unseen sounds.
        """
        samples = []
        for clip_index in clip_indices.tolist():
            clip = clips[clip_index]
            weights = [_stack_out_of_fold_weights(class_detectors, clip.fold) for class_detectors in detectors]
            streams, features = self._compute_context_features(clip, *weights)
            block_indices, roles, is_valid = compute_stream_labels(clip.truth, streams)
            rng = np.random.default_rng(clip.seed)
            is_sampled = rng.random((len(streams), len(clip.classes))) < NEGATIVE_SAMPLING_RATE
            is_used = is_valid & ((roles != NEGATIVE_NPP) | is_sampled[block_indices])
            class_indices, rows = np.nonzero(is_used.T)  # ordered by class, so that a block's streams are consecutive
            is_block_start = np.diff(block_indices, prepend=-1) > 0
            samples.append(
                _ContextSamples(
                    features[rows, class_indices],
                    roles[rows, class_indices],
                    clip.truth.active_source_counts[block_indices[rows]],
                    is_block_start[rows],
                )
            )
        return samples


class SegregatedBlind(SegregatedPlus):
    """`SegregatedPlus` without oracle directions. A block's streams are the peaks of its single-source histograms."""

    needs_directions = False

    def _find_streams(self, clip: Clip) -> tuple[Floats, Floats]:
        histogram = SmoothedDoaHistogram.from_clip(clip)
        center_frames = (clip.blocks.mean(axis=1) * PEAK_FRAME_RATE).astype(int)
        cells, heights = histogram.find_peaks(HALF_BLOCK_FRAMES, HALF_BLOCK_FRAMES, MAX_ESTIMATED_STREAMS)
        cells, heights = cells.T[center_frames], heights.T[center_frames]  # blocks x peaks, the highest first
        azimuths = histogram.directions[0, cells]
        confidences = heights / (heights[:, :1] + 1e-9)
        # Suppress duplicates of higher peaks. In binaural audio, a source also has a peak at its front-back mirror
        # image, which has the same sine. In FOA, peaks at different elevations can have the same azimuth.
        positions = np.sin(np.radians(azimuths)) if clip.format == "binaural" else azimuths
        for rank in range(1, MAX_ESTIMATED_STREAMS):
            is_near = np.abs(positions[:, :rank] - positions[:, rank, None]) < MIN_PEAK_DISTANCE
            is_duplicate = (is_near & np.isfinite(azimuths[:, :rank])).any(axis=1)
            azimuths[(confidences[:, rank] <= MIN_RELATIVE_PEAK_HEIGHT) | is_duplicate, rank] = np.nan
        order = np.argsort(azimuths, axis=1)  # NaN sorts to the end
        return np.take_along_axis(azimuths, order, 1), np.take_along_axis(confidences.astype(float), order, 1)


def _sample_clip_batches(clips: TrainingClips) -> list[Ints]:
    """Draw clips with about `CONTEXT_TRAINING_BLOCK_COUNT` blocks in total, and split their indices into tasks."""
    order = np.random.default_rng(clips.seed).permutation(len(clips))
    blocks_per_clip = 1 + np.mean([len(clips[index].blocks) for index in order[:10].tolist()])
    clip_indices = order[: 1 + int(CONTEXT_TRAINING_BLOCK_COUNT / blocks_per_clip)]
    return np.split(clip_indices, range(CLIPS_PER_TASK, len(clip_indices), CLIPS_PER_TASK))


def _stack_out_of_fold_weights(detectors: list[Detector], fold: int) -> Samples:
    """Return the weights trained without `fold`. A class that could not hold it out contributes its final weights."""
    return stack_weights([detector.out_of_fold_weights.get(fold, detector.weights) for detector in detectors])
