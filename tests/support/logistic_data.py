"""Synthetic data for logistic regression."""

import numpy as np


def create_logistic_data(sample_count, feature_count=30):
    """Return correlated float32 features with very different scales, and labels that depend on the first three."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(sample_count, feature_count)) + rng.normal(size=(sample_count, 1))
    labels = rng.random(sample_count) < 1 / (1 + np.exp(0.5 - 3 * x[:, 0] + 2 * x[:, 1] - x[:, 2]))
    return (x * rng.lognormal(0, 3, feature_count) + 5 * rng.normal(size=feature_count)).astype(np.float32), labels
