"""Direction histograms, against a full eigendecomposition and sources of known direction."""

from dataclasses import replace

import numpy as np
import pytest
from plain_spatial import AZIMUTHS, compute_plain_histograms, encode_plane_wave, generate_noise
from spatial_cases import (
    SAMPLE_RATE,
    assert_histograms_match,
    find_peak_direction,
    get_default_head,
    render_binaural,
    wrap_audio,
)

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.receivers.hrtf import HrirSet
from seldbench.systems.spatial.histogram import histograms


@pytest.fixture
def head():
    return get_default_head()


def create_mixture(sample_rate, spatialize):
    """Mix two amplitude-modulated sources and noise, so that many bins are near the limits of both tests."""
    envelopes = np.sin(np.linspace([0, 1], [9, 17], round(1.3 * sample_rate))) ** 4
    sounds = generate_noise(len(envelopes), 2) * envelopes
    audio = spatialize(40, sounds[:, :1]) + spatialize(-110, sounds[:, 1:])
    return np.float32(audio + 0.1 * generate_noise(*audio.shape, seed=1))


def create_binaural_clip(head, azimuth, sample_count=3200):
    return wrap_audio(render_binaural(head, azimuth, generate_noise(sample_count)), head=head)


@pytest.mark.parametrize("sample_rate", [16_000, 24_000, 48_000])
def test_foa_histograms_match_eigh(sample_rate):
    audio = create_mixture(sample_rate, lambda azimuth, sound: sound * encode_plane_wave(azimuth, azimuth / 4))
    assert_histograms_match(histograms(wrap_audio(audio, sample_rate)), compute_plain_histograms(audio, sample_rate))


@pytest.mark.parametrize("sample_rate", [16_000, 24_000, 32_000])
def test_binaural_histograms_match_eigh(head, sample_rate):
    # The responses are truncated to the direct sound, because the oracle applies no window to them.
    truncated = HrirSet("truncated", "truncated", head.azimuths, head.responses[..., :54])
    audio = create_mixture(sample_rate, lambda azimuth, sound: render_binaural(truncated, azimuth, sound))
    actual = histograms(wrap_audio(audio, sample_rate, truncated))
    assert_histograms_match(actual, compute_plain_histograms(audio, sample_rate, truncated))


def test_plane_waves_peak_in_nearest_cell():
    """Beyond 40° of elevation, the nearest cell is in the top or bottom row."""
    sound = generate_noise(800)
    for azimuth in AZIMUTHS:
        for elevation in range(-80, 90, 10):
            counts = histograms(wrap_audio(sound * encode_plane_wave(azimuth - 4, elevation + 4)))
            assert find_peak_direction(counts) == (azimuth, np.clip(elevation, -40, 40))


def test_binaural_sources_peak_at_their_azimuth(head):
    """The default HRIR set is symmetric, so 180° is indistinguishable from 0°."""
    for azimuth in AZIMUTHS:
        counts = histograms(create_binaural_clip(head, azimuth))
        assert find_peak_direction(counts) == (0 if azimuth == -180 else azimuth, 0)
        assert counts.sum() == counts[..., 4].sum()


def test_steering_vectors_use_only_direct_sound_of_measured_directions(head):
    is_frontal = np.abs(head.azimuths) <= 90
    responses = np.pad(head.responses[is_frontal], [(0, 0), (0, 0), (700, 4000)])
    tails = np.random.default_rng(0).standard_normal((*responses.shape[:2], 4000)) * np.exp(-np.arange(4000) / 900)
    responses[..., -4000:] += 0.01 * tails
    reverberant = HrirSet("reverberant", "reverberant", head.azimuths[is_frontal], responses)
    for azimuth in (-60, 0, 30):
        counts = histograms(create_binaural_clip(reverberant, azimuth, 8000))
        assert find_peak_direction(counts) == (azimuth, 0)
        assert not counts[:, np.abs(AZIMUTHS) > 90].any()


def test_measured_direction_between_cells_maps_to_adjacent_cell(head):
    rows = np.isin(head.azimuths, (-45, 15))
    sparse = HrirSet("sparse", "sparse", head.azimuths[rows], head.responses[rows])
    assert find_peak_direction(histograms(create_binaural_clip(sparse, -45))) == (-40, 0)


@pytest.mark.parametrize("gain", [2.0**-40, 2.0**30])
def test_histograms_are_invariant_to_gain(gain):
    audio = create_mixture(SAMPLE_RATE, lambda azimuth, sound: sound * encode_plane_wave(azimuth))
    np.testing.assert_array_equal(histograms(wrap_audio(audio * gain)), histograms(wrap_audio(audio)))


@pytest.mark.parametrize(
    ("sample_count", "sample_rate", "frame_count"), [(0, SAMPLE_RATE, 1), (5, SAMPLE_RATE, 1), (44_100, 22_050, 201)]
)
def test_silence_gives_zero_counts(head, sample_count, sample_rate, frame_count):
    foa_clip = wrap_audio(np.zeros((sample_count, 4)), sample_rate)
    binaural_clip = wrap_audio(np.zeros((sample_count, 2)), sample_rate, head)
    for clip in (foa_clip, binaural_clip):
        np.testing.assert_array_equal(histograms(clip), np.zeros((frame_count, 36, 9), np.uint16), strict=True)


def test_cache_is_keyed_by_audio_head_and_sample_rate(head):
    clip = create_binaural_clip(head, 30)
    mirrored = HrirSet("mirrored", "mirrored", -head.azimuths, head.responses)
    assert histograms(clip) is histograms(replace(clip, audio=clip.audio.copy()))
    assert find_peak_direction(histograms(replace(clip, head=mirrored))) == (-30, 0)
    assert len(histograms(replace(clip, sample_rate=32_000))) == 11


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "mic"}, "clip.format .* got 'mic'"),
        ({"format": "binaural"}, "clip.head"),
        ({"audio": generate_noise(99, 2)}, r"4 channels\); got \(99, 2\)"),
    ],
)
def test_unsupported_audio_is_rejected(changes, message):
    with pytest.raises(DataError, match=message):
        histograms(replace(wrap_audio(generate_noise(99, 4)), **changes))
