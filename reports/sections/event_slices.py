"""The section that slices the results by the properties of each reference event."""

from collections.abc import Iterator

import pandas as pd

from ...metrics.analysis.definitions import EVENT_FACTORS, EVENT_SLICE_METRICS, NO_REFERENCE
from ...metrics.base import MetricSpec
from ..output.document import Column, Section, Table, create_metric_columns, create_table
from ..output.factors import FactorLabel
from ..output.figures import Figure
from ..output.plots import LevelAxis
from .captions import describe_brackets, describe_error_bars, describe_ignored_fields, join_sentences
from .context import ReportContext
from .panels import create_metric_figure, create_trend_factory
from .tables import SYSTEM_KEY, create_slug, select_measured_metrics

_SUPPORT = MetricSpec("support", "References", "The level's reference events, counted in each frame.", True)


def create_event_section(context: ReportContext) -> Section:
    """Return a figure and a table for each event factor that has several levels."""
    slices = context.read_analysis_table("event_slices")
    by_factor = slices.groupby("factor", sort=False) if len(slices) else []
    elements = [element for name, rows in by_factor for element in _iter_factor_elements(context, name, rows)]
    return Section("event-properties", "By event", elements)


def _iter_factor_elements(context: ReportContext, factor_name: str, rows: pd.DataFrame) -> Iterator[Table | Figure]:
    factor = EVENT_FACTORS[factor_name]
    present_names = set(rows["level"].unique()) - {NO_REFERENCE.name}
    levels = [level for level in factor.levels if level.name in present_names]
    if len(levels) < 2:
        return
    heading = FactorLabel(factor.title, factor.unit).heading
    name, title = f"by-event-{create_slug(factor.title)}", f"by each event's {factor.title.lower()}"
    caption = join_sentences(
        factor.definition,
        "Frames are pooled over clips and classes, under the corrected rules. The levels hold different events, so a "
        "difference need not be due to this property.",
        describe_ignored_fields(rows),
    )
    names = [level.name for level in levels]
    detached = frozenset(level.name for level in levels if level.value is None)
    axis = LevelAxis.from_categories(heading, names)._replace(connects_points=True, detached_levels=detached)
    yield create_metric_figure(
        context,
        name,
        f"Scores {title}",
        join_sentences(caption, describe_error_bars(rows)),
        rows[rows["level"].isin(names)],
        [metric for metric in EVENT_SLICE_METRICS if context.selection.is_plotted(metric)],
        create_trend_factory(axis),
    )
    columns = create_metric_columns(select_measured_metrics(EVENT_SLICE_METRICS, rows))
    columns[_SUPPORT.name] = Column.from_quantity(_SUPPORT)._replace(decimals=0)
    support = rows[["system", "level"]].assign(metric=_SUPPORT.name, value=rows["support"])
    yield create_table(
        f"{name}-table",
        f"Table of scores {title}",
        join_sentences(caption, describe_brackets(rows)),
        pd.concat([rows, support]),
        SYSTEM_KEY | {"level": heading},
        columns,
        is_collapsed=True,
    )
