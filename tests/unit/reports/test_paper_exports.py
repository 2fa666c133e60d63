"""The choice of metrics, systems, column, per cent and figure size for exported files."""

import re
import sys
from statistics import mean, stdev

import pandas as pd
import pytest
from planted_runs import create_rows, score_rows

from seldbench import InputError, open_run, report
from seldbench.benchmark.cli import main
from seldbench.reports.output import figure_files
from seldbench.reports.output.export_style import parse_figure_size

MISSED_COUNTS = (1, 2, 3)
BEST_F = [(1 + 2 * (12 - count) / (24 - count)) / 2 for count in MISSED_COUNTS]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    return [
        score_rows(directory / "poor", create_rows(mislocated_count=11)),
        score_rows(directory / "best", *(create_rows(missed_count=count) for count in MISSED_COUNTS)),
        score_rows(directory / "close", create_rows(mislocated_count=2)),
    ]


@pytest.fixture(scope="module")
def export_figures():
    """Collect the figures by name in place of drawing each, and return them with the real function."""
    figures, render_figure_file = {}, figure_files.render_figure_file

    def collect_figure(figure, *_):
        figures[figure.name] = figure
        return b""

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(figure_files, "render_figure_file", collect_figure)
        yield figures, render_figure_file


@pytest.fixture(scope="module")
def paper(runs, export_figures, tmp_path_factory):
    """The exported directory, and its figures."""
    directory = tmp_path_factory.mktemp("paper")
    options = "--metric DOAE --metric f --system best,close --system poor --column corrected --percent"
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(
            sys, "argv", ["seldbench", "report", *map(str, runs), f"--export={directory}", *options.split()]
        )
        with pytest.raises(SystemExit, match="0"):
            main()
    return directory, dict(export_figures[0])


def test_table_has_selected_rows_and_columns_in_percent(paper):
    table = pd.read_csv(paper[0] / "headline.csv", index_col="System")
    assert list(table.index) == ["best", "close", "poor"]
    assert [name for name in table if name.endswith(")")] == ["DOAE (°)", "F (%)"]
    assert list(table.loc["best", ["F (%)", "F (%) SD"]]) == pytest.approx([100 * mean(BEST_F), 100 * stdev(BEST_F)])
    assert list(table["DOAE (°)"]) == pytest.approx([0, 40 * 2 / 12 / 2, 40 * 11 / 12 / 2], abs=1e-3)
    assert list(pd.read_csv(paper[0] / "files.csv").columns[-3:]) == ["doae", "f (%)", "data"]
    assert not {"official.csv", "timings.csv"} & {path.name for path in paper[0].iterdir()}


def test_best_is_bold_and_significant_difference_is_marked(paper):
    best = f"{100 * mean(BEST_F):.1f} ± {100 * stdev(BEST_F):.1f}"
    markdown = (paper[0] / "headline.md").read_text(encoding="utf-8")
    cells = [line.split(" | ")[2].partition(" \\[")[0] for line in markdown.splitlines()[2:5]]
    assert cells == [f"**{best}**", "91.7", "54.2†"]
    assert "paired test" in markdown
    latex = (paper[0] / "headline.tex").read_text(encoding="utf-8")
    assert rf"{{\boldmath${best.replace('±', r'\pm')}$}}" in latex
    assert r"$54.2$$^\dagger$" in latex


def test_figure_has_selected_metrics_systems_and_size(paper, export_figures):
    figure = paper[1]["by-room"]
    assert [panel.title for panel in figure.panels] == ["DOAE (°) ↓", "F (%) ↑"]
    assert list(figure.panels[1].chart.y_axis.ticks.values()) == ["0", "20", "40", "60", "80", "100"]
    assert [series.label for series in figure.legend] == ["best", "close", "poor"]
    pdf = export_figures[1](figure, "data", "pdf", parse_figure_size("3.5x2"))
    assert re.search(rb"/MediaBox \[ 0 0 252 144 \]", pdf)


@pytest.mark.usefixtures("export_figures")
def test_official_column_replaces_corrected_values(runs, tmp_path):
    assert report(runs, export=tmp_path, systems="poor", metrics=["f"], column="official") == tmp_path
    (row,) = pd.read_csv(tmp_path / "headline.csv").to_dict("records")
    expected = open_run(runs[0]).summary.set_index("metric").loc["f", ["official", "official_low", "official_high"]]
    assert [row["F"], row["F low"], row["F high"]] == pytest.approx(list(expected))
    assert row["Data"].endswith("official values")


@pytest.mark.parametrize(
    ("size", "expected"),
    [(3.5, (3.5, None)), ((3, 2.5), (3, 2.5)), ("7 X 2in", (7, 2)), ("127x50.8mm", (5, 2)), ("12.7cm", (5, None))],
)
def test_figure_size_is_in_inches(size, expected):
    assert tuple(parse_figure_size(size)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["doea"]}, "no metric 'doea'.*doae"),
        ({"systems": ["bset"]}, "no system 'bset'.*best"),
        ({"column": "oficial"}, "no column 'oficial'"),
        ({"figure_size": "800x600"}, "from 1 to 50 inches"),
        ({"figure_size": "wide"}, "WIDTHxHEIGHT"),
        ({"percent": True, "export": None}, "add --export"),
        ({"export": None, "out": None}, "needs --out, --export or both"),
    ],
)
def test_invalid_option_is_rejected_before_writing(runs, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        report(runs, **{"out": tmp_path / "report.html", "export": tmp_path} | options)
    assert not list(tmp_path.iterdir())
