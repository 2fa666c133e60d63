"""Classify a stream from the detectors' logits in its context: the other streams, classes and blocks."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...scenes.common.types import Bools, Floats, Ints, Samples
from ...scenes.geometry import compute_azimuth_distance
from .sampling import Groups, compute_sample_weights, is_positive

MAX_LOGIT = 8
"""Logits are clipped to this magnitude, since a mask can produce extreme feature values."""
MAX_LINK_DEGREES = 15
"""A stream is linked to the nearest stream of another block if their azimuths differ by at most this."""
BLOCK_OFFSETS = np.arange(-9, 10)
CONTEXT_WINDOWS = np.array(
    [BLOCK_OFFSETS == -1, BLOCK_OFFSETS == 1, abs(BLOCK_OFFSETS) <= 3, abs(BLOCK_OFFSETS) <= 9], np.float32
)
"""Windows x block offsets: the previous block, the next block, and 1 s and 3 s to either side."""
HIDDEN_UNIT_COUNT = 32
EPOCH_COUNT = 20


def build_context_features(
    streams: Floats, confidences: Floats, stream_logits: Samples, mixture_logits: Samples
) -> Samples:
    """Build the input of a `ContextClassifier`. A row is a finite entry of `streams`, in row-major order.

    Args:
        streams: Azimuths in degrees, blocks x streams, padded with NaN.
        confidences: The confidence from 0 to 1 that each stream is a source, blocks x streams.
        stream_logits: The output of the segregated detectors, rows x classes.
        mixture_logits: The output of the fullstream detectors, blocks x classes.

    Returns:
        Rows x classes x 36 features: the six of `_build_logit_features`, their means in each of the four
        `CONTEXT_WINDOWS`, and six that describe the stream and are equal for all classes.
    """
    is_stream = np.isfinite(streams)
    logit_features = _build_logit_features(is_stream, stream_logits, mixture_logits)
    window_means, window_sizes = _average_linked_streams(streams, logit_features)

    block_indices, stream_indices = np.nonzero(is_stream)
    stream_counts = is_stream.sum(axis=1)[block_indices]
    # The lateral distance of two streams is the difference of their sines. It is at most 2, which is also the value
    # for padding and for the stream itself.
    sines = np.sin(np.radians(streams))
    is_self = np.arange(streams.shape[1]) == stream_indices[:, None]
    lateral_distances = np.fmin(np.abs(sines[block_indices] - sines[is_stream, None]), 2) + 2 * is_self
    stream_features = np.column_stack(
        [
            stream_counts,
            stream_counts == 1,
            np.sqrt(lateral_distances.min(axis=1)),
            confidences[is_stream],
            window_sizes[:, 2:],
        ]
    )
    repeated_features = stream_features[:, None].repeat(logit_features.shape[1], axis=1)
    return np.concatenate([logit_features, *window_means, repeated_features], axis=2, dtype=np.float32)


def _build_logit_features(is_stream: Bools, stream_logits: Samples, mixture_logits: Samples) -> Samples:
    """Return the features of each stream within its own block, rows x classes x 6."""
    stream_logits = np.nan_to_num(stream_logits).clip(-MAX_LOGIT, MAX_LOGIT)
    mixture_logits = np.nan_to_num(mixture_logits).clip(-MAX_LOGIT, MAX_LOGIT)
    block_indices = np.nonzero(is_stream)[0]
    padded_logits = np.full((*is_stream.shape, stream_logits.shape[1]), -MAX_LOGIT, np.float32)
    padded_logits[is_stream] = stream_logits
    stream_counts = is_stream.sum(axis=1)[:, None].astype(np.float32)
    block_means = np.divide((padded_logits * is_stream[..., None]).sum(axis=1), stream_counts, dtype=np.float32)
    features: list[Samples] = [
        stream_logits,
        stream_logits - block_means[block_indices],
        mixture_logits[block_indices],
        _compute_max_of_others(padded_logits, axis=1)[is_stream],  # the other streams
        _compute_max_of_others(stream_logits, axis=1),  # the other classes in this stream
        _compute_max_of_others(mixture_logits, axis=1)[block_indices],  # the other classes in the mixture
    ]
    return np.stack(features, axis=2)


def _average_linked_streams(streams: Floats, features: Samples) -> tuple[Samples, Samples]:
    """Average `features` (rows x classes x features) over each stream's linked streams in each context window.

    Returns:
        The means, windows x rows x classes x features, and the sums of their weights, rows x windows.
    """
    is_stream = np.isfinite(streams)
    stream_counts = is_stream.sum(axis=1)
    first_rows = stream_counts.cumsum() - stream_counts
    context_blocks = np.nonzero(is_stream)[0][:, None] + BLOCK_OFFSETS  # rows x offsets
    clipped_blocks = context_blocks.clip(0, len(streams) - 1)
    distances = np.fmin(compute_azimuth_distance(streams[clipped_blocks], streams[is_stream, None, None]), 360)
    is_linked = (context_blocks == clipped_blocks) & (distances.min(axis=2) <= MAX_LINK_DEGREES)
    nearest_rows = first_rows[clipped_blocks] + distances.argmin(axis=2)

    weights = CONTEXT_WINDOWS * is_linked[:, None]  # rows x windows x offsets
    weights[..., BLOCK_OFFSETS == 0] += 1e-3  # the mean of an empty window is the stream's own value
    weight_sums = weights.sum(axis=2, keepdims=True)
    row_count, class_count, feature_count = features.shape
    means = (weights / weight_sums) @ features.reshape(row_count, class_count * feature_count)[nearest_rows]
    means = means.reshape(row_count, len(CONTEXT_WINDOWS), class_count, feature_count)
    return means.swapaxes(0, 1), weight_sums[..., 0]


def _compute_max_of_others(logits: Samples, axis: int) -> Samples:
    """Return for each element the maximum of the other elements along `axis`, or `-MAX_LOGIT` if there are none."""
    padded = np.concatenate([logits, np.full_like(logits.take([0], axis), -MAX_LOGIT)], axis)
    second_largest, largest = np.split(np.sort(padded, axis).take([-2, -1], axis), 2, axis)
    return np.where(logits == largest, second_largest, largest)


def find_argmax_by_block(logits: Samples, is_block_start: Bools) -> Ints:
    """Return the row of each block's largest logit, and the last such row on a tie.

    Args:
        logits: Rows, or rows x classes. The rows of a block are consecutive.
        is_block_start: Whether each row is the first of its block.

    Returns:
        Row indices: blocks, or blocks x classes.
    """
    start_rows = np.flatnonzero(is_block_start)
    is_maximum = logits == np.maximum.reduceat(logits, start_rows)[is_block_start.cumsum() - 1]
    return np.asarray(np.maximum.reduceat((is_maximum.T * np.arange(len(logits))).T, start_rows))


@dataclass(frozen=True)
class ContextClassifier:
    """A multilayer perceptron with one hidden ReLU layer, from context features to a logit. All classes share it."""

    hidden_weights: Samples
    """(Features + 1) x units. The last row is the bias."""
    output_weights: Samples
    """Units + 1. The last element is the bias."""

    @classmethod
    def train(cls, features: Samples, groups: Groups, seed: int) -> ContextClassifier:
        """Train on `features` (samples x features). `groups` gives each sample's label and weight."""
        # Imported here, since scikit-learn is slow to import and inference does not need it.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        sample_weights = compute_sample_weights(groups)
        mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
        network = MLPClassifier(
            HIDDEN_UNIT_COUNT, batch_size=min(512, len(features)), max_iter=EPOCH_COUNT, random_state=seed % 2**32
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(
                (features - mean) / scale, is_positive(groups), sample_weight=sample_weights / sample_weights.mean()
            )
        hidden_weights, output_weights = network.coefs_
        hidden_bias, output_bias = network.intercepts_
        # The standardization is folded into the hidden layer.
        hidden_weights = hidden_weights / scale[:, None]
        return cls(
            np.vstack([hidden_weights, hidden_bias - mean @ hidden_weights], dtype=np.float32),
            np.append(output_weights, output_bias).astype(np.float32),
        )

    def compute_logits(self, features: Samples) -> Samples:
        """Return one logit for each vector along the last axis of `features`."""
        hidden = features.reshape(-1, features.shape[-1]) @ self.hidden_weights[:-1] + self.hidden_weights[-1]
        logits = hidden.clip(min=0) @ self.output_weights[:-1] + self.output_weights[-1]
        return np.asarray(logits).reshape(features.shape[:-1])

    def save(self, path: Path) -> None:
        """Write the weights to the .npz file `path`."""
        np.savez(path, hidden_weights=self.hidden_weights, output_weights=self.output_weights)

    @classmethod
    def load(cls, path: Path) -> ContextClassifier:
        """Read a file that `save` wrote."""
        with np.load(path) as arrays:
            return cls(arrays["hidden_weights"], arrays["output_weights"])
