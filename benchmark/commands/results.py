"""The commands that read finished runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import seldbench

from ...scenes.common.wording import format_count
from .options import Verbose

RunPaths = Annotated[list[Path], Argument(help="Run directories or baseline files.")]
GateFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="YAML with tolerances and floors. [default: the gate of the run's benchmark]"),
]
Variant = Annotated[
    str | None, Option(metavar="corrected|official", help="Which values of DCASE metrics. [default: corrected]")
]


def write_report(
    runs: Annotated[list[Path], Argument(help="Run directories. Several must have the same test data.")],
    out: Annotated[Path | None, Option(help="The HTML file to write.")] = None,
    export: Annotated[
        Path | None,
        Option(help="A directory for the figures as PDF and SVG, and the tables as CSV, Markdown and LaTeX."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Export only this metric. Repeat it, in the order of the columns."),
    ] = None,
    system: Annotated[
        list[str] | None, Option(metavar="NAME", help="Export only this system. Repeat it, in the order of the rows.")
    ] = None,
    column: Annotated[
        str | None, Option(metavar="corrected|official", help="Export only these values of DCASE metrics.")
    ] = None,
    percent: Annotated[bool, Option("--percent", help="Export rates in per cent, and not as fractions.")] = False,
    figure_size: Annotated[
        str | None, Option(metavar="WIDTH[xHEIGHT]", help="Of each exported figure, in inches or like 8.6x6cm.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Build a report from run directories, or export its tables and figures for a paper."""
    print(
        seldbench.report(
            runs,
            out,
            export=export,
            metrics=metric or (),
            systems=system or (),
            column=column,
            percent=percent,
            figure_size=figure_size,
        )
    )


def print_leaderboard(
    runs: RunPaths,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write leaderboard.html, .parquet, .json and .md here.")
    ] = None,
    rank_by: Annotated[
        str | None, Option(metavar="METRIC|rank_sum", help="[default: bac_tw, or the DCASE edition's rule]")
    ] = None,
    column: Variant = None,
    published: Annotated[
        Path | None, Option(metavar="FILE", help="YAML with results from papers, to show without a rank.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Rank the systems of runs on the same test data, with intervals and paired tests."""
    from ...reports.comparison.leaderboard import format_text

    print(
        format_text(
            seldbench.leaderboard(runs, out, rank_by=rank_by, column=column or "corrected", published=published)
        )
    )
    if out:
        print(f"\n{out / 'leaderboard.html'}")


def compare_with_baseline(
    baseline: Annotated[Path, Argument(help="A baseline file or a run directory.")],
    run: Annotated[Path | None, Argument(help="The run directory to check. [default with --systems: BASELINE]")] = None,
    systems: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Check only system B of RUN against system A of BASELINE.")
    ] = None,
    gate: GateFile = None,
    column: Variant = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write Markdown for a pull request.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    verbose: Verbose = False,
) -> None:
    """Compare a run with a baseline, or two systems. Exits with 1 on a regression, and with 2 if not comparable."""
    from ...reports.comparison.regression_output import format_text

    comparison = seldbench.compare(
        baseline, run, systems=systems, gate=gate, column=column, markdown=markdown, junit=junit
    )
    print(format_text(comparison))
    if not comparison.passed:
        raise Exit(1)


def write_baseline(
    run: Annotated[Path, Argument(help="A run directory.")],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as baseline.tar.xz.")],
    verbose: Verbose = False,
) -> None:
    """Save a run as one small file, to commit and to compare later runs with."""
    path = seldbench.save_baseline(run, out)
    print(f"{path} ({path.stat().st_size / 1000:,.0f} kB)")


def write_history(
    runs: RunPaths,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML file to write.")],
    gate: GateFile = None,
    column: Variant = None,
    verbose: Verbose = False,
) -> None:
    """Plot each metric over a series of runs, and mark its significant changes."""
    history = seldbench.history(runs, out, gate=gate, column=column)
    print(f"{out}: {format_count(len(history.runs), 'run')}, {format_count(len(history.steps), 'step')}")
