"""Convert per-clip statistics to and from the tables in which a run stores them.

An evaluator with one variant has a dense table, with a row for each clip and class. One with several variants has a
sparse table, with a row for each clip, variant (`column`) and class that has any count, and one row with a null `label`
for the counts that belong to no class.
"""

import numpy as np
import pandas as pd

from ...metrics.base import CORRECTED, ClipStatistics, Statistics
from ...metrics.dcase.counts import CLASS_AGNOSTIC_COUNTS
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.registry import EvaluatorSpec
from ...scenes.common.types import Ints
from ...scenes.metadata import CLIP_KEY_COLUMNS

_KEY_COLUMNS = ("system", "condition", *CLIP_KEY_COLUMNS, "column", "label")


def create_statistics_table(statistics: ClipStatistics, evaluation_set: EvaluationSet) -> pd.DataFrame:
    """Return the rows of one system under one condition, without the columns `system` and `condition`."""
    keys, classes = evaluation_set.clip_keys, list(evaluation_set.classes)
    if len(statistics.by_variant) > 1:
        parts = [_create_sparse_rows(keys, classes, *item) for item in statistics.by_variant.items()]
        return pd.concat(parts, ignore_index=True)
    keys = keys.astype(dict.fromkeys(keys.columns.drop("scene"), "category"))
    table = keys.iloc[np.arange(len(keys)).repeat(len(classes))].reset_index(drop=True)
    table["label"] = pd.Categorical.from_codes(np.tile(np.arange(len(classes)), len(keys)), classes)
    return table.assign(**{name: array.ravel() for name, array in statistics.by_variant[CORRECTED].items()})


def _create_sparse_rows(keys: pd.DataFrame, classes: list[str], variant: str, statistics: Statistics) -> pd.DataFrame:
    is_stored = np.zeros((len(keys), len(classes) + 1), bool)
    is_stored[:, -1] = True
    for name in statistics.keys() - CLASS_AGNOSTIC_COUNTS:
        is_stored[:, :-1] |= statistics[name] != 0
    clips, labels = np.nonzero(is_stored)
    is_class_blind = labels == len(classes)
    values = {
        name: np.where(
            is_class_blind == (name in CLASS_AGNOSTIC_COUNTS), array[clips, labels.clip(max=array.shape[1] - 1)], 0
        )
        for name, array in statistics.items()
    }
    label_names = pd.array([*classes, None], "string")[labels]
    return keys.iloc[clips].reset_index(drop=True).assign(column=variant, label=label_names, **values)


def find_cells(table: pd.DataFrame, evaluation_set: EvaluationSet) -> Ints:
    """Return each row's flat index in an array shaped (clips, classes + 1). A null label has the last column."""
    column_count, labels = (
        len(evaluation_set.classes) + 1,
        _find_indices(table["label"], pd.Index(evaluation_set.classes)),
    )
    return _find_clips(table, evaluation_set) * column_count + labels % column_count


def parse_statistics_table(
    table: pd.DataFrame, spec: EvaluatorSpec, evaluation_set: EvaluationSet, cells: Ints | None = None
) -> ClipStatistics:
    """Invert `create_statistics_table` for the rows of one system under one condition, in any order.

    `cells` is the result of `find_cells`, which evaluators that share `table` can share.
    """
    names = spec.statistic_names or [name for name in table if name not in _KEY_COLUMNS]
    shape = len(evaluation_set.metadata), len(evaluation_set.classes)
    cells = find_cells(table, evaluation_set) if cells is None else cells
    by_variant = {}
    for variant in spec.variants:
        rows = (table["column"] == variant).to_numpy() if "column" in table else slice(None)
        arrays = {
            name: np.bincount(cells[rows], table[name].to_numpy()[rows], shape[0] * (shape[1] + 1)).reshape(
                shape[0], -1
            )
            for name in names
        }
        has_class_blind_rows = "column" in table
        by_variant[variant] = {
            name: array[:, -1:] if has_class_blind_rows and name in CLASS_AGNOSTIC_COUNTS else array[:, :-1]
            for name, array in arrays.items()
        }
    return ClipStatistics(by_variant)


def _find_clips(table: pd.DataFrame, evaluation_set: EvaluationSet) -> Ints:
    """Return the clip index of each row of `table`."""
    clip_codes, row_codes = np.zeros(len(evaluation_set.metadata), np.int64), np.zeros(len(table), np.int64)
    for name, (codes, levels) in evaluation_set.clip_key_codes.items():
        if ((indices := _find_indices(table[name], levels)) < 0).any():
            raise ValueError(f"its statistics have a {name} that its metadata does not list")
        clip_codes, row_codes = clip_codes * len(levels) + codes, row_codes * len(levels) + indices
    return np.asarray(pd.Index(clip_codes).get_indexer(row_codes))


def _find_indices(values: pd.Series, levels: pd.Index) -> Ints:
    """Return the index of each value in `levels`, or -1. Looking up only the distinct values is much faster."""
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    codes, distinct = (values.cat.codes.to_numpy(), values.cat.categories) if is_categorical else pd.factorize(values)
    return np.asarray(np.append(levels.get_indexer(distinct), -1)[codes])
