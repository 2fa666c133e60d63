"""Derive the class list from event tables, for scoring without an edition."""

from collections.abc import Collection, Sequence

from ..common.errors import ConfigError
from .classes import parse_classes
from .column_inference import apply_headings, drop_columns, map_column_names
from .file_discovery import Source, load_tables
from .formats import FORMATS, SCENE_EDITION, Role
from .table import convert_to_float
from .validation import normalize_class_name


def read_event_labels(
    source: Source, role: Role, columns: Sequence[str] | None, ignore_columns: Collection[str]
) -> set[str]:
    """Return the distinct cells of the class column of `source`.

    Raises:
        ConfigError: If a table has frames, whose duration and layout only an edition defines.
    """
    labels = set()
    for table in load_tables(source, role).tables:
        table = drop_columns(apply_headings(table, columns), ignore_columns)
        named_columns, _ = map_column_names(table, FORMATS[SCENE_EDITION].get_layouts(role))
        if "frame" in named_columns:
            raise ConfigError(
                f"{table.locate(0)}: a table of frames needs --edition YEAR, which defines its frame rate and its "
                "layout; only tables of events, with onset and offset, are scored without one"
            )
        if "label" in named_columns:
            labels |= {str(cell).strip() for cell in named_columns["label"]}
    return labels


def derive_classes(labels: Collection[str]) -> tuple[str, ...] | None:
    """Return the sorted names among `labels`, or the indices up to the largest if all are numbers. None if empty."""
    names = sorted(label for label in labels if label and convert_to_float(label) is None)
    if names:
        return parse_classes(list({normalize_class_name(name): name for name in names}.values()))
    indices = [int(float(label)) for label in labels if label.removesuffix(".0").isdecimal()]
    return parse_classes(max(indices) + 1) if indices else None
