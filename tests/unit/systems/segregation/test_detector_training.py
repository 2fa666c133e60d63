import numpy as np
import pytest
from logistic_data import create_logistic_data

from seldbench.systems.protocol import ExtractedArrays
from seldbench.systems.segregation.detector_training import compute_validation_score, train_detector
from seldbench.systems.segregation.sampling import NEGATIVE_NPP, POSITIVE, encode_groups


def test_validation_score_matches_hand_computed_value():
    groups = encode_groups(np.repeat([POSITIVE, NEGATIVE_NPP], [5, 10]), 1)
    predictions = np.array([1, 1, 1, 1, 0] + [1] * 4 + [0] * 6, bool)
    assert compute_validation_score(predictions, groups) == pytest.approx(1 - np.sqrt((0.2**2 + 0.4**2) / 2))


@pytest.mark.parametrize(("fold_count", "held_out_folds"), [(1, []), (3, [0, 1, 2])])
def test_detector_generalizes_with_sparse_weights(tmp_path, fold_count, held_out_folds):
    x, labels = create_logistic_data(3000, 200)
    groups = encode_groups(np.where(labels[:600, None], POSITIVE, NEGATIVE_NPP), 1)
    ExtractedArrays.write(tmp_path, [{"features": x[:600], "groups": groups, "fold": np.arange(600) % fold_count}])
    detector = train_detector(ExtractedArrays((tmp_path,)), seed=0, max_samples=500, class_index=0)
    predictions = x[600:] @ detector.weights[:-1] + detector.weights[-1] > 0
    assert (predictions == labels[600:]).mean() > 0.83
    assert np.count_nonzero(detector.weights) < 110
    assert list(detector.out_of_fold_weights) == held_out_folds
