"""The stored references and predictions that the evaluation stage reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...metrics.analysis.definitions import get_hit_fields
from ...metrics.base import FIELD_DESCRIPTIONS
from ...metrics.dcase.editions import Edition
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.registry import ANALYSIS, EvaluatorSpec
from ...reports.storage.schema import BASELINE_CONDITION, RunInfo
from ...reports.storage.shards import ShardFile
from ...scenes.candidates import decode_candidates
from ...scenes.common.types import Bools, Ints
from ...scenes.events import OPTIONAL_COLUMNS, EventTable
from ...scenes.perturbations import DirectionPerturbation
from ...scenes.references import Reference, decode_references
from ...scenes.serialization import decode_events, decode_list_columns

_REQUIRABLE_COLUMNS = [name for name in OPTIONAL_COLUMNS if name in FIELD_DESCRIPTIONS]


class SystemCondition(NamedTuple):
    """One system under one condition."""

    system_index: int
    condition: str


class ShardPair(NamedTuple):
    """The row groups of the references and of one system's predictions for the same clips."""

    subject: SystemCondition
    reference_group: int
    prediction_group: int


@dataclass(frozen=True, eq=False)
class EvaluationInputs:
    info: RunInfo
    evaluation_set: EvaluationSet
    references: ShardFile
    """It omits conditions with a direction perturbation, whose clips are those of the baseline."""
    predictions: Mapping[int, ShardFile]
    """By system index, for the systems that did not fail."""

    @cached_property
    def subjects(self) -> list[SystemCondition]:
        """Each system with each condition under which it was tested, the baseline first."""
        conditions = [BASELINE_CONDITION, *(condition.name for condition in self.info.conditions)]
        return [
            SystemCondition(index, condition)
            for index, file in self.predictions.items()
            for condition in conditions
            if file.find_shards(condition)
        ]

    @property
    def analysis_spec(self) -> EvaluatorSpec | None:
        """None if the run has no error breakdown and no curves."""
        return next((spec for spec in self.info.evaluators if spec.use == ANALYSIS and not spec.is_plugin), None)

    def get_perturbation(self, condition: str) -> DirectionPerturbation | None:
        options = next((one.perturbation for one in self.info.conditions if one.name == condition), None)
        return DirectionPerturbation(**options) if options else None

    def iter_shard_pairs(self, subject: SystemCondition) -> Iterator[ShardPair]:
        reference_shards = self.references.find_shards(self.info.get_reference_condition(subject.condition))
        reference_groups = {shard.first_clip: group for group, shard in reference_shards.items()}
        for group, shard in self.predictions[subject.system_index].find_shards(subject.condition).items():
            yield ShardPair(subject, reference_groups[shard.first_clip], group)

    def load_references(self, row_group: int) -> tuple[Ints, list[Reference]]:
        """Return the clip indices and the unperturbed references of one shard."""
        clip_indices, table = self.references.read(row_group)
        return clip_indices, decode_references(table, self.evaluation_set.classes)

    def load_predictions(self, pair: ShardPair) -> list[EventTable]:
        return decode_events(self.predictions[pair.subject.system_index].read(pair.prediction_group)[1])

    def load_candidates(self, pair: ShardPair) -> list[EventTable]:
        return decode_candidates(self.predictions[pair.subject.system_index].read(pair.prediction_group)[1])

    def find_ignored_fields(self, subject: SystemCondition, edition: Edition) -> set[str]:
        """Return the fields that a hit of `edition` would need, and that the system or the references omit."""
        return (self.find_missing_fields(subject) | self.missing_reference_fields) & set(get_hit_fields(edition))

    def find_missing_fields(self, subject: SystemCondition) -> set[str]:
        """Return the fields that any predicted event omits. A silent system omits none, and is scored as it is."""
        shards = self.predictions[subject.system_index].find_shards(subject.condition).values()
        missing = {name for shard in shards for name in _REQUIRABLE_COLUMNS if shard.unknown_counts[name]}
        return missing if self.info.systems[subject.system_index].classifies else missing | {"label"}

    @cached_property
    def missing_reference_fields(self) -> set[str]:
        """The distance if any reference event lacks it, and the onscreen flag if all do: OSA skips unknown flags."""
        shards = [shard for shard in self.references.shards if shard.event_count]
        missing = {"distance"} if any(shard.unknown_counts["distance"] for shard in shards) else set()
        if shards and all(shard.unknown_counts["onscreen"] == shard.event_count for shard in shards):
            missing.add("onscreen")
        return missing

    @cached_property
    def class_presence(self) -> Bools:
        """Clips x classes: whether the reference contains the class."""
        presence = np.zeros((len(self.evaluation_set.metadata), len(self.evaluation_set.classes)), bool)
        for clip_indices, table in self.references.iter_condition(BASELINE_CONDITION, ["label"]):
            (labels,), event_counts = decode_list_columns(table, ["label"])
            presence[clip_indices.repeat(event_counts), labels] = True
        return presence
