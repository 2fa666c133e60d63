"""Tables that hold the annotations of many clips, and index operations on their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..common.types import Array, Bools, Ints
from ..events import EventTable
from .coordinates import convert_to_cartesian

_FRAME_BITS = 32
_FRAME_MASK = (1 << _FRAME_BITS) - 1


@dataclass(frozen=True)
class FrameTable:
    """One row per source and frame, as arrays of equal length. A column that does not apply is None."""

    clip: Array
    """The index of the clip."""
    frame: Array
    label: Array
    """The index of the class."""
    azimuth: Array
    elevation: Array
    is_padding: Array
    """Whether the 2019 script adds this frame to an event that does not overlap it."""
    distance: Array | None = None
    """In the `distance_unit` of the annotation format."""
    onscreen: Array | None = None
    """0, 1, or NaN if unknown."""
    score: Array | None = None
    """The confidence of a prediction, or NaN if unknown. No count depends on it."""

    def __len__(self) -> int:
        return len(self.clip)

    def __getitem__(self, rows: Array | slice) -> FrameTable:
        """Return the rows that a mask, an index array or a slice selects."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return FrameTable(**{name: array[rows] for name, array in self.get_columns().items()})

    def get_columns(self) -> dict[str, Array]:
        """Return the columns that apply, by name."""
        return {field.name: array for field in fields(self) if (array := getattr(self, field.name)) is not None}

    @classmethod
    def concatenate(cls, tables: Sequence[FrameTable]) -> FrameTable:
        """Concatenate one or more tables. An optional column is NaN in the rows of a table that lacks it."""
        if len(tables) == 1:
            return tables[0]
        columns = {}
        for field in fields(cls):
            arrays = [getattr(table, field.name) for table in tables]
            if any(array is not None for array in arrays):
                pairs = zip(tables, arrays, strict=True)
                columns[field.name] = np.concatenate(
                    [np.full(len(table), np.nan) if array is None else array for table, array in pairs]
                )
        return cls(**columns)

    def sort_by_clip(self) -> FrameTable:
        """Sort by clip, keeping the order of rows within each clip."""
        is_sorted = (self.clip[1:] >= self.clip[:-1]).all()
        return self if is_sorted else self[np.argsort(self.clip, kind="stable")]

    @cached_property
    def unit_vectors(self) -> tuple[Array, Array, Array]:
        """The x, y and z of each row's direction."""
        # Most sources are static, and repeating a sine is far cheaper than computing it.
        starts = find_run_starts(self.azimuth, self.elevation)
        lengths = np.diff(starts, append=len(self))
        x, y, z = convert_to_cartesian(self.azimuth[starts], self.elevation[starts])
        return x.repeat(lengths), y.repeat(lengths), z.repeat(lengths)


@dataclass(frozen=True, eq=False, slots=True)
class IndexedEventTable(EventTable):
    """An `EventTable` of several clips."""

    clip: Ints
    """The index of each event's clip."""

    @classmethod
    def from_table(cls, events: EventTable, clip: Ints) -> IndexedEventTable:
        """Attach the clip index of each row to `events`."""
        return cls(**events.get_columns(), clip=clip)

    @classmethod
    def join(cls, tables: Sequence[IndexedEventTable]) -> IndexedEventTable:
        """Return the rows of all `tables`, in order."""
        clip = np.concatenate([np.zeros(0, np.int64), *(table.clip for table in tables)])
        return cls.from_table(EventTable.concatenate(tables), clip)

    def select(self, rows: Bools | Ints | slice) -> IndexedEventTable:
        """Return the rows that a mask, an index array or a slice selects."""
        return IndexedEventTable.from_table(super().select(rows), self.clip[rows])

    def sort_by_clip(self) -> IndexedEventTable:
        """Sort by clip, keeping the order of rows within each clip."""
        return self.select(np.argsort(self.clip, kind="stable"))


def pack_frame_key(group: Array, frame: Array) -> Array:
    """Return integers that sort by `group`, such as a clip index, and then by `frame`."""
    key: Array = group << _FRAME_BITS | frame
    return key


def unpack_group(key: Array) -> Array:
    """Return the `group` argument of `pack_frame_key`."""
    group: Array = key >> _FRAME_BITS
    return group


def unpack_frame(key: Array) -> Array:
    """Return the `frame` argument of `pack_frame_key`."""
    frame: Array = key & _FRAME_MASK
    return frame


def find_run_starts(*columns: Array) -> Array:
    """Return the first index of each run of consecutive rows that are equal in all `columns`."""
    is_start = np.zeros(len(columns[0]), bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def compute_group_indices(lengths: Array) -> Array:
    """Return each item's index within its group: `lengths` 2 and 3 give 0, 1, 0, 1, 2."""
    indices: Array = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    return indices


def expand_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Return one item per integer of each half-open range: the index of the range, and the integer."""
    lengths = stops - starts
    range_indices = np.arange(len(lengths)).repeat(lengths)
    return range_indices, starts[range_indices] + compute_group_indices(lengths)
