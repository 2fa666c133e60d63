"""Store the result of `score` as a run directory."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ...metrics.base import CORRECTED, OFFICIAL, ClipStatistics
from ...metrics.dcase.official_behavior import find_last_frames, get_clip_frame_count
from ...metrics.dcase.scores import BaseScores
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.families import select_families
from ...metrics.registry import (
    SED_EVAL_SPEC,
    create_annotated_clip_specs,
    get_edition_options,
    update_edition_fingerprints,
)
from ...metrics.result_tables import add_null_reasons
from ...reports.storage.run_directory import lock_run_directory, write_run
from ...reports.storage.schema import (
    BASELINE_CONDITION,
    PREDICTIONS_FILE,
    REFERENCES_FILE,
    RunInfo,
    SystemInfo,
    name_repeats,
)
from ...reports.storage.shards import ShardFile, write_shards
from ...scenes.common.filesystem import create_scratch_directory
from ...scenes.common.types import Floats, Ints
from ...scenes.common.wording import format_count
from ...scenes.dcase.event_conversion import convert_frames_to_events
from ...scenes.dcase.formats import AnnotationFormat, convert_distance_unit
from ...scenes.dcase.frames import FrameTable
from ...scenes.dcase.reader import Annotations
from ...scenes.events import EventTable
from ...scenes.ground_truth import AnnotatedTruth
from ...scenes.metadata import create_clip_metadata
from ...scenes.references import Reference, encode_references
from ...scenes.resampling_groups import apply_resampling_group
from ...scenes.serialization import encode_events, iter_row_slices
from .analysis_tables import create_analysis_tables
from .inputs import EvaluationInputs, SystemCondition
from .tables import Tables, iter_result_tables

_SHARD_CLIP_COUNT = 500


def write_scored_run(
    path: Path,
    scores: BaseScores,
    reference: Annotations,
    predictions: Annotations | Sequence[Annotations],
    *,
    system: str,
    data_name: str,
    training_data: str | None = None,
) -> None:
    """Write a run with the one system `system`.

    `predictions` has one entry for each repeat of `scores`, with the clips of `reference` in the same order.
    """
    repeats, first = scores.all_scores, scores.all_scores[0]
    all_predictions = [predictions] if isinstance(predictions, Annotations) else predictions
    edition, clip_count = scores.edition, len(reference.names)
    last_frames = find_last_frames(reference.rows[~reference.rows.is_padding], clip_count)
    durations = np.maximum(get_clip_frame_count(edition), last_frames + 1) / edition.format.frame_rate
    evaluators = create_annotated_clip_specs(edition, has_blocks=False)
    if scores.analyses:
        evaluators = select_families(evaluators, edition.format.classes)
    if scores.sed_eval:
        evaluators.append(SED_EVAL_SPEC)
    data_description = format_count(clip_count, "clip") + (f" of {data_name}" if data_name else "")
    systems = [
        SystemInfo(
            name=system,
            classifies="label" not in repeat.missing_fields,
            training_data=training_data,
            fingerprint=annotations.compute_fingerprint(),
            settings={"missing": list(repeat.missing), "notes": repeat.list_prediction_notes()},
        )
        for repeat, annotations in zip(repeats, all_predictions, strict=True)
    ]
    info = RunInfo(
        kind="dcase",
        name=f"DCASE {edition.year}",
        data=f"{data_description}, scored by the rules of DCASE {edition.year}",
        classes=list(edition.format.classes),
        fingerprints=update_edition_fingerprints({"reference": reference.compute_fingerprint()}, evaluators),
        systems=name_repeats(systems),
        evaluators=evaluators,
        settings=get_edition_options(edition),
        audio_seconds=durations.sum(),
    )
    metadata = apply_resampling_group(
        create_clip_metadata(reference.names, first.factors, durations), first.resample_by
    )
    evaluation_set = EvaluationSet(metadata, edition.format.classes)
    extra_tables: dict[SystemCondition, list[Tables]] = defaultdict(list)
    for index, repeat in enumerate(repeats):
        if repeat.sed_eval:
            rows = pd.DataFrame({"metric": list(repeat.sed_eval), "value": list(repeat.sed_eval.values())})
            extra_tables[SystemCondition(index, BASELINE_CONDITION)] = [{"summary": add_null_reasons(rows, {})}]

    def load_statistics(subject: SystemCondition) -> dict[str, ClipStatistics]:
        repeat = repeats[subject.system_index]
        by_use = {"dcase": ClipStatistics({CORRECTED: repeat.counts.corrected, OFFICIAL: repeat.counts.official})}
        if repeat.analysis and any(spec.use == "separate" for spec in evaluators):
            by_use["separate"] = ClipStatistics({CORRECTED: repeat.analysis.separate_counts})
        return by_use

    with lock_run_directory(path, info), create_scratch_directory() as directory:
        files, prediction_files = {REFERENCES_FILE: directory / "references"}, {}
        write_shards(files[REFERENCES_FILE], _iter_reference_shards(reference, durations, edition.format))
        for index, annotations in enumerate(all_predictions):
            files[PREDICTIONS_FILE.format(system=index)] = file = directory / f"predictions-{index}"
            write_shards(file, _iter_prediction_shards(annotations, edition.format))
            prediction_files[index] = ShardFile(file)
        inputs = EvaluationInputs(info, evaluation_set, ShardFile(files[REFERENCES_FILE]), prediction_files)
        if spec := inputs.analysis_spec:
            for subject, analysis in zip(inputs.subjects, scores.analyses, strict=True):
                extra_tables[subject].insert(0, create_analysis_tables(inputs, subject, spec, analysis.result))
        results = iter_result_tables(inputs, load_statistics, extra_tables, with_intervals=first.with_intervals)
        file_writers = {name: partial(shutil.copyfile, source) for name, source in files.items()}
        write_run(path, info, chain([("metadata", metadata)], results), file_writers)


def _iter_batches(annotations: Annotations) -> Iterator[tuple[Ints, list[FrameTable]]]:
    """Yield the clip indices of each shard, and the rows of each of those clips."""
    clip_count = len(annotations.names)
    row_slices = list(iter_row_slices(np.bincount(annotations.rows.clip, minlength=clip_count)))
    for start in range(0, clip_count, _SHARD_CLIP_COUNT):
        batch = row_slices[start : start + _SHARD_CLIP_COUNT]
        yield np.arange(start, start + len(batch)), [annotations.rows[rows] for rows in batch]


def _iter_reference_shards(
    annotations: Annotations, durations: Floats, annotation_format: AnnotationFormat
) -> Iterator[tuple[str, Ints, pa.Table]]:
    for clip_indices, frame_tables in _iter_batches(annotations):
        references = []
        for frames, duration in zip(frame_tables, durations[clip_indices].tolist(), strict=True):
            events = convert_frames_to_events(frames, annotation_format)
            truth = AnnotatedTruth(annotation_format.classes, events, duration)
            references.append(Reference(truth, 0, frames, annotation_format.year))
        yield BASELINE_CONDITION, clip_indices, encode_references(references)


def _iter_prediction_shards(
    annotations: Annotations, annotation_format: AnnotationFormat
) -> Iterator[tuple[str, Ints, pa.Table]]:
    for clip_indices, frame_tables in _iter_batches(annotations):
        tables = [_convert_rows_to_events(frames[~frames.is_padding], annotation_format) for frames in frame_tables]
        tables = [_clear_fields(events, annotations.missing_fields) for events in tables]
        yield BASELINE_CONDITION, clip_indices, encode_events(tables)


def _clear_fields(events: EventTable, fields: Collection[str]) -> EventTable:
    """Mark as unknown the direction and the distance, if they are among the `fields` that the predictions omit."""
    unknown = np.full(len(events), np.nan)
    if "azimuth" in fields:
        events = replace(events, azimuth=unknown, elevation=unknown)
    return replace(events, distance=unknown) if "distance" in fields else events


def _convert_rows_to_events(frames: FrameTable, annotation_format: AnnotationFormat) -> EventTable:
    """Return one event per row. That keeps the order of the rows, on which the official scores depend."""
    onset, offset = frames.frame / annotation_format.frame_rate, (frames.frame + 1) / annotation_format.frame_rate
    events = EventTable.from_columns(onset, offset, frames.label, frames.azimuth, frames.elevation)
    if frames.distance is not None and annotation_format.distance_unit:
        events = replace(events, distance=convert_distance_unit(frames.distance, annotation_format.distance_unit, "m"))
    if frames.onscreen is not None:
        events = replace(events, onscreen=frames.onscreen)
    return events if frames.score is None else replace(events, score=frames.score)
