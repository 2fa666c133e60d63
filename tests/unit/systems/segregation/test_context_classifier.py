import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from seldbench.systems.segregation.context_classifier import (
    EPOCH_COUNT,
    HIDDEN_UNIT_COUNT,
    MAX_LOGIT,
    ContextClassifier,
    build_context_features,
    find_argmax_by_block,
)
from seldbench.systems.segregation.sampling import NEGATIVE_NPP, POSITIVE, encode_groups


def test_context_features_match_hand_computed_values():
    # One source moves from 30° to 35° over three blocks. Another, at -60°, is active only in the second block.
    streams = np.array([[30, np.nan], [-60, 30], [35, np.nan]])
    stream_logits = np.array([[1, 0], [-2, 4], [3, 100], [5, 0]], np.float32)
    mixture_logits = np.array([[0, 0], [2, -1], [0, 0]], np.float32)
    features = build_context_features(streams, np.ones((3, 2)), stream_logits, mixture_logits)
    assert features.shape == (4, 2, 36)
    current, previous, following, one_second = features[:, 0, :24].reshape(4, 4, 6).swapaxes(0, 1)
    # The stream's logit, its difference from the block's mean, the mixture's logit, the other stream's, and the
    # other class's in the stream and in the mixture.
    assert current[2].tolist() == [3, 2.5, 2, -2, MAX_LOGIT, -1]
    assert current[0, 3] == -MAX_LOGIT
    assert previous[:, 0] == pytest.approx([1, -2, 1, 3], abs=0.01)
    assert following[:, 0] == pytest.approx([3, -2, 5, 5], abs=0.01)
    assert one_second[:, 0] == pytest.approx([3, -2, 3, 3], abs=0.01)


def test_argmax_by_block_matches_hand_computed_rows():
    logits = np.array([[1, 5], [2, 4], [-3, 0], [0, 7], [9, -1]])
    is_block_start = np.array([1, 0, 1, 1, 0], bool)
    assert find_argmax_by_block(logits, is_block_start).tolist() == [[1, 0], [2, 2], [4, 3]]
    assert find_argmax_by_block(logits[:, 1], is_block_start).tolist() == [0, 2, 3]


def test_saved_classifier_matches_scikit_learn(tmp_path):
    features = np.random.default_rng(0).normal(5, [1, 10, 0.1], (600, 3)).astype(np.float32)
    labels = features[:, 0] > 5
    groups = encode_groups(np.where(labels, POSITIVE, NEGATIVE_NPP), 1)
    ContextClassifier.train(features, groups, seed=1).save(tmp_path / "classifier.npz")
    logits = ContextClassifier.load(tmp_path / "classifier.npz").compute_logits(features)

    standardized = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-3)
    weights = 300 / np.where(labels, labels.sum(), (~labels).sum())
    oracle = MLPClassifier(HIDDEN_UNIT_COUNT, batch_size=512, max_iter=EPOCH_COUNT, random_state=1)
    with pytest.warns(Warning, match="Maximum iterations"):
        oracle.fit(standardized, labels, sample_weight=weights)
    assert 1 / (1 + np.exp(-logits)) == pytest.approx(oracle.predict_proba(standardized)[:, 1], abs=1e-4)
