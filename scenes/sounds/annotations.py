"""Find and read the annotation file of a sound: plain, numpy.savetxt, Audacity or Raven tables of events."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ..common.delimited_text import Row, Table, normalize_name, parse_number, read_table
from ..common.errors import DataError, format_suggestion, raise_if_errors
from ..common.filesystem import read_text
from .loading import SoundEvent

MAX_ANNOTATION_MB = 10
TABLE_SUFFIXES = {".txt", ".csv", ".tsv", ".lab", ".ann", ".labels"}
UNSUPPORTED_SUFFIXES = {".jams", ".textgrid", ".eaf", ".svl", ".xls", ".xlsx", ".ods", ".mat", ".npy"}
STRUCTURED_SUFFIXES = {".json", ".xml", ".yaml", ".yml"}
"""Such a file is an annotation only if it has a key for onsets. Otherwise it is descriptive metadata."""

_TIME_COLUMN = (
    r"(event |time )?({})( ?time)?( in)?( (?P<unit>s|secs?|seconds?|ms|msec|milliseconds?|samples?|frames?))?"
)
COLUMN_PATTERNS = {
    "onset": _TIME_COLUMN.format("onsets?|starts?|begin|from|tmin|t 0"),
    "offset": _TIME_COLUMN.format("offsets?|ends?|stop|to|tmax"),
    "duration": _TIME_COLUMN.format("durations?|dur|length|len|delta"),
    "label": r"(sound )?(event )?(label|class|type|category|event|species|annotation)( name)?",
    "file": r"(audio |begin )?(file( ?name)?|path)",
    "selection": r"selection",
    # Any column that ends in a unit is one of Raven's measurements.
    "descriptive": r"|id|index|view|channel|notes?|comments?|remarks?|annotator"
    r"|.*freq.*|.+ (s|hz|db( fs)?( hz)?|u|bits)",
}


@dataclass(frozen=True)
class _ColumnLayout:
    """The column indices of an annotation table."""

    onset: int = 0
    end: int = 1
    end_is_duration: bool = False
    units_per_second: tuple[int, int] = (1, 1)
    """The scales of the `onset` and `end` columns."""
    labels: tuple[int, ...] = ()
    count: int = 2
    """Cells past this many columns are part of the label."""
    file: int | None = None
    selection: int | None = None


def find_annotations(root: Path, sound_files: Collection[str], files: Iterable[Path]) -> dict[str, Path]:
    """Map each of `sound_files` (relative to `root`) to its annotation among `files`, if it has one."""
    sounds_by_name = defaultdict(list)
    for sound_file in sound_files:
        path = root / sound_file
        for name in (path.name, path.stem):
            sounds_by_name[name.lower()].append((path.parent, sound_file))
    annotations: dict[str, Path] = {}
    errors = []
    for path in sorted(files):
        suffix = path.suffix.lower()
        if (
            suffix not in TABLE_SUFFIXES | UNSUPPORTED_SUFFIXES | STRUCTURED_SUFFIXES
            or path.name.lower() == "index.csv"
        ):
            continue
        sounds = _match_sound_name(path.stem.lower(), sounds_by_name)
        if not sounds or (suffix in STRUCTURED_SUFFIXES and not _has_onset_key(path)):
            continue
        adjacent_sounds = [sound_file for directory, sound_file in sounds if directory == path.parent]
        relative_directory = str(path.parent).removeprefix(str(root))
        if not adjacent_sounds and re.search(r"label|annot|event|meta", relative_directory.lower()):
            errors.append(f"{path}: annotations are read only from the directory of their sound; move it there")
        for sound_file in adjacent_sounds:
            if suffix not in TABLE_SUFFIXES:
                errors.append(
                    f"{path}: {suffix} annotations are not supported; replace it with {Path(sound_file).name}.txt "
                    "with onset and offset in seconds, or move it if it lists no events"
                )
            elif (other := annotations.setdefault(sound_file, path)) != path:
                errors.append(f"{root / sound_file} has two annotation files, {other.name} and {path.name}; keep one")
    raise_if_errors(errors, DataError)
    return annotations


def _match_sound_name[Match](stem: str, sounds_by_name: Mapping[str, list[Match]]) -> list[Match]:
    """Look up the longest sound name that `stem` extends, as in `NAME_labels` or `NAME.Table.1.selections`."""
    while stem not in sounds_by_name:
        stem, count = re.subn(r"(\.[^.]*|[-_ ](labels?|events?|annotations?))$", "", stem)
        if not count:
            return []
    return sounds_by_name[stem]


def _has_onset_key(path: Path) -> bool:
    return bool(
        re.search(r"""(?i)\b(onset|start|begin)\w*["']?\s*[:=>]""", read_text(path, MAX_ANNOTATION_MB, DataError))
    )


def read_annotation(
    path: Path, label: str, duration: float, class_by_name: Mapping[str, str], strict: bool
) -> list[SoundEvent]:
    """Read the events of a sound of class `label` that lasts `duration` seconds.

    `class_by_name` maps lower-case event types to classes. With `strict` off, as for an official dataset, an unknown
    type gets the class "", and events past the end of the sound are dropped.
    """
    table = read_table(path, MAX_ANNOTATION_MB, _is_header, _is_record)
    records = _select_records(path, table)
    columns = _parse_header(path, table.header, records[0]) if table.header and records else _ColumnLayout()
    events: dict[str | int, SoundEvent] = {}
    for row in records:
        location = f"{path}, line {row.line_number}"
        cells = row.cells + [""] * columns.count
        onset, offset = _parse_interval(location, cells, columns)
        if not 0 <= onset <= offset or (strict and (onset > duration or offset > 2 * duration + 1)):
            raise DataError(
                f"{location}: {onset:g} to {offset:g} s is not an interval of this sound, which lasts {duration:g} s; "
                "give onset and offset in seconds, or add a header such as 'onset,duration' or 'onset_ms,offset_ms'"
            )
        if columns.file is not None and not _is_same_sound(path, cells[columns.file]):
            raise DataError(
                f"{location}: this event belongs to '{cells[columns.file]}'; write one annotation file per sound"
            )
        label_cells = [*(cells[index] for index in columns.labels), *cells[columns.count :]]
        event_type = " ".join(dict.fromkeys(filter(None, label_cells))) or label
        if strict and event_type.lower() not in class_by_name:
            suggestion = format_suggestion(event_type, sorted(set(class_by_name.values())))
            raise DataError(f"{location}: '{event_type}' is not a class; {suggestion}")
        offset = min(offset, duration)
        if offset > onset:
            # Raven repeats each selection for every view and channel.
            key = row.line_number if columns.selection is None else cells[columns.selection]
            events.setdefault(key, (onset, offset, class_by_name.get(event_type.lower(), "")))
    if strict and not events:
        raise DataError(
            f"{path}: lists no event with a duration; write one onset and offset per line, "
            "or move the file if it is not an annotation"
        )
    return list(events.values())


def _get_column_role(name: str) -> str | None:
    normalized = normalize_name(name)
    return next((role for role, pattern in COLUMN_PATTERNS.items() if re.fullmatch(pattern, normalized)), None)


def _count_numbers(cells: list[str]) -> int:
    return sum(parse_number(cell) is not None for cell in cells)


def _is_header(cells: list[str]) -> bool:
    if _count_numbers(cells):
        return False
    roles = set(map(_get_column_role, cells))
    return "onset" in roles and not roles.isdisjoint({"offset", "duration"})


def _is_record(cells: list[str]) -> bool:
    # `0,5 1,25` split at the commas has the cell `5 1`.
    return _count_numbers(cells) >= 2 and not any(re.fullmatch(r"[\d.,]+\s+[\d.,]+(\s.*)?", cell) for cell in cells[:2])


def _select_records(path: Path, table: Table) -> list[Row]:
    """Drop titles, comments and the frequency ranges of Audacity's spectral labels, which start with a backslash."""
    rows = [row for row in table.rows if not row.cells[0].startswith("\\")]
    start = next((index for index, row in enumerate(rows) if _count_numbers(row.cells) and not _is_comment(row)), None)
    if start is None:
        return []
    if start and not table.header:
        previous_row, first_record = rows[start - 1], rows[start]
        has_columns = previous_row.delimiter != " " and len(previous_row.cells) == len(first_record.cells)
        if has_columns or "duration" in map(_get_column_role, previous_row.cells):
            header_text = previous_row.delimiter.join(previous_row.cells)
            raise DataError(
                f"{path}, line {previous_row.line_number}: unknown header '{header_text}'; "
                "name the columns onset, offset or duration, and optionally label"
            )
    return [row for row in rows[start:] if not _is_comment(row)]


def _is_comment(row: Row) -> bool:
    # Spreadsheet errors such as #N/A and #DIV/0! are bad values, not comments.
    return row.cells[0].startswith("#") and not re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", row.cells[0])


def _parse_header(path: Path, header: Row, first_record: Row) -> _ColumnLayout:
    location = f"{path}, line {header.line_number}"
    names = header.cells
    if header.delimiter == " ":
        names = [name for name in names if name != "#"]
        if len(names) > len(first_record.cells):  # names of several words, as in `start time  end time`
            names = [name for name in names if _get_column_role(name) not in (None, "descriptive")]
    indices = defaultdict(list)
    for index, name in enumerate(names):
        indices[_get_column_role(name)].append(index)
    if indices["label"] and indices[None]:
        raise DataError(
            f"{location}: unknown column '{names[indices[None][0]]}'; remove it, as only onset, offset or duration, "
            "and label can be used"
        )
    end_role = "offset" if indices["offset"] else "duration"
    onset, end = indices["onset"][0], indices[end_role][0]
    return _ColumnLayout(
        onset=onset,
        end=end,
        end_is_duration=end_role == "duration",
        units_per_second=(_parse_unit(location, names[onset], "onset"), _parse_unit(location, names[end], end_role)),
        labels=tuple(indices["label"] or indices[None]),
        count=len(names),
        file=next(iter(indices["file"]), None),
        selection=next(iter(indices["selection"]), None),
    )


def _parse_unit(location: str, name: str, role: str) -> int:
    """Return the units per second of a time column."""
    match = re.fullmatch(COLUMN_PATTERNS[role], normalize_name(name))
    unit = (match and match["unit"]) or "s"
    if unit.startswith(("sample", "frame")):
        raise DataError(f"{location}: column '{name}' is not in seconds; convert it to seconds")
    return 1000 if unit.startswith("m") else 1


def _parse_interval(location: str, cells: list[str], columns: _ColumnLayout) -> tuple[float, float]:
    onset, end = parse_number(cells[columns.onset]), parse_number(cells[columns.end])
    if onset is None or end is None:
        raise DataError(
            f"{location}: expected onset and offset in seconds, found '{' '.join(cells).strip()}'; "
            "correct the line, or move the file if it is not an annotation"
        )
    onset, end = onset / columns.units_per_second[0], end / columns.units_per_second[1]
    return onset, onset + end if columns.end_is_duration else end


def _is_same_sound(annotation: Path, sound_file: str) -> bool:
    stem = PureWindowsPath(sound_file).stem.lower()
    return not stem or bool(_match_sound_name(annotation.stem.lower(), {stem: [sound_file]}))
