"""Read a system's cached predictions, one shard at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from ...scenes.events import EventTable
from ...scenes.serialization import decode_events
from ..experiment import EvaluationTask, Experiment
from .prepared_system import PreparedSystem
from .shard_cache import CachedShard


@dataclass(frozen=True)
class PredictionStore:
    """The complete predictions of one system for one task."""

    system: PreparedSystem
    task: EvaluationTask

    def iter_shards(self) -> Iterator[CachedShard]:
        system = self.system.with_training_set(self.task.train)
        return (CachedShard.read(system.get_prediction_path(self.task, shard)) for shard in self.task.test.shards)

    def iter_clips(self) -> Iterator[tuple[int, EventTable]]:
        """Yield each clip's index in the test set, and its predicted events."""
        for shard in self.iter_shards():
            yield from zip(shard.clip_indices.tolist(), decode_events(shard.table), strict=True)

    def load_events(self, clip_index: int) -> EventTable:
        """Return the predicted events of the test clip `clip_index`."""
        shard = next(shard for shard in self.iter_shards() if clip_index in shard.clip_indices)
        return decode_events(shard.table.slice(shard.clip_indices.tolist().index(clip_index), 1))[0]


def list_prediction_stores(system: PreparedSystem, experiment: Experiment) -> list[PredictionStore]:
    """Return the store of each task in which `system` participates."""
    return [PredictionStore(system, task) for task in experiment.tasks if system.supports_task(task)]


def compute_prediction_digests(system: PreparedSystem, experiment: Experiment) -> dict[str, str]:
    """Return a digest of all cached predictions of `system`, for each condition name."""
    shard_digests: dict[str, list[str]] = defaultdict(list)
    for store in list_prediction_stores(system, experiment):
        shard_digests[store.task.condition] += [shard.digest for shard in store.iter_shards()]
    return {name: sha256("".join(digests).encode()).hexdigest()[:20] for name, digests in shard_digests.items()}
