"""A benchmark's clips as a sequence, for training loops and notebooks."""

import ctypes
import logging
import sys
from collections.abc import Mapping, Sequence
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawValue
from numbers import Integral
from typing import Any, overload

import pandas as pd

from ..reports.storage.schema import BASELINE_CONDITION
from ..scenes.clip import AudioFormat, TrainingClip, create_training_clip
from ..scenes.common.errors import ConfigError
from ..scenes.datasets.base import Dataset
from ..scenes.dcase.formats import validate_choice
from .clip_batch import collate_clips
from .config import BenchmarkSource, load_benchmark
from .experiment import EvaluationTask, Experiment
from .experiment_builder import build_experiment

logger = logging.getLogger(__name__)

SPLITS = ("train", "validation", "test")
_MAX_EPOCH = 2**63 - 1


class _SharedEpoch:
    """An integer that child processes share, so that it reaches persistent workers. Any other copy is independent."""

    def __init__(self, value: int = 0) -> None:
        self.cell = RawValue(ctypes.c_int64, value)

    def __reduce__(self) -> tuple[Any, ...]:
        # Shared memory can be pickled only as an argument of a process that is being started.
        return (_SharedEpoch, (), {"cell": self.cell}) if get_spawning_popen() else (_SharedEpoch, (self.cell.value,))


class ClipSequence(Sequence[TrainingClip]):
    """The clips of one split, each rendered or read on access. It is picklable, and works as a PyTorch `Dataset`.

    A clip has `audio` (samples x channels, float32), `sample_rate` and `events`. Without a `collate_fn`, a `DataLoader`
    yields `ClipBatch` tuples.
    """

    def __init__(self, dataset: Dataset, split: str, sample_rate: int | None = None) -> None:
        self.split = split
        self._dataset = dataset
        self._sample_rate = sample_rate
        self._epoch = _SharedEpoch()
        self._epoch_datasets = {0: dataset}
        """Holds the dataset of the last epoch that this process has used."""

    def __repr__(self) -> str:
        return (
            f"<ClipSequence: {len(self):,} {self.format} clips of the split {self.split!r}, "
            f"{self._dataset.duration:,.0f} s, {len(self.classes)} classes, epoch {self.epoch}>"
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names."""
        return self._dataset.info.classes

    @property
    def format(self) -> AudioFormat:
        """The audio format of all clips."""
        return self._dataset.info.format

    @property
    def sample_rate(self) -> int | None:
        """Of the clips in Hz. None for recordings at their files' own rates."""
        return self._sample_rate or self._dataset.info.sample_rate

    @property
    def metadata(self) -> pd.DataFrame:
        """One row per clip, with its id in a run's tables (`clip`), its `duration`, its `fold` and its factors."""
        return self._get_epoch_dataset().metadata

    @property
    def epoch(self) -> int:
        """The last argument of `set_epoch`, or 0."""
        return self._epoch.cell.value

    def set_epoch(self, epoch: int) -> None:
        """Draw new mixtures of the training sounds, which depend only on `epoch`. Epoch 0 is what `run` trains on.

        Call it before iterating a `DataLoader`; persistent workers follow it too. Validation clips, test clips and
        recordings never change.
        """
        if not isinstance(epoch, Integral) or not 0 <= epoch <= _MAX_EPOCH:
            raise ConfigError(f"epoch must be an integer from 0 to 2**63 - 1; got {epoch!r}")
        self._epoch.cell.value = int(epoch)

    def __len__(self) -> int:
        return len(self._dataset)

    @overload
    def __getitem__(self, index: int) -> TrainingClip: ...
    @overload
    def __getitem__(self, index: slice) -> list[TrainingClip]: ...
    def __getitem__(self, index: int | slice) -> TrainingClip | list[TrainingClip]:
        indices = range(len(self))
        if isinstance(index, slice):
            return [self[clip_index] for clip_index in indices[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"clip index must be below {len(self):,}, the length of the split; got {index}")
        if collation := sys.modules.get("torch.utils.data._utils.collate"):  # as `default_collate` documents
            collation.default_collate_fn_map.setdefault(TrainingClip, collate_clips)
        dataset = self._get_epoch_dataset()
        return create_training_clip(dataset.load_clip(indices[index]), dataset.info, self._sample_rate)

    def _get_epoch_dataset(self) -> Dataset:
        epoch = self.epoch if self.split == "train" else 0
        datasets = self._epoch_datasets
        if epoch not in datasets:
            self._epoch_datasets = datasets = {epoch: self._dataset.with_epoch(epoch)}
        return datasets[epoch]


def load_dataset(
    benchmark: BenchmarkSource,
    split: str = "train",
    *,
    fold: int | None = None,
    condition: str = BASELINE_CONDITION,
    sample_rate: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> ClipSequence:
    """Return the labelled clips of one split of a benchmark, with exactly the audio that `run` hands to a system.

    Args:
        benchmark: A bundled name, the path of a benchmark file, or a dict with the keys of such a file.
        split: "train", "validation" or "test".
        fold: In cross-validation, the test fold whose three splits are meant. By default the first.
        condition: The name of one of the benchmark's conditions, such as "rt60=0.8".
        sample_rate: Resample to this rate in Hz, as for a system that declares `sample_rate`.
        overrides: As for `run`.

    Raises:
        InputError: If the benchmark is invalid, or has no such split, fold or condition.
    """
    validate_choice("split", split, SPLITS)
    if sample_rate is not None and (not isinstance(sample_rate, Integral) or sample_rate <= 0):
        raise ConfigError(f"sample_rate must be a positive integer in Hz; got {sample_rate!r}")
    experiment = build_experiment(load_benchmark(benchmark, overrides))
    task = _select_task(experiment, condition, fold)
    datasets = dict(zip(SPLITS, (task.train, task.train.validation, task.test), strict=True))
    if not (dataset := datasets[split]):
        available_splits = " and ".join(repr(name) for name in SPLITS if datasets[name])
        raise ConfigError(f"the benchmark has no clips in the split {split!r}; its catalogue has {available_splits}")
    if split == "train":
        experiment.validate_training()
    return ClipSequence(dataset, split, sample_rate)


def _select_task(experiment: Experiment, condition: str, fold: int | None) -> EvaluationTask:
    validate_choice("condition", condition, dict.fromkeys(task.condition for task in experiment.tasks))
    tasks = [task for task in experiment.tasks if task.condition == condition]
    if fold is None and len(tasks) == 1:
        return tasks[0]
    tasks_by_fold = {
        int(test_fold): task
        for task in tasks
        for test_fold in sorted(experiment.metadata["fold"].iloc[experiment.get_clip_indices(task)].dropna().unique())
    }
    folds = ", ".join(map(str, tasks_by_fold))
    if fold is None:
        logger.warning("The benchmark tests the folds %s in turn; using the first. Select one with fold=", folds)
        return tasks[0]
    if fold not in tasks_by_fold:
        raise ConfigError(f"fold must be one of the benchmark's test folds ({folds}); got {fold!r}")
    return tasks_by_fold[fold]
