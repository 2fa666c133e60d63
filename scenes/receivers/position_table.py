"""Read the table that gives the source position of each response file in a directory."""

from pathlib import Path

import numpy as np

from ..common.delimited_text import Row, parse_number, read_table, split_words
from ..common.errors import DataError, InputError, raise_if_errors
from ..common.types import Floats
from ..geometry import convert_to_spherical
from ..rooms import DISTANCE_RANGE

MAX_TABLE_MB = 20
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
HEADINGS = {
    "file": ("file", "filename", "file name", "path", "file path", "filepath", "response", "ir", "rir", "wav"),
    "azimuth": ("azimuth", "azi", "azim", "az"),
    "elevation": ("elevation", "ele", "elev", "el"),
    "distance": ("distance", "dist", "radius", "range", "r"),
    "x": ("x",),
    "y": ("y",),
    "z": ("z",),
}
UNIT_FACTORS = {
    **dict.fromkeys(("deg", "degree", "degrees", "m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("rad", "radian", "radians"), 180 / np.pi),
    "cm": 0.01,
    "mm": 0.001,
}
"""To degrees or metres, by the unit in a heading."""
IGNORED_WORDS = ("source", "src", "angle", "position", "pos", "in")
VALUE_RANGES = {"azimuth": (-360, 360), "elevation": (-90, 90), "distance": DISTANCE_RANGE}
EXPECTED_HEADER = "the columns file, azimuth, elevation and distance, or file, x, y and z"


def find_position_table(directory: Path) -> Path:
    """Return the one table of positions in `directory`, or else in its parent."""
    rejections = []
    for candidate_directory in (directory, directory.parent):
        tables = []
        for path in sorted(candidate_directory.iterdir()):
            if path.suffix.lower() in TABLE_SUFFIXES and path.is_file() and not path.name.startswith((".", "~$")):
                try:
                    if _is_position_table(path):
                        tables.append(path)
                except InputError as error:
                    rejections.append(f"; {error}")
        if len(tables) > 1:
            names = ", ".join(path.name for path in tables)
            raise DataError(
                f"{candidate_directory}: has several tables of positions ({names}); choose one with `table`"
            )
        if tables:
            return tables[0]
    raise DataError(
        f"{directory}: has no table of positions; add a CSV file with {EXPECTED_HEADER}{''.join(rejections)}"
    )


def read_position_table(path: Path, default_distance: float) -> tuple[list[Path], Floats]:
    """Return the files that the table at `path` names, and their rows of azimuth, elevation and distance."""
    table = read_table(path, MAX_TABLE_MB, _is_header)
    if not table.header:
        raise DataError(f"{path}: expected a header with {EXPECTED_HEADER}")
    columns: dict[str, tuple[int, float]] = {}
    for index, heading in enumerate(table.header.cells):
        name, factor = _parse_heading(heading)
        if name in columns:
            raise DataError(f"{path}, line {table.header.line_number}: has two columns for {name}; keep one")
        if name:
            columns[name] = index, factor

    positions: dict[Path, list[float]] = {}
    errors = []
    for row in table.rows:
        if row.cells == table.header.cells:  # tables that were concatenated
            continue
        try:
            file, position = _parse_row(row, columns, table.header.column_count, default_distance)
            if positions.setdefault(path.parent / file, position) != position:
                raise ValueError(f"{file} already has another position")
        except ValueError as error:
            errors.append(f"{path}, line {row.line_number}: {error}")
    raise_if_errors(errors, DataError)
    if not positions:
        raise DataError(f"{path}: has no rows below its header")
    files = sorted(positions)
    return files, np.array([positions[file] for file in files])


def _is_position_table(path: Path) -> bool:
    """A sentence of a README can have the words of a header, so a text file must also have a file in its first row."""
    table = read_table(path, MAX_TABLE_MB, _is_header)
    if table.header and path.suffix.lower() == ".txt":
        cells = table.rows[0].cells if table.rows else []
        return any((path.parent / cell.replace("\\", "/")).is_file() for cell in cells)
    return table.header is not None


def _parse_heading(heading: str) -> tuple[str | None, float]:
    """Return the column's name in `HEADINGS`, if it has one, and the factor of its unit."""
    words = split_words(heading)
    stem = " ".join(word for word in words if word not in UNIT_FACTORS and word not in IGNORED_WORDS)
    name = next((name for name, synonyms in HEADINGS.items() if stem in synonyms), None)
    return name, next((UNIT_FACTORS[word] for word in words if word in UNIT_FACTORS), 1)


def _is_header(cells: list[str]) -> bool:
    names = {_parse_heading(cell)[0] for cell in cells}
    return names >= {"file", "azimuth"} or names >= {"file", "x", "y", "z"}


def _parse_row(
    row: Row, columns: dict[str, tuple[int, float]], column_count: int, default_distance: float
) -> tuple[str, list[float]]:
    """Return the file name and the position. Raise ValueError with the cause if `row` is invalid."""
    if len(row.cells) > column_count:
        raise ValueError(f"has {len(row.cells)} cells, but the header has {column_count}; is a comma a decimal mark?")
    cells = row.cells + [""] * column_count
    if not (file := cells[columns["file"][0]].replace("\\", "/")):
        raise ValueError("file is empty")

    def parse_cell(name: str, default: float = 0) -> float:
        if name not in columns:
            return default
        index, factor = columns[name]
        if (value := parse_number(cells[index].removesuffix("°").replace("\N{MINUS SIGN}", "-"))) is None:
            raise ValueError(f"{name} must be a number; got '{cells[index]}'")
        return value * factor

    if "azimuth" in columns:
        position = [parse_cell("azimuth"), parse_cell("elevation"), parse_cell("distance", default_distance)]
    else:
        position = convert_to_spherical(np.array([list(map(parse_cell, "xyz"))]))[0].tolist()
    for value, (name, (low, high)) in zip(position, VALUE_RANGES.items(), strict=True):
        if not low <= round(value, 2) <= high:
            raise ValueError(f"{name} must be from {low} to {high} {'m' if low > 0 else 'degrees'}; got {value:g}")
    return file, [round(value, 6) + 0.0 for value in position]
