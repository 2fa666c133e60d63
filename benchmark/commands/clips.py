"""The commands that list, write and show a benchmark's clips."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import seldbench

from .options import BenchmarkName, JobCount, Overrides, SystemNames, Verbose


def print_scenes(
    catalogue: Annotated[str, Argument(help="A catalogue file, or a bundled name such as trowitzsch2019.")],
    as_json: Annotated[bool, Option("--json", help="Print a JSON list with one record for each scene.")] = False,
    train: Annotated[bool, Option("--train", help="List the training scenes instead.")] = False,
    verbose: Verbose = False,
) -> None:
    """List the test scenes of a catalogue, or the folds of its splits."""
    records = seldbench.list_scenes(catalogue, "train" if train else "test")
    if as_json:
        print("[\n" + ",\n".join(map(json.dumps, records)) + "\n]")
        return
    from ...reports.output.terminal import format_table

    names = [name for name in dict.fromkeys(name for record in records for name in record) if name != "snr_db"]
    rows = [names, *([_format_cell(record.get(name)) for name in names] for record in records)]
    print(format_table(rows, left_aligned=range(len(names))))


def _format_cell(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_format_cell, value))
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else str(value)


def render_clips(
    benchmark: BenchmarkName,
    out: Annotated[Path, Option(help="A new or empty directory.")],
    train: Annotated[bool, Option("--train", help="Write the training clips instead.")] = False,
    overrides: Overrides = None,
    jobs: JobCount = None,
    verbose: Verbose = False,
) -> None:
    """Write a benchmark's test clips as WAV and CSV files in the DCASE layout."""
    from ..config import parse_overrides

    clips = seldbench.render(benchmark, out, train=train, overrides=parse_overrides(overrides or ()), jobs=jobs)
    print(f"{len(clips):,} clips in {out}")


def show_clip(
    benchmark: BenchmarkName,
    file: Annotated[str, Option(help="The target sound or the recording, as the run's tables name it.")],
    scene: Annotated[int | None, Option(help="The number of the test scene.")] = None,
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("clip.html"),
    condition: Annotated[str, Option(help="One of the benchmark's conditions.")] = "baseline",
    systems: SystemNames = None,
    overrides: Overrides = None,
    verbose: Verbose = False,
) -> None:
    """Show one clip: its spectrogram, its events and what each system predicted."""
    from ..config import parse_overrides

    values = parse_overrides(overrides or ())
    print(seldbench.show(benchmark, scene, file, out, condition=condition, systems=systems or (), overrides=values))
