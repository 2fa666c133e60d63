"""Train the linear detector of one class, and choose its penalty by cross-validation over the training folds."""

import logging
from typing import NamedTuple

import numpy as np

from ...scenes.common.types import Bools, Floats, Ints, Samples
from ..protocol import ExtractedArrays
from .elastic_net import LogisticPath
from .sampling import UNUSED, Groups, compute_sample_weights, is_positive, select_balanced_samples

RELATIVE_PENALTIES = np.geomspace(1, 1e-4, 20)
"""The regularization path, as fractions of `LogisticPath.max_penalty`."""
EARLY_STOPPING_PATIENCE = 4
"""Cross-validation stops after this many consecutive penalties that score below the best."""
DEFAULT_PENALTY_INDEX = 8
"""The index into `RELATIVE_PENALTIES` if no fold can be held out, as when one fold has all positives."""

logger = logging.getLogger(__name__)


class Detector(NamedTuple):
    """A trained linear detector."""

    weights: Floats
    """The coefficients, followed by the intercept."""
    out_of_fold_weights: dict[int, Floats]
    """For each fold that could be held out, the weights trained on the other folds."""


class _Split(NamedTuple):
    """The row indices of one round of cross-validation."""

    training_rows: Ints
    validation_rows: Ints


def train_detector(samples: ExtractedArrays, seed: int, max_samples: int, class_index: int) -> Detector:
    """Train the detector of one class.

    Args:
        samples: The arrays `features` (samples x features), `groups` (samples x classes) and `fold` (samples).
        seed: Seeds the choice of samples.
        max_samples: The maximum number of training samples of each model.
        class_index: The column of `groups`.
    """
    groups = samples.column("groups")[:, class_index]
    rng = np.random.default_rng([seed, class_index])
    final_rows, splits = _select_rows(groups, samples.column("fold"), max_samples, rng)

    # Only the selected rows are loaded. From here on, row indices refer to the loaded rows.
    loaded_rows = np.unique(np.concatenate([final_rows, *(rows for split in splits.values() for rows in split)]))
    x = samples.take("features", loaded_rows)
    groups = groups[loaded_rows]
    final_path = _create_path(x, groups, np.searchsorted(loaded_rows, final_rows))
    loaded_splits = [_Split(*(np.searchsorted(loaded_rows, rows) for rows in split)) for split in splits.values()]

    penalties = final_path.max_penalty * RELATIVE_PENALTIES
    best_index, fold_weights = _select_penalty(x, groups, loaded_splits, penalties)
    logger.debug("class %d: penalty index %d from %d folds, %d samples", class_index, best_index, len(splits), len(x))
    solutions = [final_path.solve(penalty) for penalty in penalties[: best_index + 1]]  # each is a warm start
    return Detector(np.append(*solutions[-1]), dict(zip(splits, fold_weights, strict=True)))


def compute_validation_score(predictions: Bools, groups: Groups) -> float:
    """Return 1 minus the root mean square of the weighted false negative rate and false positive rate."""
    labels = is_positive(groups)
    weighted_errors = compute_sample_weights(groups) * (predictions != labels)
    return float(1 - np.hypot(weighted_errors[labels].sum(), weighted_errors[~labels].sum()) / np.sqrt(2))


def _select_rows(
    groups: Groups, folds: Ints, max_samples: int, rng: np.random.Generator
) -> tuple[Ints, dict[int, _Split]]:
    """Return the training rows of the final model, and the split of each fold that can be held out."""
    shuffled_rows = rng.permutation(np.flatnonzero(groups != UNUSED))

    def sample_rows(is_eligible: Bools, sample_count: int) -> Ints:
        candidates = shuffled_rows[is_eligible[shuffled_rows]]
        rows: Ints = np.sort(candidates[select_balanced_samples(groups[candidates], sample_count)])
        return rows

    def has_both_labels(rows: Ints) -> bool:
        return 0 < int(is_positive(groups[rows]).sum()) < len(rows)

    unique_folds = np.unique(folds).tolist()
    # The validation samples of all folds together are limited to 2 * max_samples, which bounds the memory.
    max_validation_samples = min(max_samples, 2 * max_samples // len(unique_folds))
    splits = {}
    for fold in unique_folds:
        split = _Split(sample_rows(folds != fold, max_samples), sample_rows(folds == fold, max_validation_samples))
        if all(map(has_both_labels, split)):
            splits[fold] = split
    return sample_rows(np.ones(len(groups), bool), max_samples), splits


def _create_path(x: Samples, groups: Groups, rows: Ints) -> LogisticPath:
    return LogisticPath(x, rows, is_positive(groups[rows]), compute_sample_weights(groups[rows]))


def _select_penalty(x: Samples, groups: Groups, splits: list[_Split], penalties: Floats) -> tuple[int, list[Floats]]:
    """Return the index of the penalty with the best mean validation score, and each split's weights at that penalty.

    On a tie, the smaller penalty is chosen.
    """
    if not splits:
        return DEFAULT_PENALTY_INDEX, []
    paths = [_create_path(x, groups, split.training_rows) for split in splits]
    best_index, best_score = 0, -np.inf
    best_weights: list[Floats] = []
    for index, penalty in enumerate(penalties):
        coefficients, intercepts = zip(*(path.solve(penalty) for path in paths), strict=True)
        predictions = x @ np.array(coefficients, np.float32).T + intercepts > 0  # rows x splits
        scores = [
            compute_validation_score(predictions[split.validation_rows, column], groups[split.validation_rows])
            for column, split in enumerate(splits)
        ]
        score = float(np.mean(scores))
        if score >= best_score:
            best_index, best_score = index, score
            best_weights = list(map(np.append, coefficients, intercepts, strict=True))
        elif index - best_index >= EARLY_STOPPING_PATIENCE:
            break
    return best_index, best_weights
