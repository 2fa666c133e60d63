"""Reduce the counts of the analysis to its tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...scenes.common.types import Array, Floats
from ..average_precision import resample_average_precision
from ..base import FIELD_DESCRIPTIONS, MetricValues, Statistics, compute_nanmean, compute_ratio
from ..dcase.editions import Edition
from ..dcase.rates import compute_f_fraction
from ..uncertainty.estimates import Estimates
from ..uncertainty.pooled import estimate_pooled
from ..uncertainty.units import ResamplingUnits
from .counting import LEVEL_STATISTICS, SEGMENT_STATISTICS, AnalysisCounts, get_tolerances
from .curves import ThresholdCurves
from .definitions import ERROR_TYPES, EVENT_FACTORS, OUTCOME_CODES, Level

Record = dict[str, Any]
"""One row of a table. NaN is a value with nothing to count."""

ALL = "all"
ERROR_COLUMNS = ("false_predictions", "missed_references", "count", "share", "frame_f", "gain")


@dataclass(frozen=True)
class EventSlice:
    """The reference events at one level of an event factor, with the predictions that are attributed to them."""

    factor: str
    level: Level
    statistics: Statistics
    """`LEVEL_STATISTICS`, each shaped (clips, 1)."""


@dataclass(frozen=True)
class Analysis:
    """The analysis of one system under one condition."""

    counts: AnalysisCounts
    edition: Edition
    ignored_fields: Collection[str]
    """The event columns that a hit would need, and that the predictions or the references lack."""

    @property
    def ignored(self) -> str | None:
        """`ignored_fields` in words."""
        return " and ".join(text for name, text in FIELD_DESCRIPTIONS.items() if name in self.ignored_fields) or None

    @cached_property
    def curves(self) -> ThresholdCurves:
        return ThresholdCurves(self.counts.items, self._outcomes[0].sum(axis=-1), self.edition.average)

    def resample_ap(self, units: ResamplingUnits) -> Floats:
        """Return `ap` under each row of `units.design.weights`, the first of which gives its value."""
        reference_counts = self.counts.by_clip["outcomes"][:, 0].sum(axis=-1)
        values = resample_average_precision(self.counts.items, reference_counts, units.indices, units.design.weights)
        return compute_nanmean(values.mean(axis=1))

    def list_errors(self, clip_slices: Mapping[tuple[str, str], Array]) -> list[Record]:
        """Return the rows of `errors`. `clip_slices` has the clip indices, or a mask, of each (factor, level)."""
        outcomes = self.counts.by_clip["outcomes"]
        groups: list[tuple[str, str, str | None, Array]] = [(ALL, ALL, None, self._outcomes)]
        if "label" not in self.ignored_fields:
            classes = enumerate(self.edition.format.classes)
            groups += [(ALL, ALL, label, self._outcomes[:, [index]]) for index, label in classes]
        groups += [(*key, None, outcomes[clips].sum(axis=0)) for key, clips in clip_slices.items()]
        groups += [
            (factor, level.name, None, self.counts.totals[factor][:, [index]])
            for factor, index, level in self._iter_event_levels()
        ]
        return [
            {"factor": factor, "level": level, "label": label, **record}
            for factor, level, label, sums in groups
            for record in self._list_type_records(sums)
        ]

    def list_event_slices(self) -> list[EventSlice]:
        """Return the levels that any reference has."""
        slices = []
        for factor, index, level in self._iter_event_levels():
            columns = self.counts.by_clip[factor][:, [index]]
            if columns[..., 0].any():
                slices.append(
                    EventSlice(factor, level, dict(zip(LEVEL_STATISTICS, np.moveaxis(columns, -1, 0), strict=True)))
                )
        return slices

    def estimate_event_slices(self, units: ResamplingUnits) -> list[tuple[Record, Estimates]]:
        """Return the keys and the estimate of each row of `event_slices`."""
        rows = []
        for one in self.list_event_slices():
            references, predictions = one.statistics["references"][:, 0], one.statistics["predictions"][:, 0]
            estimates = estimate_pooled(one.statistics, self.compute_level_metrics, units, references + predictions > 0)
            keys = {"factor": one.factor, "level": one.level.name, "level_value": one.level.value}
            support = int(references.sum())
            rows += [(keys | {"metric": name, "support": support}, estimates[name]) for name in estimates]
        return rows

    def compute_level_metrics(self, sums: Statistics) -> MetricValues:
        """Reduce sums of `EventSlice.statistics`, shaped (..., 1), to `EVENT_SLICE_METRICS`, shaped (...)."""
        references, predictions, hits, pairs, angle = (sums[name][..., 0] for name in LEVEL_STATISTICS)
        return {
            "frame_f": compute_ratio(2 * hits, references + predictions),
            "precision": compute_ratio(hits, predictions),
            "recall": compute_ratio(hits, references),
            "lr": compute_ratio(pairs, references),
            "doae": compute_ratio(angle, pairs * ("azimuth" not in self.ignored_fields)),
        }

    def compute_tolerance_curve(self) -> dict[str, Floats]:
        """Return the columns `tolerance`, `f` and `frame_f`. They are empty if the system gives no directions."""
        totals, tolerances = self.counts.totals, get_tolerances(self.edition)
        frame_f = self._average_classes(2 * totals["frame_hits"], self._outcomes.sum(axis=(0, 2)))
        if self.ignored_fields or self.edition.hit_unit == "activity":
            f = np.full(len(tolerances), np.nan)
        elif self.edition.hit_unit == "segment":
            sums = dict(zip(SEGMENT_STATISTICS, totals["segments"], strict=True)) | {"hits": totals["segment_hits"]}
            f = self._average_classes(*compute_f_fraction(sums, self.edition))
        else:
            f = frame_f
        points = slice(0 if "azimuth" in self.ignored_fields else None)
        return {"tolerance": tolerances[points], "f": f[points], "frame_f": frame_f[points]}

    @cached_property
    def _outcomes(self) -> Array:
        """Sides x classes x outcomes."""
        return np.asarray(self.counts.by_clip["outcomes"].sum(axis=0))

    @cached_property
    def _error_types(self) -> Sequence[str]:
        """The types that can occur under the edition's rules."""
        is_possible = {
            "distance": self.edition.format.distance_unit is not None,
            "onscreen": self.edition.onscreen,
            "front_back": not self.edition.format.is_stereo,
        }
        return [name for name in ERROR_TYPES if is_possible.get(name, True)]

    def _iter_event_levels(self) -> Iterator[tuple[str, int, Level]]:
        """Yield (factor, index, level) for each level with rows, of each factor for which any reference has a value."""
        for name, factor in EVENT_FACTORS.items():
            if name not in self.counts.totals:
                continue
            row_counts = self.counts.totals[name].sum(axis=(0, 2))
            if row_counts[: len(factor.numeric_levels)].any():
                yield from ((name, index, level) for index, level in enumerate(factor.levels) if row_counts[index])

    def _list_type_records(self, outcomes: Array) -> list[Record]:
        """Return a record for each error type, given `outcomes` shaped (sides, classes, outcomes).

        A repair removes the type's false predictions, and adds a hit for each of its missed references.
        """
        hits, row_counts = outcomes[0, :, OUTCOME_CODES["hit"]], outcomes.sum(axis=(0, 2))
        missed, false = outcomes[..., [OUTCOME_CODES[name] for name in self._error_types]].transpose(0, 2, 1)
        frame_f = self._average_classes(2 * hits, row_counts)
        gains = self._average_classes(2 * (hits + missed), row_counts + missed - false) - frame_f
        false, missed = false.sum(axis=1).astype(np.int64), missed.sum(axis=1).astype(np.int64)
        counts = false + missed
        columns = false, missed, counts, compute_ratio(counts, counts.sum()), np.full(len(counts), frame_f), gains
        rows = zip(self._error_types, *(column.tolist() for column in columns), strict=True)
        return [dict(zip(("type", *ERROR_COLUMNS), row, strict=True)) for row in rows]

    def _average_classes(self, numerator: Array, denominator: Array) -> Floats:
        if self.edition.average == "micro":
            return compute_ratio(numerator.sum(axis=-1), denominator.sum(axis=-1))
        return compute_nanmean(compute_ratio(numerator, denominator))


def estimate_resampled(values: Floats, units: ResamplingUnits) -> Estimates:
    """Return the estimate of one metric on all clips, given its `values` under each row of `units.design.weights`."""
    return Estimates.from_resamples(values[:, None], units.design, np.array([units.get_degrees_of_freedom()]))
