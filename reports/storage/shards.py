"""Parquet files of references or predictions. A row is one clip, and a row group is one shard under one condition."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from ...scenes.common.errors import CorruptRunError
from ...scenes.common.types import Ints
from ...scenes.events import OPTIONAL_COLUMNS
from ...scenes.serialization import decode_flat_events

CLIP_INDEX = "clip_index"
"""The column with each clip's row in the run's `metadata` table."""
_METADATA_KEY = b"seldbench.shards"
_CONTINUOUS_COLUMNS = ("azimuth", "elevation", "distance", "score")


@dataclass(frozen=True)
class Shard:
    """Describes one row group."""

    condition: str
    first_clip: int
    """The clip index in its first row. It is equal for references and predictions of the same clips."""
    clip_count: int
    digest: str
    event_count: int
    unknown_counts: dict[str, int]
    """For each optional event column, the number of events without a value."""


_SHARD_LIST = TypeAdapter(list[Shard])


def write_shards(path: Path, shards: Iterable[tuple[str, Ints, pa.Table]]) -> None:
    """Write (condition, clip indices, encoded clips) triples, of which there must be at least one, one at a time."""
    descriptions, writer = [], None
    with ExitStack() as stack:
        for condition, clip_indices, table in shards:
            descriptions.append(_describe_shard(condition, clip_indices, table))
            rows = table.add_column(0, CLIP_INDEX, pa.array(clip_indices, pa.int32()))
            writer = writer or stack.enter_context(_create_writer(path, rows.schema))
            writer.write_table(rows, row_group_size=len(rows))
        assert writer
        writer.add_key_value_metadata({_METADATA_KEY: _SHARD_LIST.dump_json(descriptions)})


def _create_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Splitting continuous columns by byte makes a network's predictions a third smaller than dictionaries do."""
    split = [f"{name}.list.element" for name in _CONTINUOUS_COLUMNS]
    others = [f"{one.name}.list.element" if pa.types.is_list(one.type) else one.name for one in schema]
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_byte_stream_split=split,
        use_dictionary=[name for name in others if name not in split],
        write_statistics=False,
    )


def _describe_shard(condition: str, clip_indices: Ints, table: pa.Table) -> Shard:
    events, _ = decode_flat_events(table)
    unknown_counts = {name: int(np.isnan(getattr(events, name)).sum()) for name in OPTIONAL_COLUMNS}
    return Shard(condition, int(clip_indices[0]), len(table), compute_table_digest(table), len(events), unknown_counts)


def compute_table_digest(table: pa.Table) -> str:
    """Return a digest of the values of a table of encoded clips, whatever its buffers' layout."""
    digest = hashlib.sha256()
    for column in table.columns:
        array = column.combine_chunks()
        if pa.types.is_list(array.type):
            digest.update(array.value_lengths().to_numpy().tobytes())
            digest.update(array.flatten().to_numpy(zero_copy_only=False).tobytes())
        else:
            digest.update(repr(array.to_pylist()).encode())
    return digest.hexdigest()[:20]


@dataclass(frozen=True)
class ShardFile:
    """Reads a file that `write_shards` wrote."""

    path: Path

    def __reduce__(self) -> tuple[type[ShardFile], tuple[Path]]:
        return ShardFile, (self.path,)  # without the open file

    @cached_property
    def _file(self) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(self.path)
        except (OSError, pa.ArrowException) as error:
            raise CorruptRunError(f"{self.path}: missing or damaged ({error})") from None

    @cached_property
    def shards(self) -> list[Shard]:
        try:
            return _SHARD_LIST.validate_json(self._file.metadata.metadata[_METADATA_KEY])
        except KeyError, TypeError, ValueError:
            raise CorruptRunError(f"{self.path}: damaged (its list of shards is missing or invalid)") from None

    def find_shards(self, condition: str) -> dict[int, Shard]:
        """Return the shards of `condition` by row group index."""
        return {index: shard for index, shard in enumerate(self.shards) if shard.condition == condition}

    def read(self, row_group: int, columns: list[str] | None = None) -> tuple[Ints, pa.Table]:
        """Return the clip indices and the encoded clips of one shard."""
        try:
            selected = None if columns is None else [CLIP_INDEX, *columns]
            table = self._file.read_row_group(row_group, selected, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise CorruptRunError(f"{self.path}: damaged ({error})") from None
        return table[CLIP_INDEX].to_numpy().astype(np.int64), table.drop_columns(CLIP_INDEX)

    def read_clip_indices(self, row_group: int) -> Ints:
        return self.read(row_group, columns=[])[0]

    def iter_condition(self, condition: str, columns: list[str] | None = None) -> Iterator[tuple[Ints, pa.Table]]:
        """Yield the result of `read` for each shard of `condition`."""
        return (self.read(index, columns) for index in self.find_shards(condition))
