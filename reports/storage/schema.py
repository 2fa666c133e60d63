"""The schema of `run.json`, and the names of a run's files."""

import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version
from typing import Any, Literal

from pydantic import BaseModel, Field

from ...metrics.base import MetricSpec
from ...metrics.registry import EvaluatorSpec

FORMAT_VERSION = 2
RUN_INFO_FILE = "run.json"
LOCK_FILE = ".lock"
REPORT_FILE = "report.html"
REFERENCES_FILE = "references.parquet"
PREDICTIONS_FILE = "predictions/{system}.parquet"
REPEATS_TABLE = "repeats/{table}"
"""The rows of single repeats, of a table that has their means."""
MODELS_DIRECTORY = "models"
SUBMISSIONS_DIRECTORY = "submissions"
BASELINE_CONDITION = "baseline"


def format_repeat_name(system_name: str, repeat_index: int) -> str:
    """Return the name of a system's repeat, such as `crnn#1` for `repeat_index` 0."""
    return f"{system_name}#{repeat_index + 1}"


class SystemInfo(BaseModel):
    """A system or, where a system has several repeats, one of them."""

    name: str
    repeat_of: str | None = None
    """The name of the system of which this is a repeat. Its own name is then that of `format_repeat_name`."""
    oracle: bool = False
    """Whether the system received the true source directions."""
    classifies: bool = True
    """If not, it predicts directions only."""
    training_data: str | None = None
    citation: str | None = None
    fingerprint: str = ""
    prediction_digests: dict[str, str] | None = None
    """By condition name. None before the system has run, and for scored predictions, whose `fingerprint` is one."""
    settings: dict[str, Any] = {}
    failure: str | None = None
    """The error message. A failed system has no rows in any table."""


def name_repeats(repeats: Sequence[SystemInfo]) -> list[SystemInfo]:
    """Return entries that all have one system's name as the repeats of that system. A single one stays as it is."""
    if len(repeats) == 1:
        return list(repeats)
    return [
        repeat.model_copy(update={"name": format_repeat_name(repeat.name, index), "repeat_of": repeat.name})
        for index, repeat in enumerate(repeats)
    ]


class ConditionInfo(BaseModel):
    """A change to the test, whose results are reported beside the baseline's."""

    name: str
    kind: Literal[
        "azimuth_error", "count_error", "diffuse_noise", "room", "head_rotation",
        "rt60", "speed", "polyphony", "separation", "distance", "same_class",
    ]  # fmt: skip
    """The name of the factor that it changes."""
    level: float | None = None
    """The factor's value in `unit`. Null for a room, for the head rotation and for random directions."""
    unit: str = ""
    baseline_level: float | None = None
    """The factor's value under the baseline. Null if it varies there or, for `diffuse_noise`, if there is no noise."""
    description: str
    fingerprint: str
    """Conditions of equal name are comparable between runs only if this is equal."""
    perturbation: dict[str, Any] | None = None
    """The fields of its `DirectionPerturbation`, if the condition changes only the directions that systems receive."""


def _get_versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in ("seldbench", "numpy", "scipy", "pandas")}


def _get_git_commit() -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
    except OSError, subprocess.SubprocessError:
        return None


class RunInfo(BaseModel):
    """The content of `run.json`."""

    format: int = FORMAT_VERSION
    kind: str
    """`binaural` for static scenes in any audio format, otherwise `dcase`. It only informs readers of the file."""
    name: str
    data: str
    """A description of the test data, which is shown beside every result."""
    sources: dict[str, str] = {}
    """The names of the `catalogue` and of its `audio`, or of its `sounds` and its `hrir` or `room`."""
    is_resynthesis: bool = False
    """Whether rendered audio stands in for that of a recorded dataset."""
    classes: list[str]
    fingerprints: dict[str, str]
    """Everything that determines what was tested and how. Runs are comparable only if these are equal."""
    systems: list[SystemInfo]
    conditions: list[ConditionInfo] = []
    evaluators: list[EvaluatorSpec]
    """Empty if the test clips have no labels."""
    metric_failures: dict[str, str] = {}
    """The error message of each plugin metric that failed, by metric name. Its values are null."""
    settings: dict[str, Any] = {}
    audio_seconds: float = 0
    timings: dict[str, float] = {}
    versions: dict[str, str] = Field(default_factory=_get_versions)
    date: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    commit: str | None = Field(default_factory=_get_git_commit)
    """The git commit of the working directory, followed by `-dirty` if tracked files had changed."""
    finished: bool = False

    @property
    def is_labelled(self) -> bool:
        """Without labels nothing is scored, and the run's products are its predictions and submissions."""
        return bool(self.evaluators)

    @property
    def metrics(self) -> dict[str, MetricSpec]:
        """The specs of all evaluators' metrics by name, in the order of `summary`."""
        return {metric.name: metric for evaluator in self.evaluators for metric in evaluator.metrics}

    @property
    def variants(self) -> list[str]:
        """`corrected`, and `official` if any evaluator has it. The result tables have columns for each."""
        return list(dict.fromkeys(variant for evaluator in self.evaluators for variant in evaluator.variants))

    @property
    def system_indices(self) -> dict[str, list[int]]:
        """For each system's name, its indices in `systems`: one, or one for each repeat."""
        indices: dict[str, list[int]] = {}
        for index, system in enumerate(self.systems):
            indices.setdefault(system.repeat_of or system.name, []).append(index)
        return indices

    @property
    def merged_systems(self) -> list[SystemInfo]:
        """One entry per system, in the order of `system_indices`. A system fails if any of its repeats does."""
        merged = []
        for name, indices in self.system_indices.items():
            repeats = [self.systems[index] for index in indices]
            failure = next(filter(None, (repeat.failure for repeat in repeats)), None)
            merged.append(repeats[0].model_copy(update={"name": name, "repeat_of": None, "failure": failure}))
        return merged

    def get_reference_condition(self, condition: str) -> str:
        """Return the condition under which the references of `condition` are stored."""
        is_perturbation = any(one.name == condition and one.perturbation for one in self.conditions)
        return BASELINE_CONDITION if is_perturbation else condition
