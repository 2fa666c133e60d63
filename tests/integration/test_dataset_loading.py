"""`load_dataset` against the clips that `run` hands to a system, and in PyTorch workers."""

import pickle
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from project import run_in_process

from seldbench import InputError, load_dataset

CATALOGUE = """
edition: 2022
timelines: {random: {clips: 8, seconds: 3}, snr_db: 20}
splits:
  development:
    - {train: [3, 4], validation: 2, test: 1}
    - {train: [1, 4], validation: 3, test: 2}
"""


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalogue") / "soundscapes.yaml"
    path.write_text(CATALOGUE)
    return {"catalogue": str(path)}


def hash_clips(clips):
    return [sha256(clip.audio.tobytes()).hexdigest() for clip in clips]


class AudioRecorder:
    formats = ("foa",)
    sample_rate = 8000

    def __init__(self, directory):
        self.directory = Path(directory)

    def record_clips(self, split, clips):
        for clip in clips:
            (self.directory / f"{split}-{sha256(clip.audio.tobytes()).hexdigest()}").touch()

    def fit(self, clips):
        self.record_clips("train", clips)
        self.record_clips("validation", clips.validation)

    def predict(self, clip):
        self.record_clips("test", [clip])
        return pd.DataFrame()


def test_audio_equals_that_of_run(benchmark, tmp_path):
    source = {"use": f"{__file__}:AudioRecorder", "params": {"directory": str(tmp_path)}}
    assert run_in_process(benchmark | {"folds": 2, "systems": [source]}, tmp_path / "run").failures == {}
    for split in ("train", "validation", "test"):
        expected = {path.name.removeprefix(f"{split}-") for path in tmp_path.glob(f"{split}-*")}
        assert set(hash_clips(load_dataset(benchmark, split, fold=2, sample_rate=8000))) == expected


def test_epoch_changes_only_training_clips(benchmark):
    for split in ("train", "validation", "test"):
        clips = load_dataset(benchmark, split, fold=1)
        original = hash_clips(clips[:2])
        clips.set_epoch(3)
        copy = pickle.loads(pickle.dumps(clips))
        remixed = hash_clips(clips[:2])
        assert (remixed == original) == (split != "train")
        clips.set_epoch(0)
        assert (hash_clips(clips[:2]), hash_clips(copy[:2])) == (original, remixed)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_persistent_workers_follow_epoch(benchmark, start_method):
    torch = pytest.importorskip("torch")
    clips = load_dataset(benchmark, fold=1)
    loader = torch.utils.data.DataLoader(
        clips, batch_size=len(clips), num_workers=1, persistent_workers=True, multiprocessing_context=start_method
    )
    for epoch in (0, 1):
        clips.set_epoch(epoch)
        (batch,) = loader
        assert np.array_equal(batch.audio, [clip.audio for clip in clips])
        assert batch.events[-1].equals(clips[-1].events)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "valid"}, "did you mean 'validation'"),
        ({"fold": 3}, r"test folds \(1, 2\); got 3"),
        ({"condition": "noise"}, "condition cannot be 'noise'"),
        ({"sample_rate": 0}, "sample_rate must be a positive integer"),
    ],
)
def test_invalid_option_is_rejected(benchmark, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(benchmark, **options)
