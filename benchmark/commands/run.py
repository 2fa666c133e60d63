"""The commands that produce a run directory from systems or from stored predictions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import seldbench

from ..execution.fork_server import fork_server_from_command
from .options import BenchmarkName, JobCount, Overrides, SystemNames, Verbose

if TYPE_CHECKING:
    from ...reports.storage.run import Run

Overwrite = Annotated[bool, Option("--overwrite", help="Allow replacing a finished run.")]
WithReport = Annotated[bool, Option(help="Write report.html.")]


def run_benchmark(
    benchmark: BenchmarkName,
    out: Annotated[Path | None, Option(help="The run directory. [default: runs/NAME]")] = None,
    systems: SystemNames = None,
    overrides: Overrides = None,
    jobs: JobCount = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use the workers of this Dask scheduler.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Reuse and resume nothing.")] = False,
    overwrite: Overwrite = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the pending work and estimate its time.")] = False,
    report: WithReport = True,
    verbose: Verbose = False,
) -> None:
    """Train and test the systems of a benchmark. The same command resumes an interrupted run."""
    fork_server_from_command()
    from ..config import parse_overrides

    values = parse_overrides(overrides or ())
    if dry_run:
        estimate = seldbench.dry_run(benchmark, systems=systems or (), overrides=values, jobs=jobs)
        print(estimate)
        raise Exit(1 if estimate.failures else 0)
    run = seldbench.run(
        benchmark,
        out,
        systems=systems or (),
        overrides=values,
        jobs=jobs,
        scheduler=scheduler,
        fresh=fresh,
        overwrite=overwrite,
        report=report,
    )
    _print_result(run)


def rescore_run(
    run: Annotated[Path, Argument(help="A run directory.")],
    out: Annotated[Path, Option(metavar="DIR", help="The new run directory.")],
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="USE", help="A metric to add: an installed name or file.py:Class. Repeatable."),
    ] = None,
    edition: Annotated[int | None, Option(metavar="YEAR", help="Score events by this DCASE edition's rules.")] = None,
    jobs: JobCount = None,
    overwrite: Overwrite = False,
    report: WithReport = True,
    verbose: Verbose = False,
) -> None:
    """Apply new metrics or another edition to a run's stored predictions, without audio or systems."""
    result = seldbench.rescore(
        run, out, metrics=metrics or (), edition=edition, jobs=jobs, overwrite=overwrite, report=report
    )
    _print_result(result)


def _print_result(run: Run) -> None:
    from ...reports.terminal import print_summary

    print_summary(run)
    if run.failures:
        raise Exit(1)
