"""The cache directory of one system and one training set: its inputs, its model and its predictions."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from time import time
from typing import Any, Self

from filelock import FileLock, Timeout

from ...scenes.common.filesystem import TEMPORARY_PATTERN, get_cache_directory, write_atomically
from ...systems.capabilities import SystemCapabilities
from ...systems.registry import SystemSpec
from .input_tracking import Inputs, find_changed_inputs

_STALE_AGE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class SystemInspection:
    """What is known of a system after creating it, before it has received any clip."""

    capabilities: SystemCapabilities
    own_inputs: Inputs = field(default_factory=dict)
    """Its modules and its `files`."""
    library_inputs: Inputs = field(default_factory=dict, compare=False)
    """All loaded libraries. With `jobs=0` they include the caller's, so they do not identify the system."""

    @property
    def inputs(self) -> Inputs:
        return self.own_inputs | self.library_inputs


@dataclass(frozen=True)
class SystemCache:
    """Every file and model in it is written atomically. A run that modifies it holds the lock `lock_path`."""

    directory: Path

    @classmethod
    def from_key(cls, key: str) -> Self:
        return cls(get_cache_directory() / "systems" / key)

    @property
    def lock_path(self) -> Path:
        return self.directory.with_suffix(".lock")

    @property
    def model_directory(self) -> Path:
        """What the system's `save` wrote."""
        return self.directory / "model"

    @property
    def pickled_system_path(self) -> Path:
        """Transfers a trained system without `save` to the inference workers. No later command reads it."""
        return self.directory / "trained-system.pickle"

    @property
    def has_model(self) -> bool:
        return self.model_directory.exists() or self.pickled_system_path.exists()

    @property
    def extracts_directory(self) -> Path:
        return self.directory / "extracts"

    @property
    def checkpoints_directory(self) -> Path:
        return self.directory / "checkpoints"

    @property
    def predictions_directory(self) -> Path:
        return self.directory / "predictions"

    @property
    def training_seconds(self) -> float:
        return float(self._read_metadata().get("training_seconds", 0))

    def get_extract_path(self, shard: range) -> Path:
        return self.extracts_directory / str(shard.start)

    def create_temporary_directory(self) -> Path:
        """Return a new directory for a worker's output. The coordinator renames it after recording its inputs."""
        self.extracts_directory.mkdir(exist_ok=True)
        return Path(mkdtemp(prefix=".", dir=self.extracts_directory))

    def load_inspection(self, spec: SystemSpec) -> SystemInspection | None:
        """Return the stored inspection, unless an input of the cached work has changed."""
        metadata = self._read_metadata()
        if not metadata or find_changed_inputs(metadata["inputs"], spec):
            return None
        capabilities = SystemCapabilities(**metadata["capabilities"])
        return SystemInspection(capabilities, metadata["own_inputs"], metadata["library_inputs"])

    def reset(self, inspection: SystemInspection) -> None:
        """Delete all content, and record `inspection`."""
        self._metadata_path.unlink(missing_ok=True)
        remove_directory(self.directory)
        self._update_metadata(
            capabilities=inspection.capabilities.model_dump(),
            own_inputs=inspection.own_inputs,
            library_inputs=inspection.library_inputs,
            inputs=inspection.inputs,
        )

    def get_inputs(self) -> Inputs:
        return dict(self._read_metadata().get("inputs", {}))

    def add_inputs(self, new_inputs: Inputs) -> None:
        """Record inputs, before storing what depends on them. An input keeps the state in which it was first seen."""
        if new_inputs:
            self._update_metadata(inputs=new_inputs | self.get_inputs())

    def add_training_seconds(self, seconds: float) -> None:
        self._update_metadata(training_seconds=self.training_seconds + seconds)

    def get_unfinished_keys(self) -> set[str]:
        """Return the prediction keys of the tasks that a command started, and did not write to its output."""
        return set(self._read_metadata().get("unfinished_keys", ()))

    def set_unfinished_keys(self, keys: Iterable[str]) -> None:
        self._update_metadata(unfinished_keys=sorted(keys))

    def remove_finished_predictions(self) -> None:
        """Delete the predictions of all tasks but the unfinished ones, which are replayed before any use."""
        unfinished_keys = self.get_unfinished_keys()
        for directory in list(self.predictions_directory.glob("[!.]*")):
            if directory.name not in unfinished_keys:
                remove_directory(directory)

    def remove_training(self) -> None:
        """Delete the model, the extracts and the checkpoints."""
        for directory in (self.model_directory, self.extracts_directory, self.checkpoints_directory):
            remove_directory(directory)
        self.pickled_system_path.unlink(missing_ok=True)
        self._update_metadata(training_seconds=0)

    @property
    def _metadata_path(self) -> Path:
        return self.directory / "metadata.json"

    def _read_metadata(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._metadata_path.read_text()))
        except FileNotFoundError:
            return {}

    def _update_metadata(self, **values: object) -> None:
        with write_atomically(self._metadata_path) as temporary_path:
            temporary_path.write_text(json.dumps(self._read_metadata() | values))


def remove_stale_files() -> None:
    """Delete the temporary files that killed runs left over a week ago. Training extracts can be many gigabytes."""
    cache_directory = get_cache_directory()
    for path in (*cache_directory.glob("scratch/*"), *cache_directory.glob(f"sounds/{TEMPORARY_PATTERN}")):
        with suppress(FileNotFoundError):
            if time() - path.stat().st_mtime > _STALE_AGE_SECONDS:
                shutil.rmtree(path, ignore_errors=True)
    for path in cache_directory.glob("systems/*/extracts"):
        with suppress(Timeout, FileNotFoundError), FileLock(SystemCache(path.parent).lock_path).acquire(blocking=False):
            if time() - path.stat().st_mtime > _STALE_AGE_SECONDS:
                remove_directory(path)


def remove_directory(directory: Path) -> None:
    """Delete `directory`, if it exists. It is renamed first, so that an interruption cannot leave it incomplete."""
    if directory.exists():
        renamed_directory = directory.with_name(f".{directory.name}.deleted")
        shutil.rmtree(renamed_directory, ignore_errors=True)
        shutil.rmtree(directory.rename(renamed_directory))
