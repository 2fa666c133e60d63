"""Write the predictions for an evaluation set as files in the format of its DCASE edition."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..metrics.base import FIELD_DESCRIPTIONS
from ..reports.storage.run_directory import FileWriters
from ..reports.storage.schema import SUBMISSIONS_DIRECTORY
from ..scenes.dcase.annotation_writer import SubmissionLayout, write_submission
from ..scenes.dcase.formats import AnnotationFormat
from ..scenes.events import EventTable
from .execution.prediction_store import PredictionStore
from .execution.prepared_system import PreparedSystem
from .experiment import Experiment


def list_submission_files(experiment: Experiment, system_count: int) -> list[str]:
    """Return the paths in the run directory of all systems' submission files. Only an evaluation set has any."""
    if not experiment.submission_format:
        return []
    return [_get_path(index, clip) for index in range(system_count) for clip in experiment.metadata["clip"]]


def find_submission_failure(system: PreparedSystem, experiment: Experiment) -> str | None:
    """Return an error message if a submission is the run's only product, and the system's events do not suffice."""
    annotation_format = experiment.submission_format
    if not annotation_format or experiment.is_labelled:
        return None
    if not (missing_fields := _find_missing_fields(system, experiment, annotation_format)):
        return None
    descriptions = " or ".join(sorted(FIELD_DESCRIPTIONS[name] for name in missing_fields))
    return f"because it gives no {descriptions}, which a submission to {annotation_format.year} needs"


def create_submission_writers(
    system: PreparedSystem, system_index: int, experiment: Experiment, layout: SubmissionLayout
) -> FileWriters:
    """Return the writer of each clip's file. A system whose events lack a field of the format gets none."""
    annotation_format = experiment.submission_format
    if not annotation_format or _find_missing_fields(system, experiment, annotation_format):
        return {}
    return {
        _get_path(system_index, clip): partial(_write_file, events, annotation_format, layout)
        for clip, events in _iter_predictions(system, experiment)
    }


def _write_file(events: EventTable, annotation_format: AnnotationFormat, layout: SubmissionLayout, path: Path) -> None:
    write_submission(path, events, annotation_format, layout)


def _get_path(system_index: int, clip: str) -> str:
    return f"{SUBMISSIONS_DIRECTORY}/{system_index}/{clip}.csv"


def _iter_predictions(system: PreparedSystem, experiment: Experiment) -> Iterator[tuple[str, EventTable]]:
    for task in experiment.baseline_tasks:
        clip_ids = task.test.clip_ids
        for clip_index, events in PredictionStore(system, task).iter_clips():
            yield clip_ids[clip_index], events


def _find_missing_fields(
    system: PreparedSystem, experiment: Experiment, annotation_format: AnnotationFormat
) -> set[str]:
    required_fields = ("azimuth", "distance") if annotation_format.distance_unit else ("azimuth",)
    missing_fields = {
        name
        for _, events in _iter_predictions(system, experiment)
        for name in required_fields
        if np.isnan(getattr(events, name)).any()
    }
    return missing_fields if system.capabilities.classifies else missing_fields | {"label"}
