"""Exported files, read back by the programs that consume them."""

import csv
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from fabricated_runs import create_scenes, write_fabricated_run
from html_parsing import HOSTILE_TEXT, parse_html
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from seldbench.benchmark import InputError
from seldbench.reports.page import report
from seldbench.reports.storage.output_kinds import EXPORTED_FILES
from seldbench.reports.storage.schema import SystemInfo

CLASSES = ("+1", "-2+3", "@SUM(A1)", "[a]--b\n`c`", HOSTILE_TEXT)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scenes = create_scenes("../" + HOSTILE_TEXT, ["=1+1"])[1:3]
    directory = tmp_path_factory.mktemp("run")
    return write_fabricated_run(
        directory,
        [SystemInfo(name=HOSTILE_TEXT)],
        scenes=scenes,
        classes=CLASSES,
        data=HOSTILE_TEXT,
        sources={"catalogue": "trowitzsch2019"},
    )


@pytest.fixture(scope="module")
def export_directory(run):
    report([run.folder], run.folder / "report.html", export=run.folder / "exports")
    return run.folder / "exports"


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_every_table_and_figure_is_exported(run, export_directory):
    elements = [
        element for element in parse_html(run.folder / "report.html").find_all("details") if "id" in element.attributes
    ]
    suffixes = {
        element.attributes["id"]: ("pdf", "svg") if element.find_all("svg") else ("csv", "md", "tex")
        for element in elements
    }
    expected = {f"{name}.{suffix}" for name in suffixes for suffix in suffixes[name]}
    assert {path.name for path in export_directory.iterdir()} == expected | {"scenes.csv"}
    assert (export_directory / "by-snr.pdf").read_bytes().startswith(b"%PDF")


def test_csv_is_unrounded_and_has_no_formula(run, export_directory):
    measured, published, _ = read_csv_rows(export_directory / "headline.csv")
    expected = run.summary.set_index("metric").loc["bapr"]
    assert [float(measured[name]) for name in ("BAPR", "BAPR low", "BAPR high")] == list(
        expected[["value", "low", "high"]]
    )
    assert measured["System"] == "'" + HOSTILE_TEXT
    assert measured["Data"] == "'" + HOSTILE_TEXT
    assert published["Data"] == "published"
    confusions = read_csv_rows(export_directory / "confusions-img-src-x-onerror-alert-1-script-x-inpu.csv")
    escaped_labels = {"+1", "'-2+3", "'@SUM(A1)", "[a]--b\\n`c`", "'" + HOSTILE_TEXT}
    assert {row["Target"] for row in confusions} == escaped_labels == set(confusions[0]) - {"Target", "Data"}
    assert read_csv_rows(export_directory / "scenes.csv")[0]["../" + HOSTILE_TEXT] == "'=1+1"


def test_markdown_renders_names_literally(export_directory):
    page = parse_html(
        MarkdownIt("js-default", {"html": True}).render((export_directory / "by-class.md").read_text(encoding="utf-8"))
    )
    assert {element.tag for element in page.iter_descendants()} == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    labels = {
        tuple(cell.text.replace("\u200b", "") for cell in row.find_all("td")[:2]) for row in page.find_all("tr")[1:]
    }
    assert labels == {(HOSTILE_TEXT, name.replace("\n", "\\n")) for name in CLASSES}
    assert f"Data: {HOSTILE_TEXT}." in page.find_all("p")[0].text


def test_figure_names_its_systems_and_data(export_directory):
    text = "".join("".join(ElementTree.parse(export_directory / "by-snr.svg").getroot().itertext()).split())
    name = HOSTILE_TEXT.replace(" ", "")
    assert text.count(name) == 2
    assert f"Data:{name}" in text


def test_latex_escapes_special_characters(export_directory):
    text = (export_directory / "by-class.tex").read_text(encoding="utf-8")
    assert r"\$x\textasciicircum{}\$ \textbackslash{}input\{a\} 50\% \& \#1" in text
    assert r"& {[}a{]}{-}{-}b\textbackslash{}n\textasciigrave{}c\textasciigrave{} &" in text


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_latex_compiles(export_directory, tmp_path):
    tables = "\\clearpage\n".join(path.read_text(encoding="utf-8") for path in export_directory.glob("*.tex"))
    preamble = r"\documentclass{article}\usepackage{adjustbox,booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{tables}\\end{{document}}\n", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "all"], cwd=tmp_path, check=True, input=b"")
    text = subprocess.check_output(["pdftotext", "-raw", "all.pdf", "-"], cwd=tmp_path, text=True)
    assert "\\input{a}50%&#1|*b*[c](d)" in "".join(text.split())


def test_only_exports_import_plotting_libraries(run, tmp_path):
    script = """
import sys, seldbench
for command, name in (("report", "report.html"), ("leaderboard", "board"), ("history", "history.html")):
    getattr(seldbench, command)([sys.argv[1]], f"{sys.argv[2]}/{name}")
print(sorted({"matplotlib", "seaborn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-P", "-c", script, run.folder, tmp_path], text=True) == "[]\n"


def test_export_rejects_a_file_as_directory(run):
    with pytest.raises(InputError, match="must name a directory"):
        report([run.folder], run.folder / "report.html", export=run.folder / "run.json")


def test_every_export_matches_its_signature(export_directory):
    assert [path.name for path in export_directory.iterdir() if not EXPORTED_FILES[path.suffix[1:]].matches(path)] == []


@pytest.mark.parametrize("name", ["scenes.csv", "headline.md", "headline.tex", "by-snr.pdf", "by-snr.svg"])
def test_export_rejects_user_file_before_writing(run, export_directory, tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".pdf", ".svg"):
        Figure().savefig(path)
    elif path.suffix == ".tex":
        path.write_bytes(
            (export_directory / name).read_bytes().replace(b"table*}\n\\centering", b"table*}[t]\n\\centering")
        )
    else:
        path.write_text("scene,notes\n1,noisy\n")
    with pytest.raises(InputError, match=f"{name}: exists and is not a seldbench export"):
        report([run.folder], tmp_path / "report.html", export=tmp_path)
    assert list(tmp_path.iterdir()) == [path]
