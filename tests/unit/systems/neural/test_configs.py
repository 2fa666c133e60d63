"""Learning rate schedules, and the values that identify a stage."""

import hashlib
from dataclasses import replace

import pytest

from seldbench.systems.neural.recipes import OFFICIAL_SELDNET, SIZES
from seldbench.systems.neural.stages import derive_seed


def test_published_learning_rate_decays_each_epoch_after_epoch_30():
    config = SIZES["published"].joint.training
    rates = [config.compute_learning_rate(epoch / 50) for epoch in (0, 29.5, 30.5, 31.5, 49.5)]
    assert rates == pytest.approx([1e-3, 1e-3, 9e-4, 8.1e-4, 1e-3 * 0.9**20])
    assert config.count_steps(300 * 6000) == 50 * 1125


def test_fingerprint_hashes_field_values_without_names():
    """Saved models store the fingerprint, so a change of this text invalidates them."""
    text = (
        '[[["magnitude-phase", 48000, 960, 2048], '
        '[[64, 64, 64], [[1, 8], [1, 8], [1, 4]], 128, 1, "max", "flatten", null, 2, true, 128], '
        '[128, 128, 250, "epochs", 16, 0.001, 1, 0.9, false, 0, 30, 0, false], '
        '"joint", "official", 0.5, null, null]]'
    )
    assert OFFICIAL_SELDNET.fingerprint == hashlib.sha256(text.encode()).hexdigest()[:20]


def test_fingerprint_depends_on_upstream_stage():
    config = SIZES["small"]
    changed = replace(config, detector_lr_factor=1)
    assert changed.joint.fingerprint == config.joint.fingerprint
    assert changed.create_matcher("joint").fingerprint != config.create_matcher("joint").fingerprint
    assert changed.create_localizer(cutout=False).fingerprint != config.create_localizer(cutout=False).fingerprint


def test_seed_depends_only_on_run_seed_and_task():
    assert derive_seed(7, "activity") == int(hashlib.sha256(b'[7, "activity"]').hexdigest()[:20], 16) % 2**63
