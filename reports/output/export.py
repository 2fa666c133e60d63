"""Export figures and tables as files for a paper. Each file names the test data."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import isnan
from pathlib import Path

import pandas as pd

from ...metrics.uncertainty.estimates import ALPHA
from ...scenes.common.outputs import OutputFile
from ..storage.output_kinds import EXPORTED_FILES, append_checksum
from .document import Cell, Section, Table
from .export_style import FigureSize
from .figures import Figure
from .formatting import (
    escape_control_characters,
    escape_latex,
    escape_markdown,
    escape_spreadsheet_cell,
    join_markdown_table,
)

_SIGNIFICANCE_MARK = "†"

Serializer = Callable[[], str | bytes]


def plan_exports(
    directory: Path,
    sections: Sequence[Section],
    dataframes: Mapping[str, pd.DataFrame],
    data: str,
    figure_size: FigureSize | None = None,
) -> dict[OutputFile, Serializer]:
    """Validate the path of every exported file, and return the functions that compute their contents.

    Args:
        directory: The output directory.
        sections: Each figure becomes PDF and SVG, and each table CSV, Markdown and LaTeX.
        dataframes: Further tables by file stem, which become CSV only.
        data: The description of the test data.
        figure_size: That of every figure. By default, it follows from the number of panels.
    """
    data = escape_control_characters(data)
    files = [file for section in sections for file in _iter_section_files(section, data, figure_size or FigureSize())]
    files += [(stem, "csv", partial(_format_dataframe, rows, data)) for stem, rows in dataframes.items()]
    return {
        OutputFile(directory / f"{stem}.{suffix}", EXPORTED_FILES[suffix]): serialize
        for stem, suffix, serialize in files
    }


def _iter_section_files(section: Section, data: str, figure_size: FigureSize) -> Iterator[tuple[str, str, Serializer]]:
    """Yield the stem, the suffix and the serializer of each file."""
    for element in section.elements:
        if isinstance(element, Figure):
            from .figure_files import render_figure_file  # imports matplotlib and seaborn

            yield element.name, "pdf", partial(render_figure_file, element, data, "pdf", figure_size)
            yield element.name, "svg", partial(render_figure_file, element, data, "svg", figure_size)
            continue
        has_published_rows = any(row.is_published for row in element.rows)
        notes = [*section.notes, section.published_note if has_published_rows else ""]
        caption = f"{element.title}. Data: {data}."
        footnote = " ".join(filter(None, [element.caption, *_iter_mark_notes(element), element.null_note, *notes]))
        yield element.name, "csv", partial(_format_table_csv, element, data)
        yield element.name, "md", partial(_format_markdown, element, f"{caption} {footnote}")
        yield element.name, "tex", partial(_format_latex, element, caption, footnote)


def _iter_mark_notes(table: Table) -> Iterator[str]:
    cells = [cell for row in table.rows for cell in row.cells]
    if any(cell.is_best for cell in cells):
        yield "Bold is the best of the listed systems."
    if any(cell.is_significant is not None for cell in cells):
        yield (
            f"{_SIGNIFICANCE_MARK} marks a value that differs from the best in a paired test at p < {ALPHA:g}, without "
            "a correction for the number of tests."
        )


def _format_markdown(table: Table, caption: str) -> str:
    rows = [[*map(escape_markdown, row.keys), *map(_format_markdown_cell, row.cells)] for row in table.rows]
    return f"{join_markdown_table([list(map(escape_markdown, table.headings)), *rows])}\n\n{escape_markdown(caption)}\n"


def _format_markdown_cell(cell: Cell) -> str:
    value = f"**{cell.text}**" if cell.is_best else cell.text
    return f"{value}{_SIGNIFICANCE_MARK if cell.is_significant else ''} {escape_markdown(cell.interval)}".rstrip()


def _format_latex(table: Table, caption: str, footnote: str) -> str:
    lines = [
        r"% Needs \usepackage{adjustbox,booktabs}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{escape_latex(caption)}}}",
        rf"\label{{tab:{table.name}}}",
        r"\smallskip",
        r"\begin{adjustbox}{max width=\linewidth,max totalheight=0.8\textheight}",
        rf"\begin{{tabular}}{{{'l' * len(table.key_headings)}{'r' * len(table.columns)}}}",
        r"\toprule",
        _format_latex_row(table.headings),
        r"\midrule",
        *(_format_latex_row(row.keys, row.cells) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape_latex(footnote)}}}",
        r"\end{table*}",
    ]
    return append_checksum("\n".join(lines) + "\n")


def _format_latex_row(texts: Sequence[str], cells: Sequence[Cell] = ()) -> str:
    return " & ".join([*map(escape_latex, texts), *map(_format_latex_cell, cells)]) + r" \\"


def _format_latex_cell(cell: Cell) -> str:
    if isnan(cell.value):
        return "--"
    interval = rf" {{\scriptsize {_format_latex_math(cell.interval)}}}" if cell.interval else ""
    value = _format_latex_math(cell.text)
    mark = r"$^\dagger$" if cell.is_significant else ""
    return (rf"{{\boldmath{value}}}" if cell.is_best else value) + mark + interval


def _format_latex_math(numbers: str) -> str:
    numbers = re.sub(r"e([+-]\d+)", lambda match: rf"\times10^{{{int(match[1])}}}", numbers)
    return "$" + numbers.replace("±", r"\pm") + "$"


def _format_table_csv(table: Table, data: str) -> str:
    """Return unrounded numbers, with standard deviations and the ends of intervals in separate columns."""
    columns = [
        pd.Series([row.keys[index] for row in table.rows], name=heading)
        for index, heading in enumerate(table.key_headings)
    ]
    for index, column in enumerate(table.columns):
        cells = [row.cells[index] for row in table.rows]
        name = f"{column.name} {column.variant}".rstrip()
        columns.append(pd.Series([cell.value for cell in cells], name=name))
        if not all(isnan(cell.sd) for cell in cells):
            columns.append(pd.Series([cell.sd for cell in cells], name=f"{name} SD"))
        if not all(isnan(cell.low) for cell in cells):
            columns.append(pd.Series([cell.low for cell in cells], name=f"{name} low"))
            columns.append(pd.Series([cell.high for cell in cells], name=f"{name} high"))
        if any(cell.is_significant is not None for cell in cells):
            marks = pd.Series([cell.is_significant for cell in cells], dtype="boolean")
            columns.append(marks.rename(f"{name} differs from best"))
    columns.append(pd.Series(["published" if row.is_published else data for row in table.rows], name="Data"))
    return _format_csv(columns)


def _format_dataframe(rows: pd.DataFrame, data: str) -> str:
    return _format_csv([*(column for _, column in rows.items()), pd.Series(data, rows.index, name="data")])


def _format_csv(columns: Sequence[pd.Series]) -> str:
    """Join `columns`, whose names may repeat. No text in the result is a spreadsheet formula."""
    escaped = [
        column if pd.api.types.is_numeric_dtype(column) else column.map(escape_spreadsheet_cell, na_action="ignore")
        for column in columns
    ]
    header = [escape_spreadsheet_cell(column.name) for column in columns]
    return str(pd.concat(escaped, axis="columns").to_csv(index=False, header=header, lineterminator="\n"))
