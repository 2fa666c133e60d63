import numpy as np
import pytest
from logistic_data import create_logistic_data
from sklearn.linear_model import LogisticRegression

from seldbench.systems.segregation.elastic_net import L1_RATIO, LogisticPath


def standardize_features(x, weights):
    mean = np.average(x.astype(float), axis=0, weights=weights)
    scale = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights))
    return (x - mean) / scale, scale


@pytest.mark.parametrize("relative_penalty", [0.5, 0.05, 0.002])
def test_solution_matches_scikit_learn(relative_penalty):
    x, labels = create_logistic_data(4000)
    rows = np.arange(500, 4000)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(rows))
    path = LogisticPath(x, rows, labels[rows], weights, tolerance=1e-10)
    penalty = relative_penalty * path.max_penalty
    coefficients, intercept = path.solve(penalty)

    z, scale = standardize_features(x[rows], weights)
    oracle = LogisticRegression(
        solver="saga", l1_ratio=L1_RATIO, alpha=penalty * weights.sum(), tol=1e-9, max_iter=5000, random_state=0
    )
    oracle.fit(z, labels[rows], sample_weight=weights)
    assert coefficients * scale == pytest.approx(oracle.coef_[0], abs=2e-3)
    assert x[rows] @ coefficients + intercept == pytest.approx(oracle.decision_function(z), abs=1e-2)


def test_default_tolerance_is_near_optimum_with_many_features():
    x, labels = create_logistic_data(6000, 300)
    x[:3, 7] = 1e14  # the spectral decrease of a masked ratemap has such outliers
    z, scale = standardize_features(x, np.ones(6000))
    objectives = []
    for options in ({}, {"tolerance": 1e-9}):
        path = LogisticPath(x, np.arange(6000), labels, np.ones(6000), **options)
        for penalty in path.max_penalty * np.geomspace(1, 0.01, 10):
            coefficients, intercept = path.solve(penalty)
        beta = coefficients * scale
        loss = np.logaddexp(0, -(x @ coefficients + intercept) * (2 * labels - 1)).mean()
        objectives.append(loss + penalty * (L1_RATIO * abs(beta).sum() + (1 - L1_RATIO) / 2 * beta @ beta))
    assert objectives[0] - objectives[1] < 5e-5
    gradient = z.T @ (1 / (1 + np.exp(-x @ coefficients - intercept)) - labels) / 6000
    assert np.abs(gradient[beta == 0]).max() <= 1.01 * L1_RATIO * penalty


def test_first_feature_enters_at_max_penalty_and_constant_feature_never():
    x, labels = create_logistic_data(500)
    x[:, 3] = 0.1
    path = LogisticPath(x, np.arange(500), labels, np.ones(500), tolerance=1e-10)
    assert not path.solve(1.001 * path.max_penalty)[0].any()
    assert np.count_nonzero(path.solve(0.99 * path.max_penalty)[0]) == 1
    assert path.solve(1e-4)[0][3] == 0
