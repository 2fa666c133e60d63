import shutil
from xml.etree import ElementTree

import pytest
import typer
from comparison_cases import simulate_system, write_systems
from typer.testing import CliRunner

from seldbench.benchmark.commands import results as commands
from seldbench.reports.comparison import regression_output
from seldbench.reports.storage.output_kinds import HISTORY, LEADERBOARD_FILES, VERDICT_JUNIT, VERDICT_MARKDOWN
from seldbench.scenes.common.errors import InputError


def test_outputs_escape_system_name(tmp_path):
    name = "<b>|x\x1b[2J\n@team [a](b)"
    runs = (write_systems(tmp_path / str(skill), {name: simulate_system(skill=skill)}) for skill in (0, -1))
    comparison = regression_output.compare(*runs)
    assert r"### \<b\>\|x\\x1b\[2J\\n@team \[a\](b)" + "\n" in regression_output.format_markdown(comparison)
    assert "\x1b" not in regression_output.format_text(comparison)
    root = ElementTree.fromstring(regression_output.format_junit(comparison))
    assert len(root.findall(".//failure")) == int(root.get("failures")) == len(comparison.failures) > 0
    assert len(root.findall(".//testcase")) == int(root.get("tests")) == 12


def test_commands_write_their_outputs_and_exit_with_1_on_regression(runs, tmp_path, monkeypatch):
    app = typer.Typer()
    app.command("baseline")(commands.write_baseline)
    app.command("compare")(commands.compare_with_baseline)
    app.command("history")(commands.write_history)
    app.command("leaderboard")(commands.print_leaderboard)

    def get_exit_code(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code

    monkeypatch.chdir(tmp_path)
    for name, source in {"good": "good", "worse": "worse", "undirected": "no directions"}.items():
        shutil.copytree(runs[source], name)
    assert get_exit_code("baseline good --out b.tar.xz") == 0
    assert get_exit_code("compare b.tar.xz worse --markdown v.md --junit v.xml") == 1
    assert get_exit_code("leaderboard b.tar.xz --out .") == 0
    assert get_exit_code("history undirected --out h.html") == 0
    assert get_exit_code("compare b.tar.xz good") == 0
    kinds = {f"leaderboard.{suffix}": kind for suffix, kind in LEADERBOARD_FILES.items()}
    for name, kind in (kinds | {"v.md": VERDICT_MARKDOWN, "v.xml": VERDICT_JUNIT, "h.html": HISTORY}).items():
        assert kind.matches(tmp_path / name), name
    with pytest.raises(InputError, match="is an input"):
        get_exit_code("compare b.tar.xz good --junit b.tar.xz")
