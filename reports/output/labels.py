"""Shorten labels, and keep them distinct."""

# ruff: noqa: RUF071

from collections.abc import Sequence
from os.path import abspath, commonprefix
from pathlib import Path


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def shorten_labels(labels: Sequence[str], max_length: int) -> list[str]:
    """Return labels of at most `max_length` characters, which are distinct if `labels` are.

    A long label loses its end if that keeps them distinct, and otherwise what it shares with the other long labels.
    Labels that are equal even then get their numbers, starting at 1.
    """
    shortened = [truncate_text(label, max_length) for label in labels]
    if len(set(shortened)) == len(set(labels)):
        return shortened
    long_labels = [label for label in labels if len(label) > max_length]
    suffix_length = len(commonprefix([label[::-1] for label in long_labels]))
    end = max(map(len, long_labels)) - suffix_length
    start = min(len(commonprefix(long_labels)), end - max_length + 1 + bool(suffix_length))
    if start > 0:
        shortened = [truncate_text("…" + one[start:], max_length) if one in long_labels else one for one in labels]
    if len(set(shortened)) == len(set(labels)):
        return shortened
    return [truncate_text(f"{number}. {label}", max_length) for number, label in enumerate(shortened, 1)]


def shorten_paths(paths: Sequence[Path]) -> list[str]:
    """Return the last components of each path: as few as no other of `paths` ends with."""
    all_parts = [Path(abspath(path)).parts for path in paths]  # noqa: PTH100  a symbolic link keeps its name
    names = []
    for parts in all_parts:
        depth = 1
        while any(other != parts and other[-depth:] == parts[-depth:] for other in all_parts):
            depth += 1
        names.append(str(Path(*parts[-depth:])))
    return names
