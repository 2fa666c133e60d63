"""The sections with one row per system: its headline values, and its cost."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ...metrics.base import OFFICIAL, MetricSpec
from ...metrics.registry import TIMING_METRICS, EvaluatorSpec
from .. import published_results
from ..output.document import Column, Section, Table, create_metric_columns, create_table
from .captions import VARIANTS_NOTE, describe_evaluators, describe_repeats, describe_variant, join_sentences
from .context import ReportContext, select_variant
from .significance import mark_significant_values
from .tables import SYSTEM_KEY, get_evaluator_label, list_metrics, select_measured_metrics, select_metric_rows

_ADDED_METRICS = ("mf", "sa", "precision", "recall")
"""Those that seldbench adds to the metrics of every DCASE edition."""


def create_summary_section(context: ReportContext) -> Section:
    """Return one table per built-in evaluator and variant. The first also has the metrics of plugins.

    An edition's own metrics precede its tables, with the variants side by side. Selected metrics share one table.
    """
    groups = context.evaluator_groups
    if names := context.selection.metrics:
        groups = [[one for one in context.evaluators if any(metric.name in names for metric in one.metrics)]]
    tables = [table for group in groups if group for table in _iter_summary_tables(context, group, group is groups[0])]
    section = Section("results", "Results", [*tables], context.list_notes(context.variant))
    if context.catalogue is not None and context.shows_paper_values:
        section.published_note = published_results.describe_scene_comparability(context.info, len(context.catalogue))
    return section


def create_cost_section(context: ReportContext) -> Section:
    timings = context.read_baseline("timings", is_optional=True)
    caption = "These depend on the machine and on its other load."
    columns = create_metric_columns(select_measured_metrics(TIMING_METRICS, timings))
    return Section("cost", "Cost", [create_table("timings", "Time taken", caption, timings, SYSTEM_KEY, columns)])


def _iter_summary_tables(
    context: ReportContext, evaluators: Sequence[EvaluatorSpec], is_first: bool
) -> Iterator[Table]:
    first, *others = evaluators
    values = select_metric_rows(context.read_baseline("summary"), list_metrics(evaluators))
    name = "headline" if is_first else get_evaluator_label(first)
    has_official = OFFICIAL in first.variants
    # The corrected and the official table have the same columns, and the column of a plugin shows why it is null.
    shows_nulls = has_official or context.selection.metrics
    metrics = [
        *(first.metrics if shows_nulls else select_measured_metrics(first.metrics, values)),
        *list_metrics(others),
    ]
    title = f"{first.title}, {context.variant}" if has_official else first.title
    caption = join_sentences(describe_evaluators(evaluators), describe_variant(context, evaluators))
    table = _create_variant_table(context, first, name, title, caption, values, metrics, context.variant)
    if not (has_official and len(context.variants) > 1):
        yield table
        return
    caption = join_sentences(first.description, describe_variant(context, [first], OFFICIAL))
    official_values = select_metric_rows(select_variant(values, OFFICIAL), first.metrics)
    official_table = _create_variant_table(
        context, first, "official", "Official scores", caption, official_values, first.metrics, OFFICIAL
    )
    table.is_collapsed = True
    official_table.is_collapsed = not any(row.is_published for row in official_table.rows)
    yield from (_create_side_by_side_table(context, evaluators, values), table, official_table)


def _create_variant_table(
    context: ReportContext,
    evaluator: EvaluatorSpec,
    name: str,
    title: str,
    caption: str,
    values: pd.DataFrame,
    metrics: Sequence[MetricSpec],
    variant: str,
) -> Table:
    """Return the `values` of one variant, followed by the published values that belong to it."""
    caption = join_sentences(caption, describe_repeats(values), _describe_intervals(context, values, variant))
    values = mark_significant_values(context, values, variant)
    if evaluator.aggregation == "nested" and context.shows_paper_values:
        values = pd.concat([values, published_results.load_scene_summary()])
    elif variant == OFFICIAL and OFFICIAL in evaluator.variants and context.shows_challenge_values(evaluator):
        year = evaluator.options["edition"]
        title += ", and published figures"
        caption = join_sentences(caption, published_results.describe_dcase_comparability(year))
        values = pd.concat([values, published_results.load_dcase_summary(year)])
    return create_table(name, title, caption, values, SYSTEM_KEY, create_metric_columns(metrics))


def _create_side_by_side_table(
    context: ReportContext, evaluators: Sequence[EvaluatorSpec], values: pd.DataFrame
) -> Table:
    """Return a column for each variant of the edition's own metrics, and one for each metric of a plugin."""
    first, *others = evaluators
    names = context.selection.metrics or first.main_metrics
    if len(names) == 1 and not context.selection.metrics:
        names = tuple(metric.name for metric in first.metrics if metric.name not in _ADDED_METRICS)
    metrics = [metric for metric in first.metrics if metric.name in names]
    columns = {
        f"{metric.name} {variant}": Column.from_metric(metric)._replace(variant=variant)
        for metric in metrics
        for variant in context.variants
    }
    tables, intervals = [], []
    for variant in context.variants:
        rows = mark_significant_values(context, select_metric_rows(select_variant(values, variant), metrics), variant)
        tables.append(rows.assign(metric=rows["metric"] + f" {variant}"))
        if description := _describe_intervals(context, rows, variant):
            intervals.append(f"{variant.capitalize()}: {description}")
    tables.append(mark_significant_values(context, select_metric_rows(values, list_metrics(others)), context.variant))
    columns |= create_metric_columns(list_metrics(others))
    caption = join_sentences(VARIANTS_NOTE, describe_repeats(values), *intervals)
    return create_table("corrected-and-official", first.title, caption, pd.concat(tables), SYSTEM_KEY, columns)


def _describe_intervals(context: ReportContext, values: pd.DataFrame, variant: str) -> str:
    return context.describe_intervals(variant) if "low" in values and values["low"].notna().any() else ""
