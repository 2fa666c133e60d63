"""Parse the text of many annotation files.

Files of one dialect are concatenated and parsed in one Arrow call, which makes 30,000 small files fast.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ..common.delimited_text import (
    Row,
    is_skipped_line,
    normalize_records,
    parse_number,
    remove_skipped_lines,
    scan_preamble,
)
from ..common.errors import DataError
from . import limits
from .column_inference import count_known_headings, get_column_name
from .table import RawTable, convert_arrow_column


class _Dialect(NamedTuple):
    delimiter: str
    header: tuple[str, ...] | None
    is_numeric: tuple[bool, ...]
    """For each column, whether it is parsed as numbers and not as text."""
    empty_column_count: int = 0
    """The number of further columns, which spreadsheets leave empty."""


class _Body(NamedTuple):
    """The part of a file from its first record on."""

    file_index: int
    origin: str
    first_line_number: int
    text: str

    def locate(self, row_index: int) -> str:
        """Return the file and line of a record."""
        lines = enumerate(self.text.split("\n"), self.first_line_number)
        line_numbers = (number for number, line in lines if not is_skipped_line(line))
        return f"{self.origin}, line {next(islice(line_numbers, row_index, None), self.first_line_number)}"


def parse_texts(files: Iterable[tuple[int, str, str]]) -> Iterator[RawTable]:
    """Yield one table per dialect. `files` has the index, origin and text of each file."""
    bodies_by_dialect = defaultdict(list)
    for file_index, origin, text in files:
        header, record, titles, last_text_row = scan_preamble(text, origin, _is_header, _is_record)
        if record:
            dialect = _infer_dialect(origin, header, record, last_text_row)
            bodies_by_dialect[dialect].append(_Body(file_index, origin, record.line_number, text[record.offset :]))
        elif titles and not header:
            raise DataError(
                f"{origin}, line {titles[0].line_number}: "
                "neither a row of numbers nor a header that names known columns"
            )
    for dialect, bodies in bodies_by_dialect.items():
        yield _parse_bodies(dialect, bodies)


def _is_header(row: Row) -> bool:
    return bool(row.cells) and not row.cells[0][:1].isdigit() and _has_known_headings(tuple(row.cells), row.delimiter)


@lru_cache(maxsize=64)
def _has_known_headings(cells: tuple[str, ...], delimiter: str) -> bool:
    # A title in prose can contain a few column names.
    min_known_count = max(3, len(cells) - 1) if delimiter == " " else 2
    return not any(_find_numeric_cells(cells)) and count_known_headings(cells) >= min_known_count


def _is_record(row: Row) -> bool:
    """Distinguish a record, even one with invalid cells, from a title such as `DCASE 2024 Task 3`."""
    if row.delimiter != " " and row.cells and _is_number(row.cells[0]):
        return True
    number_count = sum(_find_numeric_cells(row.cells))
    text_count = row.column_count - number_count
    if row.delimiter == " ":
        return text_count == 0 or (text_count == 1 and number_count >= 3)
    return number_count >= max(2, text_count)


def _is_number(cell: str) -> bool:
    return parse_number(cell, allow_non_finite=True) is not None


def _find_numeric_cells(cells: Sequence[str]) -> tuple[bool, ...]:
    return tuple(map(_is_number, cells))


def _infer_dialect(origin: str, header: Row | None, record: Row, last_text_row: Row | None) -> _Dialect:
    if header:
        # numpy.savetxt writes the header as given, whatever the delimiter of the records.
        delimiter = record.delimiter if record.column_count == header.column_count else header.delimiter
        return _create_header_dialect(delimiter, tuple(header.cells), header.column_count)
    if record.column_count > 3 and record.cells == list(map(str, range(record.column_count))):
        raise DataError(
            f"{origin}, line {record.line_number}: this is either a record or the column numbers that pandas writes; "
            "add a header that names the columns"
        )
    if last_text_row and _is_unrecognised_header(last_text_row, record.column_count):
        return _create_header_dialect(record.delimiter, tuple(last_text_row.cells), record.column_count)
    return _Dialect(record.delimiter, None, _find_numeric_cells(record.cells), record.column_count - len(record.cells))


def _is_unrecognised_header(row: Row, column_count: int) -> bool:
    """Return whether `row` has one heading for each column, and so is not a title."""
    is_prose = row.delimiter == " " and count_known_headings(row.cells) < len(row.cells) / 2
    return len(row.cells) == row.column_count == column_count and all(row.cells) and not is_prose


@lru_cache(maxsize=64)
def _create_header_dialect(delimiter: str, headings: tuple[str, ...], column_count: int) -> _Dialect:
    headings += ("",) * (column_count - len(headings))
    names = [get_column_name(heading) for heading in headings]
    text_names = {None, "clip", "label"} if "onset" in names else {None, "clip"}
    return _Dialect(delimiter, headings, tuple(name not in text_names for name in names))


def _parse_bodies(dialect: _Dialect, bodies: list[_Body]) -> RawTable:
    encoded_bodies = [remove_skipped_lines(body.text).encode() for body in bodies]
    row_counts = np.array([encoded.count(b"\n") for encoded in encoded_bodies])
    row_stops = row_counts.cumsum()

    def locate(row_index: int) -> str:
        body_index = int(np.searchsorted(row_stops, row_index, side="right"))
        return bodies[body_index].locate(row_index - row_stops[body_index] + row_counts[body_index])

    if row_stops[-1] > limits.MAX_ROWS:
        raise DataError(f"{bodies[0].origin} and the files beside it: more than the limit of {limits.MAX_ROWS:,} rows")
    data = b"".join(encoded_bodies)
    del encoded_bodies
    data = normalize_records(data, dialect.delimiter)
    try:
        arrow_table = _read_csv(data, dialect, locate)
    except pa.ArrowInvalid as error:
        raise DataError(f"{bodies[0].origin} or a file beside it: {error}") from None
    if arrow_table.num_rows != row_stops[-1]:
        row_index = next((index for index, line in enumerate(data.split(b"\n")) if line.count(b'"') % 2), 0)
        raise DataError(f"{locate(row_index)}: a quotation mark is not closed on its line")

    columns = [convert_arrow_column(column) for column in arrow_table.columns]
    column_count = len(dialect.is_numeric)
    file_indices = np.repeat([body.file_index for body in bodies], row_counts)
    table = RawTable(columns[:column_count], dialect.header, file_indices, locate)
    for extra_column in columns[column_count:]:
        table.reject_rows(extra_column != "", lambda _: f"more than the {column_count} columns of the first row")
    return table


def _read_csv(data: bytes, dialect: _Dialect, locate: Callable[[int], str]) -> pa.Table:
    """Parse `data`. If a numeric column has an invalid cell, return text columns, so that validation can name it."""
    is_numeric = dialect.is_numeric + (False,) * dialect.empty_column_count
    ragged_rows: list[arrow_csv.InvalidRow] = []

    def record_ragged_row(row: arrow_csv.InvalidRow) -> str:
        ragged_rows.append(row)
        return "error"

    def read_columns(number_type: pa.DataType) -> pa.Table:
        types = {str(index): number_type if flag else pa.string() for index, flag in enumerate(is_numeric)}
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=list(types), use_threads=False),
            arrow_csv.ParseOptions(delimiter=dialect.delimiter, invalid_row_handler=record_ragged_row),
            arrow_csv.ConvertOptions(column_types=types, null_values=[]),
        )

    try:
        return read_columns(pa.float64())
    except pa.ArrowInvalid:
        try:
            return read_columns(pa.string())
        except pa.ArrowInvalid:
            if not ragged_rows:
                raise
    row = ragged_rows[0]
    raise DataError(f"{locate(row.number - 1)}: expected {row.expected_columns} column(s), got {row.actual_columns}")
