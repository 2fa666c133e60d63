"""A random model of the DCASE counts of one network that is trained with several seeds. No audio is involved.

Its parameters follow the three seeds of a CST-Former on the 54 test clips of STARSS22: four classes occur in under 12%
of the clips, and one of them is hardly ever detected.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

PREVALENCE = np.array([0.54, 0.96, 0.26, 0.22, 0.76, 0.31, 0.35, 0.17, 0.52, 0.07, 0.07, 0.11, 0.09])
MEAN_REFERENCE_COUNT = np.array([50, 65, 7, 8, 10, 65, 14, 5, 110, 180, 20, 25, 3])
RECALL = np.array([0.88, 0.88, 0.5, 0.35, 0.5, 0.88, 0.15, 0.3, 0.45, 0.85, 0.02, 0.3, 0.2])
ANGULAR_ERROR = np.array([24, 18, 24, 42, 20, 16, 28, 22, 34, 40, 80, 70, 25])
FALSE_ALARM_PROBABILITY = np.array([0.7, 0.9, 0.1, 0.08, 0.4, 0.2, 0.15, 0.06, 0.25, 0.5, 0.03, 0.02, 0.04])
CLASS_COUNT = len(PREVALENCE)


@dataclass(frozen=True)
class ClipSample:
    """Arrays shaped (clips, classes) that all seeds share."""

    references: np.ndarray
    recall_effects: np.ndarray
    error_effects: np.ndarray

    @classmethod
    def draw(cls, rng, clip_count):
        shape = clip_count, CLASS_COUNT
        lengths = np.ceil(MEAN_REFERENCE_COUNT * rng.lognormal(-0.25, 0.7, shape)).astype(int)
        recall_effects, error_effects = (
            rng.normal(0, deviation, shape) + rng.normal(0, deviation / 2, (clip_count, 1)) for deviation in (0.8, 0.35)
        )
        return cls(lengths * (rng.random(shape) < PREVALENCE), recall_effects, error_effects)


@dataclass(frozen=True)
class Network:
    """The standard deviations of a seed's effects, on the logit of the recall and the log of the angular error."""

    seed_deviation: float = 0.04
    """Common to all clips and classes."""
    class_deviation: float = 0.12
    """For each class, common to all clips."""
    clip_deviation: float = 0.3
    """For each class in each clip."""
    error_factor: float = 1.0
    """Multiplies every angular error."""

    def simulate_counts(self, rng, clips):
        """Train with a new seed, and return the counts on `clips` by the rules of 2023."""
        references, shape = clips.references, clips.references.shape
        recall_noise, error_noise = (
            rng.normal(0, self.seed_deviation)
            + rng.normal(0, self.class_deviation, CLASS_COUNT)
            + rng.normal(0, self.clip_deviation, shape)
            for _ in range(2)
        )
        pairs = rng.binomial(references, expit(logit(RECALL) + clips.recall_effects + recall_noise))
        errors = (self.error_factor * ANGULAR_ERROR * np.exp(clips.error_effects + error_noise)).clip(max=150)
        hits = rng.binomial(pairs, 1 - np.exp(-((20 / errors) ** 1.5)))
        has_false_alarms = rng.random(shape) < FALSE_ALARM_PROBABILITY
        false_alarms = has_false_alarms * rng.poisson(MEAN_REFERENCE_COUNT / 12 * rng.lognormal(0, 0.5, shape))
        false_negatives = (references - pairs).sum(axis=1, keepdims=True)
        false_positives = (false_alarms + pairs - hits).sum(axis=1, keepdims=True)
        substitutions = np.minimum(false_negatives, false_positives) // 2
        same_class_rows = rng.binomial(references, 0.1)
        counts = {
            "references": references,
            "predictions": pairs + false_alarms,
            "pairs": pairs,
            "hits": hits,
            "misses": references - pairs,
            "false_alarms": false_alarms,
            "angle": pairs * errors,
            "substitutions": substitutions,
            "deletions": false_negatives - substitutions,
            "insertions": false_positives - substitutions,
            "reference_rows": 10 * references,
            "predicted_rows": 8 * (pairs + false_alarms),
            "close_rows": rng.binomial(8 * pairs, 1 - np.exp(-((10 / errors) ** 1.5))),
            "same_class_rows": 10 * same_class_rows,
            "same_class_close": rng.binomial(10 * same_class_rows, 0.25 * hits / np.maximum(references, 1)),
        }
        return {name: array.astype(float) for name, array in counts.items()}
