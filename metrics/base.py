"""The types that describe a metric, and the protocol of the evaluators that compute metrics."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..scenes.common.types import Array, Floats
from ..scenes.events import EventTable

if TYPE_CHECKING:  # these import numba and pandas, which `score` does not need
    import pandas as pd

    from ..scenes.references import Reference
    from .evaluation_set import EvaluationSet

CORRECTED = "corrected"
"""The default variant, which every evaluator has."""
OFFICIAL = "official"
"""The variant that reproduces a DCASE edition's script, faults included."""

Statistics = dict[str, Array]
"""Numbers that add over clips, by name. The last axis is the classes, or has length 1."""
MetricValues = dict[str, Floats]
"""Values by metric name. NaN means that there was nothing to count."""

FIELD_DESCRIPTIONS = {
    "label": "classes",
    "azimuth": "directions",
    "distance": "distances",
    "onscreen": "onscreen flags",
    "score": "scores",
}
"""The event columns that a metric can require, with their wording in messages."""


@dataclass(frozen=True)
class MetricSpec:
    """All that tables, intervals, rankings and the gate need to know of a metric."""

    name: str
    title: str
    definition: str
    higher_is_better: bool
    unit: str = ""
    minimum: float | None = 0
    """The lower bound of the metric's range, or None if it has none."""
    maximum: float | None = None
    """The upper bound of the metric's range, or None if it has none."""
    tolerance: float | None = 0.01
    """The loss that the gate accepts by default, in the metric's unit. None excludes it from the default gate."""
    required_fields: tuple[str, ...] = ()
    """Keys of `FIELD_DESCRIPTIONS`. The metric is null for a system that omits one of them."""
    is_plotted: bool = False
    """Whether the report plots it against factors and conditions."""
    is_primary: bool = False
    """Whether it leads the metrics whose ranks are summed. The gate tests it with the most power."""
    is_always_pooled: bool = False
    """Whether its classes are pooled even under a macro average, which then omits no class."""
    has_fixed_support: bool = False
    """Whether the references alone decide if it has anything to count, so that a null value is no regression."""
    is_rankable: bool = True
    """False for a value that was optimized on the test clips. It is shown, and never ranked or gated."""

    @property
    def decimals(self) -> int:
        """The number of decimals that tables show."""
        return {"°": 1, "s": 1, "s/s": 4}.get(self.unit, 3)


def create_rate_spec(
    name: str, title: str, definition: str, required_fields: tuple[str, ...] = (), is_plotted: bool = False
) -> MetricSpec:
    """Return the spec of a metric that ranges from 0 to 1, where higher is better."""
    return MetricSpec(name, title, definition, True, maximum=1, required_fields=required_fields, is_plotted=is_plotted)


def create_angle_spec(name: str, title: str, definition: str, required_fields: tuple[str, ...]) -> MetricSpec:
    """Return the spec of an angular error in degrees."""
    return MetricSpec(name, title, definition, False, "°", 0, 180, 1, required_fields, is_plotted=True)


@dataclass(frozen=True)
class ClipStatistics:
    """An evaluator's output for a sequence of clips."""

    by_variant: dict[str, Statistics]
    """Arrays shaped (clips, classes) or (clips, 1)."""
    details: dict[str, Array] = field(default_factory=dict)
    """Equally long columns of rows from which the evaluator builds its further tables. `clip` is the clip's index."""

    @classmethod
    def concatenate(cls, batches: Sequence[ClipStatistics], clip_indices: Sequence[Array]) -> ClipStatistics:
        """Join `batches` in clip order. Row `j` of batch `i` belongs to the clip `clip_indices[i][j]`."""
        order = np.argsort(np.concatenate(clip_indices))
        by_variant = {
            variant: {name: np.concatenate([one.by_variant[variant][name] for one in batches])[order] for name in names}
            for variant, names in batches[0].by_variant.items()
        }
        details = {name: np.concatenate([one.details[name] for one in batches]) for name in batches[0].details}
        if details:
            details["clip"] = np.concatenate(
                [indices[one.details["clip"]] for one, indices in zip(batches, clip_indices, strict=True)]
            )
        return cls(by_variant, details)

    def get_variant(self, variant: str) -> Statistics:
        """Return the statistics of `variant`, or the corrected ones if the evaluator has no such variant."""
        return self.by_variant.get(variant, self.by_variant[CORRECTED])


class Evaluator(Protocol):
    """Computes a family of metrics in two steps: statistics per clip, then values from sums of statistics."""

    @property
    def metrics(self) -> Sequence[MetricSpec]: ...

    @property
    def pools_classes(self) -> bool:
        """Whether `compute_metrics` depends only on the sums over classes, so that a caller may sum them first."""

    def compute_statistics(self, references: Sequence[Reference], predictions: Sequence[EventTable]) -> ClipStatistics:
        """Count a batch of clips. `predictions[i]` belongs to `references[i]`."""

    def compute_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """Reduce sums shaped (..., classes) to values shaped (...)."""

    def compute_class_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """Reduce sums shaped (..., classes) to each class's own values, for the metrics that a class has."""

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> Mapping[str, pd.DataFrame]:
        """Return further tables by name, such as class confusions. The predictions omit `missing_fields`."""


def explain_unsupported_metrics(
    metrics: Sequence[MetricSpec], missing_fields: Collection[str], missing_reference_fields: Collection[str] = ()
) -> dict[str, str]:
    """Return the reason for each metric that requires a field which the predictions or the references omit."""
    reasons = {}
    for subject, missing in (("the references give", missing_reference_fields), ("the system gives", missing_fields)):
        for metric in metrics:
            if fields := [FIELD_DESCRIPTIONS[name] for name in metric.required_fields if name in missing]:
                reasons[metric.name] = f"{subject} no {' or '.join(fields)}"
    return reasons


def compute_nanmean(values: Floats, axis: int = -1) -> Floats:
    """Return the mean of the values that are not NaN. Unlike `numpy.nanmean`, it gives NaN for none without warning."""
    count = (~np.isnan(values)).sum(axis=axis)
    mean: Floats = np.nansum(values, axis=axis) / np.where(count > 0, count, np.nan)
    return mean


def compute_ratio(numerator: Array, denominator: Array | np.integer) -> Floats:
    """Divide, and return NaN where there is nothing to count."""
    quotient: Floats = numerator / np.where(denominator > 0, denominator, np.nan)
    return quotient
