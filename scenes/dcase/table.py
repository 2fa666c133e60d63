"""The raw columns of annotation files, before their headings are interpreted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..common.errors import DataError
from ..common.types import Array


@dataclass(frozen=True)
class RawTable:
    """The rows of one or more files that have the same columns."""

    columns: list[Array]
    header: tuple[str, ...] | None
    file_index: Array
    """The index of each row's file."""
    locate: Callable[[int], str]
    """Returns the file and line of a row index."""

    def __len__(self) -> int:
        return len(self.file_index)

    def reject_rows(
        self, is_invalid: Array, describe: Callable[[int], str], error_type: type[DataError] = DataError
    ) -> None:
        """Raise `error_type` for the first row of the mask `is_invalid`. `describe` maps its index to the cause."""
        if invalid_count := np.count_nonzero(is_invalid):
            row = int(is_invalid.argmax())
            suffix = f" ({invalid_count:,} such rows)" if invalid_count > 1 else ""
            raise error_type(f"{self.locate(row)}: {describe(row)}{suffix}")

    def parse_numbers(self, name: str, cells: Array) -> Array:
        """Return the `cells` of the column `name` as floats, or raise DataError if one is not a finite number."""
        values = convert_to_floats(cells)
        self.reject_rows(~np.isfinite(values), lambda row: f"{name} {format_cell(cells[row])} is not a finite number")
        return values


def convert_to_float(cell: Any) -> float | None:
    """Convert a cell of any type, or return None."""
    try:
        return float(cell)
    except TypeError, ValueError:
        return None


def convert_to_floats(cells: Array) -> Array:
    """Return floats, with NaN for every cell that is not a number."""
    if cells.dtype.kind in "mM":  # NumPy would convert dates and durations to nanoseconds
        return np.full(len(cells), np.nan)
    try:
        return cells.astype(float, copy=False)
    except TypeError, ValueError:
        return np.array([convert_to_float(cell) for cell in cells], float)


def convert_arrow_column(column: pa.ChunkedArray) -> Array:
    """Convert to NumPy. Arrow's `to_numpy` would import pandas, which takes longer than scoring."""
    is_numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    if is_numeric and len(column) and not column.null_count:
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.fromiter(column.to_pylist(), object, len(column))


def format_cell(cell: object) -> str:
    """Format a cell for an error message: truncated, and with control characters escaped."""
    return f"{cell:.10g}" if isinstance(cell, float | np.number) else repr(str(cell)[:40])
