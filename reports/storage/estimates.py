"""Load a system's estimates from a run: resample its stored statistics, or read a plugin's stored replicates."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...metrics.aggregation.base import Aggregation, compute_replicates, create_estimates
from ...metrics.base import ClipStatistics, MetricValues
from ...metrics.registry import EvaluatorSpec, create_aggregation, create_evaluator
from ...metrics.result_tables import VARIANT_COLUMNS
from ...metrics.uncertainty.estimates import MetricEstimates
from ...scenes.common.types import Ints
from .files import detect_corruption
from .replicates import parse_replicate_table
from .run import Run
from .statistics import find_cells, parse_statistics_table


@dataclass(frozen=True)
class StoredResult:
    """The stored results of one system, or of one repeat, under one condition."""

    run: Run
    system_index: int
    condition: str
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    _cells: dict[str, Ints] = field(default_factory=dict, repr=False)

    def load_estimates(self, variant: str) -> MetricEstimates:
        """Return the values and resamples of all metrics, on every slice. Those that `summary` has as null are NaN.

        Raises:
            CorruptRunError: If the stored statistics do not give the values in `summary`.
        """
        with detect_corruption(self.run.folder):
            summary = self.read_rows("summary")
            stated = pd.Series(summary[VARIANT_COLUMNS[variant][0]].to_numpy(float), summary["metric"])
            null_metrics = set(summary["metric"][summary["value"].isna() & summary["reason"].notna()])
            shape = 1 + len(self.run.evaluation_set.slices), len(self.run.evaluation_set.design.weights)
            replicates = {name: np.full(shape, np.nan) for name in self.run.info.metrics}
            for spec in self.run.info.evaluators:
                if names := [metric.name for metric in spec.metrics if metric.name not in null_metrics]:
                    loaded = self._load_replicates(spec, variant)
                    for name in names:
                        if name in loaded:
                            replicates[name] = loaded[name]
                        else:
                            replicates[name][0, 0] = stated[name]
            values = [replicates[name][0, 0] for name in stated.index]
            if stated.empty or not np.allclose(values, stated, equal_nan=True):
                raise ValueError(f"the statistics of '{self._system_name}' do not give the values in its summary")
            return create_estimates(replicates, list(self.run.info.metrics.values()), self.run.evaluation_set)

    def load_scene_values(self, metric: str, variant: str) -> pd.Series:
        """Return a metric's value for each scene. A baseline file stores only those that it cannot recompute."""
        with detect_corruption(self.run.folder):
            spec = next(one for one in self.run.info.evaluators if metric in {each.name for each in one.metrics})
            if spec.statistics_table is None:
                rows = self.read_rows("scenes").query("metric == @metric")
                return pd.Series(rows[VARIANT_COLUMNS[variant][0]].to_numpy(float), rows["scene"])
            statistics = self.read_statistics(spec).get_variant(variant)
            values, _ = self._create_aggregation(spec).compute_scene_values(statistics, variant)
            return pd.Series(values[metric], self.run.evaluation_set.scenes["scene"])

    def read_statistics(self, spec: EvaluatorSpec) -> ClipStatistics:
        """Return the per-clip statistics of a built-in evaluator."""
        assert spec.statistics_table
        rows = self.read_rows(spec.statistics_table.format(system=self.system_index))
        if spec.statistics_table not in self._cells:
            self._cells[spec.statistics_table] = find_cells(rows, self.run.evaluation_set)
        return parse_statistics_table(rows, spec, self.run.evaluation_set, self._cells[spec.statistics_table])

    def read_rows(self, table_name: str) -> pd.DataFrame:
        """Return the rows of a table that belong to this system and condition."""
        if table_name not in self._tables:
            system = self.run.info.systems[self.system_index]
            rows = (self.run.read_repeat_rows if system.repeat_of else self.run.table)(table_name, self.condition)
            if "system" in rows:  # of some tables, a baseline file has only the mean over repeats
                rows = rows[rows["system"].isin([system.name, system.repeat_of])]
            self._tables[table_name] = rows
        return self._tables[table_name]

    @property
    def _system_name(self) -> str:
        return self.run.info.systems[self.system_index].name

    def _create_aggregation(self, spec: EvaluatorSpec) -> Aggregation:
        return create_aggregation(spec, create_evaluator(spec), self.run.evaluation_set)

    def _load_replicates(self, spec: EvaluatorSpec, variant: str) -> MetricValues:
        """Return no entry for a metric of which the run stores only values."""
        if spec.statistics_table is None:
            if self.run.resampled_metrics.isdisjoint(metric.name for metric in spec.metrics):
                return {}
            return parse_replicate_table(self.read_rows("replicates"), self.run.evaluation_set, variant)
        statistics = self.read_statistics(spec).get_variant(variant)
        return compute_replicates(self._create_aggregation(spec), statistics, variant)
