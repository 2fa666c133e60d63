"""seldbench replaces or deletes only what it wrote."""

import errno
import os
from pathlib import Path

import pytest

from seldbench.scenes.common.errors import OutputPathError
from seldbench.scenes.common.filesystem import write_atomically
from seldbench.scenes.common.outputs import MANIFEST_NAME, OutputDirectory, OutputFile, OutputKind, populate_directory

NOTE = OutputKind.from_signature("note", "note: ")


def list_files(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.name != MANIFEST_NAME)


def write_file(directory, name, text):
    with OutputDirectory(directory).replace_file(name) as temporary_path:
        temporary_path.write_text(text)


@pytest.mark.parametrize("existing", [None, "", "note: old"])
def test_output_file_replaces_its_own_kind_through_a_symbolic_link(tmp_path, existing):
    target, link = tmp_path / "target", tmp_path / "link"
    link.symlink_to(target)
    if existing is not None:
        target.write_text(existing)
    OutputFile(link, NOTE).write("note: new")
    assert link.is_symlink()
    assert target.read_text() == "note: new"


def test_output_file_rejects_other_files_inputs_and_directories(tmp_path):
    (tmp_path / "thesis").write_text("chapter 1")
    (tmp_path / "input").write_text("note: input")
    (tmp_path / "link").symlink_to("input")
    messages = {"thesis": "is not a note", "link": "is an input", ".": "is a directory", "thesis/a": "is a file"}
    for name, message in messages.items():
        with pytest.raises(OutputPathError, match=message):
            OutputFile(tmp_path / name, NOTE, [None, tmp_path / "input"])


def test_output_file_rejects_a_file_created_after_validation(tmp_path):
    output = OutputFile(tmp_path / "a", NOTE)
    output.path.write_text("chapter 1")
    with pytest.raises(OutputPathError, match="is not a note"):
        output.write("note: new")


def test_output_file_appends_to_streams(tmp_path, monkeypatch, capfd):
    (summary := tmp_path / "summary").write_text("first ")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    OutputFile(summary, NOTE).write("second")
    assert summary.read_text() == "first second"

    os.write(1, b"first ")
    OutputFile("/dev/stdout", NOTE).write("second ")
    os.write(1, b"third")
    assert capfd.readouterr().out == "first second third"


def test_output_directory_replaces_and_removes_only_unmodified_files_that_it_wrote(tmp_path):
    for name in ("a/0/generated", "a/1/generated", "a/1/edited", "a/1/generated"):
        write_file(tmp_path, name, "generated")
    for name in ("a/1/edited", "a/1/user"):
        (tmp_path / name).write_text("typed")
        with pytest.raises(OutputPathError, match=name):
            write_file(tmp_path, name, "generated")
    OutputDirectory(tmp_path).remove_files("a/*/*")
    assert list_files(tmp_path) == ["a", "a/1", "a/1/edited", "a/1/user"]


def test_output_directory_recovers_from_a_truncated_manifest(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text('\n["a", "12')
    write_file(tmp_path, "a", "first")
    write_file(tmp_path, "a", "second")
    assert (tmp_path / "a").read_text() == "second"


@pytest.mark.parametrize("name", [".", "../link"])
def test_populate_directory_keeps_an_existing_directory(tmp_path, monkeypatch, name):
    (tmp_path / "disk/.draft-0").mkdir(parents=True)
    (tmp_path / "link").symlink_to("disk")
    monkeypatch.chdir(tmp_path / "disk")
    with populate_directory(Path(name)) as directory:
        (directory / "a").touch()
    assert list_files(Path()) == ["a"]
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("create", [write_atomically, populate_directory])
@pytest.mark.parametrize("child", [None, "a.wav"])
def test_disk_full_error_names_the_final_path_and_leaves_nothing(tmp_path, create, child):
    with pytest.raises(OSError, match="No space") as raised, create(tmp_path / "out") as temporary_path:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), child and str(temporary_path / child))
    assert raised.value.filename == str(tmp_path / "out" / (child or ""))
    assert list_files(tmp_path) == []
