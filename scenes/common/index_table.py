"""Read an index table: a header and one row for each audio file of a sound bank or a recorded dataset."""

from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path

from .delimited_text import parse_number, read_table
from .errors import DataError, raise_if_errors

MAX_INDEX_MB = 100

type IndexRow = dict[str, str]
"""The cells of one row, by column name. The names of known columns are in lower case."""


def read_index_table(
    path: Path, required_columns: Collection[str], optional_columns: Collection[str], advice: str
) -> dict[int, IndexRow]:
    """Return the rows by line number.

    Args:
        path: A delimited text file. Its header may follow a title.
        required_columns: The lower-case names that identify the header.
        optional_columns: The lower-case names of the other known columns.
        advice: The end of the error message if no line has all of `required_columns`.
    """
    table = read_table(path, MAX_INDEX_MB, lambda cells: {cell.lower() for cell in cells}.issuperset(required_columns))
    if not table.header:
        raise DataError(f"{path}: no header with the columns {' and '.join(required_columns)}; {advice}")
    known_columns = {*required_columns, *optional_columns}
    names = [
        name.lower() if name.lower() in known_columns else name or f"unnamed {number}"
        for number, name in enumerate(table.header.cells, 1)
    ]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise DataError(f"{path}, line {table.header.line_number}: column '{duplicate}' occurs twice; keep one")
    errors = [
        f"{path}, line {row.line_number}: {len(row.cells)} cells under {len(names)} column names; "
        "name every column, and quote cells that contain the delimiter"
        for row in table.rows
        if len(row.cells) > len(names)
    ]
    raise_if_errors(errors, DataError)
    return {row.line_number: dict(zip_longest(names, row.cells, fillvalue="")) for row in table.rows}


def parse_integer(cell: str) -> int | None:
    """Return the integer in a cell such as `3` or `3.0`, or None."""
    number = parse_number(cell)
    return int(number) if number is not None and number.is_integer() and abs(number) < 1e9 else None
