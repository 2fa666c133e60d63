"""Failing systems, interrupted runs, write errors and lost cluster workers."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock
from project import COMMAND, assert_same_tables, run_in_process, wait_until

from seldbench import InputError, open_run

LOGGING_SYSTEM = """
    call_count = 0
    def extract_for_fit(self, clip): return {"azimuth": clip.events["azimuth"].to_numpy()}
    def fit(self, clips): self.offset = sum(clips.map(abs, [-1, 2])) + clips.extracted.column("azimuth").mean()
    def predict(self, clip):
        with open("calls.log", "a") as log:
            print(clip.name, file=log)
        self.call_count += 1
        if str(self.call_count) == os.environ.get("BLOCKING_CALL"):
            time.sleep(600)
        return loud(clip, self.offset + np.random.uniform(-90, 90))
"""
MULTI_SHARD_CLIP_COUNT = 36
CLIP_LOCATION = r"(?s)on clip_\w+ \(scene \d, \w+/\d+\): .*"


def count_calls():
    return len(Path("calls.log").read_text().splitlines()) if Path("calls.log").exists() else 0


@pytest.fixture
def multi_shard_benchmark(project):
    """Its test clips last 40 s or more, so a shard has at most 10."""
    project.write_file("scenes.yaml", "test: [{layouts: [[0], [20], [40], [60]]}]\ntrain: [{layouts: [[0]]}]")
    size = {"train_files_per_class": 1, "test_files_per_class": 1, "min_seconds": 40}
    return project.write_benchmark(project.write_plugin("mine", LOGGING_SYSTEM), size=size, metrics="blockwise")


def test_exceptions_fail_only_their_system(project):
    cases = {
        "raises": ("def predict(self, clip): return 1 / 0", 'ZeroDivisionError.*raises.py", line'),
        "exits": ("def predict(self, clip): raise SystemExit(0)", "SystemExit"),
        "invalid": ("def predict(self, clip): return 'dog'", "DataFrame"),
        "late": ("n = 0\ndef predict(self, clip):\n self.n += 1; assert self.n < 40; return loud(clip)", "Assertion"),
    }
    entries = [project.write_plugin(name, body) for name, (body, _) in cases.items()]
    result = run_in_process(
        project.write_benchmark(
            *entries, project.write_plugin("good", "def predict(self, c): return loud(c)"), metrics="blockwise"
        )
    )
    assert set(result.summary["system"]) == set(result.scenes["system"]) == {"good"}
    for name, (_, pattern) in cases.items():
        assert re.match(CLIP_LOCATION + pattern, result.failures[name])


def test_crashes_and_timeouts_fail_only_their_system(project):
    entries = [
        project.write_plugin("hangs", "def predict(self, clip): time.sleep(600)") | {"time_limit": 3},
        project.write_plugin("crashes", "def predict(self, clip): __import__('ctypes').string_at(0)"),
        project.write_plugin("exits", "def fit(self, clips): os._exit(7)\ndef predict(self, clip): ..."),
        project.write_plugin("prints", "def predict(self, clip):\n print('hello'); return loud(clip)"),
    ]
    benchmark = project.write_benchmark(*entries, metrics="blockwise")
    completed = project.run_command("run", benchmark, "--out", "out", "--no-report")
    assert completed.returncode == 1
    result = open_run("out")
    assert set(result.summary["system"]) == {"prints"}
    assert re.match(CLIP_LOCATION + 'time limit of 3 s.*hangs.py", line', result.failures["hangs"])
    assert re.match(CLIP_LOCATION + 'Segmentation.*crashes.py", line', result.failures["crashes"])
    assert result.failures["exits"] == "in fit: its process exited with status 7"
    assert set(re.findall(r"FAILED (\w+)", completed.stdout)) == {"hangs", "crashes", "exits"}


def test_system_edited_during_its_run_fails(project):
    body = "def predict(self, clip):\n with open('mine.py', 'a') as file: print(file=file)\n return loud(clip)"
    result = run_in_process(project.write_benchmark(project.write_plugin("mine", body)), report=True)
    assert "changed during the run" in result.failures["mine"]
    assert result.read_references()["clip"].nunique() > 0
    assert "changed during the run" in (result.folder / "report.html").read_text()


def test_locked_run_directory_is_rejected(project):
    Path("out").mkdir()
    with FileLock("out/.lock"), pytest.raises(InputError, match="another run"):
        run_in_process(project.write_benchmark("fullstream"), "out")


def test_run_resumes_after_signals(multi_shard_benchmark):
    benchmark = multi_shard_benchmark
    command = [COMMAND, "run", benchmark, "--out", "out", "--jobs", "1"]
    options = {
        "stderr": subprocess.PIPE,
        "text": True,
        "preexec_fn": partial(signal.signal, signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    }
    for signal_number, call_count in ((signal.SIGKILL, 25), (signal.SIGINT, 10)):
        threshold = count_calls() + call_count
        with subprocess.Popen(command, env=os.environ | {"BLOCKING_CALL": str(call_count)}, **options) as process:
            wait_until(lambda: count_calls() == threshold)  # noqa: B023
            process.send_signal(signal_number)
            assert "Traceback" not in process.communicate()[1]  # it returns once the workers have exited too
        with pytest.raises(InputError, match="unfinished"):
            open_run("out")
    previous_count = count_calls()
    run_in_process(benchmark, "out")
    assert 0 < count_calls() - previous_count < MULTI_SHARD_CLIP_COUNT
    assert_same_tables("out", run_in_process(benchmark, "uninterrupted", fresh=True).folder)


def test_run_resumes_after_write_error(project):
    benchmark = project.write_benchmark(project.write_plugin("mine", "def predict(self, clip): return loud(clip)"))
    expected = run_in_process(benchmark, "expected")
    command = ["sh", "-c", 'ulimit -f 40 && exec "$@"', "sh", COMMAND, "run", benchmark, "--out", "out", "--jobs", "0"]
    completed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert completed.returncode == 2
    assert "too large" in completed.stderr
    assert "Traceback" not in completed.stderr
    assert_same_tables(expected.folder, run_in_process(benchmark, "out").folder)


def test_cluster_repeats_the_work_of_a_lost_worker(multi_shard_benchmark, cluster):
    """The first Dask worker is a process, which is killed in its second shard. Its replacement is in this process."""
    options = ["--nthreads", "1", "--no-nanny", "--host", "127.0.0.1", "--no-dashboard"]
    command = [Path(sys.executable).with_name("dask"), "worker", cluster.scheduler_address, *options]
    command += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"BLOCKING_CALL": "15"}

    def replace_worker():
        try:
            wait_until(lambda: count_calls() == 15)
        finally:
            dask_worker.kill()
            cluster.scale(1)

    with (
        subprocess.Popen(command, cwd="/", env=environment, stderr=subprocess.DEVNULL) as dask_worker,
        ThreadPoolExecutor() as executor,
    ):
        replacement = executor.submit(replace_worker)
        run_in_process(multi_shard_benchmark, "out", jobs=1, scheduler=cluster.scheduler_address)
        replacement.result()
    assert count_calls() > MULTI_SHARD_CLIP_COUNT
    assert_same_tables("out", run_in_process(multi_shard_benchmark, "local", fresh=True).folder)
