import pickle

import numpy as np
import pytest
from experiment_cases import build_case, write_recordings


@pytest.mark.parametrize("kind", ["scenes", "soundscapes"])
def test_epoch_gives_reproducible_new_mixtures(tmp_path, kind):
    train = build_case(tmp_path, kind, {"train": {"layouts": [[0, 90]]}} if kind == "scenes" else {}).tasks[0].train
    later = train.with_epoch(2)
    assert train.with_epoch(0) is train
    assert later.with_epoch(0).fingerprint == train.fingerprint
    assert len({train.fingerprint, train.with_epoch(1).fingerprint, later.fingerprint}) == 3
    assert (later.clip_ids, later.duration, later.validation) == (train.clip_ids, train.duration, train.validation)
    copy = pickle.loads(pickle.dumps(train.with_epoch(1))).with_epoch(2)
    original, remixed, copied = (dataset.load_clip(0).rendering.audio for dataset in (train, later, copy))
    assert np.array_equal(remixed, copied)
    assert not np.array_equal(remixed, original)


def test_epoch_uses_only_sounds_of_training_folds(tmp_path):
    train = build_case(tmp_path, "soundscapes").tasks[0].train
    soundscapes = [source for epoch in range(1, 6) for source in train.with_epoch(epoch).sources]
    segments = [sound.segment for source in soundscapes for sound in source.scheduled_sounds]
    assert {soundscapes[0].bank.sounds[segment.sound_index].fold for segment in segments} == {3}


def test_epoch_keeps_recordings(tmp_path):
    write_recordings(tmp_path)
    train = build_case(tmp_path, "recordings").tasks[0].train
    assert train.with_epoch(3) is train
