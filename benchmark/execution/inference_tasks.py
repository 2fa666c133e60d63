"""In a worker: render each test clip once, and pass it to every system that must predict it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...scenes.clip import LabeledClip
from ...scenes.events import EventTable
from ...scenes.references import encode_references
from ..experiment import EvaluationTask
from .batch_prediction import BatchPredictor
from .input_tracking import Inputs
from .prepared_system import PreparedSystem
from .shard_cache import CachedShard
from .system_loader import collect_new_inputs
from .task_payload import load_task_payload


@dataclass
class InferenceJob:
    """All missing work on one shard of one test set. A task index refers to the list in the task payload."""

    task_index: int
    """Any task with that test set."""
    shard: range
    requests: list[tuple[PreparedSystem, int]] = field(default_factory=list)
    """The (system, task index) pairs to predict."""
    reference_path: Path | None = None
    """Where the shard's references are to be cached, if they are missing."""


class InferenceResult(NamedTuple):
    predictions: list[tuple[CachedShard, Inputs]]
    """For each of the job's requests, with the system's new inputs."""
    references: CachedShard | None


def predict_shard(payload_path: Path, job: InferenceJob) -> InferenceResult:
    """Execute `job` for the evaluation tasks in the file `payload_path`."""
    tasks: Sequence[EvaluationTask] = load_task_payload(payload_path)
    dataset = tasks[job.task_index].test
    predictors = [BatchPredictor(system, tasks[task_index]) for system, task_index in job.requests]
    clip_indices = []
    references = []
    for clip in dataset.iter_clips(job.shard):
        clip_indices.append(clip.clip_index)
        if job.reference_path:
            references.append(dataset.create_reference(clip))
        for predictor in predictors:
            predictor.add_clip(clip)
    index_array = np.array(clip_indices, np.int64)
    predictions = []
    for predictor in predictors:
        predictor.flush()
        shard = CachedShard.from_predictions(index_array, predictor.predictions, predictor.seconds)
        predictions.append((shard, collect_new_inputs(predictor.system) | predictor.gpu_process_inputs))
    return InferenceResult(predictions, CachedShard(index_array, encode_references(references)) if references else None)


def predict_batch(
    system: PreparedSystem, task: EvaluationTask, clips: Sequence[LabeledClip]
) -> tuple[list[EventTable], float]:
    """Return the system's validated events for each of `clips`, and the seconds that it took."""
    predictor = BatchPredictor(system, task)
    for clip in clips:
        predictor.add_clip(clip)
    predictor.flush()
    return predictor.predictions, predictor.seconds
