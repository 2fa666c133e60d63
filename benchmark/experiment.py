"""The data that a benchmark file describes, loaded and validated before any long work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from ..metrics.registry import EvaluatorSpec
from ..reports.storage.schema import BASELINE_CONDITION, ConditionInfo
from ..scenes.clip import DatasetInfo
from ..scenes.common.hashing import compute_fingerprint
from ..scenes.common.types import Ints
from ..scenes.datasets.base import Dataset
from ..scenes.dcase.formats import AnnotationFormat
from ..scenes.perturbations import DirectionPerturbation
from ..systems.capabilities import SystemCapabilities


@dataclass(frozen=True, eq=False)
class EvaluationTask:
    """One fold under one condition: train on `train`, then predict `test`. Tasks share the work on equal datasets."""

    condition: str
    train: Dataset
    test: Dataset
    perturbation: DirectionPerturbation | None = None

    @cached_property
    def fingerprint(self) -> str:
        """Stored runs contain it, so the keys are spelled out here."""
        error = self.perturbation and {
            "sigma": self.perturbation.sigma,
            "extra_streams": self.perturbation.extra_streams,
        }
        return compute_fingerprint(self.test.fingerprint, error)


@dataclass(frozen=True)
class ExportPlan:
    """The clips that `render` writes."""

    datasets: Sequence[tuple[str, Dataset]]
    """Each with the name of its condition."""
    subset: str
    """`dev` or `eval`, the suffix of the directories."""
    annotation_format: AnnotationFormat
    index_columns: Sequence[str]
    """The columns of `clips.parquet` before `clip`: `condition`, or any of the datasets' metadata."""
    is_n3d: bool = False
    subdirectory: str = ""
    """The directory inside each of those into which the files are written, if any."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Experiment:
    """What is tested and how it is scored, for any kind of dataset. `experiment_builder` creates it."""

    tasks: tuple[EvaluationTask, ...]
    """Each fold under each condition, the baseline first."""
    conditions: tuple[ConditionInfo, ...] = ()
    metadata: pd.DataFrame
    """The metadata of the test clips of all folds."""
    evaluators: tuple[EvaluatorSpec, ...]
    """The built-in evaluators. Empty if the test clips have no labels."""
    description: str
    run_fields: Mapping[str, Any]
    """The `kind`, `sources`, `is_resynthesis`, `fingerprints` and resolved `settings` of its runs."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Further tables that describe the data, by name."""
    submission_format: AnnotationFormat | None = None
    """If set, each system's predictions are also written as a submission."""
    plan_export: Callable[[bool], ExportPlan]
    """Its argument is whether the training clips are requested."""
    validate_training: Callable[[], None] = lambda: None
    """Raises InputError if training clips cannot be rendered. Only a run that trains needs them."""

    @property
    def dataset_info(self) -> DatasetInfo:
        return self.tasks[0].test.info

    @property
    def baseline_tasks(self) -> list[EvaluationTask]:
        """One for each fold."""
        return [task for task in self.tasks if task.condition == BASELINE_CONDITION]

    @property
    def duration(self) -> float:
        """Seconds of test audio under the baseline condition."""
        return sum(task.test.duration for task in self.baseline_tasks)

    @property
    def is_labelled(self) -> bool:
        return bool(self.evaluators)

    def get_clip_indices(self, task: EvaluationTask) -> Ints:
        """Return the row in `metadata` of each of the task's test clips."""
        indices: Ints = self._clip_index.get_indexer(task.test.clip_ids)
        return indices

    @cached_property
    def _clip_index(self) -> pd.Index:
        return pd.Index(self.metadata["clip"])

    def find_incompatibility(self, capabilities: SystemCapabilities) -> str | None:
        """Return why a system cannot take part, as the predicate of a sentence about it."""
        if capabilities.needs_directions and not self.is_labelled:
            return "needs the true directions, and the test clips have no labels"
        if not (capabilities.classifies or self.is_labelled):
            return "gives no classes, which a submission needs"
        if (audio_format := self.dataset_info.format) not in capabilities.formats:
            return f"takes {' or '.join(capabilities.formats)} audio (its `formats`), and the clips are {audio_format}"
        return None
