"""Splits, fingerprints, sample rates and caching of sound banks."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sound_files import write_noise

from seldbench.scenes import audio
from seldbench.scenes.common import delimited_text
from seldbench.scenes.common.errors import ConfigError, DataError
from seldbench.scenes.sounds import bank as bank_module
from seldbench.scenes.sounds import synthetic
from seldbench.scenes.sounds.bank import load_bank


def select_files(bank, split, per_class=None):
    return {sound.file for sound in bank.select_targets(split, per_class, 0)}


def test_class_directories_get_seeded_split_by_file(bank_root):
    (bank_root / "cat/._0.wav").write_text("resource fork")
    bank = load_bank(bank_root, seed=1)
    assert bank.classes == ("cat", "dog")
    assert (len(select_files(bank, "train")), len(select_files(bank, "test"))) == (18, 6)
    assert not select_files(bank, "train") & select_files(bank, "test")
    assert (
        select_files(load_bank(bank_root, seed=1), "test")
        == select_files(bank, "test")
        != select_files(load_bank(bank_root, seed=2), "test")
    )
    assert all(bool(sound.events) == (sound.label != "general") for sound in bank.sounds)


def test_target_sample_is_stratified_by_fold(bank_root):
    targets = load_bank(bank_root).select_targets("train", 3, seed=0)
    assert sorted(sound.fold for sound in targets if sound.label == "dog") == [1, 2, 3]


@pytest.mark.parametrize("seed", range(4))
def test_identical_files_share_one_fold(bank_root, seed):
    for index in (1, 2, 3):
        shutil.copy(bank_root / "dog/0.wav", bank_root / f"dog/{index}.wav")
    assert (
        len(
            {sound.fold for sound in load_bank(bank_root, seed).sounds if sound.file < "dog/4" and sound.label == "dog"}
        )
        == 1
    )


def test_class_with_one_recording_is_rejected(bank_root):
    write_noise(bank_root / "owl/only.wav")
    with pytest.raises(DataError, match="class 'owl' is too small to split"):
        load_bank(bank_root)


def test_modified_sound_changes_fingerprint_and_samples(bank_root):
    before = load_bank(bank_root)
    write_noise(bank_root / "dog/0.wav", duration=0.5)
    after = load_bank(bank_root)
    assert after.fingerprint != before.fingerprint
    assert next(sound.length for sound in after.sounds if sound.file == "dog/0.wav") == 8000


@pytest.mark.parametrize("sample_rate", [8000, 24_000, 44_100, 48_000])
def test_sample_rate_changes_samples_and_fingerprint_but_not_split_or_times(bank_root, sample_rate):
    default_bank, bank = load_bank(bank_root), load_bank(bank_root, sample_rate=sample_rate)
    assert (default_bank.sample_rate, bank.sample_rate) == (16_000, sample_rate)
    assert bank.fingerprint != default_bank.fingerprint
    assert {len(bank.read_samples(sound)) for sound in bank.sounds} == {3 * sample_rate // 10}
    assert [sound.fold for sound in bank.sounds] == [sound.fold for sound in default_bank.sounds]
    assert [sound.events for sound in bank.sounds] == [sound.events for sound in default_bank.sounds]
    assert pickle.loads(pickle.dumps(bank)) == bank


def test_synthetic_bank_has_same_sounds_at_higher_rate(tmp_path, monkeypatch):
    monkeypatch.setenv("SELDBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(synthetic, "FILES_PER_CLASS", 1)
    default_bank, bank = load_bank(), load_bank(sample_rate=32_000)
    assert default_bank.fingerprint == "synthetic-1" != bank.fingerprint
    for default_sound, sound in zip(default_bank.sounds, bank.sounds, strict=True):
        expected = default_bank.read_samples(default_sound)
        np.testing.assert_allclose(bank.read_samples(sound)[::2], expected, atol=1e-3)


@pytest.mark.parametrize("sample_rate", [7999, 48_001])
def test_unsupported_sample_rate_is_rejected(sample_rate):
    with pytest.raises(ConfigError, match=f"sample_rate .* got {sample_rate}"):
        load_bank(sample_rate=sample_rate)


def test_audio_sharing_follows_content_and_not_directory_name(bank_root, nigens):
    assert load_bank().audio_sharing == "allowed"
    assert load_bank(nigens).audio_sharing == "forbidden"
    assert load_bank(bank_root.rename(bank_root.with_name("NIGENS"))).audio_sharing == "opt-in"


def test_cache_key_covers_resampler_and_table_reader():
    for module in (audio, delimited_text, bank_module):
        assert any(map(Path(module.__file__).is_relative_to, bank_module.SOURCE_DEPENDENCIES))
