"""The table `replicates`, which holds the bootstrap resamples of metrics whose statistics a run does not store."""

import numpy as np
import pandas as pd

from ...metrics.base import CORRECTED, MetricValues
from ...metrics.evaluation_set import EvaluationSet


def create_replicate_table(
    replicates: MetricValues, evaluation_set: EvaluationSet, variant: str = CORRECTED
) -> pd.DataFrame:
    """Return a row for each metric and slice: its `value`, and each resample's deviation from it as float32."""
    rows = [
        (name, one.factor, one.level, values[0], (values[1:] - values[0]).astype(np.float32))
        for name, array in replicates.items()
        for one, values in zip(evaluation_set.slices, array[1:], strict=True)
    ]
    return pd.DataFrame(rows, columns=["metric", "factor", "level", "value", "deviations"]).assign(column=variant)


def parse_replicate_table(table: pd.DataFrame, evaluation_set: EvaluationSet, variant: str = CORRECTED) -> MetricValues:
    """Invert `create_replicate_table`. The headline value is that of the slice of all scenes.

    A metric's corrected rows stand in for a variant that it does not have.
    """
    slices, replicates = evaluation_set.slices, {}
    for name, rows in table.groupby("metric"):
        if "column" in rows:
            rows = rows[rows["column"] == (variant if variant in {*rows["column"]} else CORRECTED)]
        rows = rows.set_index(["factor", "level"]).loc[[(one.factor, one.level) for one in (slices[0], *slices)]]
        deviations = np.pad(np.array(rows["deviations"].tolist(), float), [(0, 0), (1, 0)])
        replicates[str(name)] = rows["value"].to_numpy()[:, None] + deviations
    return replicates
