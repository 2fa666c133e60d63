"""Inputs and assertions for comparing the float32 auditory model with a float64 reference."""

import numpy as np


def render_three_sources(mixer):
    return mixer.render_sources([30, -45, 90], mixer.bank.select_targets("test", 1, 0)[3]).mix([5, -5])


def compute_match_rate(actual, expected, rtol, atol):
    """Return the fraction of close values. In float32, a rare ITD is at another peak, so the maximum error is large."""
    assert actual.shape == expected.shape
    return np.isclose(actual, expected, rtol, atol).mean()


def assert_analysis_close(actual, ratemap, ams, itd, ild):
    assert compute_match_rate(actual.ratemap, ratemap, 3e-4, 1e-9) == 1
    assert compute_match_rate(actual.ams, ams, 3e-4, 1e-6) == 1
    is_audible = ratemap.min(axis=2) > 1e-12
    assert compute_match_rate(actual.ild[is_audible], ild[is_audible], 0, 2e-3) > 0.999
    assert compute_match_rate(actual.itd[is_audible], itd[is_audible], 0, 2e-7) > 0.995
