"""Accept predictions that give no classes, no directions or no distances."""

from collections.abc import Sequence

import numpy as np

from ..common.types import Array
from .formats import AnnotationFormat
from .table import RawTable, convert_to_float

MISSING_CELL_TEXTS = ("", "nan", "None", "<NA>")
_DIRECTION_COLUMNS = ("azimuth", "elevation", "x", "y", "z")


def fill_missing_fields(
    table: RawTable, columns: dict[str, Array], unknown_headings: Sequence[str], annotation_format: AnnotationFormat
) -> tuple[dict[str, Array], frozenset[str]]:
    """Return `columns` with a constant for each field that they omit, and which of `label`, `azimuth` and `distance`.

    A field is omitted if its columns are empty, or if they are absent and no unknown heading could be theirs. The
    class -1 in every row is no class. Nothing is filled if both class and direction are omitted.
    """

    def is_omitted(*names: str) -> bool:
        present = [columns[name] for name in names if name in columns]
        return all(map(_is_empty, present)) if present else not unknown_headings

    fields = set()
    if is_omitted("label") or ("label" in columns and all(convert_to_float(cell) == -1 for cell in columns["label"])):
        fields.add("label")
    if is_omitted("azimuth", "x", "y", "z") and (is_omitted("elevation") or "azimuth" in columns):
        fields.add("azimuth")
    if len(fields) == 2:
        return columns, frozenset()
    # Without a header, a missing distance more likely means the layout of another edition.
    if annotation_format.distance_unit and is_omitted("distance") and (fields or table.header):
        fields.add("distance")

    zeros = np.zeros(len(table))
    if "label" in fields:
        columns = columns | {"label": zeros}
    if "azimuth" in fields:
        columns = {name: cells for name, cells in columns.items() if name not in _DIRECTION_COLUMNS}
        columns |= {"azimuth": zeros, "elevation": zeros}
    if "distance" in fields:
        columns = columns | {"distance": zeros}
    return columns, frozenset(fields)


def _is_empty(cells: Array) -> bool:
    return all(str(cell).strip() in MISSING_CELL_TEXTS for cell in cells)
