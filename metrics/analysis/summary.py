"""The analysis as JSON values, for `score`. Several analyses are repeats of one system, and are averaged."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import MetricSpec, compute_nanmean, explain_unsupported_metrics
from ..dcase.counts import group_clips_by_level
from ..dcase.separate import SEPARATE_METRICS, compute_separate_rates
from ..uncertainty.estimates import Estimates
from ..uncertainty.pooled import estimate_pooled
from ..uncertainty.units import ResamplingUnits
from .definitions import AP_TOLERANCE_FACTORS, EVENT_SLICE_METRICS, create_curve_specs
from .results import Analysis, Record, estimate_resampled

if TYPE_CHECKING:
    from .annotations import AnnotationAnalysis


def list_errors(repeats: Sequence[Analysis], factors: Mapping[str, Sequence[str | None]]) -> list[Record]:
    """Return the rows of the table `errors`, given each clip's level of the `factors`."""
    clip_slices = {
        (factor, level): clips
        for factor, levels in factors.items()
        for level, clips in group_clips_by_level(levels).items()
    }
    records = _average_records([one.list_errors(clip_slices) for one in repeats], "factor", "level", "label", "type")
    return [record | {"ignored": repeats[0].ignored} for record in records]


def compute_curve_metrics(repeats: Sequence[Analysis]) -> Record:
    """Return `ap` and `best_f`. The predictions must have scores."""
    return _average_records([[one.curves.compute_metrics()] for one in repeats])[0]


def summarize_curves(repeats: Sequence[AnnotationAnalysis], units: ResamplingUnits) -> dict[str, Any]:
    """Return `ap`, `best_f` and the curves. Repeats have thresholds of their own, and so no common curve over them."""
    by_tolerance = [_create_records(one.result.compute_tolerance_curve()) for one in repeats]
    reason = next(filter(None, (one.missing_curve_reason for one in repeats)), None)
    summary = dict.fromkeys(
        ("ap", "ap_interval", "best_f", "best_threshold", "ap_by_tolerance", "classes", "precision_recall")
    )
    summary |= {"reason": reason, "tolerance_curve": _average_records(by_tolerance, "tolerance")}
    if reason:
        return summary
    edition, all_curves = repeats[0].edition, [one.result.curves for one in repeats]
    classes, tolerances = edition.format.classes, np.multiply(AP_TOLERANCE_FACTORS, edition.threshold_degrees)
    by_class = [_create_records({"label": classes, **one.compute_class_metrics()}) for one in all_curves]
    by_tolerance = [
        _create_records({"tolerance": tolerances, "ap": compute_nanmean(one.average_precisions)}) for one in all_curves
    ]
    summary |= compute_curve_metrics([one.result for one in repeats])
    summary |= {
        "classes": _average_records(by_class, "label"),
        "ap_by_tolerance": _average_records(by_tolerance, "tolerance"),
    }
    estimates = [estimate_resampled(one.result.resample_ap(units), units) for one in repeats]
    interval = _summarize_estimates(estimates, create_curve_specs(edition)[0])
    summary["ap_interval"] = [interval["low"], interval["high"]]
    if len(repeats) == 1:
        overall = all_curves[0].overall
        points = _create_records(all_curves[0].get_points(classes))
        summary["precision_recall"] = list(map(_replace_nulls, points))
        summary["best_threshold"] = _average_values(
            overall.threshold[overall.frame_f == summary["best_f"]][:1].tolist()
        )
    return summary


def list_separate_metrics(repeats: Sequence[AnnotationAnalysis], units: ResamplingUnits) -> list[Record]:
    """Return `metric`, `value`, `low`, `high` and `reason` for detection alone and localization alone."""
    reasons = explain_unsupported_metrics(SEPARATE_METRICS, repeats[0].missing_fields)
    by_repeat = [estimate_pooled(one.separate_counts, compute_separate_rates, units) for one in repeats]
    return [
        {"metric": spec.name, "reason": reasons.get(spec.name)}
        | _summarize_estimates(
            [estimates[spec.name].mask(np.array([spec.name in reasons])) for estimates in by_repeat], spec
        )
        for spec in SEPARATE_METRICS
    ]


def list_event_slices(repeats: Sequence[AnnotationAnalysis], units: ResamplingUnits) -> list[Record]:
    """Return the rows of the table `event_slices`. The repeats share their references, and so their levels."""
    by_repeat = [one.result.estimate_event_slices(units) for one in repeats]
    specs = {spec.name: spec for spec in EVENT_SLICE_METRICS}
    return [
        rows[0][0]
        | _summarize_estimates([estimates for _, estimates in rows], specs[rows[0][0]["metric"]])
        | {"ignored": repeats[0].result.ignored}
        for rows in zip(*by_repeat, strict=True)
    ]


def _summarize_estimates(repeats: Sequence[Estimates], spec: MetricSpec) -> Record:
    estimates = Estimates.from_repeats(repeats)
    low, high = estimates.compute_intervals([spec])
    return _replace_nulls({"value": estimates.value.item(), "low": low.item(), "high": high.item()})


def _create_records(columns: Mapping[str, Any]) -> list[Record]:
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _average_records(repeats: Iterable[Iterable[Record]], *key_names: str) -> list[Record]:
    """Return the mean of the records that have equal `key_names`."""
    groups = defaultdict(list)
    for records in repeats:
        for record in records:
            groups[tuple(record[name] for name in key_names)].append(record)
    return [
        {
            name: value if name in key_names else _average_values([one[name] for one in group])
            for name, value in group[0].items()
        }
        for group in groups.values()
    ]


def _average_values(values: Sequence[float]) -> float | None:
    finite_values = list(filter(isfinite, values))
    return fmean(finite_values) if len(finite_values) > 1 else next(iter(finite_values), None)


def _replace_nulls(record: Record) -> Record:
    return {name: None if isinstance(value, float) and not isfinite(value) else value for name, value in record.items()}
