"""Load the annotation tables of a directory, a zip, a file or DataFrames."""

import os
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa

from ..common.errors import DataError
from ..common.types import Array
from . import limits
from .table import RawTable, convert_arrow_column
from .text_parsing import parse_texts

type DataFrame = Any  # pandas is slow to import, and only callers who hold a DataFrame need it
type Source = str | os.PathLike[str] | list[Path] | DataFrame | Mapping[str, DataFrame | Path]

_SUFFIXES = (".csv", ".tsv", ".parquet")
_UNREAD_SUFFIXES = (".txt", ".dat", ".json", ".npy", ".npz", ".xls", ".xlsx", ".gz")


@dataclass(frozen=True)
class LoadedSource:
    """The raw tables of a source. `Table.source` indexes `names` and `origins`."""

    names: list[str]
    """The clip name of each file or DataFrame, including the empty ones."""
    origins: list[str]
    """The path of each, for error messages."""
    tables: list[RawTable]
    is_single: bool
    """Whether the source was one file or one DataFrame."""

    def __post_init__(self) -> None:
        first_indices: dict[str, int] = {}
        duplicates = [index for index, name in enumerate(self.names) if first_indices.setdefault(name, index) != index]
        if duplicates:
            original, duplicate = self.origins[first_indices[self.names[duplicates[0]]]], self.origins[duplicates[0]]
            raise DataError(
                f"{original} and {duplicate} are the same clip ({len(duplicates):,} duplicate(s) in total); "
                "subdirectories are searched too, so pass the subdirectory to score, or move the other files out"
            )


@dataclass(frozen=True)
class FileEntry:
    """A file of a directory, or a member of an open zip."""

    origin: str
    size: int
    open: Callable[[], IO[bytes]]

    def read_bytes(self) -> bytes:
        try:
            with self.open() as file:
                return file.read(self.size)
        except (OSError, BadZipFile, EOFError, RuntimeError, zlib.error) as error:
            raise DataError(f"{self.origin}: cannot be read ({error})") from None

    def read_text(self) -> str:
        try:
            # Not io.TextIOWrapper, which takes longer to create than a small file takes to read.
            return self.read_bytes().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            raise DataError(f"{self.origin}: not UTF-8 text; save it as UTF-8") from None


def get_clip_name(file_name: str) -> str:
    """Return the name of an annotation or audio file without its directory and suffix."""
    name = file_name.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] if name.lower().endswith((*_SUFFIXES, ".wav", ".flac")) else name


def get_source_name(source: Source, default: str) -> str:
    """Return the name of a directory or the stem of a file, or `default` for DataFrames."""
    if not isinstance(source, str | os.PathLike):
        return default
    path = Path(source).resolve()
    return path.name if path.is_dir() else path.stem


def load_tables(source: Source, role: str) -> LoadedSource:
    """Load every table of `source`. `role` names a DataFrame in error messages."""
    if isinstance(source, str | os.PathLike):
        with open_files(Path(source), _has_table_suffix) as files:
            return _load_files(Path(source), files)
    if isinstance(source, list) and source and isinstance(source[0], Path):
        return _load_files(source[0].parent, [_create_file_entry(str(path)) for path in source])
    if isinstance(source, Mapping) and source and all(isinstance(path, Path) for path in source.values()):
        paths = list(source.values())
        return _load_files(paths[0].parent, [_create_file_entry(str(path)) for path in paths], list(source))
    is_single = not isinstance(source, Mapping)
    dataframes: Any = {role: source} if is_single else source
    origins = [role if is_single else f"{role}['{name}']" for name in dataframes]
    tables = [_convert_dataframe(index, origins[index], one) for index, one in enumerate(dataframes.values())]
    return LoadedSource(
        [get_clip_name(str(name)) for name in dataframes], origins, [table for table in tables if len(table)], is_single
    )


def read_text(path: Path) -> str:
    """Return the text of a file within the size limits."""
    file = _create_file_entry(str(path))
    _check_sizes(path, [file])
    return file.read_text()


def read_matching_files(path: Path, is_match: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Return the origin and text of each file of a directory or zip whose base name satisfies `is_match`."""
    with open_files(path, is_match) as files:
        if files := [file for file in files if file.origin != str(path)]:
            _check_sizes(path, files)
        return [(file.origin, file.read_text()) for file in files]


def check_for_unread_files(source: Source, clip_names: Collection[str]) -> None:
    """Raise DataError if a file of `clip_names` was skipped for its suffix, so that it never counts as silence."""

    def is_match(name: str) -> bool:
        return get_clip_name(name.rpartition(".")[0]) in clip_names and name.lower().endswith(_UNREAD_SUFFIXES)

    if clip_names and isinstance(source, str | os.PathLike):
        with open_files(Path(source), is_match) as files:
            if files and files[0].origin != str(Path(source)):
                raise DataError(f"{files[0].origin}: only CSV, TSV and Parquet files are read; save it as .csv")


def _load_files(path: Path, files: list[FileEntry], names: list[str] | None = None) -> LoadedSource:
    _check_sizes(path, files)
    is_parquet = [file.origin.lower().endswith(".parquet") for file in files]
    tables = [_read_parquet(index, file) for index, file in enumerate(files) if is_parquet[index]]
    tables += parse_texts((i, file.origin, file.read_text()) for i, file in enumerate(files) if not is_parquet[i])
    origins = [file.origin for file in files]
    is_single = origins == [str(path)]
    names = names or [get_clip_name(origin) for origin in origins]
    return LoadedSource(names, origins, [table for table in tables if len(table)], is_single)


@contextmanager
def open_files(path: Path, is_match: Callable[[str], bool]) -> Iterator[list[FileEntry]]:
    """Yield the files of a directory or zip whose base name satisfies `is_match`, or else the file `path`."""
    if path.is_dir():
        yield [_create_file_entry(file_path) for file_path in sorted(_walk_directory(str(path), is_match))]
    elif not path.is_file():
        raise DataError(f"{path}: no such file or directory")
    elif path.suffix.lower() == ".zip":
        try:
            archive = ZipFile(path)
        except (OSError, BadZipFile, NotImplementedError) as error:
            raise DataError(f"{path}: cannot be opened as a zip ({error})") from None
        with archive:
            files = []
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                parts = member.filename.replace("\\", "/").split("/")
                if is_match(parts[-1]) and not any(map(_is_hidden, parts)):
                    files.append(
                        FileEntry(f"{path}/{member.filename}", member.file_size, partial(archive.open, member))
                    )
            yield files
    else:
        yield [_create_file_entry(str(path))]


def _walk_directory(directory: str, is_match: Callable[[str], bool]) -> Iterator[str]:
    def raise_listing_error(error: OSError) -> None:  # by default, os.walk skips an unreadable directory
        raise DataError(f"{error.filename}: {error.strerror}")

    for parent, subdirectories, names in os.walk(directory, onerror=raise_listing_error, followlinks=True):
        subdirectories[:] = [name for name in subdirectories if not _is_hidden(name)]
        yield from (f"{parent}{os.sep}{name}" for name in names if is_match(name) and not _is_hidden(name))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "~$")) and name not in (".", "..")


def _has_table_suffix(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def _create_file_entry(path: str) -> FileEntry:
    try:  # not pathlib, which costs more than reading a small file
        return FileEntry(path, os.stat(path).st_size, lambda: open(path, "rb"))  # noqa: PTH116, PTH123
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None


def check_file_limits(path: Path, files: Sequence[FileEntry]) -> None:
    """Raise DataError if `path` has too many `files`, or one that is too large."""
    if len(files) > limits.MAX_FILES:
        raise DataError(f"{path}: more than the limit of {limits.MAX_FILES:,} files")
    largest = max(files, key=lambda file: file.size)
    if largest.size > limits.MAX_FILE_MB * 1e6:
        raise DataError(f"{largest.origin}: larger than the limit of {limits.MAX_FILE_MB} MB for one file")


def _check_sizes(path: Path, files: Sequence[FileEntry]) -> None:
    if not files:
        raise DataError(f"{path}: contains no CSV or Parquet files")
    check_file_limits(path, files)
    if sum(file.size for file in files) > limits.MAX_TOTAL_MB * 1e6:
        raise DataError(f"{path}: the total size of its files exceeds the limit of {limits.MAX_TOTAL_MB:,} MB")


def _read_parquet(file_index: int, file: FileEntry) -> RawTable:
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(pa.BufferReader(file.read_bytes()))
        if parquet.metadata.num_rows > limits.MAX_ROWS:
            raise DataError(f"{file.origin}: more than the limit of {limits.MAX_ROWS:,} rows")
        table = parquet.read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{file.origin}: not a readable Parquet file ({error})") from None
    return _create_table(
        file_index, file.origin, table.column_names, [convert_arrow_column(column) for column in table.columns]
    )


def _convert_dataframe(file_index: int, origin: str, dataframe: DataFrame) -> RawTable:
    if not hasattr(dataframe, "iloc") or dataframe.ndim != 2:
        raise DataError(
            f"{origin}: expected a path, a DataFrame or a dict of DataFrames; got {type(dataframe).__name__}"
        )
    columns = [column.to_numpy() for _, column in dataframe.items()]
    return _create_table(file_index, origin, list(map(str, dataframe)), columns)


def _create_table(file_index: int, origin: str, names: list[str], columns: list[Array]) -> RawTable:
    header = None if all(name.isdigit() for name in names) else tuple(names)  # pandas numbers unnamed columns
    file_indices = np.full(len(columns[0]) if columns else 0, file_index)
    return RawTable(columns, header, file_indices, lambda row: f"{origin}, row {row + 1}")
