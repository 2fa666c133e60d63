"""Errors in the audio of a bank."""

import numpy as np
import pytest
import soundfile
from sound_files import write_two_tones

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.sounds.bank import load_bank


def test_invalid_sounds_are_reported_in_one_error(bank_root):
    (bank_root / "cat/0.wav").write_text("not audio")
    (bank_root / "cat/1.wav").write_bytes(b"")
    soundfile.write(bank_root / "cat/2.wav", np.zeros(0), 16000)
    soundfile.write(bank_root / "cat/3.wav", np.full(900, 0.25), 16000)
    soundfile.write(bank_root / "cat/4.wav", np.full(900, np.nan), 16000, "FLOAT")
    soundfile.write(bank_root / "cat/5.wav", np.arange(601_000) % 2 / 2, 1000)
    (bank_root / "dog/0.wav.txt").write_text("0\t0.1\n")
    with pytest.raises(DataError) as raised:
        load_bank(bank_root)
    causes = [
        "0.wav: not readable",
        "1.wav: the file is empty",
        "2.wav: the sound is empty",
        "3.wav: the sound is silent",
    ]
    for cause in [
        *causes,
        "4.wav: some samples",
        "5.wav: the duration of 601 s exceeds the limit",
        "dog/1.wav.txt: is missing, although class",
    ]:
        assert cause in str(raised.value)


def test_out_of_band_sound_or_class_is_rejected(bank_root):
    write_two_tones(bank_root / "dog/0.wav", 11000, 0.9)
    assert load_bank(bank_root).classes == ("cat", "dog")
    write_two_tones(bank_root / "dog/0.wav", 11000, 0.98)
    with pytest.raises(DataError, match=r"dog/0\.wav: 98% of the energy is above 8 kHz"):
        load_bank(bank_root)
    for index in range(8):
        write_two_tones(bank_root / f"dog/{index}.wav", 11000 + 100 * index, 0.6)
    with pytest.raises(DataError, match="every sound of class 'dog' has most of its energy above 8 kHz"):
        load_bank(bank_root)


def test_bandwidth_limit_follows_sample_rate(bank_root):
    write_two_tones(bank_root / "dog/0.wav", 11000, 0.98)
    with pytest.raises(DataError, match=r"above 10 kHz.*set a higher `sample_rate`"):
        load_bank(bank_root, sample_rate=20_000)
    bank = load_bank(bank_root, sample_rate=24_000)
    samples = bank.read_samples(next(sound for sound in bank.sounds if sound.file == "dog/0.wav"))
    assert np.abs(np.fft.rfft(samples)).argmax() * 24_000 / len(samples) == 11000


def test_nigens_bandwidth_is_validated_only_below_default_rate(nigens):
    write_two_tones(nigens / "alarm/a+1.wav", 11000, 0.98)
    assert load_bank(nigens).classes == ("alarm", "scream")
    with pytest.raises(DataError, match="class 'alarm' has most of its energy above 4 kHz"):
        load_bank(nigens, sample_rate=8000)
