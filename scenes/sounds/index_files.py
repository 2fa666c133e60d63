"""List the sounds of a bank from index tables, whose columns a benchmark file can name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from ..common.delimited_text import normalize_name
from ..common.errors import DataError, format_suggestion, raise_if_errors
from ..common.index_table import IndexRow, parse_integer, read_index_table
from ..common.yaml_config import OneOrMore, Schema
from .entries import DEFAULT_FOLD_COUNT, GENERAL_CLASS, IndexEntry, assign_folds, select_test_folds
from .validation import HELD_OUT_WORDS, INDEX_ADVICE, SPLIT_WORDS, validate_index_columns, validate_split_directories

TABLE_COLUMN = "table"
"""A column that every row has: the name of its index table, without directory and suffix."""
_TEMPLATE_FIELD = re.compile(r"\{([^{}]+)\}")

Text = Annotated[str, Field(min_length=1)]


class SoundsConfig(Schema):
    """A directory of isolated sounds, or index tables that list them. Column names ignore letter case."""

    shorthand = "directory"

    directory: Text | None = None
    """The root of the tables and the sounds, or the name of a fetched dataset. By default, the directory of the first
    table."""
    index: OneOrMore[Text] = []
    """Delimited text files, relative to `directory`. By default its `index.csv`, if there is one. Each row also has the
    column `table`: its file's name without the suffix."""
    file: Text = "file"
    """The column of the path, or a template of the path with columns in braces."""
    label: Text = "label"
    """The column of the class."""
    label_separator: Text | None = None
    """The text that divides a cell into several labels. A sound is used if exactly one of them is in `classes`."""
    fold: Text | None = None
    """The column of fold numbers. By default `fold`, if there is one."""
    split: Text | None = None
    """Instead of `fold`, a column of names. `test` and `eval` are tested; `train`, `val` and `dev` are trained on."""
    group: Text | None = None
    """The column of the source recording. By default `group`, if there is one."""
    ignore_columns: OneOrMore[Text] = []
    """Columns to skip, which would otherwise be rejected."""
    classes: OneOrMore[Text] = []
    """The classes to use. By default, all."""
    other_classes: Literal["skip", "general"] = "skip"
    """Whether a sound with none of `classes` is skipped, or joins the class `general`."""
    skip_invalid: bool = False
    """Whether to leave out silent, unreadable and out-of-band sounds, and training sounds that share a recording with a
    test sound. The run's description counts them."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if not (self.directory or self.index):
            raise ValueError("give `directory`, `index` or both")
        if not self.index and (keys := sorted(self.model_fields_set - {"directory", "index", "skip_invalid"})):
            raise ValueError(f"`{keys[0]}` applies to an index table; name it with `index`")
        if self.fold and self.split:
            raise ValueError("give `fold` (numbers) or `split` (names such as train and test), not both")
        if self.label_separator and not self.classes:
            raise ValueError("`label_separator` needs `classes`, since a sound has only one class")
        return self

    @property
    def file_template(self) -> str:
        return self.file if _TEMPLATE_FIELD.search(self.file) else f"{{{self.file}}}"

    @property
    def named_columns(self) -> list[str]:
        """The lower-case columns that every table must have."""
        names = [*_TEMPLATE_FIELD.findall(self.file_template), self.label, self.fold, self.split, self.group]
        return list(dict.fromkeys(name.lower() for name in names if name and name.lower() != TABLE_COLUMN))


class _Row(NamedTuple):
    location: str
    """The file and the line, for error messages."""
    cells: IndexRow


def read_index_files(root: Path, paths: Sequence[Path], config: SoundsConfig) -> list[IndexEntry]:
    """Return the sounds that the tables at `paths` list. Their files are relative to `root`."""
    advice = "name its columns in `sounds`" if config.index else INDEX_ADVICE.format(root=root)
    optional_columns = ["fold", "group", TABLE_COLUMN, *map(str.lower, config.ignore_columns)]
    rows = [
        _Row(f"{path}, line {line_number}", {TABLE_COLUMN: path.stem} | cells)
        for path in paths
        for line_number, cells in read_index_table(path, config.named_columns, optional_columns, advice).items()
    ]
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    fold_column = (config.fold or "fold").lower() if not config.split and (config.fold or "fold" in names) else None
    group_column = (config.group or "group").lower()
    labelled_rows = _select_classes(paths[0], rows, config)
    entries = _create_entries(root, labelled_rows, config.file_template, fold_column, group_column)
    if not entries:
        return []
    rows = [row for row, _ in labelled_rows]
    if config.split:
        entries = _assign_split_folds(entries, rows, config.split.lower())

    read_columns = {*config.named_columns, *map(str.lower, config.ignore_columns), fold_column, group_column}
    other_columns = {
        name: [row.cells.get(name, "") for row in rows]
        for name in names
        if name not in read_columns and not (name == TABLE_COLUMN and config.split)
    }
    labels = [entry.label for entry in entries]
    test_folds = select_test_folds(entry.fold or 0 for entry in entries)
    is_test = None if entries[0].fold is None else [entry.fold in test_folds for entry in entries]
    ignore_advice = "list it in `ignore_columns`" if config.index else None
    validate_index_columns(paths[0], other_columns, labels, is_test, group_column in names, ignore_advice)
    if is_test is None:
        validate_split_directories(root, [entry.file for entry in entries], set(labels))
    return entries


def _select_classes(path: Path, rows: Sequence[_Row], config: SoundsConfig) -> list[tuple[_Row, str]]:
    """Return the rows that are used, each with its class. A sound with several of `classes` is not used."""
    cells = [row.cells[config.label.lower()] for row in rows]
    if not config.classes:
        return list(zip(rows, cells, strict=True))
    separator = config.label_separator
    label_lists = [[label.strip() for label in cell.split(separator)] if separator else [cell] for cell in cells]
    spellings = {label.lower(): label for labels in label_lists for label in labels}
    errors = [
        f"{path}: no sound has the class '{name}' of `classes`; {format_suggestion(name, spellings.values())}"
        for name in config.classes
        if name.lower() not in spellings
    ]
    raise_if_errors(errors, DataError)
    classes = {name.lower(): name for name in config.classes}
    labelled_rows = []
    for row, labels in zip(rows, label_lists, strict=True):
        matches = classes.keys() & set(map(str.lower, labels))
        if len(matches) == 1:
            labelled_rows.append((row, classes[matches.pop()]))
        elif not matches and config.other_classes == "general":
            labelled_rows.append((row, GENERAL_CLASS))
    return labelled_rows


def _create_entries(
    root: Path, labelled_rows: Sequence[tuple[_Row, str]], template: str, fold_column: str | None, group_column: str
) -> list[IndexEntry]:
    entries: dict[str, IndexEntry] = {}
    # Labels and groups are case-insensitive, and keep their first spelling.
    label_spellings = {GENERAL_CLASS: GENERAL_CLASS}
    group_spellings: dict[str, str] = {}
    errors = []
    for (location, cells), label in labelled_rows:
        file = _fill_template(template, cells).replace("\\", "/")
        label = label_spellings.setdefault(label.lower(), label)
        fold_cell = cells.get(fold_column, "") if fold_column else ""
        if not (file and label):
            cause = "file or label is empty"
        elif re.search(r"[\x00-\x1f]", file + label):
            cause = "file or label contains a control character"
        elif fold_column and parse_integer(fold_cell) is None:
            cause = f"fold '{fold_cell}' is not an integer; name a column of split names with `split` in `sounds`"
        elif file in entries:
            cause = f"{file} is listed twice"
        elif not (root / file).is_file():
            cause = f"{root / file} is missing"
        else:
            group = cells.get(group_column, "")
            group = group_spellings.setdefault(group.lower(), group)
            entries[file] = IndexEntry(file, label, label, parse_integer(fold_cell), group)
            continue
        errors.append(f"{location}: {cause}")
    raise_if_errors(errors, DataError)
    return list(entries.values())


def _fill_template(template: str, cells: IndexRow) -> str:
    return _TEMPLATE_FIELD.sub(lambda match: cells[match[1].lower()], template)


def _assign_split_folds(entries: Sequence[IndexEntry], rows: Sequence[_Row], column: str) -> list[IndexEntry]:
    """Put the test sounds in the last fold, and divide the others among the training folds."""
    splits = [normalize_name(row.cells[column]) for row in rows]
    errors = [
        f"{row.location}: split '{row.cells[column]}' is not train, validation, dev, test or eval"
        for row, split in zip(rows, splits, strict=True)
        if not re.fullmatch(SPLIT_WORDS, split)
    ]
    raise_if_errors(errors, DataError, max_count=5)
    test_splits = {split for split in splits if re.fullmatch(HELD_OUT_WORDS, split)}
    if not test_splits:
        raise DataError(f"{rows[0].location}: column '{column}' has no split named test or eval; add the test sounds")
    test_entries = [entry for entry, split in zip(entries, splits, strict=True) if split in test_splits]
    training_entries = [entry for entry, split in zip(entries, splits, strict=True) if split not in test_splits]
    grouped_entries = [replace(entry, group=entry.group or entry.file) for entry in training_entries]
    folds = {entry.file: entry.fold for entry in assign_folds(grouped_entries, 0, range(1, DEFAULT_FOLD_COUNT))}
    folds |= {entry.file: DEFAULT_FOLD_COUNT for entry in test_entries}
    return [replace(entry, fold=folds[entry.file]) for entry in entries]
