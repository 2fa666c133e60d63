"""The documentation's links resolve, its YAML and commands parse, its examples run, and its reference is current."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import typer
from documented_commands import extract_commands, list_source_paths, read_commands
from markdown_pages import DOCS, list_anchors, list_local_links, list_pages, read_code
from paths import REPOSITORY
from project import get_summary_values
from pydantic import TypeAdapter
from typer.main import get_command

from seldbench.benchmark import score
from seldbench.benchmark.cli import app
from seldbench.benchmark.config import BenchmarkConfig
from seldbench.reports.comparison.published import PublishedResult
from seldbench.scenes.catalogue import SceneCatalogueConfig
from seldbench.scenes.common.yaml_config import YamlDocument
from seldbench.scenes.datasets.splits import SplitCatalogue
from seldbench.scenes.downloads import is_dataset_name

PAGES = list_pages()
YAML_SCHEMAS = {"test": SceneCatalogueConfig, "splits": SplitCatalogue}
"""The schema of a YAML example by a key that only it has. Any other is a benchmark file."""


def execute_code(code):
    exec(code, names := {})
    return names


def is_link_valid(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize("page", [*PAGES, REPOSITORY / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [link for link in list_local_links(page) if not is_link_valid(page, link)] == []


def test_broken_links_are_detected(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# In `score`\n## A, b_c\n## A, b_c\n```sh\n# comment\n```\n")
    valid_links = ["page.md", "#in-score", "page.md#a-b_c", "#a-b_c-1"]
    links = [*valid_links, "other.md", "#comment", "page.md#a-b_c-2"]
    assert [link for link in links if is_link_valid(page, link)] == valid_links


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_reference_pages_are_current(tmp_path):
    subprocess.run([sys.executable, REPOSITORY / ".ci/docs/generate.py", tmp_path], check=True)
    is_current = {path.name: path.read_bytes() == (DOCS / path.name).read_bytes() for path in tmp_path.iterdir()}
    assert is_current == {"cli.md": True, "yaml-keys.md": True, "api.md": True}, "run `make docs`"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=f"{page.name}-{index}")
        for page in PAGES
        for index, text in enumerate(read_code(page, "yaml"))
    ],
)
def test_yaml_example_is_valid(text):
    document = YamlDocument(text, "example")
    if "published" in document.data:
        TypeAdapter(dict[str, list[PublishedResult]]).validate_python(document.data)
    else:
        document.parse(next((YAML_SCHEMAS[key] for key in YAML_SCHEMAS if key in document.data), BenchmarkConfig))


def parse_command(arguments, is_fragment):
    """Raise if the command line would be a usage error, or names an unknown dataset."""
    command, arguments = get_command(app), list(arguments)
    while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        command = command.commands[arguments.pop(0)]
    if is_fragment or {"--help", "--version"} & set(arguments):
        # The parser alone checks option names and the argument count, but neither types nor required parameters.
        context = typer.Context(command)
        options = {name: option for option in command.params for name in option.opts if name.startswith("--")}
        if arguments and arguments[-1] in options and not options[arguments[-1]].is_flag:
            arguments.append("VALUE")
        parameters, extra_arguments, _ = command.make_parser(context).parse_args(arguments)
        assert extra_arguments == []
    else:
        parameters = command.make_context("seldbench", arguments).params
    if command.name == "fetch" and isinstance(names := parameters["names"], tuple | list):
        assert [name for name in names if not (name.isupper() or is_dataset_name(name))] == []


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(command, id=f"{path.relative_to(REPOSITORY)}: {' '.join(command.arguments)}")
        for path in list_source_paths()
        for command in read_commands(path)
    ],
)
def test_documented_command_parses(command):
    parse_command(*command)


@pytest.mark.parametrize(
    ("text", "is_markdown", "expected"),
    [
        ("seldbench follows `seldbench data\nlist`, then `data fetch a b`.", True, ["data list", "data fetch a b"]),
        ("```sh\nseldbench run a && A=1 seldbench run \\\n  b > log  # text\n```", True, ["run a", "run b"]),
        ("```\nseldbench run A [--set KEY=VALUE]... [--dry-run]\n```", True, ["run A --set KEY=VALUE --dry-run"]),
        ("```yaml\nseed: 0  # First: seldbench data list\n```", True, ["data list"]),
        (
            "#   seldbench run a\nrun: seldbench run b || true\n# see `seldbench scenes`",
            False,
            ["run a", "run b", "scenes"],
        ),
    ],
)
def test_commands_are_extracted(text, is_markdown, expected):
    assert [" ".join(command.arguments) for command in extract_commands(text, is_markdown)] == expected


@pytest.mark.parametrize("is_fragment", [False, True])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data get nigens", "get"),
        ("data list extra", "extra"),
        ("data fetch nigens --parts foa", "--parts"),
        ("data fetch nigens kemar", "kemar"),
    ],
)
def test_invalid_command_is_detected(line, message, is_fragment):
    with pytest.raises(Exception, match=message):
        parse_command(line.split(), is_fragment)


def test_first_system_runs_and_is_reported(project):
    project.write_file("mine.py", read_code(DOCS / "systems.md", "python")[0])
    project.write_benchmark({"name": "mine", "use": "mine.py:MySystem"})
    code = read_code(DOCS / "running.md", "python")[0].replace('run("demo"', 'run("bench.yaml"')
    result = execute_code(code)["result"]
    assert get_summary_values(result, "mine")["bac_tw"] == pytest.approx(
        0.5
    )  # it always names one class, and never another
    execute_code(read_code(DOCS / "reports.md", "python")[0])
    assert "mine" in Path("demo.html").read_text()
    assert list(Path("paper").glob("*.pdf"))


def test_scoring_examples_run(project):
    with zipfile.ZipFile("submission.zip", "w") as archive:
        for clip, azimuth in {"right": 10, "wrong": 100}.items():
            project.write_file(f"metadata_dev/dev-test/{clip}.csv", "0,0,0,10,0\n")
            archive.writestr(f"{clip}.csv", f"0,0,0,{azimuth},0\n")
    scoring, resampling = read_code(DOCS / "scoring.md", "python")
    assert execute_code(scoring)["scores"].corrected["f"] == 0.5
    assert execute_code(read_code(REPOSITORY / "README.md", "python")[0])["scores"].corrected["f"] == 0.5
    score("metadata_dev/dev-test", "submission.zip", edition=2023, out="runs/mine", name="mine")
    assert set(execute_code(resampling)["f"]) == {0, 0.5, 1}


def test_room_example_prints_its_row_of_the_table(capsys):
    execute_code(read_code(DOCS / "foa.md", "python")[0])
    row = re.search(r"^\| `ir0` \|(.*)\|$", (REPOSITORY / "docs/foa.md").read_text(), re.MULTILINE)[1].split("|")
    reverberation, ratio = map(float, capsys.readouterr().out.split())
    assert (round(reverberation, 2), round(ratio, 1)) == (float(row[2]), float(row[3]))
