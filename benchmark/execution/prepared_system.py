"""A system that has been inspected, together with its cache."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...scenes.common.hashing import compute_fingerprint
from ...scenes.datasets.base import Dataset
from ...systems.capabilities import SystemCapabilities
from ...systems.registry import SystemSpec
from ..experiment import EvaluationTask, Experiment
from .cache_keys import compute_checkpoint_key, compute_model_key, compute_prediction_key, hash_prediction_source
from .gpus import is_torch_built_for_gpu
from .system_cache import SystemCache, SystemInspection
from .training_slots import TrainingNeeds


@dataclass(frozen=True)
class PreparedSystem:
    """Describes a system to the coordinator and to the workers. It holds none of the system's code."""

    spec: SystemSpec
    inspection: SystemInspection
    cache: SystemCache
    """That of one training set. Variants that differ only in `decoding_values` share it."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def capabilities(self) -> SystemCapabilities:
        return self.inspection.capabilities

    @property
    def has_extraction(self) -> bool:
        return "extract_for_fit" in self.capabilities.methods

    @cached_property
    def uses_gpu(self) -> bool:
        return is_torch_built_for_gpu() if self.spec.resources.requires_torch else self.capabilities.uses_gpu

    @property
    def training_needs(self) -> TrainingNeeds:
        return TrainingNeeds(self.uses_gpu, self.capabilities.gpu_memory_gb)

    @property
    def decoding_values(self) -> dict[str, Any]:
        """Its `params` that do not affect training."""
        return {name: value for name, value in self.spec.params.items() if name in self.capabilities.decoding_params}

    @property
    def variant_key(self) -> str:
        """Equal for systems that differ only in their names, and so share their predictions."""
        return compute_fingerprint(str(self.cache.directory), self.decoding_values)

    def get_prediction_key(self, task: EvaluationTask) -> str:
        return compute_prediction_key(task, self.decoding_values)

    def get_prediction_path(self, task: EvaluationTask, shard: range) -> Path:
        return self.cache.predictions_directory / self.get_prediction_key(task) / f"{shard.start}.arrow"

    def supports_task(self, task: EvaluationTask) -> bool:
        """Return whether `task` applies. A direction perturbation affects only systems that receive directions."""
        return self.capabilities.needs_directions or not task.perturbation

    def find_missing_shards(self, task: EvaluationTask) -> list[range]:
        """Return the test shards of `task` that the system must still predict."""
        shards = task.test.shards if self.supports_task(task) else []
        return [shard for shard in shards if not self.get_prediction_path(task, shard).exists()]

    def is_cache_valid(self) -> bool:
        """Return whether the cache was filled by the system as it is now."""
        return self.cache.load_inspection(self.spec) == self.inspection

    def with_training_set(self, train: Dataset) -> PreparedSystem:
        """Return the same system with the cache of the training set `train`."""
        key = compute_model_key(self.spec, train, self.capabilities.decoding_params)
        return replace(self, cache=SystemCache.from_key(key))

    def get_checkpoint_cache(self, train: Dataset) -> SystemCache:
        """Return the cache of its checkpoints. The systems of a process group share it, and so their trained stages."""
        if not (process_group := self.spec.resources.process_group):
            return self.cache
        return SystemCache(self.cache.directory.with_name(compute_checkpoint_key(process_group, train)))

    def compute_fingerprint(self, experiment: Experiment) -> str:
        """Digest what is known of the system and its audio before a run. Equal digests do not imply equal results."""
        input_digests = sorted(self.inspection.own_inputs.values())
        dataset_fingerprints = [
            (task.train.fingerprint if self.capabilities.is_trainable else None, task.test.fingerprint)
            for task in experiment.baseline_tasks
        ]
        class_name = self.spec.target.rpartition(":")[2]
        identity = (class_name, self.spec.params, self.spec.version, self.spec.repeat_index, input_digests)
        return compute_fingerprint(hash_prediction_source(), identity, dataset_fingerprints)
