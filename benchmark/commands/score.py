"""The command that scores prediction files."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import seldbench

from .options import Verbose


def score_predictions(
    reference: Annotated[Path, Argument(help="The annotations: a directory, a zip, a CSV file or a Parquet file.")],
    predictions: Annotated[
        list[Path], Argument(help="The system's output, in any of the same forms. Several are repeats of one system.")
    ],
    edition: Annotated[
        int | None, Option(metavar="YEAR", help="The DCASE edition, 2019 to 2026. [default for event tables: 2023]")
    ] = None,
    average: Annotated[
        str | None, Option(metavar="micro|macro", help="How classes are combined. [default: as that edition does]")
    ] = None,
    onscreen: Annotated[bool, Option("--onscreen", help="2025: a hit also needs the right onscreen flag.")] = False,
    threshold_degrees: Annotated[float, Option(metavar="DEGREES", help="The largest angular error of a hit.")] = 20,
    missing: Annotated[
        str, Option(metavar="error|silence", help="What a reference without a prediction file means.")
    ] = "error",
    classes: Annotated[
        str | None,
        Option(metavar="FILE_OR_LIST", help="Class names in index order: a file, a comma-separated list, or a count."),
    ] = None,
    fold: Annotated[
        list[int] | None, Option(metavar="N", help="Score only the clips of this fold. Repeatable.")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="NAMES", help="Columns of predictions without a header, as in frame,class,x,y,z.")
    ] = None,
    reference_columns: Annotated[str | None, Option(metavar="NAMES", help="The same for the reference.")] = None,
    ignore_column: Annotated[
        list[str] | None, Option(metavar="HEADING", help="A column to skip on both sides. Repeatable.")
    ] = None,
    distance_unit: Annotated[str | None, Option(metavar="m|cm", help="The unit of predicted distances.")] = None,
    reference_distance_unit: Annotated[str | None, Option(metavar="m|cm", help="The same for the reference.")] = None,
    check_conventions: Annotated[
        bool, Option(help="Refuse predictions that follow another convention, such as a mirrored azimuth.")
    ] = True,
    by: Annotated[
        list[str] | None, Option(metavar="class|file|fold|room|overlap", help="Print a further table. Repeatable.")
    ] = None,
    intervals: Annotated[bool, Option(help="Give 95% intervals.")] = True,
    resample_by: Annotated[
        str, Option(metavar="recording|room|fold", help="The group that intervals resample.")
    ] = "recording",
    sed_eval: Annotated[bool, Option("--sed-eval", help="Add sed_eval's segment and event metrics (slow).")] = False,
    vector_scores: Annotated[
        bool, Option("--vector-scores", help="Take the length of each vector x, y, z as its score, for AP and curves.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print every result as JSON.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a run directory.")] = None,
    name: Annotated[
        str | None, Option(help="The system's name in the run directory. [default: the predictions' name]")
    ] = None,
    training_data: Annotated[
        str | None, Option(metavar="TEXT", help="What the system was trained on, for leaderboards.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Score predictions as a DCASE SELD edition did, and again without that scorer's faults."""
    from ...reports.dcase_terminal import BREAKDOWNS, print_scores
    from ...scenes.common.errors import InputError
    from ...scenes.dcase.formats import validate_choice

    breakdowns = [validate_choice("--by", breakdown, BREAKDOWNS) for breakdown in by or ()]
    try:
        scores = seldbench.score(
            reference,
            predictions,
            edition=edition,
            average=average,
            onscreen=onscreen,
            threshold_degrees=threshold_degrees,
            missing=missing,
            columns=columns.split(",") if columns else None,
            reference_columns=reference_columns.split(",") if reference_columns else None,
            ignore_columns=ignore_column or (),
            distance_unit=distance_unit,
            reference_distance_unit=reference_distance_unit,
            check_conventions=check_conventions,
            classes=classes,
            fold=fold,
            intervals=intervals,
            resample_by=resample_by,
            sed_eval=sed_eval,
            vector_scores=vector_scores,
            out=out,
            name=name,
            training_data=training_data,
        )
    except MemoryError:
        raise InputError(
            f"not enough memory to score {predictions[0]} against {reference}; allow more memory, or score fewer clips"
        ) from None
    if as_json:
        print(json.dumps(scores.to_dict(), allow_nan=False))
    else:
        print_scores(scores, breakdowns)
