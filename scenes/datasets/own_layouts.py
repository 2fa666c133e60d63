"""List the clips of a user's own recordings, whose folds are directories, numbers in names, or cells of an index."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..common.errors import DataError, format_suggestion, raise_if_errors
from ..common.index_table import IndexRow, parse_integer, read_index_table
from ..dcase.formats import get_folds
from ..sounds.validation import validate_index_columns
from .directory_layout import list_files
from .recordings import AUDIO_SUFFIXES, ClipFiles
from .splits import SplitCatalogue

ANNOTATION_SUFFIXES = (".csv", ".tsv", ".parquet")
MAX_FACTOR_LEVELS = 30
"""An index column with more distinct values is a factor only if `factors` names it."""
_MAX_REPORTED_ERRORS = 5
_FOLD_COLUMNS = ("split", "fold")
_KNOWN_COLUMNS = ("file", "annotation", "group", *_FOLD_COLUMNS)
_RESULT_COLUMNS = ("system", "condition", "scene", "metric", "value", "official", "support", "reason", "weight", "all")
"""The names that a factor cannot have, since its column stands beside these in a run's tables."""


def list_own_clips(root: Path, catalogue: SplitCatalogue, test_folds: Collection[int]) -> list[ClipFiles]:
    """Return the clips under `root`. Those in `test_folds` keep the names of their files wherever these are unique."""
    if catalogue.index:
        clips = _read_index(root / catalogue.index, catalogue)
    elif catalogue.fold_names:
        clips = _list_split_directories(root, catalogue)
    else:
        clips = _list_numbered_folds(root)
    return sorted(_make_names_unique(root, clips, test_folds), key=lambda clip: clip.name)


def _list_split_directories(root: Path, catalogue: SplitCatalogue) -> list[ClipFiles]:
    clips = []
    for fold in sorted({fold for fold_split in catalogue.fold_splits for fold in fold_split.folds}):
        directory = root / Path(catalogue.fold_names.get(fold, str(fold))).expanduser()
        if not directory.is_dir():
            suggestion = format_suggestion(directory.name, [path.name for path in root.iterdir() if path.is_dir()])
            raise DataError(f"{directory}: this directory of `splits` does not exist; {suggestion}")
        clips += [ClipFiles(audio.stem, audio, labels, fold) for audio, labels in _pair_files(directory).items()]
    return clips


def _list_numbered_folds(root: Path) -> list[ClipFiles]:
    clips, errors = [], []
    for audio, labels in _pair_files(root).items():
        folds = set(get_folds(audio.relative_to(root.absolute()).with_suffix("").parts)) - {None}
        if len(folds) == 1:
            clips.append(ClipFiles(audio.stem, audio, labels, folds.pop() or 0))
        else:
            errors.append(
                f"{audio}: its name and directory must give one fold, as in fold1_NAME.wav or fold1/NAME.wav; "
                "otherwise name directories in `splits`, or list the clips in an `index`"
            )
    raise_if_errors(errors, DataError, max_count=_MAX_REPORTED_ERRORS)
    return clips


def _pair_files(directory: Path) -> dict[Path, Path]:
    """Map each audio file under `directory` to the annotation of its name: the one beside it, or else the only one."""
    audio_paths = list_files(directory, *AUDIO_SUFFIXES)
    if not audio_paths:
        raise DataError(f"{directory}: contains no WAV or FLAC files")
    annotations = _index_annotations(directory)
    pairs, errors = _find_annotations(audio_paths, annotations)
    errors += [
        f"{path}: has no audio file of the same name in {directory}; add it, or move the table out"
        for path in sorted({path for paths in annotations.values() for path in paths} - set(pairs.values()))
    ]
    raise_if_errors(errors, DataError, max_count=_MAX_REPORTED_ERRORS)
    return pairs


def _index_annotations(directory: Path) -> dict[str, list[Path]]:
    paths_by_stem = defaultdict(list)
    for path in list_files(directory, *ANNOTATION_SUFFIXES):
        paths_by_stem[path.stem].append(path)
    return paths_by_stem


def _find_annotations(
    audio_paths: Sequence[Path], annotations: Mapping[str, Sequence[Path]]
) -> tuple[dict[Path, Path], list[str]]:
    """Return the annotation of each audio file, and a message for each that has none or several."""
    stem_counts = Counter(path.stem for path in audio_paths)
    pairs, errors = {}, []
    for audio in audio_paths:
        namesakes = annotations.get(audio.stem, ())
        adjacent = [path for path in namesakes if path.parent == audio.parent]
        candidates = adjacent or (namesakes if stem_counts[audio.stem] == 1 else ())
        if len(candidates) == 1:
            pairs[audio] = candidates[0]
        elif candidates:
            errors.append(f"{audio}: has two annotation files, {candidates[0]} and {candidates[1]}; keep one")
        else:
            errors.append(f"{audio}: has no annotation {audio.stem}.csv; an empty file stands for a silent clip")
    return pairs, errors


def _read_index(path: Path, catalogue: SplitCatalogue) -> list[ClipFiles]:
    declared_columns = [*(catalogue.factors or ()), *catalogue.ignore_columns, catalogue.resample_by or "group"]
    rows = read_index_table(
        path, ["file"], [*_KNOWN_COLUMNS, *map(str.lower, declared_columns)], "name the column of audio paths `file`"
    )
    if not rows:
        raise DataError(f"{path}: lists no recordings")
    names = list(next(iter(rows.values())))
    fold_column = _select_fold_column(path, names, catalogue)
    folds = _parse_folds(path, rows, fold_column, catalogue)
    audio_paths = _resolve_files(path, rows, "file")
    if "annotation" in names:
        annotation_paths = _resolve_files(path, rows, "annotation")
    else:
        pairs, errors = _find_annotations(audio_paths, _index_annotations(path.parent))
        raise_if_errors(errors, DataError, max_count=_MAX_REPORTED_ERRORS)
        annotation_paths = [pairs[audio] for audio in audio_paths]

    columns = {name: [row[name] for row in rows.values()] for name in names}
    factors = _select_factors(path, columns, catalogue)
    read_columns = {"file", "annotation", "group", fold_column, *map(str.lower, declared_columns)}
    unread_columns = {name: cells for name, cells in columns.items() if name not in read_columns}
    for fold_split in catalogue.fold_splits:
        is_test = [fold in fold_split.test for fold in folds]
        advice = "list it in `factors` or `ignore_columns`"
        validate_index_columns(path, unread_columns, [""] * len(rows), is_test, "group" in names, advice)
    return [
        ClipFiles(
            audio.stem,
            audio,
            labels,
            fold,
            row.get("group", "").lower(),
            {_get_factor_name(name): row[name] for name in factors},
        )
        for audio, labels, fold, row in zip(audio_paths, annotation_paths, folds, rows.values(), strict=True)
    ]


def _select_fold_column(path: Path, names: Sequence[str], catalogue: SplitCatalogue) -> str:
    """Of an index with both columns, `splits` refers to `split` by names and to `fold` by numbers."""
    preferred_columns = _FOLD_COLUMNS if catalogue.fold_names else _FOLD_COLUMNS[::-1]
    if column := next((name for name in preferred_columns if name in names), None):
        return column
    raise DataError(f"{path}: has no column `split` or `fold`, to which `splits` refers; got {', '.join(names)}")


def _parse_folds(path: Path, rows: Mapping[int, IndexRow], column: str, catalogue: SplitCatalogue) -> list[int]:
    listed_folds = {fold for fold_split in catalogue.fold_splits for fold in fold_split.folds}
    fold_by_name = {catalogue.fold_names.get(fold, str(fold)).lower(): fold for fold in sorted(listed_folds)}
    has_policy = "unlisted_folds" in catalogue.model_fields_set
    folds, errors = [], []
    for line_number, row in rows.items():
        number = parse_integer(row[column])
        name = row[column].lower() if number is None else str(number)
        if name not in fold_by_name and not (name and has_policy):
            errors.append(
                f"{path}, line {line_number}: `splits` has no {column} '{row[column]}'; "
                f"{format_suggestion(name, fold_by_name)} (`unlisted_folds: skip` leaves such clips out)"
            )
        folds.append(fold_by_name.get(name, max(listed_folds) + 1))
    raise_if_errors(errors, DataError, max_count=_MAX_REPORTED_ERRORS)
    return folds


def _resolve_files(path: Path, rows: Mapping[int, IndexRow], column: str) -> list[Path]:
    """Return the paths in `column`, which must exist and, for audio, be distinct."""
    first_lines: dict[Path, int] = {}
    files, errors = [], []
    for line_number, row in rows.items():
        file = path.parent.absolute() / row[column].replace("\\", "/")
        files.append(file)
        if not file.is_file():
            errors.append(f"{path}, line {line_number}: {column} {file} is missing")
        elif column == "file" and first_lines.setdefault(file, line_number) != line_number:
            errors.append(f"{path}, line {line_number}: {row[column]} is also in line {first_lines[file]}; keep one")
    raise_if_errors(errors, DataError, max_count=_MAX_REPORTED_ERRORS)
    return files


def _select_factors(path: Path, columns: Mapping[str, Sequence[str]], catalogue: SplitCatalogue) -> list[str]:
    """Return the declared factors or, by default, every other column in which a few values recur."""
    group_column = (catalogue.resample_by or "group").lower()
    if catalogue.factors is None:
        excluded = {*_KNOWN_COLUMNS, *map(str.lower, catalogue.ignore_columns)}
        factors = [
            name
            for name, cells in columns.items()
            if name not in excluded and not name.startswith("#")
            if 1 < len(set(cells)) <= min(MAX_FACTOR_LEVELS, len(cells) // 2)
        ]
    else:
        factors = [name.lower() for name in catalogue.factors]
        errors = [
            f"{path}: has no column '{name}', which `factors` names; {format_suggestion(name, columns)}"
            for name in factors
            if name not in columns
        ]
        raise_if_errors(errors, DataError)
    if group_column in columns and group_column not in ("group", *factors):
        factors.append(group_column)
    return factors


def _get_factor_name(column: str) -> str:
    name = column.lower()
    return f"clip_{name}" if name in _RESULT_COLUMNS else name


def _make_names_unique(root: Path, clips: Sequence[ClipFiles], test_folds: Collection[int]) -> list[ClipFiles]:
    """Prefix a name that recurs with its directories. A test clip's name is compared only with those of test clips."""
    counts = Counter(clip.name for clip in clips)
    test_counts = Counter(clip.name for clip in clips if clip.fold in test_folds)
    unique_clips: dict[str, ClipFiles] = {}
    for clip in clips:
        name = clip.name
        if (test_counts if clip.fold in test_folds else counts)[name] > 1:
            name = "_".join(clip.audio.with_suffix("").relative_to(root.absolute(), walk_up=True).parts).lstrip("._")
        if name in unique_clips:
            raise DataError(f"{unique_clips[name].audio} and {clip.audio} have the same clip name; keep one")
        unique_clips[name] = replace(clip, name=name)
    return list(unique_clips.values())
