"""The sections on the scenes' layouts, the spread of values over scenes, and the direction of the target."""

from collections.abc import Iterator
from math import ceil

import numpy as np
import pandas as pd

from ...metrics.evaluation_set import ALL
from ...scenes.geometry import wrap_azimuth
from .. import published_results
from ..output.document import Section
from ..output.figures import Figure
from ..output.plots import DISTRACTOR_SERIES, TARGET_SERIES, LevelAxis, create_box_panel, create_layout_panel
from .captions import join_sentences
from .context import ReportContext
from .panels import (
    create_metric_figure,
    create_placement_panel,
    create_trend_factory,
    describe_placement,
    select_series,
)
from .tables import list_metrics, select_metric_rows

_FIGURE_3A_METRICS = ("bac_sw", "bac_tw", "dr_tw", "spec_tw")
_FIGURE_3B_METRICS = ("bapr", "nep", "azm_err")
_MAX_LAYOUT_COUNT = 30
_AZIMUTH_BIN_DEGREES = 15


def create_spread_section(context: ReportContext) -> Section:
    """Return Figs. 2 and 3 of Trowitzsch et al. (2019). The section is empty for a run without a catalogue."""
    figures = []
    if context.catalogue is not None:
        figures = [_create_layout_figure(context.catalogue), *_iter_spread_figures(context)]
    return Section("spread", "Over the scenes", [*figures])


def create_direction_section(context: ReportContext) -> Section:
    """Return the values against the target's azimuth or, without a catalogue, the placement likelihood."""
    if context.catalogue is not None:
        return Section("direction", "By direction", [_create_azimuth_figure(context, context.catalogue)])
    curves = context.read_block_table("curves")
    legend = select_series(context.legend, curves)
    panels = [create_placement_panel(curves, legend)] if legend else []
    figure = Figure("placement", "Placement likelihood", describe_placement(context), legend, panels)
    return Section("direction", "By direction", [figure])


def _create_layout_figure(catalogue: pd.DataFrame) -> Figure:
    panels = []
    for mode, scenes in catalogue.groupby("mode"):
        layouts = sorted({tuple(azimuths) for azimuths in scenes["azimuths"]}, key=lambda one: (len(one), one))
        shown = layouts[:: ceil(len(layouts) / _MAX_LAYOUT_COUNT)]
        count = f"{len(shown)} of {len(layouts)}" if len(shown) < len(layouts) else len(layouts)
        panels.append(create_layout_panel(f"{mode}: {count} {'layouts' if len(layouts) > 1 else 'layout'}", shown))
    caption = (
        "One row is one layout. Bisecting: the nose points between the target and its distractors. Ear-centered: the "
        "sources lie about one ear. Target@0: the target is ahead. Front-left: the rest. Scenes whose sources all "
        "have one position have no mode and are not drawn."
    )
    legend = [TARGET_SERIES, DISTRACTOR_SERIES]
    return Figure("layouts", "Scene layouts by mode (after Fig. 2)", caption, legend, panels)


def _iter_spread_figures(context: ReportContext) -> Iterator[Figure]:
    by_system = context.read_baseline("scenes").groupby(["system", "metric"])["value"]
    quantiles = by_system.quantile([0, 0.25, 0.5, 0.75, 1]).reset_index()

    def create_figure(name: str, title: str, metric_names: tuple[str, ...]) -> Figure:
        caption = "Boxes show the median, quartiles and extremes of the scenes' values, without weights."
        metrics = [context.metrics[metric_name] for metric_name in metric_names if metric_name in context.metrics]
        published = published_results.load_trend("quantile")
        return create_metric_figure(context, name, title, caption, quantiles, metrics, create_box_panel, published)

    yield create_figure("spread-detection", "Spread of the detection scores (after Fig. 3a)", _FIGURE_3A_METRICS)
    title = "Spread of the localization scores (after Fig. 3b)"
    localization = create_figure("spread-localization", title, _FIGURE_3B_METRICS)
    curves = context.read_block_table("curves")
    curves = curves[curves["factor"] == ALL]
    if len(curves):
        localization.panels.append(create_placement_panel(curves, localization.legend))
        localization.caption = join_sentences(localization.caption, describe_placement(context))
    yield localization
    plugin_names = tuple(metric.name for metric in list_metrics(context.plugin_evaluators))
    yield create_figure("spread-plugins", "Spread of the plugins' scores", plugin_names)


def _create_azimuth_figure(context: ReportContext, catalogue: pd.DataFrame) -> Figure:
    target_azimuths = np.array([azimuths[0] for azimuths in catalogue["azimuths"]])
    bins = wrap_azimuth(_AZIMUTH_BIN_DEGREES * np.round(target_azimuths / _AZIMUTH_BIN_DEGREES)) + 0.0  # no -0.0
    levels = np.unique(bins).tolist()
    metrics = context.list_plotted_metrics() if len(levels) > 1 else []
    scenes = select_metric_rows(context.read_baseline("scenes"), metrics)[["system", "scene", "metric", "value"]]
    scenes = scenes.dropna(subset="value").merge(catalogue[["scene", "weight"]].assign(level=bins))
    scenes["value"] *= scenes["weight"]
    sums = scenes.groupby(["system", "metric", "level"], as_index=False)[["value", "weight"]].sum()
    means = sums.assign(value=sums["value"] / sums["weight"])
    axis = LevelAxis.from_levels("Target azimuth (°, left is positive)", levels)._replace(is_inverted=True)
    caption = (
        f"Means of the scenes' values by their weights, with the target's azimuth rounded to {_AZIMUTH_BIN_DEGREES}°. "
        "Directions differ in their distractors too, so a difference need not be due to the direction."
    )
    title = "Scores against the target's direction"
    return create_metric_figure(context, "by-direction", title, caption, means, metrics, create_trend_factory(axis))
