"""`run` with a dict as the benchmark, and with classes and instances as systems."""

import threading
from pathlib import Path

import pandas as pd
import pytest
from prediction_runs import execute_systems
from project import run_in_process

from seldbench import InputError

BENCHMARK = {
    "catalogue": "check",
    "size": {"train_files_per_class": 1, "test_files_per_class": 1, "min_seconds": 0},
    "conditions": {},
}
NOTEBOOK_CELL = """
import pandas as pd

OFFSET = 1

class Constant:
    def __init__(self, azimuth=0):
        self.azimuth = azimuth
        self.fit_count = 0

    def fit(self, clips):
        self.fit_count += 1

    def predict(self, clip):
        azimuth = self.azimuth + OFFSET * self.fit_count
        return pd.DataFrame({"onset": [0], "offset": [1], "label": clip.classes[0], "azimuth": azimuth})
"""


@pytest.fixture
def notebook(project):
    """The global variables of a notebook that has executed `NOTEBOOK_CELL`."""
    namespace = {"__name__": "__main__"}
    exec(NOTEBOOK_CELL, namespace)
    return namespace


@pytest.mark.parametrize("jobs", [0, 1])
def test_classes_and_instances_of_a_notebook_run_and_are_not_modified(notebook, jobs):
    instance = notebook["Constant"](10)
    entry = {"name": "entry", "use": notebook["Constant"], "params": {"azimuth": 20}}
    result = execute_systems(BENCHMARK, [instance, notebook["Constant"], entry], jobs)
    assert result.azimuths == {"Constant": {11}, "Constant-2": {1}, "entry": {21}}
    assert vars(instance) == {"azimuth": 10, "fit_count": 0}
    assert type(instance).predict.__globals__ is notebook


def test_versioned_instance_is_reused_only_while_its_state_and_globals_are_unchanged(notebook, capsys):
    instance = notebook["Constant"](10)
    benchmark = BENCHMARK | {"systems": [{"name": "mine", "use": instance, "version": "1"}]}

    def run_benchmark():
        azimuths = execute_systems(benchmark, progress=True).azimuths["mine"]
        return azimuths, "mine: reused" in capsys.readouterr().err

    assert run_benchmark() == ({11}, False)
    assert run_benchmark() == ({11}, True)
    instance.azimuth = 20
    assert run_benchmark() == ({21}, False)
    notebook["OFFSET"] = 2
    assert run_benchmark() == ({22}, False)
    assert benchmark["systems"][0]["use"] is instance


def test_worker_imports_a_class_from_the_callers_search_path(project, monkeypatch):
    project.write_file("source/search_path_system.py", NOTEBOOK_CELL)
    monkeypatch.syspath_prepend(project.directory / "source")
    from search_path_system import Constant

    run = run_in_process(BENCHMARK, systems=Constant(5), jobs=1)
    assert run.folder == Path("runs/check")
    assert set(run.read_predictions("Constant")["azimuth"]) == {6}


def test_invalid_objects_and_dict_keys_are_refused_by_name(notebook):
    instance = notebook["Constant"]()
    with pytest.raises(InputError, match="'Constant' is an instance, so params and grid cannot apply"):
        run_in_process(BENCHMARK, systems=[{"use": instance, "params": {"azimuth": 1}}])
    with pytest.raises(InputError, match=r"systems\[0\]: repeat: unknown key; did you mean 'repeats'"):
        run_in_process(BENCHMARK, systems=[{"use": instance, "repeat": 2}])
    with pytest.raises(InputError, match="benchmark: catalog: unknown key"):
        run_in_process({"catalog": "check"})
    with pytest.raises(InputError, match="DataFrame has no method predict"):
        run_in_process(BENCHMARK, systems=[pd.DataFrame()])
    instance.lock = threading.Lock()
    with pytest.raises(InputError, match=r"Constant cannot be copied to the workers \(cannot pickle '_thread\.lock'"):
        run_in_process(BENCHMARK, systems=[instance])
