"""Explain from the counts why the official and the corrected metrics differ."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..base import CORRECTED, OFFICIAL, MetricValues
from .counts import Counts, total
from .rates import rates

_ANGLE_TOLERANCES = {"de": 0.1, "le": 0.1, "doae": 0.1}
_RATE_TOLERANCE = 0.002


class _Deviation(NamedTuple):
    description: str
    """Completes "the official scorer ..."."""
    affected_metrics: tuple[str, ...] | None = None
    """None stands for all metrics."""


def describe_differences(counts: Counts) -> str | None:
    """Return a sentence that names the metrics that differ beyond a tolerance, and the causes in these clips."""
    official = rates(total(counts.official), counts.edition, OFFICIAL)
    corrected = rates(total(counts.corrected), counts.edition, CORRECTED)
    compared_metrics = (name for name in official if name not in ("precision", "recall"))  # F stands for them
    differing_metrics = [name for name in compared_metrics if _is_different(name, official, corrected)]
    if not differing_metrics:
        return None
    causes = [
        description
        for description, affected_metrics in _find_deviations(counts)
        if affected_metrics is None or not set(affected_metrics).isdisjoint(differing_metrics)
    ]
    names = ", ".join(name.upper() for name in differing_metrics)
    explanation = "; ".join(causes) or "lets row order and rounding decide"
    return f"The columns differ in {names}: the official scorer {explanation}."


def _is_different(name: str, official: MetricValues, corrected: MetricValues) -> bool:
    relative_tolerance = _RATE_TOLERANCE if name == "diste" else 0  # its unit depends on the edition
    tolerance = _ANGLE_TOLERANCES.get(name, _RATE_TOLERANCE)
    return not np.isclose(official[name], corrected[name], rtol=relative_tolerance, atol=tolerance, equal_nan=True)


def _find_deviations(counts: Counts) -> Iterator[_Deviation]:
    """Yield each deviation of the official script that applies to these clips."""
    edition, behavior = counts.edition, counts.edition.official
    official, corrected = total(counts.official), total(counts.corrected)

    def count_dropped(name: str) -> int:
        return int((counts.corrected[name] - counts.official[name]).clip(0).sum())

    absent_count = np.count_nonzero(corrected["references"] == 0)
    if edition.average == "macro" and absent_count:
        description = f"averages in {absent_count} class(es) that the reference does not have"
        yield _Deviation(description, ("f", "le", "lr", "seld"))
    elif not corrected["references"].any():
        yield _Deviation("gives a number where there is nothing to count")
    if behavior.quantizes_angles:
        yield _Deviation("clips angles and floors them to a 10° grid", ("de", "fr", "seld"))
    if behavior.divides_angle_by_predictions and official["blind_predictions"] > official["blind_pairs"]:
        yield _Deviation("divides DE by unmatched predictions too", ("de", "seld"))
    if behavior.skips_last_frame_of_second:
        yield _Deviation("skips the last frame of each second", ("er", "f", "seld"))
    has_extra_rows = (counts.official["reference_rows"] > counts.corrected["reference_rows"]).any()
    if edition.format.has_event_references and has_extra_rows:
        yield _Deviation("lengthens each reference event by a frame")
    dropped_counts = {role: count_dropped(f"{role}_rows") for role in ("predicted", "reference")}
    if any(dropped_counts.values()):
        rows = " and ".join(f"{count:,} {role} row(s)" for role, count in dropped_counts.items() if count)
        when = (
            f"past {edition.format.clip_seconds:g} s"
            if behavior.scoring_end == "clip end"
            else "at or after a reference's end"
        )
        yield _Deviation(f"drops {rows} {when}")
    if pair_count := np.sum(official.get("zero_distance_pairs", 0)):
        yield _Deviation(f"divides by a reference distance of 0 in {pair_count:,.0f} pair(s)")
    if behavior.recall_is_f_score:
        yield _Deviation("computes LR as an F-score", ("lr", "seld"))
    if edition.hit_unit == "activity":
        return
    if behavior.has_one_source_per_class:
        if count_dropped("references") or count_dropped("predictions"):
            yield _Deviation("counts several sources of a class as one", ("er", "f", "le", "lr", "seld"))
    else:
        if corrected["same_class_rows"].any():
            yield _Deviation("pairs sources of one class by row order")
        if edition.hit_unit == "segment" and corrected["apart_unequal"].any():
            description = "counts predictions as misses where they share no frame with the reference"
            yield _Deviation(description, ("er", "f", "lr", "seld"))
    if behavior.angle_function and corrected["on_threshold"].any():
        error_count = corrected["on_threshold"].sum()
        description = f"lets rounding decide {error_count:,.0f} error(s) of exactly {edition.threshold_degrees:g}°"
        yield _Deviation(description, ("er", "f", "seld"))
