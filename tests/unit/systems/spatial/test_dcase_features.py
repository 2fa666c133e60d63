"""The features of the DCASE baselines, against librosa."""

import numpy as np
import plain_dcase_features
import pytest

from seldbench.systems.spatial.dcase_features import compute_mel_features, compute_salsa_lite

# The channels differ in level, and the silence reaches the floor.
AUDIO = np.random.default_rng(0).normal(0, [0.1, 0.01, 0.1, 0.2], (20_011, 4)).astype(np.float32)
AUDIO[5000:9000] *= 1e-5


@pytest.mark.parametrize(("spatial_cue", "channel_count"), [("intensity", 4), ("gcc", 4), (None, 2)])
def test_mel_features_match_librosa(spatial_cue, channel_count):
    audio = AUDIO[:, :channel_count]
    expected = plain_dcase_features.compute_mel_features(audio, spatial_cue)
    np.testing.assert_allclose(compute_mel_features(audio, spatial_cue), expected, rtol=0, atol=1e-4)


def test_salsa_lite_matches_librosa():
    expected = plain_dcase_features.compute_salsa_lite(AUDIO)
    np.testing.assert_allclose(compute_salsa_lite(AUDIO), expected, rtol=0, atol=1e-4)


def test_audio_shorter_than_one_hop_has_one_frame():
    assert compute_mel_features(AUDIO[:10], "intensity").shape == (7, 1, 64)
