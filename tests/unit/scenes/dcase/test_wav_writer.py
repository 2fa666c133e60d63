"""The encoding and gain of written WAV files."""

import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

from seldbench.scenes.dcase.wav_writer import SCENE_GAIN, write_wav_file

NOISE = np.random.default_rng(0).uniform(-1, 1, (800, 2)).astype(np.float32)


@pytest.mark.parametrize("peak", [0, 2, 164, 32767])
def test_16_bit_recording_is_written_sample_for_sample(tmp_path, peak):
    samples = np.rint(NOISE * peak).astype("<i2")
    write_wav_file(tmp_path / "a.wav", samples / np.float32(32768), 24000)
    with wave.open(str(tmp_path / "a.wav")) as file:
        assert file.readframes(800) == samples.tobytes()


@pytest.mark.parametrize("peak", [1e-6, 1e-3, 1.2])
def test_audio_that_16_bits_would_distort_is_written_as_float(tmp_path, peak):
    write_wav_file(tmp_path / "a.wav", NOISE * peak, 24000)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "a.wav", dtype="float32")[0], NOISE * peak)


@pytest.mark.parametrize(("peak", "subtype"), [(2, "PCM_16"), (200, "PCM_16"), (300, "FLOAT")])
def test_gain_is_independent_of_peak(tmp_path, peak, subtype):
    audio = NOISE * 3**0.5
    audio[0] = peak
    write_wav_file(tmp_path / "a.wav", audio, 16000, SCENE_GAIN)
    assert soundfile.info(tmp_path / "a.wav").subtype == subtype
    assert soundfile.read(tmp_path / "a.wav")[0] == pytest.approx(audio / 256, abs=0.5 / 32768)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_disk_full_error_names_the_wav_file():
    with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
        write_wav_file(Path("/dev/full"), NOISE, 16000, SCENE_GAIN)
