"""The report commands replace only their own outputs."""

import shutil

import pytest
from paths import REPOSITORY

from seldbench.benchmark import compare, history, leaderboard, report, save_baseline
from seldbench.scenes.common.errors import InputError, OutputPathError

STORED_RUN = REPOSITORY / "tests/stored/format-1/dcase"


def test_each_command_replaces_its_own_output_and_no_other(tmp_path):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    commands = {
        "history": lambda path: history([run], path),
        "baseline": lambda path: save_baseline(run, path),
        "report": lambda path: report([run], path),
        "markdown": lambda path: compare(run, run, markdown=path),
        "junit": lambda path: compare(run, run, junit=path),
        "leaderboard": lambda path: leaderboard([run], path.parent),
    }
    path = tmp_path / "leaderboard.html"
    contents = {"run.json": (run / "run.json").read_bytes(), "user": b"<!doctype html><title>History</title>"}
    for name, command in commands.items():
        command(path)
        contents[name] = path.read_bytes()
        path.unlink()
    for name, command in commands.items():
        for author, content in contents.items():
            path.write_bytes(content)
            inode = path.stat().st_ino
            if author == name:
                command(path)
            else:
                with pytest.raises(OutputPathError, match="exists and is not a"):
                    command(path)
            assert (path.stat().st_ino != inode) == (author == name), (name, author)


@pytest.mark.parametrize("suffix", ["json", "md", "parquet"])
def test_leaderboard_writes_nothing_if_one_name_is_taken(tmp_path, suffix):
    (tmp_path / f"leaderboard.{suffix}").write_text("## Leaderboard: notes")
    with pytest.raises(OutputPathError, match=f"leaderboard.{suffix}: exists"):
        leaderboard([STORED_RUN], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [f"leaderboard.{suffix}"]


def test_inputs_and_shared_output_paths_are_rejected(tmp_path):
    baseline = save_baseline(STORED_RUN, tmp_path / "baseline.tar.xz")
    with pytest.raises(OutputPathError, match="is an input"):
        save_baseline(baseline, baseline)
    with pytest.raises(InputError, match="name the same file"):
        compare(baseline, baseline, markdown=tmp_path / "comparison", junit=tmp_path / "comparison")
