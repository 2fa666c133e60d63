"""The cache file of one shard's predictions or references: a compressed Arrow table with one row per clip."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from ...scenes.candidates import encode_predictions
from ...scenes.common.filesystem import write_atomically
from ...scenes.common.types import Ints
from ...scenes.events import EventTable

_CLIP_INDEX_COLUMN = "clip_index"


@dataclass(frozen=True, eq=False)
class CachedShard:
    clip_indices: Ints
    """Each row's index in its dataset, in the order of `Dataset.iter_clips`."""
    table: pa.Table
    """The result of `encode_predictions` or `encode_references`."""
    seconds: float = 0
    """The time that the system took to predict."""
    digest: str = ""
    """Identifies the predictions, whatever the order of the events within each clip."""

    @classmethod
    def from_predictions(cls, clip_indices: Ints, predictions: Sequence[EventTable], seconds: float) -> Self:
        digest = sha256(b"".join(map(hash_events, predictions))).hexdigest()
        return cls(clip_indices, encode_predictions(predictions), seconds, digest)

    @classmethod
    def read(cls, path: Path) -> Self:
        table = pa.ipc.open_file(path.read_bytes(), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
        metadata = table.schema.metadata
        return cls(
            table[_CLIP_INDEX_COLUMN].to_numpy(),
            table.drop_columns(_CLIP_INDEX_COLUMN).replace_schema_metadata(),
            float(metadata[b"seconds"]),
            metadata[b"digest"].decode(),
        )

    def write(self, path: Path) -> None:
        table = self.table.append_column(_CLIP_INDEX_COLUMN, pa.array(self.clip_indices))
        table = table.replace_schema_metadata({"seconds": str(self.seconds), "digest": self.digest})
        buffer = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_file(buffer, table.schema, options=options) as writer:
            writer.write_table(table)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(buffer.getvalue())


def sort_event_rows(events: EventTable) -> np.ndarray:
    """Return an array of events x columns, with the rows in a canonical order."""
    rows = np.column_stack(list(events.get_columns().values()))
    return rows[np.lexsort(rows.T)]


def hash_events(events: EventTable) -> bytes:
    """Return a digest of one clip's events, whatever their order."""
    return sha256(sort_event_rows(events).tobytes()).digest()
