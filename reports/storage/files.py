"""Read the Parquet tables of a run directory, or of a baseline file that has been unpacked into memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...scenes.common.errors import CorruptRunError, InputError


@dataclass(frozen=True)
class RunFiles:
    path: Path
    members: Mapping[str, bytes] | None = field(default=None, repr=False)
    """The content of a baseline file, by relative path. None for a directory."""

    def has_table(self, name: str) -> bool:
        file_name = f"{name}.parquet"
        return (self.path / file_name).exists() if self.members is None else file_name in self.members

    def read_table(self, name: str, condition: str | None = None) -> pd.DataFrame:
        """Return a whole table, or only the rows of `condition`."""
        path = self.path / f"{name}.parquet"
        if not self.has_table(name):
            raise CorruptRunError(f"{path}: missing")
        source = path if self.members is None else BytesIO(self.members[f"{name}.parquet"])
        try:
            with pq.ParquetFile(source) as file:  # `pandas.read_parquet` also imports and starts `pyarrow.dataset`
                table: pd.DataFrame = (_read_condition(file, condition) if condition else file.read()).to_pandas()
            return table
        except (OSError, pa.ArrowException, ValueError, KeyError, TypeError) as error:
            raise CorruptRunError(f"{path}: damaged ({error})") from None


def _read_condition(file: pq.ParquetFile, condition: str) -> pa.Table:
    parts = [file.schema_arrow.empty_table()]
    for index in range(file.num_row_groups):
        is_selected = pc.equal(file.read_row_group(index, ["condition"])["condition"], condition)
        if pc.any(is_selected).as_py():
            parts.append(file.read_row_group(index).filter(is_selected))
    return pa.concat_tables(parts[1:] or parts)


@contextmanager
def detect_corruption(path: Path) -> Iterator[None]:
    """Report errors in the block as damage to the run at `path`: valid Parquet can lack a column or be inconsistent."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CorruptRunError(f"{path}: damaged ({cause})") from None
