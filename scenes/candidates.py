"""Candidates: detections below a system's own threshold. Only the curves over thresholds read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .events import EventTable
from .serialization import decode_list_columns, encode_events, encode_list_columns, iter_row_slices

CANDIDATE_COLUMN = "candidate"
"""The boolean column by which a system marks its candidates."""
_PREFIX = "candidates."
_STORED_TYPES = dict.fromkeys(("azimuth", "elevation", "distance", "onscreen"), np.float32) | {
    "onset": np.float64,
    "offset": np.float64,
    "label": np.int16,
    "score": np.float64,  # rounding could reorder a candidate and a prediction
}


@dataclass(frozen=True, eq=False, slots=True)
class EventsWithCandidates(EventTable):
    """A clip's predictions. To all other code, it is an `EventTable` without the candidates."""

    candidates: EventTable


def encode_predictions(tables: Sequence[EventTable]) -> pa.Table:
    """Like `encode_events`, with further list columns for the candidates of each table."""
    no_events = EventTable.from_columns((), (), ())
    by_clip = [table.candidates if isinstance(table, EventsWithCandidates) else no_events for table in tables]
    candidates = EventTable.concatenate(by_clip)
    columns = {_PREFIX + name: getattr(candidates, name).astype(dtype) for name, dtype in _STORED_TYPES.items()}
    encoded = encode_events(tables)
    for name, column in encode_list_columns(columns, [len(one) for one in by_clip]).items():
        encoded = encoded.append_column(name, column)
    return encoded


def decode_candidates(table: pa.Table) -> list[EventTable]:
    """Return the candidates of each row of a table that `encode_predictions` or `encode_events` returned."""
    if _PREFIX + "onset" in table.column_names:
        arrays, event_counts = decode_list_columns(table, [_PREFIX + name for name in _STORED_TYPES])
        if event_counts.any():
            candidates = EventTable.from_columns(**dict(zip(_STORED_TYPES, arrays, strict=True)))
            return [candidates.select(rows) for rows in iter_row_slices(event_counts)]
    return [EventTable.from_columns((), (), ())] * len(table)
