"""The error breakdown and the curves, as `score` prints them."""

from collections.abc import Iterator, Sequence

from ..metrics.analysis.definitions import ERROR_TYPES, create_curve_specs
from ..metrics.analysis.results import ALL, Record
from ..metrics.analysis.summary import compute_curve_metrics, list_errors, list_separate_metrics
from ..metrics.dcase.scores import BaseScores
from ..metrics.dcase.separate import SEPARATE_METRICS
from .output.formatting import format_heading, format_number
from .output.terminal import format_table


def format_analysis(scores: BaseScores) -> Iterator[str]:
    """Yield the blocks that `score` prints: the separate metrics if others are null, the errors, and the curves."""
    if not (analyses := scores.analyses):
        return
    if analyses[0].missing_fields & {"label", "azimuth"} and scores.edition.hit_unit != "activity":
        by_metric = zip(SEPARATE_METRICS, list_separate_metrics(analyses, scores.units), strict=True)
        rows = [
            [
                format_heading(spec, with_unit=True, with_direction=False),
                format_number(record["value"], spec, with_unit=False),
            ]
            for spec, record in by_metric
            if record["value"] is not None
        ]
        yield format_table([["detection or localization alone", "corrected"], *rows])
    overviews = [analysis.overview for analysis in analyses]
    errors = [
        one for one in list_errors(overviews, {}) if (one["factor"], one["label"]) == (ALL, None) and one["count"]
    ]
    if errors:
        yield _format_errors(errors)
    if not any(analysis.missing_curve_reason for analysis in analyses):
        values, specs = compute_curve_metrics(overviews), create_curve_specs(scores.edition)
        rows = [[spec.title, f"{values[spec.name]:.4f}"] for spec in specs if values[spec.name] is not None]
        yield format_table([["over all thresholds, by seldbench's own definition", "value"], *rows])


def _format_errors(errors: Sequence[Record]) -> str:
    ignored, frame_f = errors[0]["ignored"], errors[0]["frame_f"]
    header = [
        f"error type, ignoring {ignored}" if ignored else "error type",
        "share",
        f"gain in frame-wise F ({frame_f:.4f})",
    ]
    rows = [
        [ERROR_TYPES[one["type"]].title, f"{one['share']:.1%}", "-" if one["gain"] is None else f"{one['gain']:+.4f}"]
        for one in sorted(errors, key=lambda one: -(one["gain"] or 0))
    ]
    return format_table([header, *rows])
