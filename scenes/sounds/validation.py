"""Reject the columns, directories and files of a sound bank that would change its meaning if they were ignored."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from ..common.delimited_text import normalize_name
from ..common.errors import DataError, raise_if_errors

INDEX_ADVICE = (
    "list the sounds in {root}/index.csv with the columns file (relative path), label, and optionally fold "
    "(a number; the highest is tested) and group (the source recording), or name another table and its columns in "
    "`sounds`"
)
MAX_SCANNED_BYTES = 1_000_000

# The patterns apply to the output of `normalize_name`.
TRAINING_WORDS = r"train|training"
HELD_OUT_WORDS = r"test|testing|eval|evaluation|hold ?out|held ?out"
SPLIT_WORDS = rf"{TRAINING_WORDS}|{HELD_OUT_WORDS}|val|valid|validation|dev|devel|development|k?folds?|splits?|cv"
SPLIT_NAME = re.compile(rf"\b({SPLIT_WORDS})(set)?\b")
SPLIT_COLUMN = re.compile(rf"{SPLIT_NAME.pattern}|\b(subset|partition)s?\b|^(set|usage)$")
SPEAKER_OR_GROUP = re.compile(r"\b(group|speaker|talker|spk)s?(id)?\b")
GROUP_NAME = re.compile(
    rf"{SPEAKER_OR_GROUP.pattern}|\b(recording|rec|session|subject|participant|person|individual|patient|actor|take"
    r"|source|src|parent|uploader|user|username|video|youtube|yt|fs|freesound|site|location)s?(id)?\b"
)
UNSUPPORTED_COLUMN = re.compile(
    r"(onset|offset|start|begin|end|stop)( ?time)?( (s|sec|seconds|ms|samples?))?"
    r"|channel|weight|gain|exclude|excluded|include|ignore|skip|use|keep"
)
DESCRIPTIVE_COLUMN = re.compile(
    r"\b(notes?|comments?|remarks?|description|title|tags?|licen[cs]e|credits?|attribution|duration|length|seconds"
    r"|samples|frames|size|bytes|rate|samplerate|sr|channels|bits?|format|dataset|label|class|category|quality)\b"
)
UNSUPPORTED_AUDIO = {".m4a", ".aac", ".opus", ".wma", ".webm", ".mp4", ".caf", ".au", ".sph", ".w64", ".wv", ".aifc"}
METADATA_SUFFIXES = {".csv", ".tsv", ".txt", ".lst", ".list", ".flist", ".scp", ".json", ".jsonl", ".yaml", ".yml"}
SPREADSHEET_SUFFIXES = {".xls", ".xlsx", ".ods", ".parquet"}
DOCUMENTATION_FILE = re.compile(r"readme|licen[cs]e|credit|attribution|copyright|checksum|md5|sha\d", re.IGNORECASE)


def validate_index_columns(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    labels: Sequence[str],
    is_test: Sequence[bool] | None,
    has_group: bool,
    ignore_advice: str | None = None,
) -> None:
    """Reject any of the unread `columns` of an index that may define a split, folds or groups.

    `is_test` is None for an index without folds. `ignore_advice` says how to keep such a column.
    """
    errors = [
        f"{path}: column '{name}' {cause}. To keep it as a comment, {ignore_advice or f"rename it to '#{name}'"}"
        for name, values in columns.items()
        if not name.startswith("#") and any(values)
        if (cause := _diagnose_column(name, values, labels, is_test, has_group))
    ]
    raise_if_errors(errors, DataError)


def _diagnose_column(
    name: str, values: Sequence[str], labels: Sequence[str], is_test: Sequence[bool] | None, has_group: bool
) -> str | None:
    """Return why the extra column `name` cannot be ignored, or None if it can."""
    name = normalize_name(name)
    values = [value.lower() for value in values]
    if UNSUPPORTED_COLUMN.fullmatch(name):
        return "is not supported: every listed file is used whole, and its events are read from NAME.txt beside it"

    distinct_values = set(values) - {""}
    is_constant_per_class = len(set(zip(labels, values, strict=True))) == len(set(labels))
    is_shared = len(distinct_values) < sum(map(bool, values)) and not is_constant_per_class
    has_split_values = not is_constant_per_class and all(map(_is_split_name, distinct_values))
    if has_split_values or (SPLIT_COLUMN.search(name) and len(set(values)) > 1):
        if is_test is None:
            return (
                "looks like a split or fold; did you mean 'fold'? It takes integers, and the last quarter of the "
                "folds is tested: write 1, 2 or 3 for training files and 4 for test files"
            )
        if not _is_consistent_with_split(values, is_test):
            return "disagrees with column 'fold', of which the last quarter is tested; renumber the folds"
        return None

    if not is_shared:
        return None
    is_group = (SPEAKER_OR_GROUP if has_group else GROUP_NAME).search(name)
    if is_test is not None:
        if is_group and (value := _find_leaked_value(values, is_test)):
            return f"has '{value}' in both training and test folds; put each source recording in one fold"
    elif is_group or not (has_group or DESCRIPTIVE_COLUMN.search(name)):
        return "has values that several files share; if it names their source recording or talker, make it the 'group'"
    elif not DESCRIPTIVE_COLUMN.search(name) and all(re.fullmatch(r"\d\d?", value) for value in distinct_values):
        return "may hold folds; did you mean 'fold'?"
    return None


def _find_leaked_value(values: Sequence[str], is_test: Sequence[bool]) -> str | None:
    pairs = set(zip(values, is_test, strict=True))
    return min((value for value, is_tested in pairs if value and is_tested and (value, False) in pairs), default=None)


def _is_consistent_with_split(values: Sequence[str], is_test: Sequence[bool]) -> bool:
    return not _find_leaked_value(values, is_test) and not any(
        re.fullmatch(TRAINING_WORDS if is_tested else HELD_OUT_WORDS, value)
        for value, is_tested in zip(values, is_test, strict=True)
    )


def _is_split_name(name: str) -> bool:
    """Return true for `test`, `fold3` and `audio_train`, and false for `test_tone`."""
    remainder, count = SPLIT_NAME.subn("", normalize_name(name))
    return count > 0 and not re.sub(r"\b(\d+|set|data|audio|wavs?|sounds|clips|files)\b", "", remainder).strip()


def validate_split_directories(root: Path, sound_files: Iterable[str], labels: Collection[str] = ()) -> None:
    """Reject directories named as splits or folds in a bank without folds. `labels` are names known to be classes."""
    children = defaultdict(set)
    for directory in {PurePosixPath(file).parent for file in sound_files}:
        for depth, name in enumerate(directory.parts):
            if name not in labels:
                children[PurePosixPath(*directory.parts[:depth])].add(name)
    for parent, names in sorted(children.items()):
        words = {name: match[1] for name in names if (match := SPLIT_NAME.search(normalize_name(name)))}
        # `train` without a counterpart is a sound class.
        has_split = any(_is_split_name(name) and word != "train" for name, word in words.items())
        if len(names) > 1 and (has_split or len(set(words.values())) > 1):
            raise DataError(
                f"{root / parent}: the directories {_join_names(words)} look like splits or folds, not classes, and a "
                f"seeded split would mix them; {INDEX_ADVICE.format(root=root)}"
            )


def validate_class_directories(root: Path, sound_files: Collection[str]) -> None:
    """Reject layouts in which the top-level directories may not be the classes, or deeper ones may be recordings."""
    validate_split_directories(root, sound_files)
    paths = [PurePosixPath(file) for file in sound_files]
    advice = f"use one flat directory per class, or {INDEX_ADVICE.format(root=root)}"
    subdirectories = defaultdict(set)
    for path in paths:
        subdirectories[path.parts[0]].add(path.parts[1:-1])
    if unlabelled_names := [path.name for path in paths if len(path.parts) == 1]:
        raise DataError(f"{root}: sounds outside any class directory ({_join_names(unlabelled_names)}); {advice}")
    spellings: dict[str, str] = {}
    label_by_subdirectory: dict[tuple[str, ...], str] = {}
    for label, nested_paths in sorted(subdirectories.items()):
        other = spellings.setdefault(label.lower(), label)
        if other != label:
            raise DataError(f"{root}: the directories '{other}' and '{label}' differ only in letter case; merge them")
        if len(nested_paths) == 1:
            continue
        for parts in sorted(nested_paths - {()}):
            if label_by_subdirectory.setdefault(parts, label) != label or GROUP_NAME.search(
                normalize_name(" ".join(parts))
            ):
                raise DataError(
                    f"{root.joinpath(label, *parts)}: this subdirectory may be a class or a source recording; {advice}"
                )


def validate_other_files(root: Path, sound_files: Collection[str], other_files: Iterable[Path]) -> None:
    """Reject undecodable audio and metadata tables among `other_files`, in a bank without an index."""
    paths = [root / file for file in sound_files]
    sound_stems = {path.with_suffix("") for path in paths}
    names = {name for path in paths for name in (path.name, path.stem) if len(name) > 3}
    errors = []
    for path in sorted(other_files):
        suffix = path.suffix.lower()
        if suffix in UNSUPPORTED_AUDIO and path.with_suffix("") not in sound_stems:
            errors.append(f"{path}: {suffix} audio is not supported; convert it to WAV or FLAC, or remove it")
        elif not DOCUMENTATION_FILE.search(path.name) and (
            suffix in SPREADSHEET_SUFFIXES or (suffix in METADATA_SUFFIXES and _has_sound_names(path, names))
        ):
            errors.append(
                f"{path}: this table may assign classes, folds or groups, but only index.csv is read; "
                f"{INDEX_ADVICE.format(root=root)}, or move the table out of {root}"
            )
    raise_if_errors(errors, DataError)


def _has_sound_names(path: Path, names: set[str]) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_SCANNED_BYTES)
    cells = {cell.strip() for cell in re.split(r"""[\n\t,;|"'/\\]""", text)}
    return len(names & (cells | set(text.split()))) >= 2


def _join_names(names: Iterable[str], max_count: int = 4) -> str:
    sorted_names = sorted(names)
    return ", ".join(sorted_names[:max_count]) + (", ..." if len(sorted_names) > max_count else "")
