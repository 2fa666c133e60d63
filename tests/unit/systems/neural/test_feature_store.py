"""The on-disk store of training features."""

import numpy as np
import pytest
from neural_cases import InMemoryClips, create_clip

from seldbench.systems.neural import feature_store
from seldbench.systems.neural.feature_store import FeatureStore
from seldbench.systems.neural.recipes import SIZES


def test_chunks_stay_within_one_clip_and_align_with_targets(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_store, "MAX_SHARD_COUNT", 2)
    clips = [create_clip([(0.1, 0.2, index % 2, 0, 0)], seconds) for index, seconds in enumerate((1, 0.3, 2))]
    extractor = SIZES["small"].joint.extractor
    store = FeatureStore.from_clips(InMemoryClips(clips, tmp_path), extractor, 20, tmp_path)
    first, short, last = map(extractor.compute_features, clips)
    expected = np.concatenate([first, short, short[:4], last])  # the short clip is repeated from 16 to 20 frames

    starts = store.sample_chunk_starts(np.random.default_rng(0), 2000, 20)
    assert set(starts) == {*range(32), 51, *range(71, 153)}
    assert store.list_chunk_starts(40).tolist() == [0, 71, 111]
    assert (store.read_chunks(starts[:50], 20) == expected.astype(np.float16)[starts[:50, None] + np.arange(20)]).all()
    assert np.flatnonzero(store.targets[:, 0, 0] == 1).tolist() == [56, 57, 58, 59, 60]
    assert store.mean == pytest.approx(expected.mean(axis=0), abs=1e-3)
    assert store.deviation == pytest.approx(expected.std(axis=0), abs=1e-3)
