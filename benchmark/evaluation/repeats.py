"""Merge the tables of a system's repeats into means, standard deviations and intervals with the seed variance."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...metrics.analysis.definitions import EVENT_SLICE_METRICS
from ...metrics.base import CORRECTED, MetricSpec
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.result_tables import (
    ESTIMATES_COLUMNS,
    METHOD_COLUMNS,
    SD_COLUMNS,
    VARIANT_COLUMNS,
    add_repeat_columns,
    create_estimate_columns,
    split_estimates,
)
from ...metrics.uncertainty.estimates import Estimates
from ...reports.storage.replicates import parse_replicate_table

AVERAGED_TABLES = {
    "summary": ["metric"],
    "scenes": ["scene", "metric"],
    "slices": ["factor", "level", "metric"],
    "classes": ["label", "metric"],
    "confusions": ["file_class", "label"],
    "placement": ["scene", "azimuth", "distance"],
    "curves": ["factor", "level", "distance"],
    "errors": ["factor", "level", "label", "type", "ignored"],
    "event_slices": ["factor", "level", "level_value", "metric", "ignored"],
    "tolerance_curve": ["tolerance", "ignored"],
}
"""The key columns of each table that has one mean in place of the repeats' rows. Other tables keep those rows."""
_NO_RESAMPLES = "no interval: the run stores no resamples of its repeats"


def merge_repeats(
    name: str, repeats: Sequence[pd.DataFrame], specs: Mapping[str, MetricSpec], evaluation_set: EvaluationSet
) -> pd.DataFrame:
    """Return the mean of one system's `repeats` of the table `name`, under one condition."""
    if name == "event_slices":  # its metrics are not among those of the run
        specs = {spec.name: spec for spec in EVENT_SLICE_METRICS}
    rows = pd.concat(repeats, ignore_index=True)
    keys = [key for key in AVERAGED_TABLES[name] if key in rows]
    merged = average_rows(rows.drop(columns=list(ESTIMATES_COLUMNS.values()), errors="ignore"), keys)
    merged, groups = add_repeat_columns(merged), rows.groupby(keys, sort=False, dropna=False, observed=True)
    for variant, (value, low, high) in VARIANT_COLUMNS.items():
        if low not in merged:
            continue
        merged = merged.assign(**{SD_COLUMNS[variant]: groups[value].std().to_numpy(), "repeats": len(repeats)})
        if variant == CORRECTED and "reason" in merged:  # the reason of a null value remains
            reasons = np.where(merged[low].notna(), _NO_RESAMPLES, np.array(None))
            merged["reason"] = merged["reason"].where(merged[value].isna(), reasons).astype("string")
        merged[[low, high]] = np.nan
        merged[METHOD_COLUMNS[variant]] = None
        if (column := ESTIMATES_COLUMNS[variant]) in rows and rows[column].notna().any():
            indices, estimates = _merge_estimates(rows[column], groups.ngroup(), len(repeats))
            row_specs = [specs[metric] for metric in merged["metric"].iloc[indices]]
            columns = create_estimate_columns(estimates, row_specs, evaluation_set.units, variant)
            has_value = ~np.isnan(columns.pop(value))
            for column_name, values in columns.items():
                merged.loc[indices[has_value], column_name] = values[has_value]
    return merged


def average_rows(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return one row for each combination of `keys`: means of the numbers that vary, and else the first value."""
    groups = rows.groupby(keys, sort=False, dropna=False, observed=True)
    merged = groups.first()
    for name in merged.select_dtypes("number"):
        if (groups[name].max() > groups[name].min()).any():
            merged[name] = groups[name].mean()
    return merged.reset_index()[list(rows)]


def restore_estimates(tables: dict[str, pd.DataFrame], evaluation_set: EvaluationSet) -> dict[str, pd.DataFrame]:
    """Add `ESTIMATES_COLUMNS` to the `summary` and `slices` of one repeat that lack them, from its `replicates`."""
    if "replicates" not in tables or ESTIMATES_COLUMNS[CORRECTED] in tables["summary"]:
        return tables
    groups, restored = [("", ""), *((one.factor, one.level) for one in evaluation_set.slices)], dict(tables)
    freedom = evaluation_set.max_degrees_of_freedom
    for variant in (variant for variant, (value, *_) in VARIANT_COLUMNS.items() if value in tables["summary"]):
        by_key: dict[tuple[str, ...], Estimates] = {}
        for metric, rows in parse_replicate_table(tables["replicates"], evaluation_set, variant).items():
            estimates = split_estimates(Estimates.from_resamples(rows.T, evaluation_set.design, freedom))
            by_key |= {(metric, *group): one for group, one in zip(groups, estimates, strict=True)}
        for name in tables.keys() & {"summary", "slices"}:
            keys = restored[name].reindex(columns=["metric", "factor", "level"], fill_value="").itertuples(index=False)
            column = np.fromiter(map(by_key.get, keys), np.object_)
            restored[name] = restored[name].assign(**{ESTIMATES_COLUMNS[variant]: column})
    return restored


def _merge_estimates(column: pd.Series, row_indices: pd.Series, repeat_count: int) -> tuple[np.ndarray, Estimates]:
    """Return the merged rows that have estimates, and those. `row_indices` has the merged row of each of `column`."""
    is_known = column.notna()
    column, row_indices = column[is_known], row_indices[is_known]
    indices, positions = np.unique(row_indices, return_inverse=True)
    table = np.full((repeat_count, len(indices)), -1)
    table[row_indices.groupby(row_indices).cumcount(), positions] = np.arange(len(column))
    joined = Estimates.concatenate(column.tolist())
    return indices, Estimates.from_repeats([joined[repeat].mask(repeat < 0) for repeat in table])
