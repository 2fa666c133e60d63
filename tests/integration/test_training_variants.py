"""Repeats, decoding parameters, and new mixtures for each epoch."""

import json

import pytest
from prediction_runs import execute_systems
from project import run_in_process

from seldbench import InputError

SETTINGS = {
    "catalogue": "check",
    "size": {"train_files_per_class": 2, "test_files_per_class": 1, "min_seconds": 0},
}
SEEDED_SYSTEM = """
def __init__(self):
    self.initial_weight = np.random.rand()

def extract_for_fit(self, clip):
    return {"seed": np.array([clip.seed % 1000])}

def fit(self, clips):
    import json
    record = {
        "seeds": [
            clips.seed,
            self.initial_weight,
            np.random.rand(),
            clips.map(lambda _: np.random.rand(), [0]),
            clips[0].seed,
            clips.extracted.column("seed").tolist(),
        ],
        "audio": [float(clips.with_epoch(epoch)[len(clips) - 1].audio.sum()) for epoch in (0, 1)],
        "is_epoch_0_the_same": clips.with_epoch(0) is clips,
    }
    with open("fits.jsonl", "a") as file:
        print(json.dumps(record), file=file)

def predict(self, clip):
    return loud(clip, azimuth=float(clip.audio[1000, 0]))
"""
DECODING_SYSTEM = """
decoding_params = ("scale", "shift")

def __init__(self, scale=1, shift=None, base=10):
    self.scale, self.shift, self.base = scale, shift, base
    self.doubled_scale = 2 * scale

def fit(self, clips):
    with open("fits.txt", "a") as file:
        print(self.base, self.scale, file=file)
    self.learned = self.base
    if self.shift is None:
        self.shift = 3

def predict(self, clip):
    return loud(clip, azimuth=self.learned * self.doubled_scale + self.shift)
"""
SAVE_AND_LOAD = """
def save(self, directory):
    (directory / "model").write_text(f"{self.learned} {self.shift}")

def load(self, directory):
    self.learned, self.shift = map(int, (directory / "model").read_text().split())
"""


def test_repeats_vary_every_training_seed_and_no_audio(project):
    entry = project.write_plugin("mine", SEEDED_SYSTEM)
    run = run_in_process(project.write_benchmark(entry | {"repeats": 2}, **SETTINGS))
    execute_systems(project.write_benchmark(entry, **SETTINGS))
    first, second, single = map(json.loads, (project.directory / "fits.jsonl").read_text().splitlines())
    assert first == single
    assert first["is_epoch_0_the_same"]
    assert all(one != other for one, other in zip(first["seeds"], second["seeds"], strict=True))
    assert first["audio"] == second["audio"]
    assert first["audio"][0] != first["audio"][1]
    assert [(system.name, system.repeat_of) for system in run.info.systems] == [("mine#1", "mine"), ("mine#2", "mine")]
    assert run.info.systems[0].prediction_digests == run.info.systems[1].prediction_digests


def test_name_of_a_repeat_cannot_be_that_of_another_system(project):
    benchmark = project.write_benchmark({"use": "ss-hist", "repeats": 2}, {"name": "ss-hist#2", "use": "ss-hist"})
    with pytest.raises(InputError, match="two systems are called 'ss-hist#2'"):
        run_in_process(benchmark)


@pytest.mark.parametrize("methods", ["", SAVE_AND_LOAD], ids=["pickled", "saved"])
def test_grid_over_decoding_params_trains_once_for_each_other_value(project, methods):
    entry = project.write_plugin("mine", DECODING_SYSTEM + methods)
    grid = {"base": [10, 20], "scale": [2, 3], "shift": [1, None]}
    result = execute_systems(project.write_benchmark(entry | {"grid": grid}, **SETTINGS))
    assert list(result.azimuths.values()) == [{41}, {43}, {61}, {63}, {81}, {83}, {121}, {123}]
    assert (project.directory / "fits.txt").read_text() == "10 1\n20 1\n"


def test_later_run_decodes_a_versioned_model_with_a_new_value(project):
    entry = project.write_plugin("mine", DECODING_SYSTEM + SAVE_AND_LOAD) | {"version": "1"}
    for params, expected_azimuth in ({"scale": 2}, 43), ({}, 23), ({"scale": 3}, 63):
        result = execute_systems(project.write_benchmark(entry | {"params": params}, **SETTINGS))
        assert list(result.azimuths.values()) == [{expected_azimuth}]
    assert (project.directory / "fits.txt").read_text() == "10 1\n"


def test_failure_in_fit_fails_all_variants_after_one_attempt(project):
    entry = project.write_plugin("mine", DECODING_SYSTEM.replace("self.learned = self.base", "raise ValueError('no')"))
    result = execute_systems(project.write_benchmark(entry | {"grid": {"scale": [2, 3]}}, **SETTINGS))
    assert list(result.failures) == ["mine[scale=2]", "mine[scale=3]"]
    assert (project.directory / "fits.txt").read_text() == "10 1\n"


def test_decoding_param_of_a_pickled_system_must_be_an_attribute(project):
    entry = project.write_plugin("mine", DECODING_SYSTEM.replace("self.scale, self.shift,", "_, self.shift,"))
    with pytest.raises(InputError, match=r"store the parameter as self\.scale"):
        run_in_process(project.write_benchmark(entry | {"params": {"scale": 2}}, **SETTINGS))
