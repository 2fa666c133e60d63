"""Select the metrics and variants of result tables, and build the tables that several sections have in common."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import pandas as pd

from ...metrics.base import MetricSpec
from ...metrics.registry import EvaluatorSpec
from ..output.document import Table, create_metric_columns, create_table
from .captions import VARIANTS_NOTE, describe_brackets, describe_evaluators, describe_variant, join_sentences
from .context import ReportContext, select_variant
from .significance import mark_best_values

SYSTEM_KEY = {"system": "System"}
_EVALUATOR_LABELS = {"blockwise": "blocks", "dcase": "events", "dcase-intervals": "events", "analysis": "thresholds"}


def create_slug(text: str) -> str:
    """Reduce `text` to characters that are safe in file names and HTML ids. Different texts can give one slug."""
    return re.sub("[^a-z0-9]+", "-", text.lower())[:40].strip("-")


def create_unique_slugs(texts: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """Return the slug of each text, followed by a number if it is empty, `reserved` or that of an earlier text."""
    slugs: list[str] = []
    used_slugs = {"", *reserved}
    for number, text in enumerate(texts, 1):
        slug = create_slug(text)
        while slug in used_slugs:
            slug = f"{slug}-{number}".lstrip("-")
        used_slugs.add(slug)
        slugs.append(slug)
    return slugs


def get_evaluator_label(evaluator: EvaluatorSpec) -> str:
    """Return the words that distinguish the evaluator's tables and figures from those of the first evaluator."""
    return "plugins" if evaluator.is_plugin else _EVALUATOR_LABELS.get(evaluator.use, create_slug(evaluator.use))


def list_metrics(evaluators: Iterable[EvaluatorSpec]) -> list[MetricSpec]:
    return [metric for evaluator in evaluators for metric in evaluator.metrics]


def select_measured_metrics(metrics: Iterable[MetricSpec], values: pd.DataFrame) -> list[MetricSpec]:
    """Return those of `metrics` that have a non-null `value`."""
    names = set(values.loc[values["value"].notna(), "metric"].unique())
    return [metric for metric in metrics if metric.name in names]


def select_metric_rows(values: pd.DataFrame, metrics: Iterable[MetricSpec]) -> pd.DataFrame:
    return values[values["metric"].isin([metric.name for metric in metrics])]


def drop_unmeasured_systems(values: pd.DataFrame) -> pd.DataFrame:
    """Drop the systems whose values are all null, which would fill a long table with dashes."""
    return values[values["system"].isin(values.loc[values["value"].notna(), "system"].unique())]


def stack_variants(values: pd.DataFrame, variants: Sequence[str]) -> pd.DataFrame:
    """Repeat each row for each of `variants`, which the new column `scoring` names. See `select_variant`."""
    tables = [select_variant(values, variant).assign(scoring=variant) for variant in variants]
    return pd.concat(tables).sort_index(kind="stable")


def create_breakdown_tables(
    context: ReportContext,
    name: str,
    title: str,
    values: pd.DataFrame,
    keys: Mapping[str, str],
    describe: Callable[[EvaluatorSpec], str],
) -> list[Table]:
    """Return collapsed tables of every metric. Evaluators that have the same variants share a table.

    Args:
        context: The report's results.
        name: That of the first table. Each other table appends the label of its first evaluator.
        title: Likewise.
        values: Rows of a result table.
        keys: The heading of each column, after `system`, that identifies a row.
        describe: Says how an evaluator's values were aggregated.
    """
    by_variants: dict[tuple[str, ...], list[EvaluatorSpec]] = {}
    for evaluator in context.evaluators:
        if select_measured_metrics(evaluator.metrics, values):
            by_variants.setdefault(evaluator.variants, []).append(evaluator)
    tables = []
    for variants, evaluators in by_variants.items():
        rows = drop_unmeasured_systems(select_metric_rows(values, list_metrics(evaluators)))
        row_keys = {**SYSTEM_KEY, **keys}
        caption = describe_evaluators(evaluators, describe)
        if len(variants) > 1 and len(context.variants) > 1:
            rows = stack_variants(rows, variants)
            row_keys["scoring"] = "Scoring"
            caption = join_sentences(caption, VARIANTS_NOTE)
        else:
            caption = join_sentences(caption, describe_variant(context, evaluators))
        caption = join_sentences(caption, describe_brackets(rows))
        rows = mark_best_values(context, rows, list(row_keys)[1:])
        columns = create_metric_columns(select_measured_metrics(list_metrics(evaluators), rows))
        table = create_table(name, title, caption, rows, row_keys, columns, is_collapsed=True)
        if variants != context.evaluators[0].variants:
            label = get_evaluator_label(evaluators[0])
            table.name += f"-{label}"
            table.title += f" ({label})"
        tables.append(table)
    return tables
