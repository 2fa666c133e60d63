"""The tutorial's files, commands and code run in order, and print what it shows."""

import re
import shlex
from pathlib import Path

import pytest
from markdown_pages import DOCS, read_code_blocks

from seldbench.benchmark.cli import app

NUMBER = re.compile(r"\d+(?:\.\d+)?")


def assert_output_matches(expected, actual, is_exact):
    """Assert that `actual` has the lines of `expected`, in which a line `...` stands for any lines.

    Unless `is_exact`, numbers may differ slightly, since training depends on the processor's rounding.
    """
    expected_lines, actual_lines = (
        [" ".join(line.split()) for line in text.splitlines() if line.strip()] for text in (expected, actual)
    )
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(line))) + "\n"
        for line in expected_lines
    )
    match = re.fullmatch(pattern, "".join(f"{line}\n" for line in actual_lines))
    assert match, f"expected:\n{expected}\nactual:\n{actual}"
    expected_numbers = [float(number) for number in NUMBER.findall(expected)]
    tolerances = {} if is_exact else {"rel": 0.1, "abs": 0.03}
    assert [float(number) for number in match.groups()] == pytest.approx(expected_numbers, **tolerances), actual


def test_tutorial_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    exit_statuses = []
    for block in read_code_blocks(DOCS / "tutorial.md"):
        is_exact = not Path("model.py").exists()
        if block.title:
            Path(block.title).parent.mkdir(exist_ok=True)
            Path(block.title).write_text(block.code)
        elif block.language == "python":
            exec(block.code, {})
        elif block.language == "text":
            assert_output_matches(block.code, capsys.readouterr().out, is_exact)
        else:
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.code, re.MULTILINE):
                if command == "echo $?":
                    assert exit_statuses.pop() == int(expected)
                else:
                    exit_statuses.append(app(shlex.split(command)[1:], standalone_mode=False) or 0)
                    assert_output_matches(expected, capsys.readouterr().out, is_exact)
    assert set(exit_statuses) == {0}
    assert Path("runs/first/report.html").is_file()
