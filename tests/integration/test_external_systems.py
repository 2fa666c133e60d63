"""Commands, and the files that `render` writes for them."""

import sys

import numpy as np
import pytest

from seldbench.benchmark import InputError, render
from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder import build_experiment
from seldbench.scenes.clip import Clip
from seldbench.scenes.dcase.wav_writer import SCENE_GAIN
from seldbench.systems.external import Command


def create_clip(amplitude, **info):
    audio = np.random.default_rng(0).uniform(-amplitude, amplitude, (800, 2)).astype(np.float32)
    return Clip(classes=("dog",), name="a", audio=audio, sample_rate=24000, blocks=np.empty((0, 2)), **info)


def load_all_audio(benchmark):
    (task,) = build_experiment(load_benchmark(benchmark)).tasks
    return {source.name: source.load_audio()[0] for source in (*task.train.sources, *task.test.sources)}


def test_command_failure_mentions_float_inputs():
    script = "import sys, wave; wave.open(sys.argv[1] + '/a.wav')"
    with pytest.raises(InputError, match="inputs were 32-bit float WAV files"):
        Command([sys.executable, "-c", script]).predict_batch([create_clip(1e-6)])


@pytest.mark.parametrize(("is_scored_by_frames", "expected_offset"), [(False, 0.015), (True, 0.1)])
def test_command_gets_dataset_gain_and_returns_scores(is_scored_by_frames, expected_offset):
    script = """
import pathlib, sys, wave
wave.open(sys.argv[1] + '/a.wav')  # fails on float samples, which this amplitude needs without the gain
pathlib.Path(sys.argv[2], 'a.csv').write_text('onset,offset,label,azimuth,score\\n0,0.015,dog,0,0.5')
"""
    clip = create_clip(100, wav_gain=SCENE_GAIN, is_scored_by_frames=is_scored_by_frames)
    (events,) = Command([sys.executable, "-c", script]).predict_batch([clip])
    assert events[["offset", "score"]].to_numpy().tolist() == [[expected_offset, 0.5]]


@pytest.mark.parametrize("edition", [2019, 2024])
def test_rendered_foa_is_read_back_with_same_samples(project, edition):
    catalogue = f"""
        edition: {edition}
        timelines: {{random: {{clips: 4, seconds: 6, overlap: 1}}}}
        splits: {{development: [{{train: 1, test: 2}}]}}
    """
    project.write_file("own.yaml", catalogue)
    benchmark = project.write_benchmark("ss-hist", catalogue="own.yaml", size={})
    render(benchmark, "clips", jobs=0, progress=False)
    expected = load_all_audio(benchmark)
    project.write_file("own.yaml", catalogue.replace("timelines:", "#"))
    benchmark = project.write_benchmark("ss-hist", catalogue="own.yaml", recordings="clips", size={})
    recordings = load_all_audio(benchmark)
    assert len(recordings) == 2  # the training and the test fold, of four
    for name, audio in recordings.items():
        np.testing.assert_allclose(audio, expected[name], rtol=0, atol=1 / 32768)
