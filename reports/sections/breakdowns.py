"""The sections that break the baseline's results down by factor and by class."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ...metrics.evaluation_set import ALL
from ...metrics.registry import EvaluatorSpec
from ...scenes.common.errors import CorruptRunError
from .. import published_results
from ..output.document import Column, Section, Table, create_table
from ..output.factors import FactorLabel, format_slice, get_factor_label
from ..output.figures import Figure
from ..output.formatting import is_rate
from ..output.plots import LevelAxis
from .captions import (
    describe_error_bars,
    describe_evaluators,
    describe_slice_aggregation,
    describe_variant,
    join_sentences,
)
from .context import ReportContext
from .panels import create_metric_figure, create_placement_figure, create_trend_factory
from .tables import (
    SYSTEM_KEY,
    create_breakdown_tables,
    create_slug,
    create_unique_slugs,
    drop_unmeasured_systems,
    get_evaluator_label,
    select_measured_metrics,
    select_metric_rows,
)

_MAX_EXPANDED_ROW_COUNT = 60
_TARGET_CONFUSIONS_CAPTION = (
    "How often each class (column) is reported while the target is of another (row), as a share of the blocks "
    "without that class. Where row and column agree, it is the detection rate. Blocks are pooled over scenes."
)
_EVENT_CONFUSIONS_CAPTION = (
    "How often each class (column) is reported in the seconds in which another sounds (row) and it does not. "
    "Where row and column agree, it is the share of the class's seconds in which it is reported."
)


class _Factor(NamedTuple):
    """How the report presents one factor."""

    name: str
    element_name: str
    """The start of the names of its figures and tables."""
    paper_figure: int | None = None
    """The figure of Trowitzsch et al. (2019) that shows it."""
    is_ordered: bool = True
    """If not, the paper shows the scenes' quartiles in place of intervals."""

    @property
    def label(self) -> FactorLabel:
        return get_factor_label(self.name)

    @property
    def citation(self) -> str:
        return f" (after Fig. {self.paper_figure})" if self.paper_figure else ""


_PAPER_FACTORS = (
    _Factor("snr_db", "by-snr", 4),
    _Factor("n_sources", "by-number-of-sources", 4),
    _Factor("mode", "by-scene-mode", 5, is_ordered=False),
)
_NOMINAL_FACTORS = ("fold", "room")
"""Their numbers are on no scale."""
_RESERVED_SLUGS = ("class", "direction", "snr", "number-of-sources", "scene-mode")
"""Other elements are named `by-` and one of these."""


def create_factor_section(context: ReportContext) -> Section:
    """Return figures and tables for each factor that has several levels."""
    slices = context.read_baseline("slices")
    elements: list[Table | Figure] = []
    for factor in _list_factors(context, slices):
        rows = slices[slices["factor"] == factor.name]
        if rows["level"].nunique() > 1:
            elements += _iter_factor_elements(context, factor, rows)
    return Section("difficulty", "By factor", elements)


def create_class_section(context: ReportContext) -> Section:
    """Return the values of each class, and each system's class confusions."""
    values = context.read_baseline("classes")
    tables = create_breakdown_tables(
        context, "by-class", "Scores by class", values, {"label": "Class"}, _describe_class_aggregation
    )
    overview = list(_iter_class_overview(context, values))
    if not overview:
        _expand_first_table(tables)
    return Section("classes", "By class", [*overview, *tables, *_iter_confusion_tables(context)])


def _list_factors(context: ReportContext, slices: pd.DataFrame) -> list[_Factor]:
    factors = list(_PAPER_FACTORS) if context.catalogue is not None else []
    known_names = {ALL, *(factor.name for factor in factors)}
    other_names = [name for name in slices["factor"].unique() if name not in known_names]
    slugs = create_unique_slugs(other_names, _RESERVED_SLUGS)
    return factors + [_Factor(name, f"by-{slug}") for name, slug in zip(other_names, slugs, strict=True)]


def _iter_factor_elements(context: ReportContext, factor: _Factor, rows: pd.DataFrame) -> Iterator[Table | Figure]:
    name = factor.element_name
    title = f"Scores by {factor.label.title}"
    figure = _create_factor_figure(context, factor, rows, (), name, title + factor.citation)
    figure.is_collapsed = context.catalogue is not None and not factor.paper_figure
    yield figure
    if factor.paper_figure:
        yield _create_factor_placement_figure(context, factor, rows["level"].unique())
        for evaluators in context.evaluator_groups[1:]:
            label = get_evaluator_label(evaluators[0])
            figure = _create_factor_figure(context, factor, rows, evaluators, f"{name}-{label}", f"{title} ({label})")
            figure.is_collapsed = True
            yield figure
    yield from create_breakdown_tables(
        context,
        f"{name}-table",
        f"Table of scores by {factor.label.title}",
        rows,
        {"level": factor.label.heading},
        describe_slice_aggregation,
    )


def _create_factor_figure(
    context: ReportContext,
    factor: _Factor,
    rows: pd.DataFrame,
    evaluators: Sequence[EvaluatorSpec],
    name: str,
    title: str,
) -> Figure:
    """See `ReportContext.list_plotted_metrics` for `evaluators`."""
    metrics = select_measured_metrics(context.list_plotted_metrics(evaluators), rows)
    evaluators = [one for one in context.evaluators if any(metric in metrics for metric in one.metrics)]
    error_bars = describe_error_bars(select_metric_rows(rows, metrics))
    if not factor.is_ordered and any(evaluator.aggregation == "nested" for evaluator in evaluators):
        rows = _replace_intervals_with_quartiles(context, rows)
        error_bars = "Bars are the scenes' quartiles."
    aggregation = describe_evaluators(evaluators, describe_slice_aggregation)
    caption = join_sentences(describe_variant(context, evaluators), aggregation, error_bars)
    create_axis = LevelAxis.from_categories if factor.name in _NOMINAL_FACTORS else LevelAxis.from_levels
    create_panel = create_trend_factory(create_axis(factor.label.heading, rows["level"].unique()))
    published = published_results.load_trend(factor.name) if factor.paper_figure else None
    return create_metric_figure(context, name, title, caption, rows, metrics, create_panel, published)


def _replace_intervals_with_quartiles(context: ReportContext, rows: pd.DataFrame) -> pd.DataFrame:
    for column in ("q25", "q75"):
        if column not in rows:
            raise CorruptRunError(f"{context.runs[0].folder}/slices.parquet: damaged (it has no column '{column}')")
    return rows.assign(low=rows["q25"], high=rows["q75"])


def _create_factor_placement_figure(context: ReportContext, factor: _Factor, levels: Sequence[str]) -> Figure:
    curves = context.read_block_table("curves")
    return create_placement_figure(
        context,
        factor.element_name,
        f"by {factor.label.title}{factor.citation}",
        curves[curves["factor"] == factor.name],
        {level: format_slice(factor.name, level) for level in levels},
        is_ordered=factor.is_ordered,
    )


def _expand_first_table(tables: Sequence[Table]) -> None:
    if tables:
        tables[0].is_collapsed = len(tables[0].rows) > _MAX_EXPANDED_ROW_COUNT


def _describe_class_aggregation(evaluator: EvaluatorSpec) -> str:
    if evaluator.aggregation == "nested":
        return "Each class's detector alone, averaged over scenes as in the first table."
    return "Each class's counts are pooled over all clips, without weights."


def _iter_class_overview(context: ReportContext, values: pd.DataFrame) -> Iterator[Table]:
    """If there are several systems, yield a heatmap of the first main metric that is a rate."""
    metric = next(filter(is_rate, select_measured_metrics(context.list_main_metrics(), values)), None)
    if metric is None:
        return
    evaluator = next(one for one in context.evaluators if metric in one.metrics)
    rows = drop_unmeasured_systems(values[values["metric"] == metric.name])
    if rows["system"].nunique() > 1:
        caption = join_sentences(describe_variant(context, [evaluator]), _describe_class_aggregation(evaluator))
        name = f"{create_slug(metric.name)}-by-class"
        yield _create_class_heatmap(name, f"{metric.title} by class", caption, rows, SYSTEM_KEY)


def _iter_confusion_tables(context: ReportContext) -> Iterator[Table]:
    confusions = context.read_block_table("confusions")
    caption = _TARGET_CONFUSIONS_CAPTION if context.has_targets else _EVENT_CONFUSIONS_CAPTION
    keys = {"file_class": "Target" if context.has_targets else "Sounding"}
    labels = [system.label for system in context.finished_systems]
    slugs = dict(zip((series.label for series in context.legend), create_unique_slugs(labels), strict=True))
    for index, (system, rows) in enumerate(confusions.groupby("system", sort=False)):
        table = _create_class_heatmap(
            f"confusions-{slugs[system]}", f"Class confusions of {system}", caption, rows, keys
        )
        table.is_collapsed = index > 0
        yield table


def _create_class_heatmap(name: str, title: str, caption: str, rows: pd.DataFrame, keys: dict[str, str]) -> Table:
    """Return a table with one column per `label`."""
    values = rows[[*keys, "value"]].assign(metric=rows["label"])
    columns = {label: Column.from_class(label) for label in rows["label"].unique()}
    return create_table(name, title, caption, values, keys, columns, is_heatmap=True)
