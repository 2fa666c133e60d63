"""The sound banks in ../shared."""

from seldbench.scenes.sounds.bank import load_bank


def test_source_recordings_are_in_one_split(shared):
    bank = load_bank(shared / "data/sounds")
    train, test = ({sound.group for sound in bank.select_targets(split, None, 0)} for split in ("train", "test"))
    assert (len(bank.classes), len(bank.sounds), len(train & test)) == (13, 678, 0)
    assert bank.fingerprint == "e50d05277ece4c6f14c0"  # seeds the rendering, so it must not change
