import numpy as np
import pandas as pd
import pytest
import soundfile
from experiment_cases import build_case, write_recordings, write_tone_bank

from seldbench.scenes.common.errors import ConfigError, InputError

HALL = {"size": [8, 6, 3], "rt60": 0.2, "distance": 2}


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    return write_tone_bank(tmp_path_factory.mktemp("tones"))


@pytest.mark.parametrize("kind", ["soundscapes", "recordings"])
def test_condition_has_task_for_each_fold_and_keeps_clip_ids(tmp_path, sounds, kind):
    write_recordings(tmp_path)
    settings = {"conditions": {"azimuth_error": 10, "count_error": 1, "diffuse_noise": 0}}
    settings |= {"sounds": sounds} if kind == "soundscapes" else {}
    experiment = build_case(tmp_path, kind, **settings)
    names = ["azimuth_error=10", "count_error=+1", "diffuse_noise=0"]
    assert [condition.name for condition in experiment.conditions] == names
    assert [task.condition for task in experiment.tasks] == np.repeat(["baseline", *names], 2).tolist()
    for task, baseline in zip(experiment.tasks[2:], experiment.baseline_tasks * 3, strict=True):
        assert task.test.clip_ids == baseline.test.clip_ids
        assert task.train is baseline.train
        assert task.fingerprint != baseline.fingerprint
        has_baseline_file_name = task.test.load_clip(0).file_stem == baseline.test.load_clip(0).file_stem
        assert has_baseline_file_name == (task.perturbation is not None)
    first_fold = build_case(tmp_path, kind, **settings, folds=1)
    assert first_fold.conditions[0].fingerprint == experiment.tasks[2].fingerprint
    assert first_fold.conditions[0].fingerprint != experiment.conditions[0].fingerprint


@pytest.mark.parametrize(
    ("audio_format", "channel_count", "level_channel_count"),
    [("foa", 4, 1), ("mic", 4, 4), ("stereo", 2, 2), ("binaural", 2, 2)],
)
def test_noise_on_recording_has_requested_snr(tmp_path, audio_format, channel_count, level_channel_count):
    write_recordings(tmp_path, audio_format, channel_count)
    experiment = build_case(tmp_path, "recordings", format=audio_format, folds=1, conditions={"diffuse_noise": 10})
    clean, noisy = (task.test.load_clip(0).rendering for task in experiment.tasks)
    noise = (noisy.audio - clean.audio)[:, :level_channel_count]
    assert noisy.sample_rate == 24_000
    assert 10 * np.log10(0.1**2 / noise.var()) == pytest.approx(10, abs=0.2)
    assert np.square(np.abs(np.fft.rfft(noise[:, 0])))[18_000:].sum() > 0.01 * len(noise) * np.square(noise[:, 0]).sum()
    pd.testing.assert_frame_equal(noisy.truth.to_dataframe(), clean.truth.to_dataframe())


@pytest.mark.parametrize("kind", ["scenes", "soundscapes"])
def test_foa_room_condition_equals_benchmark_in_that_room(tmp_path, sounds, kind):
    settings = {"sounds": sounds, "format": "foa"}
    tasks = build_case(tmp_path, kind, **settings, conditions={"rooms": {"hall": HALL}}).tasks
    task = next(task for task in tasks if task.condition == "room=hall")
    expected = build_case(tmp_path, kind, **settings, room=HALL).tasks[0]
    assert task.train.fingerprint == expected.train.fingerprint
    assert task.test.fingerprint == expected.test.fingerprint
    assert task.test.fingerprint != tasks[0].test.fingerprint
    assert np.array_equal(task.test.load_clip(0).rendering.audio, expected.test.load_clip(0).rendering.audio)


def test_bare_file_is_measured_foa_room(tmp_path, sounds):
    soundfile.write(tmp_path / "room.wav", [[0.5, 0, 0, 0.5]], 16_000)
    experiment = build_case(tmp_path, "soundscapes", sounds=sounds, conditions={"rooms": {"a": "room.wav"}})
    assert experiment.conditions[0].description == "Trained and tested with the room of room.wav."


@pytest.mark.parametrize(
    ("kind", "conditions", "message"),
    [
        ("recordings", {"head_rotation": True}, "conditions.head_rotation: .*is recorded"),
        ("recordings", {"rooms": {"hall": HALL}}, "conditions.rooms: .*is recorded"),
        ("soundscapes", {"head_rotation": True}, "conditions.head_rotation: .*no single layout"),
        ("soundscapes", {"rooms": {"hall": {"file": "a.sofa", "clockwise": True}}}, "hall: .*the format is foa"),
        ("soundscapes", {"rooms": {"hall": HALL | {"distance": 9}}}, "conditions: .*9 m is outside"),
    ],
)
def test_inapplicable_condition_is_rejected_with_reason(tmp_path, sounds, kind, conditions, message):
    write_recordings(tmp_path)
    with pytest.raises(ConfigError, match=message):
        build_case(tmp_path, kind, conditions=conditions, **({} if kind == "recordings" else {"sounds": sounds}))


def test_only_declared_folds_are_kept_whole(tmp_path):
    (tmp_path / "sounds").mkdir()
    (tmp_path / "annotations").mkdir()
    index_path = write_tone_bank(tmp_path / "sounds") / "index.csv"
    for fold in range(1, 6):
        header = "sound_event_recording,start_time,end_time,ele,azi,dist"
        (tmp_path / "annotations" / f"split{fold}_1.csv").write_text(f"{header}\nknock,1,2,0,0,1")
    catalogue_keys = {"timelines": {"annotations": "annotations"}}
    with pytest.raises(InputError, match="annotations have 5 folds"):
        build_case(tmp_path, "soundscapes", catalogue_keys, sounds="sounds")
    pd.read_csv(index_path).drop(columns="fold").to_csv(index_path, index=False)
    assert build_case(tmp_path, "soundscapes", catalogue_keys, sounds="sounds").metadata["fold"].tolist() == [1, 2]
