"""Validate the named columns of a table, and convert them to frames and events."""

import re
from collections.abc import Sequence

import numpy as np

from ..common.errors import DataError, format_suggestion
from ..common.types import Array
from ..events import EventTable
from . import limits
from .column_inference import format_ignore_advice, get_column_name
from .coordinates import convert_to_spherical
from .distance_units import convert_distances
from .event_conversion import compute_frame_range, find_event_frames
from .formats import TAU_EVENTS_HEADER, AnnotationFormat, Role, convert_distance_unit
from .frames import FrameTable, IndexedEventTable, pack_frame_key
from .table import RawTable, convert_to_float, convert_to_floats, format_cell

_CLASSES_ADVICE = "To score other classes, list them with --classes"
_DURATION_TOLERANCE_SECONDS = 0.02
"""Allows for onset, offset and duration each rounded to two decimals."""


class OutOfRangeError(DataError):
    """A class or elevation out of range, which another convention might explain."""


def check_required_columns(
    table: RawTable, columns: dict[str, Array], unknown_headings: Sequence[str], annotation_format: AnnotationFormat
) -> None:
    """Raise DataError unless `columns` has one time base and every column that the edition requires."""
    end_name = next((name for name in ("offset", "duration") if name in columns), None)
    if "frame" in columns and end_name:
        heading = next(heading for heading in table.header or () if get_column_name(heading) == end_name)
        raise DataError(
            f"{table.locate(0)}: the columns 'frame' and {format_cell(heading)} both give the time of a row; "
            f"remove one, or {format_ignore_advice(heading)}"
        )
    is_event_table = "frame" not in columns and "onset" in columns
    required_names = ["onset", end_name or "offset", "label"] if is_event_table else ["frame", "label"]
    # An event table may omit elevation, unless an unknown column could be the elevation.
    has_default_elevation = is_event_table and not unknown_headings and "z" not in columns
    if "azimuth" not in columns and "x" in columns:
        required_names += ["x", "y", "z"]
    elif annotation_format.is_stereo or has_default_elevation:
        required_names += ["azimuth"]
    else:
        required_names += ["azimuth", "elevation"]
    if annotation_format.distance_unit:
        required_names += ["distance"]
    if missing_names := [name.replace("label", "class") for name in required_names if name not in columns]:
        message = f"{table.locate(0)}: no column for {', '.join(missing_names)}, which {annotation_format.year} needs"
        if unknown_headings:
            message += f" (unknown headings: {', '.join(map(format_cell, unknown_headings))}); rename the headings"
        raise DataError(message)


def parse_table(
    table: RawTable,
    columns: dict[str, Array],
    clip: Array,
    clip_names: Sequence[str],
    annotation_format: AnnotationFormat,
    role: Role,
    *,
    distance_unit: str | None,
    check_ranges: bool,
) -> tuple[FrameTable, IndexedEventTable | None]:
    """Return the frames of `table`, and its exact events if it is an event table.

    `columns` must have passed `check_required_columns`. `clip` is each row's index into `clip_names`, and
    `distance_unit` is the unit that a heading or an option states.
    """
    is_event_table = "frame" not in columns
    label = _parse_labels(table, columns["label"], annotation_format.classes)
    azimuth, elevation = _parse_directions(table, columns, annotation_format)
    if check_ranges:
        _check_ranges(table, label, elevation, annotation_format, role)
    distance = None
    if annotation_format.distance_unit:
        distance = convert_distances(
            table,
            _parse_distances(table, columns["distance"], role),
            clip,
            clip_names,
            annotation_format.distance_unit,
            role,
            stated_unit=distance_unit,
            is_event_table=is_event_table,
        )
    frame = np.zeros(len(table), np.int64)
    if not is_event_table:
        frame = _parse_frames(table, columns["frame"], annotation_format.frame_rate)
    rows = FrameTable(
        clip=clip,
        frame=frame,
        label=label.clip(-1, len(annotation_format.classes)).astype(np.int64),
        azimuth=azimuth,
        elevation=elevation,
        is_padding=np.zeros(len(table), bool),
        distance=distance,
        onscreen=_parse_onscreen_flags(table, columns.get("onscreen")) if annotation_format.is_stereo else None,
        score=_parse_unscored_column(columns["score"]) if role == "predictions" and "score" in columns else None,
    )
    if not is_event_table:
        _check_rows_per_frame(table, rows, np.arange(len(rows)))
        return rows, None
    events = _create_events(table, columns, rows, distance_unit or "m")
    is_tau_file = table.header is None or TAU_EVENTS_HEADER[0] in map(str.lower, table.header)
    is_padded = annotation_format.has_event_references and (role == "reference" or is_tau_file)
    return _expand_events(table, events, rows, annotation_format.frame_rate, is_padded=is_padded), events


def normalize_class_name(name: str) -> str:
    """Return `name` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _parse_integers(table: RawTable, name: str, cells: Array) -> Array:
    values = table.parse_numbers(name, cells)
    table.reject_rows(values != np.floor(values), lambda row: f"{name} {format_cell(values[row])} is not an integer")
    return values


def _parse_frames(table: RawTable, cells: Array, frame_rate: int) -> Array:
    frame = _parse_integers(table, "frame", cells)
    max_frame = limits.MAX_HOURS * 3600 * frame_rate
    table.reject_rows(frame < 0, lambda row: f"frame {format_cell(frame[row])} is negative")
    table.reject_rows(
        frame > max_frame,
        lambda row: f"frame {format_cell(frame[row])} exceeds the limit of {max_frame:,} ({limits.MAX_HOURS} hours)",
    )
    return frame.astype(np.int64)


def _parse_labels(table: RawTable, cells: Array, classes: Sequence[str]) -> Array:
    """Return class indices as floats. A cell is an index, or a class name in any case."""
    if cells.dtype == object:
        texts = list(map(str, cells))
        index_by_normalized_name = {normalize_class_name(name): index for index, name in enumerate(classes)}
        index_by_text: dict[str, float | None] = {name: index for index, name in enumerate(classes)}
        for text in set(texts) - set(classes):  # an exact name has precedence, since it can be a number
            number = convert_to_float(text)
            index_by_text[text] = index_by_normalized_name.get(normalize_class_name(text)) if number is None else number
        table.reject_rows(
            np.array([index_by_text[text] is None for text in texts]),
            lambda row: (
                f"unknown class {format_cell(texts[row])}; {format_suggestion(texts[row], classes)}\n{_CLASSES_ADVICE}"
            ),
        )
        cells = np.array([index_by_text[text] for text in texts], float)
    return _parse_integers(table, "class", cells)


def compute_vector_lengths(table: RawTable, columns: dict[str, Array]) -> Array:
    """Return the length of each row's vector x, y, z."""
    if not columns.keys() >= {*"xyz"}:
        raise DataError(f"{table.locate(0)}: --vector-scores needs the columns x, y and z; the file has angles")
    lengths: Array = np.sqrt(sum(table.parse_numbers(axis, columns[axis]) ** 2 for axis in "xyz"))
    return lengths


def _parse_directions(
    table: RawTable, columns: dict[str, Array], annotation_format: AnnotationFormat
) -> tuple[Array, Array]:
    if "azimuth" not in columns:
        return convert_to_spherical(*(table.parse_numbers(axis, columns[axis]) for axis in "xyz"))
    azimuth = table.parse_numbers("azimuth", columns["azimuth"])
    if annotation_format.is_stereo or "elevation" not in columns:
        return azimuth, np.zeros(len(table))
    return azimuth, table.parse_numbers("elevation", columns["elevation"])


def _check_ranges(
    table: RawTable, label: Array, elevation: Array, annotation_format: AnnotationFormat, role: Role
) -> None:
    max_label = len(annotation_format.classes) - 1
    table.reject_rows(
        (label < 0) | (label > max_label),
        lambda row: (
            f"class {format_cell(label[row])} is out of range; {annotation_format.year} has classes 0 to {max_label}. "
            f"{_CLASSES_ADVICE}"
        ),
        OutOfRangeError,
    )
    if role == "reference" or not annotation_format.clips_predicted_angles:
        table.reject_rows(
            np.abs(elevation) > 90 + 1e-9,
            lambda row: f"elevation {format_cell(elevation[row])} is out of the range -90 to 90",
            OutOfRangeError,
        )


def _parse_distances(table: RawTable, cells: Array, role: Role) -> Array:
    distance = table.parse_numbers("distance", cells)
    if role == "reference":
        table.reject_rows(distance < 0, lambda row: f"reference distance {format_cell(distance[row])} is negative")
    return distance


def _parse_onscreen_flags(table: RawTable, cells: Array | None) -> Array:
    if cells is None:
        return np.full(len(table), np.nan)
    flags = table.parse_numbers("onscreen", _replace_boolean_words(cells))
    table.reject_rows(
        (flags != 0) & (flags != 1), lambda row: f"onscreen must be 0 or 1; got {format_cell(flags[row])}"
    )
    return flags


def _replace_boolean_words(cells: Array) -> Array:
    if cells.dtype != object:
        return cells
    return np.array([{"true": 1, "false": 0}.get(str(cell).strip().lower(), cell) for cell in cells], object)


def _parse_unscored_column(cells: Array) -> Array:
    """Return floats of a column that the edition does not score. An invalid cell is unknown (NaN), and no error."""
    values = convert_to_floats(cells)
    return np.where(np.isfinite(values), values, np.nan)


def _create_events(
    table: RawTable, columns: dict[str, Array], rows: FrameTable, distance_unit: str
) -> IndexedEventTable:
    """Return the exact events of an event table. A column that the edition does not score is kept if it is valid."""
    optional_columns = {} if rows.score is None else {"score": rows.score}
    if "distance" in columns:
        metres = convert_distance_unit(_parse_unscored_column(columns["distance"]), distance_unit, "m")
        if (metres >= 0).all():
            optional_columns["distance"] = metres
    if "onscreen" in columns:
        flags = _parse_unscored_column(_replace_boolean_words(columns["onscreen"]))
        if np.isin(flags, (0, 1)).all():
            optional_columns["onscreen"] = flags
    onset, offset = _parse_times(table, columns)
    events = EventTable.from_columns(onset, offset, rows.label, rows.azimuth, rows.elevation, **optional_columns)
    return IndexedEventTable.from_table(events, rows.clip)


def _parse_times(table: RawTable, columns: dict[str, Array]) -> tuple[Array, Array]:
    def parse_seconds(name: str) -> Array:
        # float32 is converted through text, since 57.3 would otherwise extend into the next frame.
        return table.parse_numbers(
            name, columns[name].astype(str) if columns[name].dtype == np.float32 else columns[name]
        )

    onset = parse_seconds("onset")
    offset = parse_seconds("offset") if "offset" in columns else (onset + parse_seconds("duration")).round(9)
    if "offset" in columns and "duration" in columns:
        duration = parse_seconds("duration")
        table.reject_rows(
            np.abs(offset - onset - duration) > _DURATION_TOLERANCE_SECONDS,
            lambda row: f"duration {format_cell(duration[row])} is not offset minus onset; remove one of the columns",
        )
    table.reject_rows(onset < 0, lambda row: f"onset {format_cell(onset[row])} is negative")
    table.reject_rows(
        offset < onset, lambda row: f"offset {format_cell(offset[row])} is before onset {format_cell(onset[row])}"
    )
    table.reject_rows(
        offset > limits.MAX_HOURS * 3600,
        lambda row: f"offset {format_cell(offset[row])} s exceeds the limit of {limits.MAX_HOURS} hours",
    )
    return onset, offset


def _expand_events(
    table: RawTable, events: IndexedEventTable, event_rows: FrameTable, frame_rate: int, *, is_padded: bool
) -> FrameTable:
    """Return one row per event and frame, after checking the size limits."""
    start, stop = compute_frame_range(events, frame_rate, is_padded=is_padded)
    table.reject_rows(
        (stop - start).cumsum() > limits.MAX_ROWS,
        lambda _: f"the events exceed the limit of {limits.MAX_ROWS:,} frames in total",
    )
    event_frames = find_event_frames(events, frame_rate, is_padded=is_padded)
    rows = event_frames.expand_rows(event_rows)
    _check_rows_per_frame(table, rows, event_frames.event_index)
    return rows


def _check_rows_per_frame(table: RawTable, rows: FrameTable, table_row_indices: Array) -> None:
    """Limit the rows of a frame, since the time and memory of matching are quadratic in their number."""
    limit = limits.MAX_ROWS_PER_FRAME
    keys = pack_frame_key(rows.clip, rows.frame)
    sorted_keys = np.sort(keys)
    exceeds_limit = sorted_keys[limit:] == sorted_keys[:-limit]
    if exceeds_limit.any():
        row = int((keys == sorted_keys[exceeds_limit.argmax()]).argmax())
        raise DataError(
            f"{table.locate(table_row_indices[row])}: frame {rows.frame[row]} "
            f"has more than the limit of {limit} sources"
        )
