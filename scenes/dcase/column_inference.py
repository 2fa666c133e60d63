"""Map the headings of a table to column names, and reject unknown columns that can change its interpretation."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..common.delimited_text import split_words
from ..common.errors import DataError
from ..common.types import Array
from .formats import Layout
from .layouts import select_layout
from .table import RawTable, convert_to_floats, format_cell

_SPELLINGS = {
    "clip": "clip file filename scene",
    "frame": "frame",
    "onset": "onset start starttime",
    "offset": "offset end endtime",
    "duration": "duration dur",
    "label": "label class cls activeclass eventclass eventlabel classlabel soundeventrecording",
    "track": "track source",
    "azimuth": "azimuth azim azi az",
    "elevation": "elevation elev ele el",
    "distance": "distance dist",
    "onscreen": "onscreen",
    "x": "x",
    "y": "y",
    "z": "z",
    "score": "score",
}
_NAME_BY_SPELLING = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_INDEX_WORDS = {"index", "idx", "id", "number", "no"}
_INDEXED_COLUMNS = {"clip", "frame", "label", "track"}
_IGNORED_WORDS = _INDEX_WORDS | {"name", "int", "float", "deg", "degree", "degrees", "s", "sec", "seconds", "in"}
_UNITS = dict.fromkeys(("m", "metres", "meters"), "m") | dict.fromkeys(("cm", "centimetres", "centimeters"), "cm")
_FALLBACK_HEADINGS = {
    "clip": re.compile(r"(audio|wav|recording|clip)?(file|filename|path|filepath)?|fname"),
    "score": re.compile(r"confidence(score)?"),
}
"""Headings that give a column its name only if no other column has that name."""
_ROW_INDEX_HEADING = re.compile(r"|unnamed|index|row|indexlevel")
_DESCRIPTIVE_HEADING = re.compile(r"(remark|comment|note|description|annotator)s?|confidence|snr(db)?|unused|ignored?")
_SEMANTIC_WORD = re.compile(
    r"units?|activ\w*|present|valid|prob\w*|logits?|hop|rate|fps|length|duration|weights?|shift|delay"
)
"""A column with such a word can rescale or deactivate rows, whatever its values."""


def _split_heading(heading: str) -> list[str]:
    """Return the words of `heading` that can be part of a column name."""
    return [word for word in split_words(heading) if word.isascii() and word.isalpha()]


def _get_stem(heading: str) -> str:
    return "".join(word for word in _split_heading(heading) if word not in _IGNORED_WORDS and word not in _UNITS)


@lru_cache(maxsize=1024)
def get_column_name(heading: str) -> str | None:
    """Return the column name for a heading such as `Frame index` or `dist (cm)`, or None if it is unknown."""
    words = _split_heading(heading)
    if len(words) == 1 and words[0] in _UNITS:
        return "distance"
    name = _NAME_BY_SPELLING.get(_get_stem(heading))
    # `onset_index` is not in seconds, and `azimuth_index` is not in degrees.
    return name if name in _INDEXED_COLUMNS or _INDEX_WORDS.isdisjoint(words) else None


def count_known_headings(headings: Sequence[str]) -> int:
    """Count the headings that have a column name."""
    return sum(get_column_name(heading) is not None for heading in headings)


def get_stated_distance_unit(header: Sequence[str]) -> str | None:
    """Return "m" or "cm" if the heading of the distance column states a unit."""
    words = [word for heading in header if get_column_name(heading) == "distance" for word in _split_heading(heading)]
    return next((_UNITS[word] for word in words if word in _UNITS), None)


def apply_headings(table: RawTable, headings: Sequence[str] | None) -> RawTable:
    """Use `headings` as the header, unless `table` has a recognised one."""
    if not headings or count_known_headings(table.header or ()) >= 2:
        return table
    if len(headings) != len(table.columns):
        raise DataError(f"{table.locate(0)}: {len(table.columns)} column(s), but {len(headings)} were named")
    return replace(table, header=tuple(headings))


def drop_columns(table: RawTable, headings: Collection[str]) -> RawTable:
    """Remove the columns with any of `headings`, in any letter case."""
    if not table.header or not headings:
        return table
    dropped_headings = {heading.strip().casefold() for heading in headings}
    kept = [index for index, heading in enumerate(table.header) if heading.casefold() not in dropped_headings]
    return replace(table, header=tuple(table.header[i] for i in kept), columns=[table.columns[i] for i in kept])


def map_column_names(table: RawTable, layouts: Sequence[Layout]) -> tuple[dict[str, Array], list[tuple[str, Array]]]:
    """Return the known columns by name, and the heading and cells of each unknown column.

    A table without a header has one of `layouts`.
    """
    if table.header is None:
        return dict(zip(select_layout(table, layouts), table.columns, strict=True)), []
    columns: dict[str, Array] = {}
    unknown = []
    for heading, cells in zip(table.header, table.columns, strict=True):
        name = get_column_name(heading)
        if name is None or (name == "track" and str(cells[0]).lower().endswith((".wav", ".flac"))):
            unknown.append((heading, cells))
        elif name not in columns:
            columns[name] = cells
        else:
            raise DataError(
                f"{table.locate(0)}: more than one column could be the {name}; "
                f"keep one, or {format_ignore_advice(heading)}"
            )
    for name, pattern in _FALLBACK_HEADINGS.items():
        stems = [_get_stem(heading) for heading, _ in unknown]
        indices = [index for index, stem in enumerate(stems) if stem and pattern.fullmatch(stem)]
        if indices and name not in columns:
            _, columns[name] = unknown.pop(indices[0])
    return columns, unknown


def format_ignore_advice(heading: str) -> str:
    """Return the end of an error message that says how to skip the column `heading`."""
    return f"pass --ignore-column {format_cell(heading)} to `seldbench score`"


def check_unknown_columns(table: RawTable, unknown: Sequence[tuple[str, Array]], clip: Array) -> None:
    """Raise DataError for a column that can identify a clip, system or condition, or rescale or deactivate rows."""
    for heading, cells in unknown:
        if not _is_ignorable(heading, cells, clip):
            raise DataError(
                f"{table.locate(0)}: the unknown column {format_cell(heading)} can change the meaning of the rows. "
                f"If it identifies the clip, rename it to 'clip'; if it selects or scales rows, apply it and "
                f"remove it; otherwise remove it, or {format_ignore_advice(heading)}"
            )


def _is_ignorable(heading: str, cells: Array, clip: Array) -> bool:
    words = _split_heading(heading)
    if _DESCRIPTIVE_HEADING.fullmatch("".join(words)) or heading in ("-", "_"):
        return True
    if any(map(_SEMANTIC_WORD.fullmatch, words)):
        return False
    if not find_varying_rows(cells, clip).any():
        return True
    values = convert_to_floats(cells)
    if _ROW_INDEX_HEADING.fullmatch("".join(words)) and np.isfinite(values).all():
        return True
    is_number = np.isfinite(values)
    has_text = any(str(cell).strip() not in ("", "nan", "None") for cell in cells[~is_number])
    return not has_text and bool((values[is_number] % 1).any())  # a measurement, which identifies nothing


def find_varying_rows(cells: Array, clip: Array) -> Array:
    """Return a mask of the rows whose cell differs from that of the first row of their clip."""
    _, first_rows, inverse = np.unique(clip, return_index=True, return_inverse=True)
    text = np.fromiter(map(str, cells.tolist()), object, len(cells))
    is_varying: Array = text != text[first_rows[inverse]]
    return is_varying
