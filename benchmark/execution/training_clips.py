"""In a worker: the sequence of clips that a system's `fit` receives."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, overload

import cloudpickle

from ...scenes.clip import AudioFormat, DatasetInfo, LabeledClip, TrainingClip, create_training_clip
from ...scenes.datasets.base import Dataset
from ...scenes.datasets.clip_list import ClipListDataset
from ...scenes.receivers.hrtf import HrirSet
from ...systems.protocol import ExtractedArrays
from .prepared_system import PreparedSystem
from .system_cache import SystemCache
from .worker_context import get_worker_context


class MapRequest(NamedTuple):
    """What `clips.map` sends to the coordinator. The calls stay pickled, since only workers import a system's code."""

    pickled_calls: list[bytes]
    max_concurrency: int | None


@dataclass
class TrainingClipSequence:
    """Implements `TrainingClips`, which documents its members."""

    _system: PreparedSystem
    _dataset: Dataset
    _checkpoint_cache: SystemCache
    extracted: ExtractedArrays
    map_durations: list[float] = field(default_factory=list)
    """The seconds that each call of `map` waited. Its workers measure their own time."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self._dataset.info.classes

    @property
    def format(self) -> AudioFormat:
        return self._dataset.info.format

    @property
    def sample_rate(self) -> int | None:
        return self._system.capabilities.sample_rate or self._dataset.info.sample_rate

    @property
    def head(self) -> HrirSet | None:
        return self._dataset.info.head

    @property
    def validation(self) -> TrainingClipSequence:
        dataset = self._dataset.validation or ClipListDataset(self._dataset.info, (), self._dataset.seed)
        return replace(self, _dataset=dataset, extracted=ExtractedArrays(()))

    @property
    def checkpoints(self) -> Path:
        return _create_directory(self._checkpoint_cache.checkpoints_directory)

    @property
    def scratch(self) -> Path:
        return _create_directory(self._checkpoint_cache.extracts_directory / "scratch")

    @property
    def seed(self) -> int:
        return self._system.spec.derive_seed(self._dataset.seed)

    @property
    def fingerprint(self) -> str:
        return self._dataset.fingerprint

    def __len__(self) -> int:
        return len(self._dataset)

    @overload
    def __getitem__(self, index: int) -> TrainingClip: ...
    @overload
    def __getitem__(self, index: slice) -> list[TrainingClip]: ...
    def __getitem__(self, index: int | slice) -> TrainingClip | list[TrainingClip]:
        clip_indices = range(len(self))
        if isinstance(index, slice):
            return [self[clip_index] for clip_index in clip_indices[index]]
        return self._convert_clip(self._dataset.load_clip(clip_indices[index]))

    def __iter__(self) -> Iterator[TrainingClip]:
        for shard in self._dataset.shards:
            yield from map(self._convert_clip, self._dataset.iter_clips(shard))

    def with_epoch(self, epoch: int) -> TrainingClipSequence:
        dataset = self._dataset.with_epoch(epoch)
        return self if dataset is self._dataset else replace(self, _dataset=dataset, extracted=ExtractedArrays(()))

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], max_concurrency: int | None = None
    ) -> list[Result]:
        start_time = perf_counter()
        request = MapRequest([cloudpickle.dumps(partial(function, item)) for item in items], max_concurrency)
        pickled_results = get_worker_context().send_request(request)
        self.map_durations.append(perf_counter() - start_time)
        return [pickle.loads(result) for result in pickled_results]

    def _convert_clip(self, clip: LabeledClip) -> TrainingClip:
        return convert_training_clip(self._system, self._dataset.info, clip)


def convert_training_clip(system: PreparedSystem, dataset_info: DatasetInfo, clip: LabeledClip) -> TrainingClip:
    """Return `clip` at the sample rate of `system`, and with the seed of its repeat."""
    training_clip = create_training_clip(clip, dataset_info, system.capabilities.sample_rate)
    return replace(training_clip, seed=system.spec.derive_seed(training_clip.seed))


def _create_directory(directory: Path) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    return directory
