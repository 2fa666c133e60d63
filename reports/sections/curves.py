"""The curves over score thresholds and over angular tolerances."""

from collections.abc import Iterator

import pandas as pd

from ...metrics.base import create_rate_spec
from ..output.document import Section
from ..output.figures import Figure
from ..output.formatting import escape_control_characters
from ..output.plots import LevelAxis, create_precision_recall_panel, create_trend_panel
from .captions import describe_ignored_fields, join_sentences
from .context import ReportContext
from .panels import select_series

_MAX_CLASS_COUNT = 30
_THRESHOLD_CAPTION = (
    "Frame by frame, at every score threshold. The mark is at the threshold with the highest F, which is chosen on the "
    "test clips, so it is optimistic and is never ranked. A curve ends at the lowest score that the system reports. AP "
    "is seldbench's own definition, and no DCASE metric."
)
_MARK_NOTE = "Marks: the best F, at a threshold chosen on the test clips."
_TOLERANCE_METRICS = (
    create_rate_spec("f", "F", "The edition's corrected F, with another angular threshold."),
    create_rate_spec("frame_f", "Frame-wise F", "The F of single frames, with that angular threshold."),
)


def create_curve_section(context: ReportContext) -> Section:
    """Return the precision-recall curves, and F against the angular tolerance."""
    elements = [*_iter_precision_recall_figures(context), *_iter_tolerance_figures(context)]
    summary = context.read_baseline("summary")
    null_rows = summary[(summary["metric"] == "ap") & summary["value"].isna()].reindex(columns=["system", "reason"])
    notes = [
        f"No precision-recall curve for {', '.join(systems)}: {reason}."
        for reason, systems in null_rows.groupby("reason", sort=False)["system"]
    ]
    return Section("curves", "Curves", [*elements], notes)


def _iter_precision_recall_figures(context: ReportContext) -> Iterator[Figure]:
    points = context.read_analysis_table("precision_recall")
    if points.empty:
        return
    legend = select_series(context.legend, points)
    panel = create_precision_recall_panel("Precision", points[points["label"].isna()], legend)
    yield Figure(
        "precision-recall", "Precision against recall", _THRESHOLD_CAPTION, legend, [panel], attribution=_MARK_NOTE
    )
    by_class = points.groupby("label", sort=False)
    if 1 < len(by_class) <= _MAX_CLASS_COUNT:
        panels = [
            create_precision_recall_panel(f"{escape_control_characters(label)}: precision", rows, legend)
            for label, rows in by_class
        ]
        title = "Precision against recall, by class"
        yield Figure(
            "precision-recall-by-class",
            title,
            _THRESHOLD_CAPTION,
            legend,
            panels,
            is_collapsed=True,
            attribution=_MARK_NOTE,
        )


def _iter_tolerance_figures(context: ReportContext) -> Iterator[Figure]:
    points = context.read_analysis_table("tolerance_curve")
    if points.empty:
        return
    legend = select_series(context.legend, points)
    axis = LevelAxis.from_levels("Angular tolerance (°)", points["tolerance"].unique())
    panels = []
    for metric in _TOLERANCE_METRICS[:1] if points["f"].equals(points["frame_f"]) else _TOLERANCE_METRICS:
        rows = pd.DataFrame({"system": points["system"], "level": points["tolerance"], "value": points[metric.name]})
        if len(rows := rows.dropna()):
            panel = create_trend_panel(f"{metric.title} ↑", metric, rows, legend, axis)
            panels.append(panel._replace(definition=metric.definition, metric=None))
    caption = join_sentences(
        "The corrected F if a hit may lie that far from its reference. At 180° the direction no longer matters, so "
        "what is still missing there is due to detection.",
        describe_ignored_fields(points),
    )
    yield Figure("f-against-tolerance", "F against the angular tolerance", caption, legend, panels)
