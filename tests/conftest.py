"""Shared fixtures. Each test gets the marker of its tier: the name of its directory under `tests/`."""

import atexit
import gc
import os

import pytest
from hypothesis import settings
from paths import REPOSITORY, SHARED
from project import Project
from threadpoolctl import threadpool_limits

settings.register_profile("derandomized", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("derandomized")


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(item.path.relative_to(REPOSITORY / "tests").parts[0])


def pytest_sessionfinish():
    atexit.unregister(gc.freeze)  # registered by the command's `main`; with it, PyTorch's bindings report leaks


@pytest.fixture(scope="session", autouse=True)
def private_directories(tmp_path_factory):
    """No test uses the user's own cache or data. The workers of pytest-xdist share one cache."""
    root = tmp_path_factory.getbasetemp()
    os.environ["SELDBENCH_CACHE"] = str((root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "cache")
    os.environ["SELDBENCH_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session", autouse=True)
def single_blas_thread():
    """Parallel test workers use every core, so BLAS threads would only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def mixer():
    """A binaural mixer of the synthetic sounds."""
    from seldbench.scenes.receivers.hrtf import load_default_hrir_set
    from seldbench.scenes.sounds.bank import load_bank
    from seldbench.scenes.synthesis.static_mixer import StaticMixer

    return StaticMixer(load_bank(), load_default_hrir_set(), seed=0, min_seconds=5)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's directory with a small catalogue, as the working directory."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
