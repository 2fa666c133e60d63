"""The bundled registry and the `seldbench data` commands."""

import json
import re

import pytest
from download_cases import write_tree
from typer.testing import CliRunner

from seldbench.benchmark.commands.data import data
from seldbench.scenes.common.errors import InputError
from seldbench.scenes.downloads import is_dataset_name
from seldbench.scenes.downloads.integrity import check_file
from seldbench.scenes.downloads.progress import ProgressReporter
from seldbench.scenes.downloads.registry import FileMetadata, load_registry
from seldbench.scenes.downloads.verify import verify_data


def test_is_dataset_name_accepts_only_registry_names():
    assert all(
        map(is_dataset_name, ["nigens", "qu-kemar", "qu-kemar-corrected", "auditorium3", "dcase2019", "starss23"])
    )
    assert not any(map(is_dataset_name, ["./nigens", "NIGENS", ""]))


def test_every_resource_is_verifiable_and_default_parts_exist():
    for dataset in load_registry().values():
        assert dataset.select_resources(dataset.default_parts) == dataset.select_resources([]) != []
        for resource in dataset.resources:
            assert resource.is_zip or resource.has_checksums
            volume_names = [f"{resource.name}.z{index:02}" for index in range(1, len(resource.files))]
            assert list(resource.files)[:-1] == volume_names


@pytest.mark.parametrize(
    ("train_count", "test_count", "status"), [(67, 54, "plausible"), (1, 1, "bad"), (68, 53, "bad"), (66, 55, "bad")]
)
def test_starss22_requires_every_training_and_test_clip(tmp_path, train_count, test_count, status):
    counts = {1: 121, 3: train_count, 4: test_count}  # fold 1 is synthetic training data
    files = {f"fold{fold}_room1_mix{index}.csv": b"" for fold, count in counts.items() for index in range(count)}
    (result,) = verify_data("starss22", write_tree(tmp_path / "metadata_dev", files))
    assert result.status == status


def test_git_blob_checksum_matches_git(tmp_path):
    metadata = FileMetadata(
        checksum="git-blob:ce013625030ba8dba906f756967f9e9ca394464a"
    )  # echo hello | git hash-object --stdin
    (path := tmp_path / "file").write_bytes(b"hello\n")
    check_file(path, metadata, ProgressReporter(False))
    path.write_bytes(b"hallo\n")
    with pytest.raises(InputError, match="git-blob checksum"):
        check_file(path, metadata, ProgressReporter(False))


def invoke_command(*arguments):
    return CliRunner().invoke(data, arguments)


def test_fetch_command_accepts_several_names(published_directory, tmp_path):
    result = invoke_command("fetch", "sounds", "head", "sounds")
    assert result.stdout.splitlines() == [
        str(tmp_path / "data" / path) for path in ("sounds/NIGENS/v1", "head/head.sofa")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nigens", "qu-kemr"], "did you mean 'qu-kemar'"),
        (["dcase2019", "nigens", "--part", "foa"], "has no part 'foa'"),
        (["starss23", "dcase2025", "--archives", "."], "file named metadata_dev.zip"),
    ],
)
def test_fetch_command_validates_every_name_before_downloading(server, arguments, message):
    assert message in str(invoke_command("fetch", *arguments).exception)
    assert server.requests == []


def test_list_and_verify_commands_report_fetched_parts(published_directory, tmp_path):
    directory = tmp_path / "data/clips"
    assert invoke_command("fetch", "clips", "--part", "mic", "--part", "metadata").stdout == f"{directory}\n"
    assert "checksums known: 4 of 6; fetched: metadata_dev, mic_dev" in invoke_command("list").stdout
    fetched = [record["fetched"] for record in json.loads(invoke_command("list", "--json").stdout)]
    assert fetched == [[], [], ["metadata_dev", "mic_dev"]]
    result = invoke_command("verify", "clips", "--json")
    assert result.exit_code == 0
    assert [record["status"] for record in json.loads(result.stdout)] == ["intact", "absent", "intact", "absent"]
    (directory / "mic_dev/dev-train/mix0.wav").unlink()
    result = invoke_command("verify", "clips")
    assert re.search(r"^bad .*mic_dev: dev-train/mix0\.wav is missing$", result.stdout, re.MULTILINE)
    assert isinstance(result.exception, InputError)
