"""A run replaces and deletes only the files that seldbench wrote."""

import errno
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from seldbench.metrics.dcase.editions import EDITIONS
from seldbench.metrics.registry import create_annotated_clip_specs, create_scene_specs
from seldbench.reports.folder import open_run
from seldbench.reports.storage.run_directory import lock_run_directory, write_run
from seldbench.reports.storage.schema import RunInfo, SystemInfo
from seldbench.scenes.common.errors import InputError
from seldbench.scenes.common.outputs import MANIFEST_NAME

TABLE = pd.DataFrame({"value": [1]})


def create_info(edition=None):
    """Return the `RunInfo` of a run on scenes or, with `edition`, on recordings."""
    return RunInfo(
        kind="dcase" if edition else "binaural",
        name="a",
        data="",
        classes=["dog"],
        fingerprints={},
        systems=[SystemInfo(name="mine")],
        evaluators=create_annotated_clip_specs(EDITIONS[edition]) if edition else create_scene_specs(),
        settings={"edition": edition} if edition else {},
        commit=None,
    )


def store_run(directory, table_names, submission_names=(), edition=None):
    info = create_info(edition)
    file_writers = dict.fromkeys(submission_names, partial(Path.write_text, data="0,0,0,0"))
    with lock_run_directory(directory, info, True, submission_names):
        write_run(directory, info, [(name, TABLE) for name in table_names], file_writers)


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("[!.]*") if path.is_file()}


def test_user_files_survive_and_outdated_results_are_deleted(tmp_path):
    store_run(tmp_path, ["summary", "clips", "counts/0"], ["submissions/0/a.csv"])
    user_files = {"blocks.parquet", "mine.html", "counts/7.parquet", "submissions/0/b.csv", "submissions/paper.pdf"}
    for name in user_files:
        (tmp_path / name).write_text("mine")
    store_run(tmp_path, ["summary"])
    assert list_files(tmp_path) == user_files | {"run.json", "summary.parquet"}


@pytest.mark.parametrize("name", ["summary.parquet", "clips.parquet", "report.html", "submissions/0/a.csv"])
def test_user_file_at_an_output_path_is_refused_when_locking(tmp_path, name):
    store_run(tmp_path, ["summary"], ["submissions/0/a.csv"])
    (tmp_path / name).write_text("mine")
    with (
        pytest.raises(InputError, match=f"{name}: exists, and was not written by seldbench"),
        lock_run_directory(tmp_path, create_info(), True, ["submissions/0/a.csv"]),
    ):
        pass
    assert (tmp_path / name).read_text() == "mine"


def test_run_without_a_manifest_can_be_replaced(tmp_path):
    store_run(tmp_path, ["summary", "blocks"], ["submissions/0/a.csv"], edition=2022)
    (tmp_path / MANIFEST_NAME).unlink()
    (tmp_path / "files.parquet").write_text("mine")
    store_run(tmp_path, ["summary"], ["submissions/0/b.csv"], edition=2022)
    assert list_files(tmp_path) == {"run.json", "summary.parquet", "files.parquet", "submissions/0/b.csv"}


def test_finished_run_survives_a_write_error(tmp_path):
    def generate_tables():
        yield "summary", TABLE + 1
        yield "scenes", TABLE
        raise OSError(errno.ENOSPC, "No space left on device")

    store_run(tmp_path, ["summary"])
    with pytest.raises(OSError, match="No space"):
        write_run(tmp_path, create_info(), generate_tables())
    assert open_run(tmp_path).summary.equals(TABLE)
    assert list_files(tmp_path) == {"run.json", "summary.parquet"}
