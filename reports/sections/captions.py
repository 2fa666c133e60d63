"""The sentences that say how the values of a table or a figure were computed."""

from collections.abc import Callable, Sequence

import pandas as pd

from ...metrics.base import CORRECTED, OFFICIAL
from ...metrics.registry import EvaluatorSpec
from ..output.formatting import escape_control_characters
from .context import ReportContext

AGGREGATION_NOTE = "Aggregated as under Results."
VARIANTS_NOTE = "Official values are what that year's script gives; corrected values are without its faults."
_VARIANT_NOTES = {
    CORRECTED: "Corrected values, without the faults of that year's script.",
    OFFICIAL: "Official values, as that year's script gives them; metrics that it lacks use the frames it scores.",
}


def join_sentences(*sentences: str) -> str:
    """Join the non-empty `sentences` on one line."""
    return escape_control_characters(" ".join(filter(None, sentences)))


def describe_evaluators(
    evaluators: Sequence[EvaluatorSpec], describe: Callable[[EvaluatorSpec], str] = lambda one: one.description
) -> str:
    """Join the descriptions of `evaluators`. After the first, each starts with the titles of its metrics."""
    sentences = [
        f"{', '.join(metric.title for metric in evaluator.metrics)}: {describe(evaluator)}"
        for evaluator in evaluators[1:]
    ]
    return join_sentences(*map(describe, evaluators[:1]), *sentences)


def describe_slice_aggregation(evaluator: EvaluatorSpec) -> str:
    """Describe the values of slices. The nested mean applies the rule of Table II only to headline values."""
    return "Means by the scenes' weights." if evaluator.aggregation == "nested" else evaluator.description


def describe_variant(
    context: ReportContext, evaluators: Sequence[EvaluatorSpec] = (), variant: str | None = None
) -> str:
    """Name the variant that is shown, if any of `evaluators` has several. The defaults are those of `context`."""
    has_official = any(OFFICIAL in evaluator.variants for evaluator in evaluators or context.evaluators)
    return _VARIANT_NOTES[variant or context.variant] if has_official else ""


def describe_repeats(values: pd.DataFrame) -> str:
    """Explain `±`, if any of `values` has a standard deviation."""
    return "± is the standard deviation over repeats, after their mean." if _has_any(values, "sd") else ""


def describe_brackets(values: pd.DataFrame) -> str:
    """Describe the intervals and the standard deviations in a table of `values`, if it has any."""
    return join_sentences(describe_repeats(values), _describe_intervals("Brackets", values))


def describe_error_bars(values: pd.DataFrame) -> str:
    """Describe the intervals in a figure of `values`, if it has any."""
    return _describe_intervals("Bars", values)


def describe_ignored_fields(values: pd.DataFrame) -> str:
    """Say which systems of a table of the analysis lack an event field."""
    pairs = values[["system", "ignored"]].dropna().drop_duplicates().to_numpy()
    return join_sentences(*(f"For {system}, {fields} are disregarded." for system, fields in pairs))


def _describe_intervals(subject: str, values: pd.DataFrame) -> str:
    if not _has_any(values, "low"):
        return ""
    methods = f" ({'; '.join(values['method'].dropna().unique())})" if _has_any(values, "method") else ""
    return f"{subject} are 95% intervals{methods}."


def _has_any(values: pd.DataFrame, column: str) -> bool:
    return column in values and bool(values[column].notna().any())
