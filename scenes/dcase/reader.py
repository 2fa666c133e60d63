"""Read references or predictions, and align their clips."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np

from ..common.errors import DataError
from ..common.hashing import compute_fingerprint
from ..common.types import Array
from . import limits
from .clip_selection import validate_clip_names
from .column_inference import (
    apply_headings,
    check_unknown_columns,
    drop_columns,
    find_varying_rows,
    get_stated_distance_unit,
    map_column_names,
)
from .event_conversion import convert_events_to_frames, convert_frames_to_events
from .file_discovery import Source, get_clip_name, load_tables
from .formats import (
    CENTIMETRES_PER_UNIT,
    CLASS_ONLY,
    AnnotationFormat,
    Role,
    parse_clip_factors,
    validate_choice,
)
from .frames import FrameTable, IndexedEventTable, find_run_starts, pack_frame_key, unpack_group
from .partial_predictions import MISSING_CELL_TEXTS, fill_missing_fields
from .table import RawTable, format_cell
from .validation import check_required_columns, compute_vector_lengths, parse_table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Annotations:
    """The references or the predictions of a set of clips."""

    names: tuple[str, ...]
    """The clip names, including those of silent clips. `rows.clip` and `events.clip` index them."""
    rows: FrameTable
    """Sorted by clip, and in file order within each clip. Predictions have `score` if any file has such a column."""
    events: IndexedEventTable
    """The exact events of the clips that were read from event tables."""
    is_single_clip: bool = False
    """Whether the source was one file or DataFrame of one clip, whose name then need not match the other side's."""
    has_stated_unit: bool = False
    """Whether a heading or an option gave the unit of every distance."""
    missing_fields: frozenset[str] = frozenset()
    """Which of `label`, `azimuth` and `distance` the predictions omit. `rows` and `events` have 0 in their place."""

    def reorder_clips(self, names: Sequence[str]) -> Annotations:
        """Return the same annotations with clip indices into `names`, which must include all of `self.names`."""
        index_by_name = {name: index for index, name in enumerate(names)}
        new_indices = np.array([index_by_name[name] for name in self.names], np.int64)
        return replace(
            self,
            names=tuple(names),
            rows=replace(self.rows, clip=new_indices[self.rows.clip]).sort_by_clip(),
            events=replace(self.events, clip=new_indices[self.events.clip]).sort_by_clip(),
        )

    def select_clips(self, names: Collection[str]) -> Annotations:
        """Return only the clips in `names`, in their present order."""
        is_selected = np.array([name in names for name in self.names], bool)
        new_indices = is_selected.cumsum() - 1
        rows = self.rows[is_selected[self.rows.clip]]
        events = self.events.select(is_selected[self.events.clip])
        return replace(
            self,
            names=tuple(name for name in self.names if name in names),
            rows=replace(rows, clip=new_indices[rows.clip]),
            events=replace(events, clip=new_indices[events.clip]),
        )

    def compute_detection_events(self, annotation_format: AnnotationFormat) -> IndexedEventTable:
        """Return `events` and, for clips that were read as frames, each run of a class, without its direction."""
        rows = self.rows[~np.isin(self.rows.clip, self.events.clip)]
        clip, label, frame = np.unique([rows.clip, rows.label, rows.frame], axis=1)
        zeros = np.zeros(len(clip))
        runs = convert_frames_to_events(
            FrameTable(clip, frame, label, azimuth=zeros, elevation=zeros, is_padding=zeros.astype(bool)),
            annotation_format,
        )
        # sed_eval assigns substitutions greedily, so its error rate depends on this order.
        runs = runs.select(np.argsort(runs.label, kind="stable"))
        unknown = np.full(len(runs), np.nan)
        return IndexedEventTable.join([self.events, replace(runs, azimuth=unknown, elevation=unknown)]).sort_by_clip()

    def compute_factors(self) -> dict[str, list[str | None]]:
        """Return each clip's fold, room and overlap. The default overlap is the maximum source count of a frame."""
        rows = self.rows[~self.rows.is_padding]
        keys, source_counts = np.unique(pack_frame_key(rows.clip, rows.frame), return_counts=True)
        max_source_counts = np.zeros(len(self.names), np.int64)
        np.maximum.at(max_source_counts, unpack_group(keys), source_counts)
        factors = parse_clip_factors(self.names)
        overlaps = zip(factors["overlap"], max_source_counts.tolist(), strict=True)
        factors["overlap"] = [overlap or str(source_count) for overlap, source_count in overlaps]
        return factors

    def compute_fingerprint(self) -> str:
        """Hash the names and the rows without their scores. The file format does not affect the result."""
        digest = hashlib.sha256()
        for array in replace(self.rows, score=None).get_columns().values():
            digest.update(np.ascontiguousarray(array + 0.0, "<f8").data)  # the addition converts -0 to 0
        return compute_fingerprint(self.names, digest.hexdigest())


def read_annotations(
    source: Source,
    annotation_format: AnnotationFormat,
    role: Role,
    *,
    columns: Sequence[str] | None = None,
    distance_unit: str | None = None,
    ignore_columns: Collection[str] = (),
    check_ranges: bool = True,
    allow_missing_fields: bool = False,
    vector_scores: bool = False,
) -> Annotations:
    """Read annotations, with clips sorted by name.

    Args:
        source: A directory, zip, file, list of files, DataFrame or dict of DataFrames.
        annotation_format: The classes, frame rate, units and layouts.
        role: Whether these are references or predictions, whose default layouts and units differ.
        columns: The headings of tables that have no recognised header.
        distance_unit: "m" or "cm", the unit of distances whose heading states none.
        ignore_columns: The headings of columns to skip.
        check_ranges: Whether a class or elevation out of range raises OutOfRangeError.
        allow_missing_fields: Whether all tables may omit the class or the direction, and the distance.
        vector_scores: Whether each row's score is the length of its vector x, y, z, as in ACCDOA output.

    Raises:
        DataError: With the file, line and cause.
    """
    if distance_unit:
        validate_choice("the distance unit", distance_unit, CENTIMETRES_PER_UNIT)
    loaded = load_tables(source, role)
    clip_names, is_single_clip = loaded.names, loaded.is_single
    frame_tables, event_tables = [], []
    row_count, has_stated_unit = 0, True
    layouts = (*annotation_format.get_layouts(role), *([CLASS_ONLY] if allow_missing_fields else []))
    first_table_by_fields: dict[frozenset[str], RawTable] = {}
    for table in loaded.tables:
        table = drop_columns(apply_headings(table, columns), ignore_columns)
        named_columns, unknown_columns = map_column_names(table, layouts)
        unknown_headings = [heading for heading, _ in unknown_columns if heading]
        if allow_missing_fields:
            named_columns, fields = fill_missing_fields(table, named_columns, unknown_headings, annotation_format)
            first_table_by_fields.setdefault(fields, table)
            _check_same_fields(first_table_by_fields)
        check_required_columns(table, named_columns, unknown_headings, annotation_format)
        if vector_scores and len(table):
            named_columns["score"] = compute_vector_lengths(table, named_columns)
        clip = table.file_index
        if "clip" in named_columns and loaded.is_single:
            clip_names, clip = _parse_clip_column(table, named_columns["clip"])
            is_single_clip = False
        elif "clip" in named_columns:
            _check_clip_column(table, named_columns["clip"], loaded.names)
        unit = _resolve_distance_unit(table, distance_unit)
        has_stated_unit &= unit is not None
        frames, events = parse_table(
            table,
            named_columns,
            clip,
            clip_names,
            annotation_format,
            role,
            distance_unit=unit,
            check_ranges=check_ranges,
        )
        check_unknown_columns(table, unknown_columns, clip)
        frame_tables.append(frames)
        if events is not None:
            event_tables.append(events)
        row_count += len(frames)
        if row_count > limits.MAX_ROWS:
            raise DataError(
                f"{table.locate(0)}: with this table, the input exceeds the limit of {limits.MAX_ROWS:,} rows"
            )
    logger.debug("Read %d frame rows of %d clip(s) as %s", row_count, len(clip_names), role)
    rows = FrameTable.concatenate(frame_tables) if frame_tables else convert_events_to_frames([], annotation_format)
    missing_fields = next(iter(first_table_by_fields), frozenset())
    annotations = Annotations(
        tuple(clip_names), rows, IndexedEventTable.join(event_tables), is_single_clip, has_stated_unit, missing_fields
    )
    return annotations.reorder_clips(sorted(clip_names))


def _check_same_fields(first_table_by_fields: dict[frozenset[str], RawTable]) -> None:
    if len(first_table_by_fields) > 1:
        descriptions = (
            f"{table.locate(0)} has {'no ' + ' or '.join(sorted(fields)) if fields else 'every column'}"
            for fields, table in first_table_by_fields.items()
        )
        raise DataError(f"{', but '.join(descriptions)}; all prediction files must give the same columns")


def _resolve_distance_unit(table: RawTable, option_unit: str | None) -> str | None:
    heading_unit = get_stated_distance_unit(table.header or ())
    if heading_unit and option_unit and heading_unit != option_unit:
        raise DataError(
            f"{table.locate(0)}: the heading gives distances in {heading_unit}, and the option in {option_unit}"
        )
    return heading_unit or option_unit


def _check_clip_column(table: RawTable, cells: Array, file_names: Sequence[str]) -> None:
    """Check that a clip column agrees with the file names, which identify the clips if there are several files."""
    is_conflict = find_varying_rows(cells, table.file_index)
    known_names = set(file_names)
    for row in find_run_starts(table.file_index):
        name = get_clip_name(str(cells[row]).strip())
        is_conflict[row] = name in known_names and name != file_names[table.file_index[row]]
    table.reject_rows(
        is_conflict,
        lambda row: (
            f"the clip column has {format_cell(cells[row])} in the file of clip '{file_names[table.file_index[row]]}'; "
            "pass a table of many clips as a single file, or else remove the column or name it in --ignore-column"
        ),
    )


def _parse_clip_column(table: RawTable, cells: Array) -> tuple[list[str], Array]:
    """Return the sorted clip names of a table of several clips, and each row's index into them."""
    texts = list(map(str, cells.tolist()))
    name_by_text = {text: get_clip_name(text.strip()) for text in set(texts)}
    path_by_name: dict[str, PureWindowsPath] = {}  # this class accepts both separators
    for text in sorted(text for text in name_by_text if "/" in text or "\\" in text):
        path = PureWindowsPath(text.strip())
        first_path = path_by_name.setdefault(name_by_text[text], path)
        if first_path.parent != path.parent:
            raise DataError(
                f"{table.locate(texts.index(text))}: {first_path.as_posix()!r} and {text!r} both have the clip name "
                f"{name_by_text[text]!r}, since directories are dropped; give each clip a unique file name"
            )
    names = sorted(set(name_by_text.values()))
    index_by_name = {name: index for index, name in enumerate(names)}
    clip = np.array([index_by_name[name_by_text[text]] for text in texts])
    unnamed_indices = [index_by_name[name] for name in MISSING_CELL_TEXTS if name in index_by_name]
    table.reject_rows(np.isin(clip, unnamed_indices), lambda _: "the clip has no name")
    return names, clip


def align_clips(reference: Annotations, predictions: Annotations, *, missing_is_silence: bool = False) -> Annotations:
    """Return `predictions` with the clips of `reference`, in the same order.

    Raises:
        DataError: If a predicted clip has no reference or, unless `missing_is_silence`, a clip has no predictions.
    """
    if not reference.names:
        raise DataError("the reference has no clips")
    has_one_clip = len(reference.names) == len(predictions.names) == 1
    if has_one_clip and (reference.is_single_clip or predictions.is_single_clip):
        return replace(predictions, names=reference.names)
    validate_clip_names(reference.names, predictions.names, missing_is_silence=missing_is_silence)
    return predictions.reorder_clips(reference.names)
