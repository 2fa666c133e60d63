"""The analysis of annotation files, for `score`. Nothing is counted until it is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...scenes.dcase.reader import Annotations
from ..base import Statistics, explain_unsupported_metrics
from ..dcase.editions import Edition
from ..dcase.official_behavior import find_last_frames, get_clip_frame_count
from ..dcase.separate import count_separately
from ..uncertainty.units import ResamplingUnits
from .batch import convert_to_metres, iter_frame_batches
from .counting import AnalysisCounts, count_batch
from .definitions import create_curve_specs, get_hit_fields
from .results import Analysis
from .summary import list_errors, list_event_slices, list_separate_metrics, summarize_curves


@dataclass(frozen=True, repr=False, eq=False)
class AnnotationAnalysis:
    """`predictions` must have the clips of `reference`, in the same order."""

    reference: Annotations
    predictions: Annotations
    edition: Edition
    with_intervals: bool = True

    @cached_property
    def result(self) -> Analysis:
        """The error breakdown, the curves and the event slices."""
        return self._analyze(with_event_factors=True)

    @cached_property
    def overview(self) -> Analysis:
        """The error breakdown and the curves. Without the event slices, they take a quarter less time."""
        return vars(self).get("result") or self._analyze(with_event_factors=False)

    def _analyze(self, *, with_event_factors: bool) -> Analysis:
        ignored_fields = self.predictions.missing_fields & set(get_hit_fields(self.edition))
        reference, predictions = (
            convert_to_metres(one.rows, self.edition) for one in (self.reference, self.predictions)
        )
        tables = reference, predictions, predictions[:0]
        batches = iter_frame_batches(tables, len(self.reference.names), self.edition, ignored_fields)
        counts = [count_batch(batch, with_event_factors=with_event_factors) for batch in batches]
        return Analysis(AnalysisCounts.concatenate(counts), self.edition, ignored_fields)

    @cached_property
    def missing_fields(self) -> frozenset[str]:
        """The event columns that any prediction omits."""
        rows = self.predictions.rows
        lacks_scores = len(rows) > 0 and (rows.score is None or np.isnan(rows.score).any())
        return self.predictions.missing_fields | ({"score"} if lacks_scores else set())

    @property
    def missing_curve_reason(self) -> str | None:
        """Why there are no curves over score thresholds, if there are none."""
        return explain_unsupported_metrics(create_curve_specs(self.edition), self.missing_fields).get("ap")

    def summarize(
        self,
        other_repeats: Sequence[AnnotationAnalysis],
        factors: Mapping[str, Sequence[str | None]],
        units: ResamplingUnits,
    ) -> dict[str, Any]:
        """Return the keys `errors`, `curves`, `event_slices` and `separate` of `score --json`, for all repeats."""
        if not self.with_intervals:  # a single unit gives none
            units = ResamplingUnits.from_labels([0] * len(self.reference.names))
        repeats = [self, *other_repeats]
        return {
            "errors": list_errors([one.result for one in repeats], factors),
            "curves": summarize_curves(repeats, units),
            "event_slices": list_event_slices(repeats, units),
            "separate": list_separate_metrics(repeats, units),
        }

    @cached_property
    def separate_counts(self) -> Statistics:
        """The statistics of the family `separate`."""
        rows = self.reference.rows[~self.reference.rows.is_padding]
        last_frames = find_last_frames(rows, len(self.reference.names))
        frame_counts = np.maximum(get_clip_frame_count(self.edition), last_frames + 1)
        return count_separately(rows, self.predictions.rows, frame_counts, self.edition)
