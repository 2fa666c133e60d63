"""The evaluators of the DCASE metrics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...scenes.dcase.event_conversion import convert_events_to_frames, count_frames
from ...scenes.dcase.formats import FORMATS, AnnotationFormat
from ...scenes.dcase.frames import FrameTable
from ...scenes.events import EventTable
from ..base import CORRECTED, ClipStatistics, MetricSpec, MetricValues, Statistics, compute_ratio
from ..evaluation_set import EvaluationSet
from .confusion_matrix import count_confusions
from .counting import count_frame_tables
from .editions import EDITIONS, Edition
from .interval_counting import CLASS_METRIC_NAMES, COUNT_NAMES, METRIC_NAMES, compute_interval_rates, count_intervals
from .rates import compute_class_rates, rates
from .separate import SEPARATE_METRICS, compute_detection_f, compute_separate_rates, count_separately
from .specs import create_metric_specs

if TYPE_CHECKING:
    from ...scenes.references import Reference


@dataclass(frozen=True)
class DcaseEvaluator:
    """An edition's metrics, official and corrected, counted frame by frame."""

    edition: Edition
    has_confusions: bool = False
    """Whether it also counts class confusions."""
    pools_classes = False

    @property
    def metrics(self) -> tuple[MetricSpec, ...]:
        return create_metric_specs(self.edition)

    def compute_statistics(self, references: Sequence[Reference], predictions: Sequence[EventTable]) -> ClipStatistics:
        """See `Evaluator.compute_statistics`. The details are the batch's confusion counts."""
        reference_frames = collect_reference_frames(references, self.edition)
        predicted_frames = convert_events_to_frames(predictions, self.edition.format)
        by_variant = count_frame_tables(reference_frames, predicted_frames, len(references), self.edition)
        if not self.has_confusions:
            return ClipStatistics(by_variant)
        reported, possible = count_confusions(reference_frames, predicted_frames, self.edition.format)
        details = {"clip": np.zeros(1, np.int64), "reported": reported[None], "possible": possible[None]}
        return ClipStatistics(by_variant, details)

    def compute_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_metrics`."""
        return rates(totals, self.edition, variant)

    def compute_class_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_class_metrics`."""
        return compute_class_rates(totals, self.edition, variant)

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> dict[str, pd.DataFrame]:
        """Return `confusions`, if they were counted."""
        if not statistics.details:
            return {}
        reported, possible = (statistics.details[name].sum(axis=0) for name in ("reported", "possible"))
        index = pd.MultiIndex.from_product([evaluation_set.classes] * 2, names=["file_class", "label"])
        table = index.to_frame(index=False).assign(value=compute_ratio(reported, possible).ravel())
        return {"confusions": table[:0] if "label" in missing_fields else table}


class IntervalEvaluator:
    """The corrected metrics of 2019 on clips of any length, counted by intervals. It is fast for static sources."""

    metrics = tuple(spec for spec in create_metric_specs(EDITIONS[2019]) if spec.name in METRIC_NAMES)
    pools_classes = True

    def compute_statistics(self, references: Sequence[Reference], predictions: Sequence[EventTable]) -> ClipStatistics:
        """See `Evaluator.compute_statistics`."""
        truths = [reference.truth for reference in references]
        durations = [truth.duration for truth in truths]
        counts = count_intervals([truth.events for truth in truths], predictions, durations, len(truths[0].classes))
        # float32 holds one clip's integers exactly, and also the null of a condition that is not counted.
        statistics = {
            name: counts[..., index].astype(float if name == "blind_angle" else np.float32)
            for index, name in enumerate(COUNT_NAMES)
        }
        return ClipStatistics({CORRECTED: statistics})

    def compute_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_metrics`."""
        return compute_interval_rates({name: array.sum(axis=-1) for name, array in totals.items()})

    def compute_class_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_class_metrics`."""
        values = compute_interval_rates(totals)
        return {name: values[name] for name in CLASS_METRIC_NAMES}

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> dict[str, pd.DataFrame]:
        """Return no further table."""
        return {}


@dataclass(frozen=True)
class SeparateEvaluator:
    """Detection alone and localization alone, in the frames of `edition`."""

    edition: Edition
    metrics = SEPARATE_METRICS
    pools_classes = True

    def compute_statistics(self, references: Sequence[Reference], predictions: Sequence[EventTable]) -> ClipStatistics:
        """See `Evaluator.compute_statistics`."""
        durations = np.array([reference.truth.duration for reference in references])
        counts = count_separately(
            collect_reference_frames(references, self.edition),
            convert_events_to_frames(predictions, self.edition.format),
            count_frames(durations, self.edition.format.frame_rate),
            self.edition,
        )
        return ClipStatistics({CORRECTED: counts})

    def compute_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_metrics`."""
        return compute_separate_rates(totals)

    def compute_class_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_class_metrics`."""
        return {"sed_f": compute_detection_f(totals)}

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> dict[str, pd.DataFrame]:
        """Return no further table."""
        return {}


def collect_reference_frames(references: Sequence[Reference], edition: Edition) -> FrameTable:
    """Return the annotated rows of all `references` if they suit `edition`, otherwise their events as frames."""
    annotated = [reference.frames for reference in references if reference.frames is not None]
    year, target = references[0].frames_edition, edition.format
    if year is None or not _is_compatible(FORMATS[year], target):
        return convert_events_to_frames([reference.events for reference in references], target)
    frames = FrameTable.concatenate(annotated)
    clip_indices = np.arange(len(annotated)).repeat([len(one) for one in annotated])
    return replace(frames, clip=clip_indices, distance=frames.distance if target.distance_unit else None)


def _is_compatible(source: AnnotationFormat, target: AnnotationFormat) -> bool:
    has_distances = target.distance_unit in (None, source.distance_unit)
    return has_distances and (source.frame_rate, source.is_stereo) == (target.frame_rate, target.is_stereo)
