import numpy as np
import plain_auditory
import pytest
from auditory_cases import assert_analysis_close, render_three_sources

from seldbench.scenes.common.errors import InputError
from seldbench.systems.auditory import analyse


def test_analysis_of_scene_matches_plain_implementation(mixer):
    scene = render_three_sources(mixer)
    assert_analysis_close(analyse(scene.audio), *plain_auditory.analyse(scene.audio.T.astype(float)))


@pytest.mark.parametrize("sample_count", [2045, 2048, 2559, 3333])
def test_analysis_with_partial_hop_matches_plain_implementation(sample_count):
    ears = np.random.default_rng(sample_count).normal(size=(sample_count, 2)).astype(np.float32)
    assert_analysis_close(analyse(ears), *plain_auditory.analyse(ears.T.astype(float)))


@pytest.mark.parametrize("sample_count", [0, 100, 16000])
def test_analysis_of_digital_silence_is_finite(sample_count):
    analysis = analyse(np.zeros((sample_count, 2)))
    assert analysis.ratemap.shape == (max(0, sample_count // 160 - 1), 32, 2)
    for name, array in vars(analysis).items():
        assert np.isfinite(array).all(), name
    assert np.float32(1e-38) * np.float32(0.01) > 0, "analyse must restore the floating-point mode"


@pytest.mark.parametrize(
    ("ears", "message"),
    [(np.zeros((2, 1000)), r"samples x 2; got \(2, 1000\)"), ([[0, 0], [0, np.nan]], "finite; got nan at sample 1")],
)
def test_analyse_rejects_invalid_ears(ears, message):
    with pytest.raises(InputError, match=message):
        analyse(ears)
