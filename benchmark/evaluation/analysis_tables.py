"""Build a run's tables from the analysis of one system under one condition."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...metrics.analysis.definitions import EVENT_SLICE_METRICS
from ...metrics.analysis.results import ALL, Analysis, estimate_resampled
from ...metrics.base import CORRECTED, OFFICIAL, MetricSpec
from ...metrics.registry import EvaluatorSpec
from ...metrics.result_tables import (
    ESTIMATES_COLUMNS,
    METHOD_COLUMNS,
    VARIANT_COLUMNS,
    add_null_reasons,
    create_estimate_columns,
    split_estimates,
)
from ...metrics.uncertainty.estimates import Estimates
from ...metrics.uncertainty.units import ResamplingUnits
from ...reports.storage.replicates import create_replicate_table
from .inputs import EvaluationInputs, SystemCondition
from .tables import Tables, create_null_summary, find_null_reasons


def create_analysis_tables(
    inputs: EvaluationInputs, subject: SystemCondition, spec: EvaluatorSpec, analysis: Analysis | None
) -> Tables:
    """Return the analysis's own tables, and its rows of `summary` and `classes`. None means that it was skipped."""
    reasons = find_null_reasons(inputs, subject, spec)
    if analysis is None:
        skipped = dict.fromkeys((metric.name for metric in spec.metrics), "not counted under this condition")
        return create_null_summary(inputs, skipped | reasons)
    clips = inputs.evaluation_set
    clip_slices = {(one.factor, one.level): one.scene_mask[clips.scene_indices] for one in clips.slices}
    del clip_slices[ALL, ALL]
    tables = {
        "errors": pd.DataFrame(analysis.list_errors(clip_slices)).astype({"label": "string"}),
        "event_slices": _create_event_slice_table(analysis, clips.units),
        "tolerance_curve": pd.DataFrame(analysis.compute_tolerance_curve()),
    }
    tables = {name: one.assign(ignored=analysis.ignored).astype({"ignored": "string"}) for name, one in tables.items()}
    curves = analysis.curves
    points = pd.DataFrame(curves.get_points(clips.classes)).astype({"label": "string"})
    class_values = pd.DataFrame(curves.compute_class_metrics(), pd.Index(clips.classes, name="label"))
    classes = class_values.rename_axis(columns="metric").stack().reset_index(name="value")
    tables |= {
        "precision_recall": points[:0] if reasons else points,
        "classes": _add_variants(classes, inputs, reasons),
    }
    return tables | (create_null_summary(inputs, reasons) if reasons else _create_summary(analysis, inputs, spec))


def _create_summary(analysis: Analysis, inputs: EvaluationInputs, spec: EvaluatorSpec) -> Tables:
    """Return the rows of `summary`, and the `replicates` of `ap`, which has a value only on the slice of all clips."""
    clips, (ap, best_f) = inputs.evaluation_set, spec.metrics
    replicates = np.full((1 + len(clips.slices), len(clips.units.design.weights)), np.nan)
    replicates[:2] = analysis.resample_ap(clips.units)
    ap_row = _create_estimate_rows(estimate_resampled(replicates[0], clips.units), [ap], clips.units)
    best_f_row = pd.DataFrame({"metric": [best_f.name], "value": analysis.curves.compute_metrics()[best_f.name]})
    summary = _add_variants(pd.concat([ap_row, best_f_row], ignore_index=True), inputs, {})
    return {"summary": summary, "replicates": create_replicate_table({ap.name: replicates}, clips)}


def _create_event_slice_table(analysis: Analysis, units: ResamplingUnits) -> pd.DataFrame:
    rows = analysis.estimate_event_slices(units)
    keys = pd.DataFrame([keys for keys, _ in rows], columns=["factor", "level", "level_value", "metric", "support"])
    if not rows:
        return keys.assign(value=np.nan, low=np.nan, high=np.nan)
    specs = keys["metric"].map({spec.name: spec for spec in EVENT_SLICE_METRICS}).tolist()
    values = _create_estimate_rows(Estimates.concatenate([one for _, one in rows]), specs, units)
    return add_null_reasons(keys.astype({"level_value": float}).assign(**values), {})


def _create_estimate_rows(estimates: Estimates, specs: Sequence[MetricSpec], units: ResamplingUnits) -> pd.DataFrame:
    columns = create_estimate_columns(estimates, specs, units) | {
        ESTIMATES_COLUMNS[CORRECTED]: split_estimates(estimates)
    }
    return pd.DataFrame({"metric": [spec.name for spec in specs], **columns})


def _add_variants(table: pd.DataFrame, inputs: EvaluationInputs, reasons: Mapping[str, str]) -> pd.DataFrame:
    """Repeat the values in the official columns, as for any metric without an official variant."""
    if OFFICIAL in inputs.info.variants:
        official, corrected = (
            (*VARIANT_COLUMNS[one], METHOD_COLUMNS[one], ESTIMATES_COLUMNS[one]) for one in (OFFICIAL, CORRECTED)
        )
        table = table.assign(**{new: table[old] for new, old in zip(official, corrected, strict=True) if old in table})
    return add_null_reasons(table, reasons)
