"""The results of a report, with what several sections derive from them."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

import pandas as pd

from ...metrics.base import CORRECTED, MetricSpec
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.registry import EvaluatorSpec
from ...metrics.result_tables import METHOD_COLUMNS, RESULT_TABLES, SD_COLUMNS, VARIANT_COLUMNS
from .. import published_results
from ..output.charts import Series, create_series
from ..results import Results, read_validated_table
from ..storage.run import Run
from ..storage.schema import BASELINE_CONDITION
from .selection import Selection


class ReportContext(Results):
    """Except for `has_scores`, its properties need a run with scores.

    Attributes:
        selection: What it is restricted to.
        is_export: Whether its tables mark the best values, and the significant differences from them.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        super().__init__(runs)
        self.selection = Selection()
        self.is_export = False

    def create_export_context(self, selection: Selection) -> Self:
        """Return a context for `selection`. It shares the loaded tables, the estimates and the systems' styles."""
        context = copy(self)
        context.selection, context.is_export, context.legend = selection, True, self.legend
        if selection.systems:
            styles = dict(zip(self.finished_systems, self.legend, strict=True))
            context.systems = context.finished_systems = list(selection.systems)
            context.legend = [styles[system] for system in selection.systems]
        return context

    @property
    def variants(self) -> list[str]:
        """Those that tables show."""
        return [self.selection.variant] if self.selection.variant else self.info.variants

    @property
    def variant(self) -> str:
        """That of the columns `value`, `low` and `high` of `read_table`, which figures show."""
        return self.selection.variant or CORRECTED

    @property
    def shows_paper_values(self) -> bool:
        """Whether the values of Trowitzsch et al. stand beside those of the systems."""
        return not self.selection.systems and published_results.has_paper_catalogue(self.info)

    def shows_challenge_values(self, evaluator: EvaluatorSpec) -> bool:
        """Return whether the published results of the edition of `evaluator` stand beside those of the systems."""
        clip_names = self.evaluation_set.metadata["clip"].tolist()
        return not self.selection.systems and published_results.has_challenge_data(self.info, evaluator, clip_names)

    @property
    def has_scores(self) -> bool:
        return bool(self.finished_systems) and self.info.is_labelled

    @cached_property
    def legend(self) -> list[Series]:
        """The style of each system that has results."""
        return create_series([system.display_label for system in self.finished_systems])

    @property
    def evaluation_set(self) -> EvaluationSet:
        return self._first_scored_run.evaluation_set

    @cached_property
    def catalogue(self) -> pd.DataFrame | None:
        """The layout and the factors of each static scene, or None if the run has no such table."""
        run = self._first_scored_run
        return read_validated_table(run, "catalogue") if run.has_table("catalogue") else None

    @property
    def has_targets(self) -> bool:
        """Whether a scene has one clip per target sound. Otherwise each clip is a scene, and each event a target."""
        return "file_class" in self.evaluation_set.metadata

    def read_analysis_table(self, name: str) -> pd.DataFrame:
        """Return the baseline's rows of a table of the error analysis, which is optional and has no official values."""
        table = self.read_baseline(name, is_optional=True)
        return table if self.variant == CORRECTED else table[:0]

    def read_block_table(self, name: str, condition: str | None = BASELINE_CONDITION) -> pd.DataFrame:
        """Return `curves` or `confusions`, which a run must have only if it scores the blocks of static scenes."""
        is_required = all(
            any(evaluator.aggregation == "nested" for evaluator in run.info.evaluators) for run in self.runs
        )
        return self.read_table(name, condition, is_optional=not is_required)

    @cached_property
    def plugin_evaluators(self) -> list[EvaluatorSpec]:
        return [evaluator for evaluator in self.evaluators if evaluator.is_plugin]

    @cached_property
    def evaluator_groups(self) -> list[list[EvaluatorSpec]]:
        """Each built-in evaluator, which has a summary table and figures of its own. Plugins join the first."""
        first, *others = (evaluator for evaluator in self.evaluators if not evaluator.is_plugin)
        return [[first, *self.plugin_evaluators], *([evaluator] for evaluator in others)]

    def list_main_metrics(self) -> list[MetricSpec]:
        """Return the selected metrics, or else those that summarize a system and those of plugins."""
        first, *plugins = self.evaluator_groups[0]
        default_names = [*first.main_metrics, *(metric.name for plugin in plugins for metric in plugin.metrics)]
        return [self.metrics[name] for name in self.selection.metrics or default_names if name in self.metrics]

    def list_plotted_metrics(self, evaluators: Sequence[EvaluatorSpec] = ()) -> list[MetricSpec]:
        """Return the metrics that figures show of `evaluators`, by default of the first group: the ranking ones first.

        Selected metrics all count as the first group's.
        """
        if self.selection.metrics:
            return [] if evaluators else self.list_main_metrics()
        evaluators = evaluators or self.evaluator_groups[0]
        plotted_names = [metric.name for evaluator in evaluators for metric in evaluator.metrics if metric.is_plotted]
        return [self.metrics[name] for name in dict.fromkeys([*evaluators[0].ranking_metrics, *plotted_names])]

    def read_table(self, name: str, condition: str | None = None, *, is_optional: bool = False) -> pd.DataFrame:
        """Return the rows of the selected systems, with the values of `variant`."""
        table = super().read_table(name, condition, is_optional=is_optional)
        if self.selection.systems:
            table = self.sort_by_system(table[table["system"].isin([one.display_label for one in self.systems])])
        return select_variant(table, self.variant) if name in RESULT_TABLES else table

    def sort_by_system(self, values: pd.DataFrame) -> pd.DataFrame:
        order = {system.display_label: index for index, system in enumerate(self.finished_systems)}
        return values.sort_values("system", key=lambda systems: systems.map(order), kind="stable", ignore_index=True)

    def read_baseline(self, name: str, *, is_optional: bool = False) -> pd.DataFrame:
        """Return the rows of the table `name` under the baseline condition."""
        return self.read_table(name, BASELINE_CONDITION, is_optional=is_optional)

    @property
    def _first_scored_run(self) -> Run:
        return self.finished_systems[0].run


def select_variant(values: pd.DataFrame, variant: str) -> pd.DataFrame:
    """Return rows of a result table with the columns of `variant` as `value`, `low`, `high`, `sd` and `method`."""
    if variant == CORRECTED:
        return values
    sources, targets = ([*VARIANT_COLUMNS[one], SD_COLUMNS[one], METHOD_COLUMNS[one]] for one in (variant, CORRECTED))
    columns = {target: values[source] for source, target in zip(sources, targets, strict=True) if source in values}
    selected = values.drop(columns=targets, errors="ignore").assign(**columns)
    if "reason" in selected:  # it explains the corrected value, or the lack of its interval
        selected["reason"] = selected["reason"].where(selected["value"].isna())
    return selected
