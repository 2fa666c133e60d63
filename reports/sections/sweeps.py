"""Plot the results against the levels of each factor that conditions vary, and their paired changes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...metrics.evaluation_set import ALL
from .. import published_results
from ..output.document import Table, create_metric_columns, create_table
from ..output.factors import get_factor_label
from ..output.figures import Figure
from ..output.formatting import escape_control_characters
from ..output.plots import LevelAxis, create_change_panel
from ..storage.schema import BASELINE_CONDITION, ConditionInfo
from .captions import AGGREGATION_NOTE, describe_error_bars, describe_variant, join_sentences
from .context import ReportContext
from .panels import create_metric_figure, create_placement_figure, create_trend_factory
from .tables import SYSTEM_KEY, select_measured_metrics

_MIN_LEVEL_GAP = 0.07
"""As a fraction of the range of the levels. Closer levels would have overlapping labels, so all are spaced evenly."""
_BAPR_NOTE = (
    "The published BAPR is left out: under this error the authors' code pulls it towards 1/3, so it is not comparable."
)
_PAIRED_NOTE = (
    "Each level has the baseline's sounds and times, so the intervals of these differences are paired. One that "
    "excludes 0 is significant at 5%."
)


class _Sweep(NamedTuple):
    """How the report plots the conditions of one kind against their levels."""

    title: str = ""
    paper_figure: int | None = None
    """The figure of Trowitzsch et al. (2019) that shows it."""
    limit_label: str = ""
    """The label of a null level that lies beyond the highest level. Otherwise a null level is off the scale."""
    is_perturbation: bool = False
    """Whether it changes only the directions that a system receives, by 0 under the baseline."""
    is_descending: bool = False
    is_signed: bool = False
    paper_finding: str = ""


_PAPER_SWEEPS = {
    "azimuth_error": _Sweep("against azimuth error", 6, "random", is_perturbation=True),
    "count_error": _Sweep("against count error", 7, is_perturbation=True, is_signed=True),
    "diffuse_noise": _Sweep(
        "under diffuse noise",
        8,
        "no noise",
        is_descending=True,
        paper_finding=(
            "On its own choice of two-source scenes, the paper finds that at 0 dB the segregated system's DR_tw falls "
            "about 0.40 below the fullstream system's, while BAPR, NEP and AzmErr hold."
        ),
    ),
}


def iter_sweep_elements(context: ReportContext) -> Iterator[Table | Figure]:
    """Yield the figures and tables of each kind of condition that has levels."""
    numeric_kinds = (condition.kind for condition in context.conditions if condition.level is not None)
    for kind in dict.fromkeys([*_PAPER_SWEEPS, *numeric_kinds]):
        if conditions := [condition for condition in context.conditions if condition.kind == kind]:
            sweep = _PAPER_SWEEPS.get(kind, _Sweep(f"against {get_factor_label(kind).title}"))
            yield from _iter_elements(context, sweep, conditions)


def select_with_baseline(context: ReportContext, condition_kind: str) -> pd.DataFrame:
    """Return the summary under the conditions of one kind, and the same systems' summary under the baseline."""
    summary = context.read_table("summary")
    names = [condition.name for condition in context.conditions if condition.kind == condition_kind]
    rows = summary[summary["condition"].isin(names)]
    baseline = context.read_baseline("summary")
    return context.sort_by_system(pd.concat([baseline[baseline["system"].isin(rows["system"].unique())], rows]))


def _iter_elements(
    context: ReportContext, sweep: _Sweep, conditions: Sequence[ConditionInfo]
) -> Iterator[Table | Figure]:
    kind = conditions[0].kind
    axis = _create_axis(sweep, conditions)
    values = select_with_baseline(context, kind)
    values = values[values["condition"].isin(list(axis.positions))]
    if values.empty:
        return
    name = kind.replace("_", "-")
    cites_paper = context.catalogue is not None and sweep.paper_figure
    title = f"{sweep.title} (after Fig. {sweep.paper_figure})" if cites_paper else sweep.title
    published = published_results.load_trend(kind)
    published["level"] = published["level"].map(dict(zip(axis.tick_labels, axis.positions, strict=True)))
    baseline_note = "Under the baseline this factor varies." if axis.detached_levels else ""
    figure = create_metric_figure(
        context,
        name,
        f"Scores {title}",
        join_sentences(describe_variant(context), AGGREGATION_NOTE, baseline_note, describe_error_bars(values)),
        values.assign(level=values["condition"]),
        context.list_plotted_metrics(),
        create_trend_factory(axis),
        published.dropna(),
    )
    if figure.attribution:
        figure.caption = join_sentences(figure.caption, _BAPR_NOTE)
    if context.catalogue is not None:
        figure.caption = join_sentences(figure.caption, sweep.paper_finding)
    yield figure
    if not sweep.is_perturbation:
        yield from _iter_change_elements(context, name, sweep.title, axis, values)
    if sweep.paper_figure:
        curves = context.read_block_table("curves", None)
        curves = curves[(curves["factor"] == ALL) & curves["system"].isin(values["system"].unique())]
        labels = _get_level_labels(kind, axis)
        yield create_placement_figure(context, name, title, curves.assign(level=curves["condition"]), labels)


def _create_axis(sweep: _Sweep, conditions: Sequence[ConditionInfo]) -> LevelAxis:
    """Return an axis of condition names. The baseline replaces a condition that has its level, and so its results."""
    baseline_level = 0 if sweep.is_perturbation else conditions[0].baseline_level
    levels = {one.name: one.level for one in conditions if one.level != baseline_level or one.level is None}
    levels[BASELINE_CONDITION] = baseline_level
    numbers = dict(sorted(((name, level) for name, level in levels.items() if level is not None), key=lambda x: x[1]))
    labels = {name: f"{level:{'+' if sweep.is_signed and level else ''}zg}" for name, level in numbers.items()}
    positions = np.array(list(numbers.values()), float)
    if len(positions) > 1 and np.diff(positions).min() < _MIN_LEVEL_GAP * np.ptp(positions):
        positions = np.arange(len(positions), dtype=float)
    null_names = [name for name in levels if name not in numbers]
    if null_names:
        gap = np.ptp(positions) / min(len(positions) - 1, 3) if len(positions) > 1 else 1
        positions = np.append(positions, positions[-1] + gap)
        labels[null_names[0]] = sweep.limit_label or BASELINE_CONDITION
    order = slice(None, None, -1 if sweep.is_descending else 1)
    signed_positions = (-positions if sweep.is_descending else positions).tolist()
    return LevelAxis(
        get_factor_label(conditions[0].kind).heading,
        dict(zip(list(labels)[order], signed_positions[order], strict=True)),
        list(labels.values())[order],
        detached_levels=frozenset([] if sweep.limit_label else null_names),
    )


def _get_level_labels(kind: str, axis: LevelAxis) -> dict[str, str]:
    """Return each condition's level with its unit."""
    texts = map(get_factor_label(kind).format_level, axis.tick_labels)
    return dict(zip(axis.positions, map(escape_control_characters, texts), strict=True))


def _iter_change_elements(
    context: ReportContext, name: str, title: str, axis: LevelAxis, values: pd.DataFrame
) -> Iterator[Table | Figure]:
    metrics = select_measured_metrics(context.list_main_metrics(), values)
    rows = []
    for system in context.finished_systems:
        conditions = [condition for condition in axis.positions if condition in system.conditions]
        for condition in conditions if len(conditions) > 1 else ():
            for metric in (one for one in metrics if one.name in system.run.info.metrics):
                change = system.compare_condition(condition, metric.name, context.variant)
                interval = (np.nan, np.nan) if condition == BASELINE_CONDITION else (change.low, change.high)
                rows.append((system.display_label, condition, metric.name, change.value, *interval))
    changes = pd.DataFrame(rows, columns=["system", "level", "metric", "value", "low", "high"])
    caption = join_sentences(describe_variant(context), "The score at each level minus the baseline's.", _PAIRED_NOTE)
    create_panel = create_trend_factory(axis, create_change_panel)
    title = f"change from the baseline {title}"
    yield create_metric_figure(context, f"{name}-change", f"Paired {title}", caption, changes, metrics, create_panel)
    changes = changes[changes["level"] != BASELINE_CONDITION]
    yield create_table(
        f"{name}-change-table",
        f"Table of the paired {title}",
        caption,
        changes.assign(
            level=changes["level"].map(dict(zip(axis.positions, axis.tick_labels, strict=True))), is_signed=True
        ),
        SYSTEM_KEY | {"level": axis.label},
        create_metric_columns(metrics),
        is_collapsed=True,
    )
