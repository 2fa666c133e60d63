import numpy as np
import pytest
from hrir_assertions import assert_left_is_louder_and_earlier
from scipy.signal import coherence, fftconvolve

from seldbench.scenes.receivers.hrtf import load_default_hrir_set


def test_default_head_is_not_mirrored(mixer):
    assert_left_is_louder_and_earlier(mixer.receiver)


@pytest.mark.parametrize(
    ("azimuth", "expected_azimuth"), [(22.5, 20), (-22.5, -20), (157.5, 160), (23, 25), (270, -90), (-179, 180)]
)
def test_tie_between_directions_is_resolved_towards_median_plane(mixer, azimuth, expected_azimuth):
    head = mixer.receiver
    assert np.array_equal(head.response(azimuth), head.responses[list(head.azimuths).index(expected_azimuth)])


def test_diffuse_noise_matches_independent_sources(mixer):
    head, rng = mixer.receiver, np.random.default_rng(0)
    expected = sum(fftconvolve(rng.normal(size=(1, 160_000)), response, axes=1) for response in head.responses)
    noise = head.generate_diffuse_noise(160_000, rng)
    assert np.abs(coherence(*noise, nperseg=128)[1] - coherence(*expected, nperseg=128)[1])[1:-1].max() < 0.06
    assert noise.var(axis=1) == pytest.approx(expected.var(axis=1) / expected.var(axis=1).sum(), rel=0.03)


@pytest.mark.parametrize("sample_rate", [8000, 48_000])
def test_other_rate_keeps_transfer_function_and_clip_head(mixer, sample_rate):
    def compute_interaural_ratio(head):
        taps = np.arange(head.responses.shape[2])
        left, right = head.response(60) @ np.exp(-2j * np.pi * np.outer(taps, [500, 1500, 2500]) / head.sample_rate)
        return right / left

    head = load_default_hrir_set(sample_rate)
    assert compute_interaural_ratio(head) == pytest.approx(compute_interaural_ratio(mixer.receiver), rel=0.02)
    assert head != mixer.receiver
    assert head.clip_head == mixer.receiver
    assert np.array_equal(head.clip_head.responses, mixer.receiver.responses)
