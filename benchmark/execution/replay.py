"""In a worker: verify the predictions that an interrupted run cached, by predicting a few of its clips again."""

from itertools import batched
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...scenes.serialization import decode_events
from ..experiment import EvaluationTask
from .inference_tasks import predict_batch
from .prepared_system import PreparedSystem
from .shard_cache import CachedShard, hash_events
from .task_payload import load_task_payload

SAMPLE_CLIP_COUNT = 4
"""Clips to replay among all cached ones, and again among those with events. Batches are replayed whole."""


class _CachedClip(NamedTuple):
    clip_index: int
    digest: bytes
    event_count: int


def replay_tasks(payload_path: Path, system: PreparedSystem, task_indices: list[int]) -> bool:
    """Return whether `replay_task` succeeds for these tasks of the file `payload_path`."""
    return all(replay_task(system, load_task_payload(payload_path)[index]) for index in task_indices)


def replay_task(system: PreparedSystem, task: EvaluationTask) -> bool:
    """Return whether `system` reproduces a sample of its cached predictions exactly."""
    batch_size = system.capabilities.max_batch_size
    batches: list[tuple[_CachedClip, ...]] = []
    for shard in task.test.shards:
        if (path := system.get_prediction_path(task, shard)).exists():
            batches += batched(_read_clips(path), batch_size, strict=False)  # as in the run, for the same seeds
    # Empty predictions agree between most models, so they must not make up the whole sample.
    batches_with_events = [batch for batch in batches if any(clip.event_count for clip in batch)]
    batch_count = max(2, ceil(SAMPLE_CLIP_COUNT / batch_size))
    sample = {
        candidates[index]
        for candidates in filter(None, (batches, batches_with_events))
        for index in np.linspace(0, len(candidates) - 1, batch_count, dtype=int)
    }
    for batch in sorted(sample):
        predictions, _ = predict_batch(system, task, [task.test.load_clip(clip.clip_index) for clip in batch])
        if list(map(hash_events, predictions)) != [clip.digest for clip in batch]:
            return False
    return True


def _read_clips(path: Path) -> list[_CachedClip]:
    shard = CachedShard.read(path)
    return [
        _CachedClip(clip_index, hash_events(events), len(events))
        for clip_index, events in zip(shard.clip_indices.tolist(), decode_events(shard.table), strict=True)
    ]
