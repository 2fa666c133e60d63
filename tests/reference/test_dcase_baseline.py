"""`dcase-baseline` against the features and outputs of the official code of 2024, with its checkpoints."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from neural_cases import InMemoryClips, create_clip

from seldbench.scenes.dcase.formats import FORMATS
from seldbench.systems.neural.dcase_systems import DcaseBaseline

CLASSES = FORMATS[2024].classes
CHECKPOINT_NAMES = {
    "foa": "3_1_dev_split0_multiaccdoa_foa_model.h5",
    "mic": "6_1_dev_split0_multiaccdoa_mic_gcc_model.h5",
}


def read_clip(path, audio_format):
    clip = create_clip([(0, 1, 0, 0, 0)], format=audio_format, sample_rate=24_000)
    return replace(clip, audio=soundfile.read(path, dtype="float32")[0], classes=CLASSES)


@pytest.mark.parametrize("audio_format", ["foa", "mic"])
def test_features_and_outputs_match_official_code(audio_format, shared, tmp_path):
    directory = shared / "data/checkpoints"
    clip = read_clip(shared / f"data/spatialscaper/bomb_shelter_seed001_{audio_format}.flac", audio_format)
    scaler = directory / "foa_scaler_third_party.npz" if audio_format == "foa" else None
    system = DcaseBaseline(weights=directory / CHECKPOINT_NAMES[audio_format], scaler=scaler)
    if system.fit:  # the expected MIC outputs are for the clip's own statistics
        clips = InMemoryClips([clip], tmp_path)
        clips.classes = CLASSES
        system.fit(clips)
    inputs = system.extract_for_predict(clip)
    (prediction,) = system.predict_batch([inputs])
    with np.load(directory / "expected_seed001.npz") as expected:
        features = inputs.analyses[0].features[:250].transpose(2, 0, 1)
        np.testing.assert_allclose(features, expected[f"{audio_format}_features_first_5s"], rtol=0, atol=1e-4)
        outputs = prediction.outputs.tracks.values.swapaxes(2, 3)
        np.testing.assert_allclose(outputs, expected[f"{audio_format}_output"], rtol=0, atol=1e-3)


def test_fine_tuned_weights_find_male_speech(shared):
    directory = shared / "data/checkpoints"
    system = DcaseBaseline(
        weights=directory / "third_party_finetuned_2024_foa.h5", scaler=directory / "foa_scaler_third_party.npz"
    )
    events = system.predict(read_clip(shared / "data/starss22/foa_excerpts/20_man_front.flac", "foa"))
    speech = events[(events.label == CLASSES[1]) & (events.onset < 5)]
    assert speech.onset.nunique() >= 45
    assert speech[["azimuth", "elevation"]].median().tolist() == pytest.approx([-87, -5], abs=3)
