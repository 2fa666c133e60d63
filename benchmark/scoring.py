"""Score a system's prediction files by the rules of a DCASE SELD edition."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..metrics.dcase.editions import IMAGING_YEAR, THRESHOLD_DEGREES, get_edition
from ..metrics.dcase.repeated_scores import RepeatedScores
from ..metrics.dcase.scores import BaseScores
from ..scenes.common.errors import ConfigError
from ..scenes.dcase.classes import ClassSource, find_classes, parse_classes
from ..scenes.dcase.event_classes import derive_classes, read_event_labels
from ..scenes.dcase.file_discovery import Source, get_source_name
from ..scenes.dcase.formats import validate_choice
from ..scenes.resampling_groups import RECORDING
from .annotation_scoring import AnnotationScorer, TableOptions

if TYPE_CHECKING:
    from ..metrics.imaging.scores import ImageScores

DEFAULT_EDITION = 2023
"""The latest rules that need no distances. Event tables are scored by them unless an edition is given."""


def score(
    reference: Source,
    predictions: Source | Sequence[Source],
    *repeats: Source,
    edition: int | None = None,
    average: str | None = None,
    onscreen: bool = False,
    threshold_degrees: float = THRESHOLD_DEGREES,
    missing: str = "error",
    classes: ClassSource | None = None,
    fold: int | Collection[int] | None = None,
    columns: Sequence[str] | None = None,
    reference_columns: Sequence[str] | None = None,
    ignore_columns: Collection[str] = (),
    distance_unit: str | None = None,
    reference_distance_unit: str | None = None,
    check_conventions: bool = True,
    intervals: bool = True,
    resample_by: str = RECORDING,
    sed_eval: bool = False,
    vector_scores: bool = False,
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    training_data: str | None = None,
) -> BaseScores | ImageScores:
    """Score predictions as that year's script does (`.official`), and without its faults (`.corrected`).

    Args:
        reference: A directory, zip, CSV or Parquet file, a DataFrame, or a dict of DataFrames by clip name. For 2026,
            a directory or zip of JSON files.
        predictions: The same, or a list of repeats. An empty file is silence. Predictions without classes or without
            directions get the metrics that do not need them.
        repeats: Further predictions of the same system, trained with other seeds. Values are then means.
        edition: The year, 2019 to 2026. Tables of events need none: they are then scored by the rules of 2023, with
            the classes that the reference contains.
        average: "micro" or "macro". The default is the edition's own.
        onscreen: In 2025, whether a hit also needs the right onscreen flag.
        threshold_degrees: The largest angular error of a hit, from 2020 to 2025.
        missing: Whether a clip without predictions is an "error" or "silence".
        classes: The class names in index order, a file with one name per line, or a class count. The default is the
            `classes.txt` of the annotations, or else the edition's classes.
        fold: Score only the clips of this fold, or of these folds.
        columns: The columns of predictions that have no header, where the edition's layouts are ambiguous.
        reference_columns: The same for the reference.
        ignore_columns: Headings of columns to skip on both sides.
        distance_unit: "m" or "cm", the unit of predicted distances whose heading states none.
        reference_distance_unit: The same for the reference.
        check_conventions: Whether to reject predictions that conclusively follow another convention, such as a
            mirrored azimuth. If false, they are scored as written, with a note.
        intervals: Whether to give 95% intervals.
        resample_by: The group that intervals resample: "recording", or a factor of the clip names such as "room".
        sed_eval: Whether to add sed_eval's detection metrics, which are slow.
        vector_scores: Whether the length of each predicted vector x, y, z is its score, for `ap` and the curves.
        out: A run directory to write.
        name: The system's name in the run directory. The default is the name of the predictions' path.
        training_data: What the system was trained on, which leaderboards show.

    Raises:
        InputError: With the file, line and cause.
    """
    sources = _index_sources_by_name(
        [*(predictions if isinstance(predictions, list | tuple) else [predictions]), *repeats]
    )
    missing_is_silence = validate_choice("missing", missing, ("error", "silence")) == "silence"
    class_names = find_classes(reference, *sources.values()) if classes is None else parse_classes(classes)
    reference_options = TableOptions(reference_columns, reference_distance_unit, ignore_columns)
    options = TableOptions(columns, distance_unit, ignore_columns, vector_scores)
    system_name = name or _get_system_name(sources)

    if str(edition) == str(IMAGING_YEAR):
        from .image_scoring import score_images  # imports pandas and SciPy

        table_values = [*reference_options, *options, onscreen, sed_eval, threshold_degrees != THRESHOLD_DEGREES]
        if any(table_values):
            raise ConfigError(
                f"DCASE {IMAGING_YEAR} compares energy maps, so it takes no options for columns, distance units, "
                "onscreen flags, vector scores, sed_eval or an angular threshold"
            )
        return score_images(
            reference,
            sources,
            system=system_name,
            training_data=training_data,
            classes=class_names,
            average=average,
            fold=fold,
            missing_is_silence=missing_is_silence,
            resample_by=resample_by,
            with_intervals=intervals,
            out=None if out is None else Path(out),
        )

    if edition is None:
        labels = read_event_labels(reference, "reference", reference_columns, ignore_columns)
        for source in sources.values():
            read_event_labels(source, "predictions", columns, ignore_columns)
        class_names = class_names or derive_classes(labels)
    year = DEFAULT_EDITION if edition is None else edition
    rules = get_edition(year, average=average, onscreen=onscreen, threshold_degrees=threshold_degrees)
    scorer = AnnotationScorer.from_reference(
        reference, rules.with_classes(class_names) if class_names else rules, reference_options, fold
    )
    aligned_repeats, scores_by_name = [], {}
    for source_name, source in sources.items():
        aligned, missing_clips = scorer.read_predictions(source, options, missing_is_silence)
        aligned_repeats.append(aligned)
        scores_by_name[source_name] = scorer.compute_scores(
            aligned,
            source_name,
            missing_clips,
            check_conventions=check_conventions,
            with_intervals=intervals,
            resample_by=resample_by,
            with_sed_eval=sed_eval,
        )
    scores = RepeatedScores(scores_by_name) if len(sources) > 1 else next(iter(scores_by_name.values()))
    if out is not None:
        from .evaluation.scored_run import write_scored_run  # imports pandas

        write_scored_run(
            Path(out),
            scores,
            scorer.references,
            aligned_repeats,
            system=system_name,
            data_name=get_source_name(reference, ""),
            training_data=training_data,
        )
    return scores


def _index_sources_by_name(sources: Sequence[Source]) -> dict[str, Source]:
    """Return the sources by distinct names: those of their files if these differ, and otherwise their paths."""
    if not sources:
        raise ConfigError("predictions is an empty list; give at least one")
    paths = [Path(source).resolve() for source in sources if isinstance(source, str | os.PathLike)]
    if repeated_paths := [path for path, count in Counter(paths).items() if count > 1]:
        raise ConfigError(f"{repeated_paths[0]} is given twice; repeats must come from different training seeds")
    if len(sources) == 1:
        return {get_source_name(sources[0], "predictions"): sources[0]}
    names = [get_source_name(source, f"repeat {number}") for number, source in enumerate(sources, 1)]
    if len(set(names)) < len(names):
        names = [
            str(source) if isinstance(source, str | os.PathLike) else name
            for source, name in zip(sources, names, strict=True)
        ]
    return dict(zip(names, sources, strict=True))


def _get_system_name(sources: dict[str, Source]) -> str:
    """Return the name of the only source, or what the names of repeats share: `crnn` for `crnn-seed0` and so on."""
    names = [get_source_name(source, "system") for source in sources.values()]
    if len(names) == 1:
        return names[0]
    return re.sub(r"(?i)[-_. ]*(seed|run|repeat)?[-_. ]*\d*$", "", os.path.commonprefix(names)) or "system"  # noqa: RUF071
