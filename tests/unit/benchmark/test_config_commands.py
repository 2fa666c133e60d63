import json
from pathlib import Path

import pytest

from seldbench.benchmark.cli import main


@pytest.fixture
def run_command(project, monkeypatch, capsys):
    """A function that runs the command line in this process, checks the exit status and returns the output."""

    def run_command(*arguments, expected_status=0):
        monkeypatch.setattr("sys.argv", ["seldbench", *arguments])
        with pytest.raises(SystemExit) as exit_info:
            main()
        assert exit_info.value.code == expected_status
        return capsys.readouterr()

    return run_command


@pytest.mark.parametrize("command", ["run dmeo", "run demo --system fullstream --out thesis", "scenes helpers.py"])
def test_invalid_input_exits_with_2_without_traceback(project, run_command, command):
    project.write_file("thesis/chapter.tex", "text")
    output = run_command(*command.split(), expected_status=2)
    assert output.err.startswith("error: ")
    assert "Traceback" not in output.err
    assert [path.name for path in Path("thesis").iterdir()] == ["chapter.tex"]


def test_scenes_command_lists_catalogue(run_command):
    records = json.loads(run_command("scenes", "scenes.yaml", "--json").out)
    assert [(record["scene"], record["azimuths"], record["snr_db"], record["mode"]) for record in records[:2]] == [
        (1, [45], None, None),
        (2, [-30, 30], -10, "bisecting"),
    ]
    rows = [line.split()[:5] for line in run_command("scenes", "scenes.yaml").out.splitlines()]
    assert ["2", "2", "-30", "30", "-10"] in rows
