"""The decoder from FOA to binaural audio."""

import numpy as np
import pytest
from plain_spatial import encode_plane_wave, generate_noise
from scipy.signal import butter, correlate, sosfilt
from spatial_cases import SAMPLE_RATE, find_peak_direction, get_default_head, render_binaural, wrap_audio

from seldbench.systems.spatial.decode import decoded_head, to_ears
from seldbench.systems.spatial.histogram import histograms


@pytest.mark.parametrize("side", [1, -1], ids=["left", "right"])
def test_ipsilateral_channel_is_louder_and_earlier(side):
    ipsilateral, contralateral = to_ears(generate_noise(SAMPLE_RATE) * encode_plane_wave(60 * side)).T[::side]
    assert ipsilateral.std() > 2 * contralateral.std()
    lowpass = butter(4, 800, fs=SAMPLE_RATE, output="sos")
    lag = correlate(sosfilt(lowpass, contralateral), sosfilt(lowpass, ipsilateral)).argmax() - (SAMPLE_RATE - 1)
    assert 0.3e-3 < lag / SAMPLE_RATE < 0.8e-3


@pytest.mark.parametrize("azimuth", [-130, 0, 50])
def test_decoded_head_is_impulse_response_of_decoder(azimuth):
    sound = generate_noise(5000)
    binaural = to_ears(sound * encode_plane_wave(azimuth))
    assert binaural.dtype == np.float32
    np.testing.assert_allclose(binaural, render_binaural(decoded_head(), azimuth, sound), atol=1e-4)
    assert find_peak_direction(histograms(wrap_audio(binaural, head=decoded_head()))) == (azimuth, 0)


def test_decoded_head_has_own_fingerprint_and_short_delay():
    assert decoded_head() != get_default_head()
    assert np.abs(decoded_head().responses).argmax(axis=2).max() < 0.003 * SAMPLE_RATE


def test_empty_audio_gives_empty_result():
    assert to_ears(np.zeros((0, 4), np.float32)).shape == (0, 2)
