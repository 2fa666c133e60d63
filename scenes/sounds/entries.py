"""One sound file of a bank, and the rules by which folds divide a bank into training and test sounds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..common.hashing import compute_fingerprint

GENERAL_CLASS = "general"
"""The class of sounds that contain no target event."""
DEFAULT_FOLD_COUNT = 4
"""The number of folds of a bank that defines none."""


@dataclass(frozen=True)
class IndexEntry:
    """One sound file of a bank."""

    file: str
    """The POSIX path relative to the bank's root."""
    original_label: str
    """The label or directory name as given. NIGENS has two kinds in one class."""
    label: str
    fold: int | None = None
    group: str = ""
    """The source recording or talker. All files of a group are in one split."""
    content_hash: str = ""
    """The digest of the file."""


def select_test_folds(folds: Iterable[int]) -> set[int]:
    """Return the last quarter of `folds`, rounded down but at least one."""
    sorted_folds = sorted(set(folds))
    return set(sorted_folds[-max(1, len(sorted_folds) // 4) :])


def assign_folds[Entry: IndexEntry](
    entries: Sequence[Entry], seed: int, folds: Sequence[int] = range(1, DEFAULT_FOLD_COUNT + 1)
) -> list[Entry]:
    """Assign each class's groups to `folds` round-robin, in a seeded order that starts with the last (test) fold."""
    fold_by_group: dict[str, int] = {}
    group_counts: dict[str, int] = defaultdict(int)
    for entry in sorted(entries, key=lambda entry: compute_fingerprint(seed, entry.group)):
        if entry.group not in fold_by_group:
            fold_by_group[entry.group] = folds[(group_counts[entry.label] - 1) % len(folds)]
            group_counts[entry.label] += 1
    return [replace(entry, fold=fold_by_group[entry.group]) for entry in entries]
