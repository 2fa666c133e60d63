"""The evaluator of a user's metric: a class with `compute_statistics` and `compute_value`."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from math import inf, isfinite, nan
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from ..scenes.common.errors import MetricError
from ..scenes.common.types import Floats
from ..scenes.events import EventTable
from .base import CORRECTED, ClipStatistics, MetricSpec, MetricValues, Statistics
from .evaluation_set import EvaluationSet

if TYPE_CHECKING:
    from ..scenes.references import Reference

ENTRY_POINT_GROUP = "seldbench.metrics"
_BOUND_TOLERANCE = 1e-9


class _Attributes(BaseModel):
    """The attributes that a metric class may declare."""

    name: Annotated[str, Field(pattern=r"^\w[\w.@-]*$", max_length=64)]
    higher_is_better: bool
    title: str | None = None
    unit: str = ""
    bounds: tuple[float | None, float | None] = (None, None)
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = 0.01
    required_fields: tuple[Literal["label", "azimuth", "distance", "onscreen", "score"], ...] = ("label",)
    by_class: bool = True


class PluginEvaluator:
    """Adapts a metric instance to `Evaluator`.

    Column 0 of each statistic counts the whole clip, and column `1 + i` counts only the events of class `i`.
    """

    pools_classes = False

    def __init__(self, plugin: Any) -> None:
        self._plugin, attributes = plugin, _read_attributes(plugin)
        minimum, maximum = (bound if bound is not None and isfinite(bound) else None for bound in attributes.bounds)
        if minimum is not None and maximum is not None and minimum >= maximum:
            raise MetricError(f"{type(plugin).__name__}.bounds must be (minimum, maximum); got {attributes.bounds}")
        self._spec = MetricSpec(
            name=attributes.name,
            title=attributes.title or attributes.name,
            definition=" ".join(inspect.cleandoc(type(plugin).__doc__ or "").split("\n\n")[0].split()),
            higher_is_better=attributes.higher_is_better,
            unit=attributes.unit,
            minimum=minimum,
            maximum=maximum,
            tolerance=attributes.tolerance,
            required_fields=attributes.required_fields,
            is_plotted=True,
        )
        self._by_class = attributes.by_class

    @property
    def metrics(self) -> tuple[MetricSpec]:
        return (self._spec,)

    def compute_statistics(self, references: Sequence[Reference], predictions: Sequence[EventTable]) -> ClipStatistics:
        """See `Evaluator.compute_statistics`. An exception of the plugin is wrapped in `ClipError`."""
        classes, sides = references[0].truth.classes, ([reference.events for reference in references], predictions)
        by_clip = []
        for pair in zip(*(_split_by_clip(tables, classes) for tables in sides), strict=True):
            try:
                by_clip.append(self._call_compute_statistics(*pair))
            except Exception as error:
                raise ClipError(len(by_clip)) from error
        by_class = self._compute_class_statistics(sides, classes) if self._by_class else []
        statistics = {}
        for name in dict.fromkeys(name for result in (*by_clip, *by_class) if result for name in result):
            columns = [[result.get(name, 0.0) for result in by_clip]]
            class_values = [nan if result is None else result.get(name, 0.0) for result in by_class]
            statistics[name] = np.hstack([np.transpose(columns), np.reshape(class_values, (len(by_clip), -1))])
        return ClipStatistics({CORRECTED: statistics})

    def compute_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_metrics`."""
        values = self._compute_values({name: array[..., 0] for name, array in totals.items()})
        low, high = self._spec.minimum, self._spec.maximum
        low, high = -inf if low is None else low, inf if high is None else high
        if (outside := (values < low - _BOUND_TOLERANCE) | (values > high + _BOUND_TOLERANCE)).any():
            raise MetricError(f"compute_value returned {values[outside][0]:g}, outside its bounds ({low:g}, {high:g})")
        return {self._spec.name: values}

    def compute_class_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_class_metrics`."""
        if not self._by_class:
            return {}
        return {self._spec.name: self._compute_values({name: array[..., 1:] for name, array in totals.items()})}

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> dict[str, pd.DataFrame]:
        """Return no further table."""
        return {}

    def _compute_class_statistics(
        self, sides: Sequence[Sequence[EventTable]], classes: Sequence[str]
    ) -> list[dict[str, float] | None]:
        """Return the statistics of each clip and class. None marks a subset of events that the plugin cannot count."""

        def try_compute(reference: pd.DataFrame, predictions: pd.DataFrame) -> dict[str, float] | None:
            with suppress(Exception):
                return self._call_compute_statistics(reference, predictions)
            return None

        (reference, reference_rows), (predictions, prediction_rows) = (_sort_by_class(side, classes) for side in sides)
        empty_result = try_compute(reference[:0], predictions[:0])
        return [
            try_compute(reference[first], predictions[second])
            if first.stop > first.start or second.stop > second.start
            else empty_result
            for first, second in zip(reference_rows, prediction_rows, strict=True)
        ]

    def _call_compute_statistics(self, reference: pd.DataFrame, predictions: pd.DataFrame) -> dict[str, float]:
        reference.index, predictions.index = pd.RangeIndex(len(reference)), pd.RangeIndex(len(predictions))
        result = self._plugin.compute_statistics(reference, predictions)
        if not isinstance(result, Mapping):
            raise MetricError(f"compute_statistics must return a dict of numbers; got {type(result).__name__}")
        for name, value in result.items():
            if not isinstance(value, Real | np.bool_):
                raise MetricError(f"the statistic {name!r} must be a number; got {type(value).__name__}")
        return {name: float(value) for name, value in result.items()}

    def _compute_values(self, totals: Statistics) -> Floats:
        """Call the plugin once for each element of the equally shaped arrays `totals`."""
        stacked = np.stack(list(totals.values()), axis=-1)
        rows = stacked.reshape(-1, len(totals)).tolist()
        values = np.array([self._call_compute_value(dict(zip(totals, row, strict=True))) for row in rows])
        return np.where(np.isfinite(values), values, nan).reshape(stacked.shape[:-1])

    def _call_compute_value(self, totals: dict[str, float]) -> float:
        try:
            value = self._plugin.compute_value(totals)
        except ZeroDivisionError:
            return nan
        if value is not None and not isinstance(value, Real):
            raise MetricError(f"compute_value must return a number or None; got {type(value).__name__}")
        return nan if value is None else float(value)


class ClipError(Exception):
    """The plugin raised the exception in `__cause__` on the clip with this index in the batch."""

    def __init__(self, clip_index: int) -> None:
        super().__init__(clip_index)
        self.clip_index = clip_index


def _read_attributes(plugin: Any) -> _Attributes:
    class_name = type(plugin).__name__
    for method in ("compute_statistics(reference, predictions)", "compute_value(totals)"):
        if not callable(getattr(plugin, method.partition("(")[0], None)):
            raise MetricError(f"{class_name} has no method {method}")
    try:
        declared = {name: getattr(plugin, name) for name in _Attributes.model_fields if hasattr(plugin, name)}
        return _Attributes.model_validate(declared)
    except ValidationError as error:
        problem = error.errors()[0]
        raise MetricError(f"{class_name}.{problem['loc'][0]}: {problem['msg']}") from None


def _split_by_clip(tables: Sequence[EventTable], classes: Sequence[str]) -> list[pd.DataFrame]:
    """Return one DataFrame per table. Slicing one large DataFrame is several times faster than creating each."""
    joined = EventTable.concatenate(tables).to_dataframe(classes, all_columns=True)
    return [joined[start:stop] for start, stop in pairwise([0, *np.cumsum([len(one) for one in tables]).tolist()])]


def _sort_by_class(tables: Sequence[EventTable], classes: Sequence[str]) -> tuple[pd.DataFrame, list[slice]]:
    """Return all events sorted by clip and class, and the rows of each clip and class."""
    joined = EventTable.concatenate(tables)
    keys = np.arange(len(tables)).repeat([len(one) for one in tables]) * len(classes) + joined.label
    stops = np.bincount(keys, minlength=len(tables) * len(classes)).cumsum().tolist()
    events = joined.select(np.argsort(keys, kind="stable")).to_dataframe(classes, all_columns=True)
    return events, [slice(start, stop) for start, stop in pairwise([0, *stops])]
