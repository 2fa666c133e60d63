"""The two systems of Trowitzsch et al.: one linear detector per class, applied to every block."""

from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...scenes.blocks import BLOCK_MARGIN
from ...scenes.clip import Clip, TrainingClip
from ...scenes.common.errors import ConfigError, DataError
from ...scenes.common.types import Array, Bools, Floats, Ints, Samples
from ...scenes.ground_truth import GroundTruth
from ..auditory import SAMPLE_RATE, analyse
from ..auditory.binaural_cues import CueModel, fit_cue_model
from ..auditory.features import FeatureExtractor, compute_start_frames
from ..candidates import DEFAULT_THRESHOLD, ThresholdedSystem, append_candidates
from ..feature_cache import LastClipCache
from ..protocol import ExtractedArrays, TrainingClips
from ..spatial.decode import decoded_head, to_ears
from .detector_training import Detector, train_detector
from .sampling import NEGATIVE_NPP, NEGATIVE_PP, POSITIVE, UNUSED, encode_groups, is_positive, select_balanced_samples

SAMPLES_PER_POSITIVE_CLIP = 47
"""The number of samples that a detector draws from a training clip with a positive sample of its class."""
SAMPLES_PER_NEGATIVE_CLIP = 3
MAX_LOGIT = 30
MAX_CONCURRENT_SAMPLES = 400_000
"""Limits the number of detectors that train concurrently, so that memory does not grow with the worker count."""


class SampleLabels(NamedTuple):
    """The labels of one clip's samples. A sample is a stream of a block, or a whole block."""

    block_indices: Ints
    """The block of each sample."""
    roles: Ints
    """`POSITIVE`, `NEGATIVE_PP` or `NEGATIVE_NPP`, samples x classes."""
    is_valid: Bools
    """Whether the label is unambiguous, samples x classes."""


@LastClipCache
def get_feature_extractor(clip: Clip) -> FeatureExtractor:
    """Run the auditory front end on a binaural or FOA `clip` at 16 kHz. All systems share the result."""
    ears = to_ears(clip.audio) if clip.format == "foa" else clip.audio
    # A binaural static scene is rendered with an RMS of 1 in the louder ear. Other audio is normalized to that level.
    if clip.format == "foa" or clip.is_scored_by_frames:
        rms = np.sqrt(np.square(ears).mean(axis=0, dtype=float).max())
        ears = ears / np.float32(rms or 1)
    analysis = analyse(ears)
    return FeatureExtractor.from_analysis(analysis, compute_start_frames(analysis, clip.blocks))


def compute_logits(features: Samples, weights: Samples) -> Samples:
    """Apply `weights` ((features + 1) x classes) to `features` (samples x features). Return samples x classes."""
    return np.asarray(features @ weights[:-1] + weights[-1])


def stack_weights(class_weights: list[Floats]) -> Samples:
    """Combine the weights of each class's detector into one matrix, (features + 1) x classes."""
    return np.array(class_weights, np.float32).T


def build_events(
    clip: Clip,
    logits: Samples,
    block_indices: Ints,
    azimuths: Floats | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    min_score: float | None = None,
) -> pd.DataFrame:
    """Return one event for each logit whose sigmoid, which becomes its `score`, exceeds `threshold`.

    An event spans its block without the margins that overlap other blocks, so scoring recovers each decision exactly.

    Args:
        clip: Provides the times of the blocks and the names of the classes.
        logits: Samples x classes. Minus infinity gives neither an event nor a candidate.
        block_indices: The block of each sample.
        azimuths: The azimuth of each sample in degrees, if the system localizes.
        threshold: A probability.
        min_score: If given, the candidates from this score up to `threshold` follow the events.
    """
    scores = 1 / (1 + np.exp(-logits.clip(-MAX_LOGIT, MAX_LOGIT)))

    def select_events(mask: Bools) -> pd.DataFrame:
        rows, class_indices = np.nonzero(mask)
        blocks = clip.blocks[block_indices[rows]]
        columns = {
            "onset": blocks[:, 0] + BLOCK_MARGIN,
            "offset": blocks[:, 1] - BLOCK_MARGIN,
            "label": np.array(clip.classes, object)[class_indices],
            "score": scores[mask],
        }
        if azimuths is not None:
            columns["azimuth"] = azimuths[rows]
        return pd.DataFrame(columns, copy=False)

    is_active = logits > np.log(threshold / (1 - threshold))
    if min_score is None:
        return select_events(is_active)
    is_candidate = ~is_active & np.isfinite(logits) & (scores >= min_score)
    return append_candidates(select_events(is_active), select_events(is_candidate))


def compute_stream_labels(truth: GroundTruth, streams: Floats) -> SampleLabels:
    """Label each finite entry of `streams` (azimuths in degrees, blocks x streams), in row-major order."""
    block_indices, stream_indices = np.nonzero(np.isfinite(streams))
    is_target = stream_indices[:, None] == truth.find_target_streams(streams)[block_indices]
    labels = truth.target_labels
    roles = np.where(labels.is_present[block_indices], np.where(is_target, POSITIVE, NEGATIVE_PP), NEGATIVE_NPP)
    return SampleLabels(block_indices, roles, labels.is_valid[block_indices])


class LinearDetectorSystem(ThresholdedSystem, ABC):
    """Trains, saves and loads one linear detector per class. Subclasses define the samples."""

    formats = ("binaural", "foa")
    sample_rate = SAMPLE_RATE
    citation = "Trowitzsch, Schymura, Kolossa and Obermayer (2019)"
    weights: Samples
    """(Features + 1) x classes. The last row is the intercept."""

    def __init__(
        self, max_samples: int = 200_000, threshold: float | None = None, min_score: float | None = None
    ) -> None:
        """Limit the training set of each detector to `max_samples`. The others are as in `ThresholdedSystem`."""
        super().__init__(threshold, min_score)
        if not isinstance(max_samples, int) or max_samples < 100:
            raise ConfigError(f"max_samples must be an integer of at least 100; got {max_samples!r}")
        self.max_samples = max_samples

    def extract_for_fit(self, clip: TrainingClip) -> dict[str, Array]:
        """Draw each detector's samples from `clip`, and return the arrays that `train_detector` reads."""
        features, labels = self._extract_samples(clip)
        groups = encode_groups(labels.roles, clip.truth.active_source_counts[labels.block_indices, None])
        groups[~labels.is_valid | ~np.isfinite(features).all(axis=1, keepdims=True)] = UNUSED
        # All detectors draw from the same permutation. Their samples then overlap, so far fewer rows are stored.
        order = np.random.default_rng(clip.seed).permutation(len(groups))
        groups_by_class = groups[order].T.copy()
        has_positives = ((labels.roles == POSITIVE) & labels.is_valid).any(axis=0)
        for class_groups, has_positive in zip(groups_by_class, has_positives, strict=True):
            sample_count = SAMPLES_PER_POSITIVE_CLIP if has_positive else SAMPLES_PER_NEGATIVE_CLIP
            class_groups[~select_balanced_samples(class_groups, sample_count)] = UNUSED
        is_used = (groups_by_class != UNUSED).any(axis=0)
        return {
            "features": features[order[is_used]],
            "groups": groups_by_class.T[is_used],
            "fold": np.full(is_used.sum(), clip.fold),
        }

    def fit(self, clips: TrainingClips) -> None:
        """Train the detectors on the output of `extract_for_fit`."""
        self.train_detectors(clips, clips.extracted)

    def train_detectors(self, clips: TrainingClips, samples: ExtractedArrays) -> list[Detector]:
        """Set `weights` by training on `samples`, and return each class's detector with its out-of-fold weights."""
        has_positives = is_positive(samples.column("groups")).any(axis=0)
        if not has_positives.all():
            raise DataError(
                f"no training block contains the class '{clips.classes[has_positives.argmin()]}'; "
                "use more training files or scenes"
            )
        max_concurrency = max(1, MAX_CONCURRENT_SAMPLES // self.max_samples)
        train_class = partial(train_detector, samples, clips.seed, self.max_samples)
        detectors = clips.map(train_class, range(len(clips.classes)), max_concurrency)
        self.weights = stack_weights([detector.weights for detector in detectors])
        return detectors

    def save(self, directory: Path) -> None:
        """Write the trained model to `directory`."""
        np.save(directory / "detectors.npy", self.weights)

    def load(self, directory: Path) -> None:
        """Read the model that `save` wrote to `directory`."""
        self.weights = np.load(directory / "detectors.npy")

    @abstractmethod
    def _extract_samples(self, clip: TrainingClip) -> tuple[Samples, SampleLabels]:
        """Return the features (samples x features) and the labels of all samples of `clip`."""


class Fullstream(LinearDetectorSystem):
    """Detects events in the unmasked mixture, without directions."""

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return an event for each block and class with a score above the threshold."""
        features = get_feature_extractor(clip).extract_fullstream()
        logits = compute_logits(features, self.weights)
        return build_events(clip, logits, np.arange(len(clip.blocks)), None, self.threshold, self.min_score)

    def _extract_samples(self, clip: TrainingClip) -> tuple[Samples, SampleLabels]:
        labels = clip.truth.mixture_labels
        roles = np.where(labels.is_present, POSITIVE, NEGATIVE_NPP)
        features = get_feature_extractor(clip).extract_fullstream()
        return features, SampleLabels(np.arange(len(roles)), roles, labels.is_valid)


class Segregated(LinearDetectorSystem):
    """Masks the mixture into one stream per true source direction, and detects events in each stream."""

    needs_directions = True
    uses_full_series = False
    cue_model: CueModel

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return an event for each block, stream and class with a score above the threshold, at its azimuth."""
        assert clip.streams is not None
        is_stream = np.isfinite(clip.streams)
        features = get_feature_extractor(clip).extract_segregated(self.cue_model, clip.streams)
        logits = compute_logits(features, self.weights)
        block_indices = np.nonzero(is_stream)[0]
        return build_events(clip, logits, block_indices, clip.streams[is_stream], self.threshold, self.min_score)

    def train_detectors(self, clips: TrainingClips, samples: ExtractedArrays) -> list[Detector]:
        self.cue_model = fit_cue_model(clips.head or decoded_head(), self.uses_full_series)
        return super().train_detectors(clips, samples)

    def save(self, directory: Path) -> None:
        super().save(directory)
        model = self.cue_model
        np.savez(directory / "cue_model.npz", coefficients=model.coefficients, covariance=model.covariance)

    def load(self, directory: Path) -> None:
        super().load(directory)
        with np.load(directory / "cue_model.npz") as arrays:
            self.cue_model = CueModel(arrays["coefficients"], arrays["covariance"], self.uses_full_series)

    def _extract_samples(self, clip: TrainingClip) -> tuple[Samples, SampleLabels]:
        cue_model = fit_cue_model(clip.head or decoded_head(), self.uses_full_series)
        features = get_feature_extractor(clip).extract_segregated(cue_model, clip.truth.streams)
        return features, compute_stream_labels(clip.truth, clip.truth.streams)
