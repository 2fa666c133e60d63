"""A baseline file: the part of a run that comparisons read, as one tar.xz archive.

All systems have the same counts of the references, so compressing the tables together halves the size.
"""

import lzma
import tarfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import pandas as pd

from ...metrics.base import CORRECTED
from ...metrics.registry import create_evaluator
from ...scenes.common.errors import CorruptRunError, InputError
from ...scenes.common.outputs import OutputFile, OutputKind
from .estimates import StoredResult
from .loading import load_run
from .run import Run
from .schema import FORMAT_VERSION, REPEATS_TABLE, RUN_INFO_FILE

MAX_UNPACKED_MB = 1000
_COPIED_TABLES = (
    *("summary", "classes", "catalogue", "files", "timings", "replicates", "metadata", "errors"),
    REPEATS_TABLE.format(table="summary"),
)


def open_baseline(path: Path) -> Run:
    """Return the run in the baseline file `path`."""
    try:
        members = _read_members(path)
    except (lzma.LZMAError, tarfile.TarError, EOFError, OSError) as error:
        raise CorruptRunError(f"{path}: not a baseline file, or a damaged one ({error})") from None
    if RUN_INFO_FILE not in members:
        raise CorruptRunError(f"{path}: not a baseline file, it has no {RUN_INFO_FILE}")
    return load_run(path, members)


def _read_members(path: Path) -> dict[str, bytes]:
    with lzma.open(path) as file:  # read to the end, which has the checksum
        content = file.read(MAX_UNPACKED_MB * 10**6 + 1)
    if len(content) > MAX_UNPACKED_MB * 10**6:
        raise CorruptRunError(f"{path}: larger than the limit of {MAX_UNPACKED_MB:,} MB for an unpacked baseline file")
    with tarfile.open(fileobj=BytesIO(content), mode="r:") as archive:
        return {member.name: content[member.offset_data : member.offset_data + member.size] for member in archive}


def write_baseline(run: Run, path: Path) -> None:
    """Write the baseline file of `run`. It may replace an earlier baseline file, and nothing else."""
    if run.failures:
        raise InputError(f"{run.folder}: '{next(iter(run.failures))}' failed, so this run cannot be a baseline")
    if not run.info.is_labelled:
        raise InputError(f"{run.folder}: its test clips have no labels, so it has submissions and no scores")
    output = OutputFile(path, OutputKind("baseline file", _is_baseline), [run.folder])
    subjects = run.read_repeat_rows("summary")[["system", "condition"]].drop_duplicates()
    for system, condition in subjects.itertuples(index=False):
        StoredResult(run, run.find_system(system), condition).load_estimates(CORRECTED)  # reports any damage now
    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w:xz") as archive:
        info = run.info.model_copy(update={"format": FORMAT_VERSION})
        _add_member(archive, RUN_INFO_FILE, info.model_dump_json(indent=2).encode())
        for name, table in _iter_tables(run):
            _add_member(archive, f"{name}.parquet", table.to_parquet(index=False, compression=None))
    output.write(buffer.getvalue())


def _add_member(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)  # it has a fixed date, so one run always gives the same bytes
    member.size = len(content)
    archive.addfile(member, BytesIO(content))


def _is_baseline(path: Path) -> bool:
    try:
        open_baseline(path)
    except InputError:
        return False
    return True


def _iter_tables(run: Run) -> Iterator[tuple[str, pd.DataFrame]]:
    yield from ((name, run.table(name)) for name in _COPIED_TABLES if run.has_table(name))
    evaluators = run.info.evaluators
    if names := run.resampled_metrics & {
        one.name for spec in evaluators if not spec.statistics_table for one in spec.metrics
    }:
        scenes = run.scenes.filter(["system", "condition", "scene", "metric", "value", "official"])
        yield "scenes", scenes[scenes["metric"].isin(names)]  # the others follow from the statistics
    stored = [spec for spec in evaluators if spec.statistics_table]
    pooled_names = [name for spec in stored if create_evaluator(spec).pools_classes for name in spec.statistic_names]
    patterns = dict.fromkeys(spec.statistics_table or "" for spec in stored)
    for name in dict.fromkeys(one.format(system=index) for one in patterns for index in range(len(run.info.systems))):
        table = run.table(name)
        if "file" in table and "column" not in table:  # in this order, adjacent rows are most alike
            table = _pool_classes(table, pooled_names).sort_values(["condition", "file", "label", "scene"])
        yield name, table


def _pool_classes(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Move each clip's sum of the columns `names` into its first row. The zeros that remain compress well."""
    columns = table.filter([*names, "undirected"])
    clips = columns.groupby([table[key] for key in ("condition", "scene", "file")])
    sums = clips.transform("sum").where(clips.cumcount() == 0, 0, axis="index")
    return table.assign(**sums.where(columns.notna()))
