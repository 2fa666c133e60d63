"""Read delimited text as scripts write it and as people save it.

This module holds the rules for delimiters, blank lines, comments, titles, headers and numbers. `read_table` applies
them to every row of a small file. A reader of many files calls `scan_preamble`, and parses the remaining rows in bulk.
"""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from .errors import DataError
from .filesystem import read_text

DELIMITERS = ";\t|, "
"""In order of precedence. The comma is a decimal mark beside an earlier one. The space stands for any whitespace."""
MAX_TITLE_LINES = 50
MAX_PREAMBLE_LINE_LENGTH = 10_000

_BLANK_PATTERN = r'[ \t,;|"]*'
_COMMENT_PATTERN = r"#+(?: [^\n]*)?"  # the space is required, since `#N/A` is a spreadsheet's error value
_SKIPPED_LINE = re.compile(f"{_BLANK_PATTERN}|{_COMMENT_PATTERN}")
# The look-ahead is an optimization: most lines start with a digit.
_SKIPPED_LINE_IN_TEXT = re.compile(rf"\n(?![0-9])(?:{_SKIPPED_LINE.pattern})(?=\n)")
_LINE = re.compile(r".*\n|.+")


class Row(NamedTuple):
    line_number: int
    cells: list[str]
    """Stripped of whitespace, without the empty cells at the end of the row."""
    delimiter: str
    line_count: int
    """More than 1 if a quoted cell contains a line break."""
    column_count: int
    """The number of cells, including the empty ones at the end of the row."""
    offset: int
    """The index in the text of the row's first character."""


type RowPredicate = Callable[[Row], bool]
type CellsPredicate = Callable[[list[str]], bool]


class Preamble(NamedTuple):
    """The lines up to the first record."""

    header: Row | None
    first_record: Row | None
    titles: list[Row]
    last_text_row: Row | None
    """The last title or comment, which may be a header with unknown headings."""


@dataclass(frozen=True)
class Table:
    header: Row | None
    rows: list[Row]
    """The non-empty rows below the header, or all of them if there is no header."""


def read_table(path: Path, limit_mb: int, is_header: CellsPredicate, is_record: CellsPredicate | None = None) -> Table:
    """Read a table of at most `limit_mb` megabytes, whose header may follow a title.

    Rows are split at the header's delimiter. If `is_record` rejects the result, the other delimiters are tried.
    """
    text = read_text(path, limit_mb)
    header = scan_preamble(text, str(path), lambda row: is_header(row.cells)).header
    next_line_number = header.line_number + header.line_count if header else 1
    preferred_delimiter = header.delimiter if header else ""

    def is_accepted(row: Row) -> bool:
        return is_record is None or is_record(row.cells)

    rows = []
    for line_number, line in enumerate(_LINE.finditer(text), 1):
        if line_number >= next_line_number:
            row = _parse_row(text, str(path), line_number, line.start(), line[0], is_accepted, preferred_delimiter)
            next_line_number = line_number + row.line_count
            if row.cells:
                rows.append(row)
    return Table(header, rows)


def scan_preamble(text: str, origin: str, is_header: RowPredicate, is_record: RowPredicate | None = None) -> Preamble:
    """Find the header and the first record of `text`. `origin` names the file in error messages.

    The first record is the first row below the header or, without a header, the first that satisfies `is_record`.
    Rows above it are titles. A title can resemble a header, so the last of several consecutive headers is used. Without
    any, the first comment that satisfies `is_header` is the header, as `numpy.savetxt` writes it.
    """
    header = comment_header = last_text_row = None
    titles: list[Row] = []
    next_line_number = 1
    for line_number, match in enumerate(_LINE.finditer(text), 1):
        line = match[0].rstrip("\n")
        if len(line) > MAX_PREAMBLE_LINE_LENGTH:
            raise DataError(
                f"{origin}, line {line_number}: longer than the limit of {MAX_PREAMBLE_LINE_LENGTH:,} characters"
            )
        if line_number < next_line_number:
            continue
        if is_skipped_line(line):
            if line.startswith("#") and (comment := line.lstrip("# ")):
                last_text_row = _parse_row(comment, origin, line_number, 0, comment, is_header)
                if not comment_header and is_header(last_text_row):
                    comment_header = last_text_row
            continue
        row = _parse_row(text, origin, line_number, match.start(), line, is_header)
        if is_header(row):
            header, next_line_number = row, line_number + row.line_count
        elif header or comment_header or (is_record and is_record(row)):
            return Preamble(header or comment_header, row, titles, last_text_row)
        elif len(titles) == MAX_TITLE_LINES:
            break
        else:
            titles.append(row)
            last_text_row = row
    return Preamble(header or comment_header, None, titles, last_text_row)


def is_skipped_line(line: str) -> bool:
    """Return whether `line`, without its line break, is a comment or has only empty cells."""
    return _SKIPPED_LINE.fullmatch(line) is not None


def remove_skipped_lines(text: str) -> str:
    """Remove the lines that satisfy `is_skipped_line` from `text`, which starts with a record. Append a line break."""
    return _SKIPPED_LINE_IN_TEXT.sub("", f"{text}\n")


def normalize_records(data: bytes, delimiter: str) -> bytes:
    """Prepare lines for a strict CSV parser: write decimal commas as points, and collapse delimiting spaces."""
    if delimiter != ",":
        data = data.replace(b",", b".")
    return re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", data) if delimiter == " " else data


def _parse_row(
    text: str, origin: str, line_number: int, offset: int, line: str, predicate: RowPredicate, preferred: str = ""
) -> Row:
    """Split the row that starts with `line`, at `text[offset]`, at the first delimiter that satisfies `predicate`.

    The delimiter `preferred` is tried first, then those that occur in `line`. If none satisfies `predicate`, the result
    is the first split with several cells.
    """
    has_open_quote = line.count('"') % 2  # the delimiter may then first occur on a later line
    candidates = DELIMITERS if has_open_quote else filter(line.__contains__, DELIMITERS)
    fallback = None
    for delimiter in [*preferred, *candidates] or [" "]:
        try:
            row = _split_row(text, line_number, offset, line, delimiter)
        except csv.Error as error:
            raise DataError(f"{origin}, line {line_number}: {error}") from None
        if predicate(row):
            return row
        if fallback is None or len(fallback.cells) < 2 <= len(row.cells):
            fallback = row
    assert fallback is not None
    return fallback


def _split_row(text: str, line_number: int, offset: int, line: str, delimiter: str) -> Row:
    if '"' in line:  # a quoted cell can contain delimiters and line breaks
        lines = (match[0] for match in _LINE.finditer(text, offset))
        if delimiter == " ":
            lines = (one.replace("\t", " ").rstrip(" \n") + "\n" for one in lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        raw_cells = next(reader)
        line_count = reader.line_num
    else:
        raw_cells = re.findall(r"[^ \t\n]+", line) if delimiter == " " else line.split(delimiter)
        line_count = 1
    cells = list(map(str.strip, raw_cells))
    column_count = len(cells)
    while cells and not cells[-1]:
        cells.pop()
    return Row(line_number, cells, delimiter, line_count, column_count, offset)


def split_words(name: str) -> list[str]:
    """Return the lower-case words and numbers of a heading or name: `speakerID_2` gives `speaker`, `id` and `2`."""
    separated = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", separated.lower())


def normalize_name(name: str) -> str:
    """Return the result of `split_words`, joined by spaces."""
    return " ".join(split_words(name))


def parse_number(cell: str, *, allow_non_finite: bool = False) -> float | None:
    """Parse a number with a decimal point or comma and an optional exponent. Return None for any other text."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    # Python accepts `1_000`, which in a table is an identifier.
    return value if "_" not in cell and (allow_non_finite or isfinite(value)) else None
