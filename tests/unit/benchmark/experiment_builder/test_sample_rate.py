import numpy as np
import pandas as pd
import pytest
import soxr
from experiment_cases import build_case, write_recordings, write_tone_bank

from seldbench.scenes.clip import create_test_clip
from seldbench.scenes.common.errors import ConfigError


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    return write_tone_bank(tmp_path_factory.mktemp("tones"))


def measure_covariances(rendering):
    """Return intervals x channels x channels for each 100 ms, which fixes levels and directions over time."""
    audio = soxr.resample(rendering.audio.astype(float), rendering.sample_rate, 16_000)
    intervals = audio[: int(rendering.truth.duration * 10) * 1600].reshape(-1, 1600, audio.shape[1])
    return intervals.mT @ intervals / 1600


@pytest.mark.parametrize("sample_rate", [24_000, 44_100])
@pytest.mark.parametrize("audio_format", ["binaural", "foa"])
@pytest.mark.parametrize("kind", ["scenes", "soundscapes"])
def test_other_rate_gives_same_labels_levels_and_directions(tmp_path, sounds, kind, audio_format, sample_rate):
    expected_dataset, dataset = (
        build_case(tmp_path, kind, sounds=sounds, format=audio_format, sample_rate=rate).tasks[0].test
        for rate in (16_000, sample_rate)
    )
    assert dataset.info.sample_rate == sample_rate
    assert dataset.clip_ids == expected_dataset.clip_ids
    assert dataset.fingerprint != expected_dataset.fingerprint
    for index in range(2):
        expected, actual = expected_dataset.load_clip(index).rendering, dataset.load_clip(index).rendering
        assert actual.sample_rate == sample_rate
        assert actual.duration == expected.duration
        pd.testing.assert_frame_equal(actual.truth.to_dataframe(), expected.truth.to_dataframe(), check_exact=True)
        np.testing.assert_array_equal(actual.truth.streams, expected.truth.streams)
        covariances, expected_covariances = measure_covariances(actual), measure_covariances(expected)
        # A soundscape is scaled by its peak sample, which depends on the sampling instants.
        assert np.abs(covariances - expected_covariances).max() < 0.04 * expected_covariances.max()


def test_rate_with_fractional_hop_length_keeps_labels_on_audio(tmp_path, sounds):
    dataset = build_case(tmp_path, "scenes", sounds=sounds, format="foa", sample_rate=11_025).tasks[0].test
    rendering = dataset.load_clip(0).rendering
    assert 0 <= len(rendering.audio) - rendering.truth.duration * 11_025 < 1
    is_active = np.zeros(len(rendering.audio), bool)
    for event in rendering.truth.to_dataframe().itertuples():
        is_active[round(event.onset * 11_025) : round(event.offset * 11_025)] = True
    power = np.square(rendering.audio[:, 0], dtype=float)
    assert power[is_active].sum() > 0.999 * power.sum()
    assert power.mean() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("kind", ["scenes", "soundscapes"])
def test_benchmark_overrides_catalogue_rate_and_default_rate_has_no_fingerprint(tmp_path, sounds, kind):
    default = build_case(tmp_path, kind, sounds=sounds, format="foa")
    inherited = build_case(tmp_path, kind, {"sample_rate": 24_000}, sounds=sounds, format="foa")
    overridden = build_case(tmp_path, kind, {"sample_rate": 24_000}, sounds=sounds, format="foa", sample_rate=16_000)
    assert inherited.run_fields["fingerprints"]["sample_rate"] == "24000"
    assert "sample_rate" not in default.run_fields["fingerprints"]
    assert overridden.run_fields["fingerprints"] == default.run_fields["fingerprints"]


def test_system_receives_declared_rate_and_head_at_16_khz(tmp_path, sounds, mixer):
    dataset = build_case(tmp_path, "scenes", sounds=sounds, sample_rate=24_000).tasks[0].test
    labeled_clip = dataset.load_clip(0)
    for declared_rate, expected_rate in ((None, 24_000), (16_000, 16_000)):
        clip = create_test_clip(labeled_clip, dataset.info, declared_rate)
        assert clip.sample_rate == expected_rate
        assert len(clip.audio) == round(labeled_clip.rendering.duration * expected_rate)
        assert np.array_equal(clip.head.response(30), mixer.receiver.response(30))


def test_sample_rate_is_rejected_for_recordings(tmp_path):
    write_recordings(tmp_path)
    with pytest.raises(ConfigError, match="sample_rate: does not apply, as catalogue is recorded"):
        build_case(tmp_path, "recordings", sample_rate=16_000)
    with pytest.raises(ValueError, match="`sample_rate` applies to `timelines`"):
        build_case(tmp_path, "recordings", {"sample_rate": 24_000})
