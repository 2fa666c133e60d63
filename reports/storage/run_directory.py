"""Lock and write a run directory. A different run, and any file that seldbench did not write, is never replaced."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from ...metrics.result_tables import RESULT_TABLES
from ...scenes.common.errors import InputError, OutputPathError
from ...scenes.common.filesystem import TEMPORARY_PATTERN, attribute_write_errors
from ...scenes.common.outputs import MANIFEST_NAME, OutputDirectory, validate_directory
from .loading import load_run
from .output_kinds import REPORT
from .schema import (
    LOCK_FILE,
    MODELS_DIRECTORY,
    PREDICTIONS_FILE,
    REFERENCES_FILE,
    REPEATS_TABLE,
    REPORT_FILE,
    RUN_INFO_FILE,
    SUBMISSIONS_DIRECTORY,
    RunInfo,
    SystemInfo,
)

FileWriters = Mapping[str, Callable[[Path], object]]
"""For each relative path, a function that writes that file's content to a given path."""

_COMMON_TABLES = (*RESULT_TABLES, "confusions", "curves", "timings", "clips", "clip_events")
_FORMAT_2_TABLES = ("metadata", "replicates", "errors", "event_slices", "tolerance_curve", "precision_recall")
_NESTED_MEAN_TABLES = ("placement", "catalogue", "files", "placements/{system}")
_TABLE_PATTERNS = ("[!.]*.parquet", "counts/[!.]*.parquet", "placements/[!.]*.parquet", "repeats/[!.]*.parquet")
_DATA_PATTERNS = (
    REFERENCES_FILE,
    PREDICTIONS_FILE.format(system="[!.]*"),
    f"{MODELS_DIRECTORY}/*/**/*",
    f"{SUBMISSIONS_DIRECTORY}/*/[!.]*.csv",
)


@contextmanager
def lock_run_directory(
    path: Path, info: RunInfo, overwrite: bool = False, extra_files: Iterable[str] = ()
) -> Iterator[None]:
    """Lock the directory `path` for a run that will write its tables, its report and the relative paths `extra_files`.

    Raises:
        OutputPathError: If it is in use, has a user's file at one of those paths or, without `overwrite`, another run.
    """
    extra_files = list(extra_files)
    _validate_destination(path, info, overwrite, extra_files)
    path.resolve().mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise OutputPathError(f"{path}: another run is writing to this directory") from None
    with lock:
        _validate_destination(path, info, overwrite, extra_files)  # a run may have ended before the lock was taken
        if not (path / RUN_INFO_FILE).exists():
            _write_info(_open_output_directory(path), info.model_copy(update={"finished": False}))
        yield


def find_usable_directory(
    preferred: Path, info: RunInfo, is_acceptable: Callable[[Path], bool] = lambda path: True
) -> Path:
    """Return the first of `preferred`, `preferred-2`, ... that this run may use and that `is_acceptable`."""
    validate_directory(preferred.parent)
    for number in count(1):
        path = preferred.with_name(f"{preferred.name}-{number}") if number > 1 else preferred
        with suppress(InputError):
            _validate_destination(path, info, False)
            if is_acceptable(path):
                break
    return path


def has_finished_run(path: Path) -> bool:
    return (path / RUN_INFO_FILE).exists() and load_run(path).info.finished


def list_data_files(path: Path) -> list[str]:
    """Return the relative paths of the run's references, predictions, models and submissions."""
    files = (file for pattern in _DATA_PATTERNS for file in sorted(path.glob(pattern)) if file.is_file())
    return [file.relative_to(path).as_posix() for file in files]


def write_run(
    path: Path, info: RunInfo, tables: Iterable[tuple[str, pd.DataFrame]], file_writers: FileWriters | None = None
) -> None:
    """Store a run in a locked directory. An earlier run there stays intact until every new file has been written.

    Args:
        path: The run directory.
        info: The content of `run.json`.
        tables: (name, rows) pairs. Rows with an earlier name are appended, with null in any column that they lack.
        file_writers: The run's other files.
    """
    directory = _open_output_directory(path)
    for stale_path in filter(Path.is_file, path.rglob(TEMPORARY_PATTERN)):
        stale_path.unlink()
    with ExitStack() as renames:
        _write_tables(directory, tables, renames)
        for name, write_file in (file_writers or {}).items():
            write_file(renames.enter_context(directory.replace_file(name)))
        _write_info(directory, info.model_copy(update={"finished": False}))
        directory.remove_files(REPORT_FILE, *_TABLE_PATTERNS, *_DATA_PATTERNS)
    _write_info(directory, info.model_copy(update={"finished": True}))


def _write_tables(directory: OutputDirectory, tables: Iterable[tuple[str, pd.DataFrame]], renames: ExitStack) -> None:
    writers: dict[str, pq.ParquetWriter] = {}
    with ExitStack() as open_files:
        for name, rows in tables:
            table = pa.Table.from_pandas(rows, preserve_index=False)
            with attribute_write_errors(directory.path / f"{name}.parquet"):
                if name not in writers:
                    temporary_path = renames.enter_context(directory.replace_file(f"{name}.parquet"))
                    writers[name] = open_files.enter_context(
                        pq.ParquetWriter(temporary_path, table.schema, compression="zstd")
                    )
                schema = writers[name].schema
                columns = [table[one.name] if one.name in rows else pa.nulls(len(table), one.type) for one in schema]
                writers[name].write_table(pa.table(columns, schema=schema))


def _write_info(directory: OutputDirectory, info: RunInfo) -> None:
    with directory.replace_file(RUN_INFO_FILE) as temporary_path:
        temporary_path.write_text(info.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _list_parquet_files(info: RunInfo) -> set[str]:
    """Return the relative path of every Parquet file that a run like `info` may have."""
    names = [*_COMMON_TABLES, *(spec.statistics_table for spec in info.evaluators if spec.statistics_table)]
    names += _NESTED_MEAN_TABLES * any(spec.aggregation == "nested" for spec in info.evaluators)
    patterns = [f"{name}.parquet" for name in names]
    if info.format >= 2:
        patterns += [*(f"{name}.parquet" for name in _FORMAT_2_TABLES), REFERENCES_FILE, PREDICTIONS_FILE]
    if any(system.repeat_of for system in info.systems):
        patterns += [f"{REPEATS_TABLE.format(table=name)}.parquet" for name in (*_COMMON_TABLES, *_FORMAT_2_TABLES)]
    return {pattern.format(system=index) for pattern in patterns for index in range(len(info.systems))}


def _open_output_directory(path: Path) -> OutputDirectory:
    """A run without a manifest owns its Parquet files, and the models and submissions that predate its `run.json`."""
    owned_paths = {path / RUN_INFO_FILE}
    if (path / RUN_INFO_FILE).exists() and not (path / MANIFEST_NAME).exists():
        info, finish_time = load_run(path).info, (path / RUN_INFO_FILE).stat().st_mtime_ns
        owned_paths |= {path / name for name in _list_parquet_files(info)}
        patterns = [f"{SUBMISSIONS_DIRECTORY}/{{}}/*.csv"] * ("edition" in info.settings)
        patterns += [f"{MODELS_DIRECTORY}/{{}}/**/*"] * (info.format >= 2)
        for pattern in (pattern.format(index) for pattern in patterns for index in range(len(info.systems))):
            files = filter(Path.is_file, path.glob(pattern))
            owned_paths |= {file for file in files if file.stat().st_mtime_ns <= finish_time}
    return OutputDirectory(
        path, lambda file: file in owned_paths or (file == path / REPORT_FILE and REPORT.matches(file))
    )


def _validate_destination(path: Path, info: RunInfo, overwrite: bool, extra_files: Iterable[str] = ()) -> None:
    directory = _open_output_directory(path)
    if (path / RUN_INFO_FILE).exists():
        if (differences := find_differences(load_run(path).info, info)) and not overwrite:
            raise OutputPathError(
                f"{path}: holds a different run (it differs in {', '.join(differences)}); choose another --out"
            )
    elif any(path.glob("[!.]*")):
        raise OutputPathError(f"{path}: holds other files and no run; choose another --out")
    directory.validate([REPORT_FILE, *sorted(_list_parquet_files(info)), *extra_files])


def find_differences(old: RunInfo, new: RunInfo) -> list[str]:
    """Name what would be lost if the run `new` replaced the run `old`."""
    names = old.fingerprints.keys() | new.fingerprints.keys()
    differences = sorted(name for name in names if old.fingerprints.get(name) != new.fingerprints.get(name))
    if not old.finished:
        return differences
    differences += [
        f"system '{system.name}'"
        for system in old.systems
        if not system.failure and not any(_is_reproduced(system, other) for other in new.systems)
    ]
    tested = {(condition.name, condition.fingerprint) for condition in new.conditions}
    differences += [f"condition '{one.name}'" for one in old.conditions if (one.name, one.fingerprint) not in tested]
    plugin_names = [spec.metrics[0].name for spec in old.evaluators if spec.is_plugin]
    return differences + [f"metric '{name}'" for name in plugin_names if name not in new.metrics | old.metric_failures]


def _is_reproduced(old: SystemInfo, new: SystemInfo) -> bool:
    """Before `new` has run, only its name and fingerprint can be compared."""
    if (old.name, old.fingerprint) != (new.name, new.fingerprint) or new.failure:
        return False
    return new.prediction_digests is None or (old.prediction_digests or {}).items() <= new.prediction_digests.items()
