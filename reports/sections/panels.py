"""Build the figures and panels that several sections have in common."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import pandas as pd

from ...metrics.base import MetricSpec, create_rate_spec
from .. import published_results
from ..output.charts import NEUTRAL_COLOR, Series, create_series
from ..output.document import Column
from ..output.figures import Figure, Panel
from ..output.plots import LevelAxis, create_trend_panel
from .captions import join_sentences
from .context import ReportContext
from .tables import select_measured_metrics, select_metric_rows

PanelFactory = Callable[[str, MetricSpec, pd.DataFrame, Sequence[Series]], Panel]
"""Creates a panel from its title, its metric, the rows of that metric and the legend."""

_PLACEMENT = create_rate_spec("placement", "Placement likelihood", "")
_PLOTTED_COLUMNS = ["system", "metric", "level", "value", "low", "high"]
_MAX_CURVE_COUNT = 8
_PUBLISHED_SERIES = tuple(
    Series(label, NEUTRAL_COLOR, marker, is_hollow=True)
    for label, marker in zip(published_results.SYSTEM_LABELS.values(), "os", strict=True)
)


def create_trend_factory(axis: LevelAxis, create_panel: Callable[..., Panel] = create_trend_panel) -> PanelFactory:
    return partial(create_panel, axis=axis)


def create_metric_figure(
    context: ReportContext,
    name: str,
    title: str,
    caption: str,
    values: pd.DataFrame,
    metrics: Sequence[MetricSpec],
    create_panel: PanelFactory,
    published: pd.DataFrame | None = None,
) -> Figure:
    """Return a figure with one panel for each of `metrics` that has a value.

    `published` has rows like those of `values`. They are shown only if the run tests the scenes of their paper.
    """
    metrics = select_measured_metrics(metrics, values)
    values = select_metric_rows(values.filter(_PLOTTED_COLUMNS), metrics).dropna(subset="value")
    figure = Figure(name, title, caption, select_series(context.legend, values), [])
    has_paper_scenes = published_results.has_paper_scenes(context.info, len(context.evaluation_set.scenes))
    if published is not None and has_paper_scenes and context.shows_paper_values:
        published = select_metric_rows(published, metrics)
        if len(published):
            values = pd.concat([values, published], ignore_index=True)
            figure.legend = [*figure.legend, *select_series(_PUBLISHED_SERIES, published)]
            figure.caption = join_sentences(caption, published_results.describe_markers(context.info))
            figure.attribution = "Published marks: Trowitzsch et al. (2019), on NIGENS."
    row_indices = values.groupby("metric").indices
    for metric in metrics:
        column = Column.from_metric(metric)
        panel = create_panel(column.heading, metric, values.iloc[row_indices[metric.name]], figure.legend)
        figure.panels.append(panel._replace(definition=column.definition))
    return figure


def select_series(legend: Iterable[Series], values: pd.DataFrame) -> list[Series]:
    """Return the series whose label is a `system` of `values`."""
    labels = set(values["system"].unique())
    return [series for series in legend if series.label in labels]


def describe_placement(context: ReportContext) -> str:
    definition = (
        "Placement likelihood is how often a stream is positive in a block where the class is detected: 1 at the "
        "target and 0 elsewhere is ideal."
    )
    if context.has_targets:
        return (
            f"{definition} The curves are weighted means in 5° bins over scenes whose sources stand apart, without "
            "the paper's smoothing."
        )
    return f"{definition} Each event is a target. Blocks are pooled over clips and classes, in bins of 5°."


def create_placement_panel(
    curves: pd.DataFrame, legend: Sequence[Series], title: str = _PLACEMENT.title, label_column: str = "system"
) -> Panel:
    """Plot rows of the table `curves`, with one curve for each value of `label_column`."""
    rows = pd.DataFrame({"system": curves[label_column], "level": curves["distance"], "value": curves["value"]})
    axis = LevelAxis.from_levels("Distance from the target (°)", rows["level"].unique())
    return create_trend_panel(title, _PLACEMENT, rows, legend, axis)


def create_placement_figure(
    context: ReportContext,
    name: str,
    title: str,
    curves: pd.DataFrame,
    level_labels: Mapping[str, str],
    *,
    is_ordered: bool = True,
) -> Figure:
    """Return one panel per system, with a curve for each `level` of `curves` that is in `level_labels`."""
    curves = curves.assign(level=curves["level"].map(level_labels)).dropna(subset=["level", "value"])
    present_labels = set(curves["level"].unique())
    legend = create_series([label for label in level_labels.values() if label in present_labels], is_ordered=is_ordered)
    by_system = curves.groupby("system", sort=False) if 1 < len(legend) <= _MAX_CURVE_COUNT else []
    panels = [create_placement_panel(rows, legend, system, "level") for system, rows in by_system]
    caption = describe_placement(context)
    return Figure(f"placement-{name}", f"{_PLACEMENT.title} {title}", caption, legend, panels, len(panels) > 3)
