"""The cached references of an experiment's test sets, which all systems and direction perturbations share."""

from collections.abc import Iterator
from pathlib import Path

from ...scenes.common.filesystem import get_cache_directory
from ...scenes.datasets.base import Dataset
from ..experiment import Experiment
from .cache_keys import compute_reference_key
from .shard_cache import CachedShard


class ReferenceStore:
    """It needs no lock: concurrent runs write equal content, atomically. With `fresh`, earlier files are rewritten."""

    def __init__(self, experiment: Experiment, fresh: bool = False) -> None:
        self._experiment = experiment
        self._fresh = fresh
        self._written_paths: set[Path] = set()

    def find_missing_shards(self, dataset: Dataset) -> dict[range, Path]:
        """Return the cache path of each shard of `dataset` whose references must be computed."""
        return {
            shard: path
            for shard, path in self._get_paths(dataset).items()
            if path not in self._written_paths and (self._fresh or not path.exists())
        }

    def add_shard(self, path: Path, references: CachedShard) -> None:
        references.write(path)
        self._written_paths.add(path)

    def iter_shards(self, dataset: Dataset) -> Iterator[CachedShard]:
        return map(CachedShard.read, self._get_paths(dataset).values())

    def _get_paths(self, dataset: Dataset) -> dict[range, Path]:
        directory = get_cache_directory() / "references" / compute_reference_key(self._experiment, dataset)
        return {shard: directory / f"{shard.start}.arrow" for shard in dataset.shards}
