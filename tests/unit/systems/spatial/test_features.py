"""Log-mel and GCC-PHAT features, against librosa."""

import tracemalloc

import numpy as np
import pytest
from plain_spatial import compute_plain_features, generate_noise

from seldbench.systems.spatial.features import Spectra


@pytest.mark.filterwarnings("ignore:n_fft")
@pytest.mark.parametrize(
    ("config", "sample_count", "channel_count"),
    [
        (Spectra(), 20_000, 4),
        (Spectra(), 300, 4),
        (Spectra(rate=16_000, window=512, hop=320, bands=33, gcc_window=512), 48_000, 2),
        (Spectra(48_000, 1920, 960, 64, 1024), 9000, 3),
        (Spectra(), 5000, 1),
    ],
)
def test_features_match_librosa(config, sample_count, channel_count):
    audio = generate_noise(sample_count, channel_count)
    audio[sample_count // 4 + 200 : sample_count // 2] = 0
    actual = config.of(audio)
    expected = compute_plain_features(config, audio)
    assert actual.shape == expected.shape
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual[:channel_count], expected[:channel_count], atol=2e-3)
    np.testing.assert_allclose(actual[channel_count:], expected[channel_count:], atol=1e-4)


@pytest.mark.parametrize("sample_count", [0, 1, 640])
def test_silence_gives_floor_level_and_unit_impulse(sample_count):
    features = Spectra().of(np.zeros((sample_count, 2)))
    assert features.shape == (3, 1 + sample_count // 320, 96)
    np.testing.assert_allclose(features[:2], -100, rtol=1e-6)
    np.testing.assert_allclose(features[2] - (np.arange(96) == 48), 0, atol=1e-5)


def test_peak_memory_is_close_to_result_size():
    audio = np.tile(generate_noise(32_000, 4), (30, 1))
    Spectra().of(audio[:9])  # loads the compiled kernels
    tracemalloc.start()
    features = Spectra().of(audio)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < features.nbytes + 8e6
