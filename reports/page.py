"""Write the HTML report, and the page of a single clip."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..metrics.base import CORRECTED
from ..scenes.common.errors import ConfigError, OutputPathError
from ..scenes.common.outputs import OutputFile, OutputKind, is_stream
from .folder import open_run
from .output.document import Column, Section
from .output.export import Serializer, plan_exports
from .output.export_style import FigureSize, convert_to_percent, parse_figure_size, select_metrics
from .output.html import render_template
from .sections.breakdowns import create_class_section, create_factor_section
from .sections.clip_table import create_clip_table
from .sections.conditions import create_condition_section
from .sections.context import ReportContext
from .sections.curves import create_curve_section
from .sections.errors import create_error_section
from .sections.event_slices import create_event_section
from .sections.findings import list_findings
from .sections.leaderboard import create_leaderboard_section
from .sections.selection import resolve_selection
from .sections.spatial import create_direction_section, create_spread_section
from .sections.summary import create_cost_section, create_summary_section
from .sections.worst_clips import create_clip_views, create_worst_clip_views
from .storage.output_kinds import CLIP_PAGE, REPORT
from .storage.run import Run
from .storage.schema import SUBMISSIONS_DIRECTORY

_logger = logging.getLogger(__name__)


def report(
    runs: Sequence[str | Path | Run],
    out: str | Path | None = None,
    *,
    export: str | Path | None = None,
    metrics: Sequence[str] = (),
    systems: Sequence[str] = (),
    column: str | None = None,
    percent: bool = False,
    figure_size: str | float | Sequence[float] | None = None,
) -> Path:
    """Write one self-contained HTML file from the tables of runs. Return its path or, without `out`, that of `export`.

    The arguments after `export` apply to the exported files. The page always shows everything.

    Args:
        runs: Finished runs on the same test data, or their directories.
        out: The file to write. Its name ends in `.html`.
        export: A directory for every figure as PDF and SVG, and every table as CSV, Markdown and LaTeX.
        metrics: The metrics to export, in this order. By default, all.
        systems: The systems to export, in this order. By default, all, and the published values.
        column: "corrected" or "official". By default, tables have both, and figures the corrected values.
        percent: Whether the metrics that range from 0 to 1 are in per cent.
        figure_size: The width, or the width and the height, of each figure: inches, or a text like `8.6x6cm`.

    Raises:
        InputError: If a run is damaged, the runs cannot be compared, an output path has a user's file, or the runs
            lack a selected metric, system or column.
    """
    destination = out if out is not None else export
    if destination is None:
        raise ConfigError("a report needs --out, --export or both")
    output = None if out is None else validate_page_output(out, REPORT)
    if export is None and (metrics or systems or column or percent or figure_size is not None):
        raise ConfigError("--metric, --system, --column, --percent and --figure-size apply to exports; add --export")
    if export is not None and Path(export).is_file():
        raise OutputPathError(f"{export}: is a file; --export must name a directory")
    size = FigureSize() if figure_size is None else parse_figure_size(figure_size)
    sources = [runs] if isinstance(runs, str | Path | Run) else runs
    if not sources:
        raise ConfigError("runs must list at least one run directory; got none")
    context = ReportContext([source if isinstance(source, Run) else open_run(source) for source in sources])
    exports = {}
    if export is not None:
        export_context = context.create_export_context(resolve_selection(context, metrics, systems, column))
        exports = _plan_report_exports(export_context, Path(export), percent, size)
    _logger.info("Writing the report %s and %d exported files", out, len(exports))
    if output:
        output.write(_render_report(context))
    for exported_file, serialize in exports.items():
        exported_file.write(serialize())
    return Path(destination)


def create_detail_sections(context: ReportContext) -> list[Section]:
    """Return the non-empty sections between the leaderboard and the worst clips."""
    sections = []
    if context.has_scores:
        sections = [
            create_error_section(context),
            create_curve_section(context),
            create_spread_section(context),
            create_factor_section(context),
            create_event_section(context),
            create_direction_section(context),
            create_class_section(context),
            create_condition_section(context),
        ]
    return [section for section in (*sections, create_cost_section(context)) if section]


def _render_report(context: ReportContext) -> str:
    clip_table = create_clip_table(context) if context.has_scores else None
    return render_template(
        "sections/templates/report.html",
        title=", ".join(dict.fromkeys(run.info.name for run in context.runs)),
        data=context.info.data,
        results=context,
        has_blocks=context.has_scores and any(run.has_table("curves") for run in context.runs),
        submissions_directory=SUBMISSIONS_DIRECTORY,
        findings=list_findings(context) if context.has_scores else [],
        summary_section=create_summary_section(context) if context.has_scores else None,
        leaderboard=create_leaderboard_section(context),
        sections=create_detail_sections(context),
        clips=create_worst_clip_views(context, clip_table) if clip_table else [],
        clip_table=clip_table,
        glossary=_create_glossary(context),
    )


def _plan_report_exports(
    context: ReportContext, directory: Path, percent: bool, figure_size: FigureSize
) -> dict[OutputFile, Serializer]:
    sections, dataframes = create_detail_sections(context), {}
    if context.has_scores:
        clip_table = create_clip_table(context)
        sections.insert(0, create_summary_section(context))
        dataframes[f"{clip_table.row_noun}s"] = clip_table.to_dataframe(percent=percent)
    for index, section in enumerate(sections):
        elements = section.elements
        if context.selection.metrics:
            elements = [select_metrics(element, context.selection.metrics, context.specs) for element in elements]
        sections[index] = replace(section, elements=list(map(convert_to_percent, elements)) if percent else elements)
    data = context.info.data + (f"; {context.variant} values" if context.variant != CORRECTED else "")
    return plan_exports(directory, sections, dataframes, data, figure_size)


def clip_page(clips: pd.DataFrame, events: pd.DataFrame, data: str, out: Path) -> Path:
    """Write a page with only the report's view of some clips, and return its path.

    Args:
        clips: Rows like those of a run's table `clips`.
        events: Rows like those of a run's table `clip_events`.
        data: The description of the test data.
        out: The file to write. Its name ends in `.html`.
    """
    output = validate_page_output(out, CLIP_PAGE)
    title = ", ".join(map(str, clips["clip"].unique()))
    views = create_clip_views(clips, events)
    output.write(render_template("sections/templates/clip.html", title=title, data=data, clips=views))
    return output.path


def validate_page_output(out: str | Path, kind: OutputKind) -> OutputFile:
    """Return the destination of an HTML page. Raise `OutputPathError` if `out` is no valid path for a `kind`."""
    is_html = Path(out).suffix.lower() in (".html", ".htm")
    if not (is_html or is_stream(Path(out))) or Path(out).is_dir():
        raise OutputPathError(f"{out}: --out must name a file that ends in .html")
    return OutputFile(out, kind)


def _create_glossary(context: ReportContext) -> list[Column]:
    timed_metrics = context.read_table("timings", is_optional=True)["metric"].unique()
    names = [*(context.metrics if context.has_scores else ()), *timed_metrics]
    return [Column.from_metric(metric) for name, metric in context.specs.items() if name in names]
