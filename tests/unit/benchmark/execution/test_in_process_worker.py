"""The backend of `jobs=0` isolates plugins from the calling process."""

import importlib
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest

from seldbench.benchmark.execution.in_process_worker import InProcessWorker
from seldbench.benchmark.execution.worker_context import SystemExecutionError, monitor_system_call
from seldbench.benchmark.execution.worker_pool import ExecutionBackend
from seldbench.scenes.common.errors import InputError, SeldbenchError
from seldbench.scenes.common.plugin_loading import import_target


def get_global_state():
    numpy_state = np.random.get_state()  # noqa: NPY002
    generators = random.getstate(), numpy_state[1].tolist(), numpy_state[2:]
    return Path.cwd(), list(sys.path), dict(sys.modules), sys.dont_write_bytecode, dict(os.environ), generators


def test_global_state_is_restored_after_error(tmp_path):
    source = "import os, random, numpy\nrandom.seed(1)\nnumpy.random.seed(1)\nos.environ['A'] = 'b'\nos.chdir('/')\n1/0"
    (tmp_path / "dependency.py").write_text("")
    (tmp_path / "plugin.py").write_text(f"import dependency\n{source}")
    worker = InProcessWorker(tmp_path)
    worker.call(os.getpid)  # imports whatever the worker itself needs
    expected = get_global_state()
    with pytest.raises(ZeroDivisionError):
        worker.call(lambda: import_target(f"{tmp_path}/plugin.py:System", tmp_path))
    assert get_global_state() == expected


@pytest.mark.parametrize("location", ["plugin", "{directory}/plugin.py"])
def test_each_worker_imports_edited_modules_again(tmp_path, monkeypatch, location):
    (tmp_path / "plugin.py").write_text("from constants.values import VALUE")
    (tmp_path / "constants").mkdir()
    values_path = tmp_path / "constants" / "values.py"
    values_path.write_text("VALUE = 100")
    monkeypatch.syspath_prepend(tmp_path)
    callers_module = importlib.import_module("constants.values")
    target = location.format(directory=tmp_path) + ":VALUE"
    try:
        for value in (1, 2):
            values_path.write_text(f"VALUE = {value}")
            assert InProcessWorker(tmp_path).call(lambda: import_target(target, tmp_path)) == value
        assert sys.modules["constants.values"] is callers_module
    finally:
        del sys.modules["constants"], sys.modules["constants.values"]


def test_worker_keeps_its_modules_and_directory_between_tasks(tmp_path):
    (tmp_path / "plugin.py").write_text("items = []")
    with ExecutionBackend(0).open_local_pool(tmp_path) as pool:
        list(pool.map(lambda item: import_target("plugin:items", tmp_path).append(item), range(3)))
        assert pool.call(lambda: import_target("plugin:items", tmp_path)) == [0, 1, 2]
        assert pool.call(Path.cwd) == tmp_path


def raise_in_plugin(error):
    with monitor_system_call("mine", "on clip 1"):
        raise error


def test_failure_has_system_message_and_cause(tmp_path):
    cause = SystemExit(3)
    with pytest.raises(SystemExecutionError) as caught:
        InProcessWorker(tmp_path).call(lambda: raise_in_plugin(cause))
    error = caught.value
    assert isinstance(error, SeldbenchError)
    assert error.args == (error.system, error.message)
    assert error.system == "mine"
    assert error.message.startswith("on clip 1: SystemExit: 3\nTraceback")
    assert error.__cause__ is cause


def test_keyboard_interrupt_is_no_plugin_failure(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        InProcessWorker(tmp_path).call(lambda: raise_in_plugin(KeyboardInterrupt()))


@pytest.mark.parametrize(("jobs", "scheduler"), [(-1, None), (0, "inproc://unused")])
def test_invalid_job_count_is_rejected(jobs, scheduler):
    with pytest.raises(InputError, match="jobs"):
        ExecutionBackend(jobs, scheduler)
