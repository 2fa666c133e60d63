"""Timeouts, process cleanup, threading defaults, Dask path validation and read-only installations."""

import ctypes
import faulthandler
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
from paths import REPOSITORY
from project import wait_until

from seldbench.benchmark import cli
from seldbench.benchmark.execution.worker_context import SystemExecutionError, get_worker_context, monitor_system_call
from seldbench.benchmark.execution.worker_pool import ExecutionBackend
from seldbench.benchmark.execution.worker_process import WorkerProcess
from seldbench.scenes.common.errors import InputError
from seldbench.scenes.common.filesystem import get_cache_directory

START_DESCENDANTS = """
import ctypes, os, signal, subprocess, time
from pathlib import Path

if not (fork_pid := os.fork()):  # inherits the worker's pipes, as a forked pool does
    os.setsid()
    ctypes.PyDLL(None).sleep(600)
    os._exit(0)
# An orphan in a session of its own. On Linux it is found even without the environment.
environment = {} if os.uname().sysname == "Linux" and clear_environment else None
command = ["/bin/sh", "-c", "/bin/sleep 600 >/dev/null & echo $!"]
daemon_pid = int(subprocess.check_output(command, env=environment, start_new_session=True))
Path("pids.tmp").write_text(f"{os.getppid()} {os.getpid()} {fork_pid} {daemon_pid}")
Path("pids.tmp").rename("pids")
"""


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def assert_processes_exit(pid_file):
    pids = list(map(int, pid_file.read_text().split()))
    assert len(pids) == 4
    wait_until(lambda: not any(map(is_alive, pids)))


def create_monitored_task(function, timeout=None):
    def run_task():
        with monitor_system_call("mine", "on clip 1", timeout):
            return function()

    return run_task


@pytest.fixture
def worker(tmp_path):
    with closing(WorkerProcess(tmp_path)) as worker:
        yield worker


@pytest.mark.parametrize(
    "blocking_call",
    [
        pytest.param(lambda: ctypes.PyDLL(None).sleep(600), id="holds-gil"),
        pytest.param(lambda: os.kill(os.getpid(), signal.SIGSTOP), id="stops-process"),
        pytest.param(lambda: os.killpg(0, signal.SIGSTOP), id="stops-process-group"),
        pytest.param(lambda: faulthandler.cancel_dump_traceback_later() or time.sleep(600), id="cancels-faulthandler"),
    ],
)
def test_blocked_plugin_times_out(worker, blocking_call):
    with pytest.raises(SystemExecutionError, match=r"on clip 1: no response within the time limit of 0\.1 s"):
        worker.call(create_monitored_task(blocking_call, timeout=0.1))


def test_timeout_restarts_for_identical_calls(worker):
    task = create_monitored_task(lambda: time.sleep(0.05) or 1, timeout=1)
    assert worker.call(lambda: sum(task() for _ in range(45))) == 45


def test_heartbeat_timeout_applies_only_to_unresponsive_worker(worker, monkeypatch):
    monkeypatch.setattr("seldbench.benchmark.execution.worker_process._MIN_HEARTBEAT_TIMEOUT_SECONDS", 2)
    worker.call(create_monitored_task(os.getpid, timeout=1))
    assert worker.call(lambda: time.sleep(3) or "responsive") == "responsive"
    with pytest.raises(SystemExecutionError, match="on clip 1: after the call returned, no response"):
        worker.call(lambda: ctypes.PyDLL(None).sleep(600))


def test_timeout_unblocks_write_to_stopped_worker(worker):
    pid = worker.call(os.getpid)

    def stop_worker_and_respond(_request):
        os.kill(pid, signal.SIGSTOP)
        return bytes(10_000_000)

    with pytest.raises(SystemExecutionError, match="time limit"):
        worker.call(
            create_monitored_task(lambda: get_worker_context().send_request("request"), timeout=0.5),
            stop_worker_and_respond,
        )


@pytest.mark.parametrize(
    ("statement", "expected", "clear_environment"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", r"was killed \(Killed", True),
        ("os.kill(os.getpid(), signal.SIGTERM)", r"was killed \(Terminated", True),
        ("os._exit(7)", "exited with status 7", True),
        ("os.kill(os.getppid(), signal.SIGKILL); time.sleep(600)", r"was killed \(Killed", False),
    ],
)
def test_worker_exit_is_reported_and_kills_descendants(worker, tmp_path, statement, expected, clear_environment):
    task = partial(exec, START_DESCENDANTS + statement, {"clear_environment": clear_environment})
    with pytest.raises(SystemExecutionError, match=expected):
        worker.call(create_monitored_task(task))
    assert_processes_exit(tmp_path / "pids")


def test_close_kills_descendants(worker, tmp_path):
    worker.call(partial(exec, START_DESCENDANTS, {"clear_environment": True}))
    worker.close()
    assert not any(is_alive(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_max_concurrency_also_limits_process_count(tmp_path):
    """Each process keeps the memory of its tasks until its pool closes."""

    def wait_for_three_processes(_item):
        Path(str(os.getpid())).touch()
        while len(list(Path().iterdir())) < 3:
            time.sleep(0.01)
        return os.getpid()

    with ExecutionBackend(3).open_local_pool(tmp_path) as pool:
        assert len({pid for _, pid in pool.map(wait_for_three_processes, range(3))}) == 3
        assert len({pid for _, pid in pool.map(lambda item: os.getpid(), range(30), max_concurrency=2)}) <= 2


def assert_sigkill_of_coordinator_kills_workers(directory, scheduler=None):
    script = f"""
        import pickle
        from functools import partial
        from pathlib import Path
        from seldbench.benchmark.execution.worker_pool import ExecutionBackend

        Path("payload").write_bytes(pickle.dumps(None))
        code = {START_DESCENDANTS + "ctypes.PyDLL(None).sleep(600)"!r}
        with ExecutionBackend(1, {scheduler!r}).open_pool(Path.cwd(), Path("payload").absolute()) as pool:
            pool.call(partial(exec, code, dict(clear_environment=True)))
    """
    with subprocess.Popen([sys.executable, "-c", dedent(script)], cwd=directory) as coordinator:
        try:
            wait_until(lambda: (directory / "pids").exists() or coordinator.poll() is not None)
        finally:
            coordinator.kill()
    assert_processes_exit(directory / "pids")


def test_sigkill_of_coordinator_kills_local_workers(tmp_path):
    assert_sigkill_of_coordinator_kills_workers(tmp_path)


@pytest.mark.parametrize(
    ("one_thread", "variables", "expected"),
    [
        (True, {}, ["PASSIVE", "1", "1", "1"]),
        (False, {}, ["PASSIVE", None, None, None]),
        (True, {"OMP_WAIT_POLICY": "ACTIVE", "OMP_NUM_THREADS": "3"}, ["ACTIVE", "3", None, None]),
        (True, {"MKL_NUM_THREADS": "3"}, ["PASSIVE", "1", "1", "3"]),
    ],
)
def test_user_environment_overrides_threading_defaults(tmp_path, monkeypatch, one_thread, variables, expected):
    names = ["OMP_WAIT_POLICY", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
    for name in names:
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with closing(WorkerProcess(tmp_path, one_thread)) as worker:
        assert worker.call(lambda: list(map(os.getenv, names))) == expected


@pytest.fixture
def payload_path(tmp_path):
    (tmp_path / "recording.wav").touch()
    (path := tmp_path / "payload").write_bytes(pickle.dumps({"clips": [(tmp_path / "recording.wav", 1)]}))
    return path


def hide_from_workers(monkeypatch, pattern):
    """Simulate a missing mount on the in-process workers."""
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: not Path(path).match(pattern) and access(path, mode))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("input-paths-*", "SELDBENCH_CACHE"), ("recording.wav", r"recording\.wav"), ("weights.bin", r"weights\.bin")],
)
def test_paths_are_validated_on_first_dask_worker(cluster, payload_path, monkeypatch, pattern, expected):
    (weights_path := payload_path.with_name("weights.bin")).touch()
    hide_from_workers(monkeypatch, pattern)
    cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
    with (
        ExecutionBackend(1, cluster.scheduler_address) as backend,
        pytest.raises(InputError, match=f"cannot read .*{expected}"),
    ):
        backend.open_pool(payload_path.parent, payload_path, [weights_path]).__enter__()


def test_paths_are_validated_on_late_dask_worker(cluster, payload_path, monkeypatch):
    cluster.scale(1)
    with (
        ExecutionBackend(1, cluster.scheduler_address) as backend,
        backend.open_pool(payload_path.parent, payload_path) as pool,
    ):
        cluster.scale(0)
        wait_until(lambda: not cluster.scheduler.workers)
        hide_from_workers(monkeypatch, "recording.wav")
        cluster.scale(1)
        with pytest.raises(InputError, match=r"cannot read .*recording\.wav"):
            pool.call(os.getpid)


def test_sigkill_of_coordinator_kills_children_of_dask_workers(cluster, tmp_path):
    cluster.scale(1)
    assert_sigkill_of_coordinator_kills_workers(tmp_path, cluster.scheduler_address)


@pytest.mark.parametrize(("cache_name", "expected"), [("cache", "cache/numba"), ("file/cache", "tmp/seldbench-numba-")])
def test_kernels_import_without_writable_package_or_home(tmp_path, cache_name, expected):
    """A regular file blocks the creation of a directory even for root, unlike a permission bit."""
    package = tmp_path / "read_only" / "scenes"
    shutil.copytree(REPOSITORY / "scenes", package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (package / "__pycache__", package / "common" / "__pycache__", tmp_path / "file"):
        path.touch()
    (tmp_path / "tmp").mkdir()
    (package / "kernel.py").write_text("import numba\n@numba.njit(cache=True)\ndef get_one(): return 1")
    paths = {"HOME": "file", "XDG_CACHE_HOME": "file", "NUMBA_CACHE_DIR": "file", "TMPDIR": "tmp"}
    variables = {name: str(tmp_path / path) for name, path in (paths | {"SELDBENCH_CACHE": cache_name}).items()}
    code = "import numba; from read_only.scenes.kernel import get_one; print(get_one.stats.cache_path)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | variables, text=True)
    assert output.startswith(str(tmp_path / expected))
    assert not any((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("is_cache_error", [True, False])
def test_cache_error_names_environment_variable(tmp_path, monkeypatch, capsys, is_cache_error):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SELDBENCH_CACHE", str(tmp_path / "file" / "cache"))
    directory = get_cache_directory() / "sounds" if is_cache_error else tmp_path / "file" / "output"
    monkeypatch.setattr(cli, "app", partial(directory.mkdir, parents=True))
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert ("set SELDBENCH_CACHE" in capsys.readouterr().err) == is_cache_error
