"""Convert events to and from Arrow tables, with one row per clip and list-valued columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from .common.types import Array
from .events import COLUMNS, EventTable


def encode_list_columns(columns: Mapping[str, Array], row_counts: Sequence[int] | Array) -> dict[str, pa.Array]:
    """Split each flat array of `columns` into lists. List `i` has `row_counts[i]` items."""
    offsets = pa.array(np.append(0, np.cumsum(row_counts)), pa.int32())
    return {name: pa.ListArray.from_arrays(offsets, pa.array(values)) for name, values in columns.items()}


def decode_list_columns(table: pa.Table, names: Sequence[str]) -> tuple[list[Array], Array]:
    """Return the flat arrays of the list columns `names`, which have equal list lengths, and those lengths."""
    columns = [table[name].combine_chunks() for name in names]
    arrays = [column.flatten().to_numpy(zero_copy_only=False, writable=True) for column in columns]
    return arrays, columns[0].value_lengths().to_numpy()


def iter_row_slices(row_counts: Array) -> Iterator[slice]:
    """Yield the slice of a flat array that belongs to each list."""
    return (slice(start, stop) for start, stop in pairwise([0, *row_counts.cumsum().tolist()]))


def encode_events(tables: Sequence[EventTable]) -> pa.Table:
    """Return a table with one row per item of `tables`, and the event columns as lists."""
    return pa.table(encode_list_columns(EventTable.concatenate(tables).get_columns(), [len(one) for one in tables]))


def decode_flat_events(table: pa.Table) -> tuple[EventTable, Array]:
    """Return the events of all rows of `table` as one table, and the event count of each row."""
    arrays, event_counts = decode_list_columns(table, COLUMNS)
    return EventTable(*arrays), event_counts


def decode_events(table: pa.Table) -> list[EventTable]:
    """Invert `encode_events`."""
    events, event_counts = decode_flat_events(table)
    return [events.select(rows) for rows in iter_row_slices(event_counts)]
