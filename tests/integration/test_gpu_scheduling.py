"""Scheduling on GPUs and Dask workers. The GPUs are fake: a script stands in for nvidia-smi."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from prediction_runs import execute_systems
from project import wait_until

CATALOGUE = "test: [{layouts: [[45]]}]\ntrain: [{layouts: [[0]]}]"
LOGGING = """
def log(self, method, **values):
    import json
    with open("calls.jsonl", "a") as file:
        record = {"method": method, "pid": os.getpid(), "gpu": os.environ.get("CUDA_VISIBLE_DEVICES")}
        print(json.dumps(record | values), file=file)
"""
NETWORK = """
uses_gpu, batch_size = True, 4

def __init__(self, max_batch_size=4):
    self.max_batch_size = max_batch_size

def extract_for_predict(self, clip):
    self.log("extract_for_predict")
    return {"audio": clip.audio, "transposed": clip.audio.T, "empty": np.zeros(0)}

def predict_batch(self, inputs):
    import gpu_only_module
    self.log("predict_batch", size=len(inputs), limit=self.max_batch_size)
    levels = [float(item["audio"][:, 0].std() - item["transposed"][1].std()) for item in inputs]
    for item in inputs:
        item["audio"][:] = 0
    if len(inputs) > self.max_batch_size:
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
    return [level + gpu_only_module.OFFSET for level in levels]

def decode_prediction(self, output, clip):
    self.log("decode_prediction")
    return loud(clip, 10 * output)
"""
CONCURRENT_FIT = """
uses_gpu, gpu_memory_gb = {uses_gpu}, {memory}

def fit(self, clips):
    self.log("start")
    while Path("calls.jsonl").read_text().count('"start"') < {fit_count}:
        time.sleep(0.02)
    self.azimuth = sum(clips.map(abs, [-1, 2])) + clips.seed % 90
    self.log("end")

def predict(self, clip):
    return loud(clip, self.azimuth)
"""


@pytest.fixture(autouse=True)
def small_project(project):
    project.write_file("scenes.yaml", CATALOGUE)
    project.write_file("gpu_only_module.py", "OFFSET = 0")


@pytest.fixture
def install_gpus(project, monkeypatch):
    def install_script(*memory_sizes_gb):
        lines = [f"echo {size * 1024}" for size in memory_sizes_gb]
        project.write_file("bin/nvidia-smi", "\n".join(["#!/bin/sh", *lines])).chmod(0o755)
        monkeypatch.setenv("PATH", str(project.directory / "bin"), prepend=os.pathsep)
        for name in ("CUDA_VISIBLE_DEVICES", "SELDBENCH_DEVICE"):
            monkeypatch.delenv(name, raising=False)

    return install_script


def pop_calls():
    calls = list(map(json.loads, Path("calls.jsonl").read_text().splitlines()))
    Path("calls.jsonl").unlink()
    return calls


def get_values(calls, method, key):
    return [call[key] for call in calls if call["method"] == method]


def test_one_process_predicts_for_all_workers_with_the_results_of_no_gpu(project, install_gpus):
    install_gpus(16)
    entry = project.write_plugin("mine", LOGGING + NETWORK) | {"version": "1"}
    benchmark = project.write_benchmark(entry, conditions={"diffuse_noise": [10, 20]})  # three shards
    gpu_result = execute_systems(benchmark, jobs=2)
    calls = pop_calls()
    (gpu_pid,) = set(get_values(calls, "predict_batch", "pid"))
    assert set(get_values(calls, "predict_batch", "gpu")) == {"0"}
    assert sorted(get_values(calls, "predict_batch", "size")) == [1] * 3 + [4] * 6
    for method in ("extract_for_predict", "decode_prediction"):
        assert len(set(get_values(calls, method, "pid")) - {gpu_pid}) == 2
        assert gpu_pid not in get_values(calls, method, "pid")

    project.write_file("gpu_only_module.py", "OFFSET = 0  # only the GPU's process has imported this module")
    assert execute_systems(benchmark) == gpu_result
    assert len(get_values(pop_calls(), "predict_batch", "size")) == 9


@pytest.mark.parametrize("jobs", [0, 1])
def test_exhausted_memory_halves_the_batch_or_fails_that_system(project, install_gpus, jobs):
    install_gpus(16)
    entry = project.write_plugin("mine", LOGGING + NETWORK) | {"grid": {"max_batch_size": [0, 1, 4]}}
    result = execute_systems(project.write_benchmark(entry), jobs=jobs)
    assert list(result.failures) == ["mine[max_batch_size=0]"]
    assert re.match(r"on clip_\w+ \(.*\): RuntimeError: CUDA out of memory", result.failures["mine[max_batch_size=0]"])
    calls = pop_calls()
    sizes = {limit: [call["size"] for call in calls if call.get("limit") == limit] for limit in (0, 1, 4)}
    assert sizes == {0: [4, 2, 1], 1: [4, 2] + [1] * 9, 4: [4, 4, 1]}
    assert result.digests["mine[max_batch_size=1]"] == result.digests["mine[max_batch_size=4]"]


def test_crash_of_the_gpu_process_fails_only_its_system(project, install_gpus):
    install_gpus(16)
    crashing = project.write_plugin("crashes", "uses_gpu = True\ndef predict(self, clip): os._exit(7)")
    working = project.write_plugin("works", "uses_gpu = True\ndef predict(self, clip): return loud(clip)")
    result = execute_systems(project.write_benchmark(crashing, working), jobs=2)
    assert list(result.failures) == ["crashes"]
    assert re.fullmatch(r"on clip_\w+ \(.*\): its process exited with status 7", result.failures["crashes"])


@pytest.mark.parametrize(("memory_sizes", "memory", "expected_gpus"), [([16, 16], None, {"0", "1"}), ([16], 7, {"0"})])
def test_two_of_three_repeats_train_at_once(project, install_gpus, memory_sizes, memory, expected_gpus):
    install_gpus(*memory_sizes)
    entry = project.write_plugin("mine", LOGGING + CONCURRENT_FIT.format(uses_gpu=True, memory=memory, fit_count=2))
    result = execute_systems(project.write_benchmark(entry | {"repeats": 3, "fit_time_limit": 60}), jobs=3)
    calls = pop_calls()
    assert not result.failures
    assert [call["method"] for call in calls[:3]] == ["start", "start", "end"]
    assert len(calls) == 6
    assert {call["gpu"] for call in calls[:2]} == expected_gpus


def test_failure_in_parallel_training_fails_only_its_system(project, install_gpus):
    install_gpus(16, 16)
    body = LOGGING + CONCURRENT_FIT.format(uses_gpu=True, memory=None, fit_count=2)
    entries = (
        project.write_plugin("crashes", body.replace('self.log("end")', "os._exit(7)")),
        project.write_plugin("works", body),
    )
    result = execute_systems(project.write_benchmark(*(entry | {"fit_time_limit": 60} for entry in entries)), jobs=1)
    assert result.failures == {"crashes": "in fit: its process exited with status 7"}
    assert len(get_values(pop_calls(), "start", "pid")) == 2


def test_interrupt_kills_all_parallel_fits(project, install_gpus):
    install_gpus(16, 16)
    body = LOGGING + CONCURRENT_FIT.format(uses_gpu=True, memory=None, fit_count=2)
    interrupt = f"clips.seed or os.kill({os.getpid()}, {int(signal.SIGUSR1)}); time.sleep(600)"
    entry = project.write_plugin("mine", body.replace('self.log("end")', interrupt))
    previous_handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            execute_systems(project.write_benchmark(entry | {"repeats": 3, "fit_time_limit": 60}), jobs=1)
    finally:
        signal.signal(signal.SIGUSR1, previous_handler)
    assert list(map(psutil.pid_exists, get_values(pop_calls(), "start", "pid"))) == [False, False]


def test_repeats_train_at_once_on_dask_workers_with_the_results_of_one_process(project, cluster):
    cluster.scale(2)
    wait_until(lambda: len(cluster.scheduler.workers) == 2)
    entry = project.write_plugin("mine", LOGGING + CONCURRENT_FIT.format(uses_gpu=False, memory=None, fit_count=3))
    benchmark = project.write_benchmark(entry | {"repeats": 3, "fit_time_limit": 60})
    result = execute_systems(benchmark, jobs=1, scheduler=cluster.scheduler_address)
    assert not result.failures
    assert result == execute_systems(benchmark)


def test_fit_on_a_lost_dask_worker_is_repeated(project, cluster):
    cluster.scale(1)
    wait_until(lambda: len(cluster.scheduler.workers) == 1)
    body = LOGGING + CONCURRENT_FIT.format(uses_gpu=False, memory=None, fit_count=3)
    benchmark = project.write_benchmark(project.write_plugin("mine", body) | {"repeats": 2, "fit_time_limit": 60})

    def replace_worker():
        wait_until(lambda: Path("calls.jsonl").exists() and Path("calls.jsonl").read_text().count("start") == 2)
        cluster.sync(cluster.scheduler.remove_worker, *cluster.scheduler.workers, stimulus_id="test", close=False)
        cluster.scale(2)

    with ThreadPoolExecutor() as executor:
        replacement = executor.submit(replace_worker)
        assert not execute_systems(benchmark, jobs=1, scheduler=cluster.scheduler_address).failures
        replacement.result()
    assert len(get_values(pop_calls(), "start", "pid")) == 3
