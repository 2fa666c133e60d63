"""The counts of each clip. Every DCASE metric is a function of their sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...scenes.common.types import Array
from ..base import CORRECTED, OFFICIAL, Statistics
from .editions import Edition

CLASS_AGNOSTIC_COUNTS = (
    "substitutions",
    "deletions",
    "insertions",
    "frames",
    "equal_frames",
    "blind_angle",
    "blind_pairs",
    "blind_predictions",
)
"""The counts that belong to no class."""


@dataclass(frozen=True)
class Counts:
    """The counts of both variants, shaped (clips, classes), or (clips, 1) for those in `CLASS_BLIND`."""

    edition: Edition
    names: tuple[str, ...]
    """The clip names."""
    official: Statistics
    corrected: Statistics

    def get_variant(self, variant: str) -> Statistics:
        """Return the counts of `variant`."""
        return {OFFICIAL: self.official, CORRECTED: self.corrected}[variant]

    def __getitem__(self, clips: Array) -> Counts:
        """Select clips by an index array or a mask."""
        names = tuple(self.names[index] for index in np.arange(len(self.names))[clips])
        return Counts(self.edition, names, select_clips(self.official, clips), select_clips(self.corrected, clips))


def select_clips(statistics: Statistics, clips: Array) -> Statistics:
    """Return the rows of `statistics` that an index array or a mask selects."""
    return {name: array[clips] for name, array in statistics.items()}


def group_clips_by_level(levels: Sequence[str | None]) -> dict[str, Array]:
    """Return the clip indices of each level, given each clip's level of a factor. Numbers are sorted by value."""
    level_array = np.array(levels, object)
    distinct_levels = sorted({level for level in levels if level}, key=lambda level: (len(level), level))
    return {level: np.flatnonzero(level_array == level) for level in distinct_levels}


def total(tally: Statistics, weights: Array | None = None) -> Statistics:
    """Sum the counts of one variant over clips.

    `weights` shaped (..., clips), such as bootstrap draws, give sums shaped (..., classes).
    """
    return {name: array.sum(axis=0) if weights is None else weights @ array for name, array in tally.items()}
