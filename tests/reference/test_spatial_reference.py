"""The spatial features of a real FOA recording of a cough, against the plain implementations."""

import numpy as np
import pytest
import soundfile
from plain_spatial import N3D_GAINS, compute_plain_features, compute_plain_histograms
from spatial_cases import assert_histograms_match, find_peak_direction, wrap_audio

from seldbench.systems.spatial.features import Spectra
from seldbench.systems.spatial.histogram import histograms


@pytest.fixture(scope="module")
def recording(shared):
    path = shared / "data/foa/tau2019/foa_dev_first_second/split1_ir0_ov1_1.wav"
    audio, sample_rate = soundfile.read(path, dtype="float32")
    return wrap_audio(audio / N3D_GAINS, sample_rate)


def test_features_match_librosa(recording):
    config = Spectra(rate=recording.sample_rate)
    np.testing.assert_allclose(config.of(recording.audio), compute_plain_features(config, recording.audio), atol=2e-3)


def test_histograms_peak_at_annotated_direction(recording):
    counts = histograms(recording)
    assert find_peak_direction(counts) == (-10, -10)
    assert_histograms_match(counts, compute_plain_histograms(recording.audio, recording.sample_rate))
