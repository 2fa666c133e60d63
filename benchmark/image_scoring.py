"""Score the energy maps of DCASE 2026, and store the result as a run directory."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from ..metrics.aggregation.base import compute_replicates
from ..metrics.base import CORRECTED, OFFICIAL, Evaluator, compute_nanmean
from ..metrics.dcase.breakdowns import convert_to_json
from ..metrics.dcase.editions import AVERAGES, IMAGING_YEAR, VARIANTS
from ..metrics.dcase.repeated_scores import validate_same_clips
from ..metrics.evaluation_set import EvaluationSet
from ..metrics.imaging.aggregation import METRICS, VERSION, ImageAggregation
from ..metrics.imaging.counting import ImageCounts
from ..metrics.imaging.scores import ImageScores
from ..metrics.registry import EvaluatorSpec
from ..metrics.result_tables import ResultTableBuilder
from ..reports.storage.replicates import create_replicate_table
from ..reports.storage.run_directory import lock_run_directory, write_run
from ..reports.storage.schema import BASELINE_CONDITION, RunInfo, SystemInfo, name_repeats
from ..scenes.common.errors import DataError
from ..scenes.common.hashing import compute_fingerprint
from ..scenes.common.wording import format_count
from ..scenes.dcase.acoustic_images import CLASSES, FRAME_RATE, open_image_files, read_image_items
from ..scenes.dcase.clip_selection import find_excluded_clips, validate_clip_names
from ..scenes.dcase.file_discovery import FileEntry, Source, get_source_name
from ..scenes.dcase.formats import Role, parse_clip_factors, validate_choice
from ..scenes.metadata import create_clip_metadata
from ..scenes.resampling_groups import apply_resampling_group
from .evaluation.inputs import SystemCondition
from .evaluation.tables import Tables, assemble_result_tables


@dataclass(frozen=True)
class _MatchedClips:
    """The matches of each repeat with one reference. Fingerprints hash the items, and not their formatting."""

    names: list[str]
    durations: list[float]
    reference_fingerprint: str
    counts: list[ImageCounts]
    fingerprints: list[str]
    missing_clips: list[str]


def score_images(
    reference: Source,
    predictions: Mapping[str, Source],
    *,
    system: str,
    training_data: str | None,
    classes: Sequence[str] | None,
    average: str | None,
    fold: int | Collection[int] | None,
    missing_is_silence: bool,
    resample_by: str,
    with_intervals: bool,
    out: Path | None,
) -> ImageScores:
    """Score each of `predictions`, which are the repeats of `system` by name. `score` describes the parameters."""
    average, classes = validate_choice("average", average or "macro", AVERAGES), tuple(classes or CLASSES)
    clips = _match_files(reference, predictions, len(classes), fold, missing_is_silence)
    metadata = create_clip_metadata(clips.names, parse_clip_factors(clips.names), clips.durations)
    evaluation_set = EvaluationSet(apply_resampling_group(metadata, resample_by), classes)
    info = _create_run_info(clips, classes, average, system, training_data, get_source_name(reference, ""))

    def create_tables(subject: SystemCondition) -> list[Tables]:
        counts = clips.counts[subject.system_index]
        aggregation = ImageAggregation(evaluation_set, counts.items, average)
        return [_create_tables(aggregation, counts, with_intervals, is_repeat=len(predictions) > 1)]

    subjects = [SystemCondition(index, BASELINE_CONDITION) for index in range(len(predictions))]
    tables = dict(assemble_result_tables(info, evaluation_set, subjects, create_tables))
    if out is not None:
        with lock_run_directory(out, info):
            write_run(out, info, [("metadata", evaluation_set.metadata), *tables.items()])
    values = _compute_overall_values(evaluation_set, clips.counts)
    return ImageScores(tables, average, len(predictions), with_intervals, clips.missing_clips, values)


def _match_files(
    reference: Source,
    predictions: Mapping[str, Source],
    class_count: int,
    fold: int | Collection[int] | None,
    missing_is_silence: bool,
) -> _MatchedClips:
    """Read and match one clip at a time, since a file can have 20 MiB."""
    with ExitStack() as stack:

        def open_source(source: Source, role: Role) -> dict[str, FileEntry]:
            if not isinstance(source, str | os.PathLike):
                raise DataError(f"{role}: DCASE {IMAGING_YEAR} needs a path of JSON files; got {type(source).__name__}")
            return stack.enter_context(open_image_files(Path(source), role))

        reference_files = open_source(reference, "reference")
        excluded_clips = find_excluded_clips(list(reference_files), fold)
        names = [name for name in reference_files if name not in excluded_clips]
        repeats = {name: open_source(source, "predictions") for name, source in predictions.items()}
        predicted_clips = {name: files.keys() - excluded_clips for name, files in repeats.items()}
        validate_same_clips(predicted_clips)
        predicted_names = sorted(next(iter(predicted_clips.values())))
        validate_clip_names(names, predicted_names, missing_is_silence=missing_is_silence)

        durations, reference_digests = [], []
        counts: list[list[ImageCounts]] = [[] for _ in repeats]
        digests: list[list[str]] = [[] for _ in repeats]
        for clip, name in enumerate(names):
            references = read_image_items(reference_files[name], class_count)
            durations.append(int(references.frame.max(initial=0) + 1) / FRAME_RATE)
            reference_digests.append(references.compute_fingerprint())
            for index, files in enumerate(repeats.values()):
                items = read_image_items(files.get(name), class_count)
                counts[index].append(ImageCounts.from_clip(clip, references, items, class_count))
                digests[index].append(items.compute_fingerprint())
    return _MatchedClips(
        names,
        durations,
        compute_fingerprint(names, reference_digests),
        list(map(ImageCounts.concatenate, counts)),
        list(map(compute_fingerprint, digests)),
        missing_clips=sorted(set(names) - set(predicted_names)),
    )


def _create_run_info(
    clips: _MatchedClips, classes: Sequence[str], average: str, system: str, training_data: str | None, data_name: str
) -> RunInfo:
    settings = {"edition": IMAGING_YEAR, "average": average}
    evaluator = EvaluatorSpec(
        use="imaging",
        title=f"Scores by the rules of DCASE {IMAGING_YEAR}",
        description=f"Energy maps are matched in each frame and class, and classes are {average}-averaged.",
        metrics=METRICS,
        options=settings,
        variants=(CORRECTED, OFFICIAL),
        main_metrics=("map", "pearson_r"),
        ranking_metrics=("map",),
    )
    system_settings = {"missing": clips.missing_clips}
    systems = name_repeats(
        [
            SystemInfo(name=system, training_data=training_data, fingerprint=fingerprint, settings=system_settings)
            for fingerprint in clips.fingerprints
        ]
    )
    identity = settings | {"reference": clips.reference_fingerprint, "classes": len(classes), "metric version": VERSION}
    return RunInfo(
        kind="dcase",
        name=f"DCASE {IMAGING_YEAR}",
        data=f"{format_count(len(clips.names), 'clip')} of {data_name}, scored by the rules of DCASE {IMAGING_YEAR}",
        classes=list(classes),
        fingerprints={key: str(value) for key, value in identity.items()},
        systems=systems,
        evaluators=[evaluator],
        settings=settings,
        audio_seconds=sum(clips.durations),
    )


def _create_tables(aggregation: ImageAggregation, counts: ImageCounts, with_intervals: bool, is_repeat: bool) -> Tables:
    """Return the result tables of one repeat and, with intervals, its `replicates`."""
    statistics, variants = counts.statistics, (CORRECTED, OFFICIAL)
    presence = statistics.get_variant(CORRECTED)["references"] > 0
    evaluator = cast("Evaluator", aggregation)  # only `metrics` is used, since the aggregation is not pooled
    tables = ResultTableBuilder(
        evaluator, aggregation, statistics, variants, presence, with_intervals, is_repeat
    ).build({})
    if with_intervals:
        replicates = {name: compute_replicates(aggregation, statistics.get_variant(name), name) for name in variants}
        tables["replicates"] = pd.concat(
            [create_replicate_table(values, aggregation.evaluation_set, name) for name, values in replicates.items()]
        )
    return tables


def _compute_overall_values(evaluation_set: EvaluationSet, repeats: Sequence[ImageCounts]) -> dict[str, Any]:
    """Return the mean over repeats by average, variant and metric."""
    values: dict[str, Any] = {average: {} for average in AVERAGES}
    for average, variant in product(AVERAGES, VARIANTS):
        by_repeat = [
            ImageAggregation(evaluation_set, counts.items, average).compute_overall_values(
                counts.statistics.get_variant(variant), variant
            )
            for counts in repeats
        ]
        values[average][variant] = {
            spec.name: convert_to_json(compute_nanmean(np.array([one[spec.name] for one in by_repeat])))
            for spec in METRICS
        }
    return values
