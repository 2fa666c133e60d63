import json
import shutil
import subprocess
from pathlib import Path

from paths import STORED

from seldbench.reports.folder import open_run
from seldbench.reports.storage.schema import RunInfo


def run_git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def get_recorded_commit():
    return RunInfo(kind="dcase", name="", data="", classes=[], fingerprints={}, systems=[], evaluators=[]).commit


def test_run_records_commit_of_its_working_directory_and_never_that_of_reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert get_recorded_commit() is None
    Path("model.py").touch()
    for arguments in ("init -q", "add .", "commit -qm first", "tag -am v1 v1"):
        run_git(*arguments.split())
    assert get_recorded_commit() == run_git("rev-parse", "HEAD")
    Path("model.py").write_text("changed")
    assert get_recorded_commit() == run_git("rev-parse", "HEAD") + "-dirty"

    path = shutil.copytree(STORED / "format-1/dcase", tmp_path / "run") / "run.json"
    path.write_text(json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "commit"}))
    assert open_run(path.parent).info.commit is None
