"""Resampling units. Clips from one source recording, or from one group that a dataset names, are not independent."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from ...scenes.common.types import Array, Ints
from ...scenes.dcase.frames import find_run_starts
from ...scenes.resampling_groups import RECORDING
from ..base import Statistics
from .bootstrap import MAX_UNIT_COUNT, SEED, BootstrapDesign, get_design

MIN_UNIT_COUNT = 5
"""Without strata, a slice with fewer resampling units has no bootstrap interval."""
JACKKNIFE_METHOD = "jackknife by clip"

ClipSelection = Array | slice
"""An index array, a mask or a slice of the test clips."""


@dataclass(frozen=True, eq=False)
class ResamplingUnits:
    """How the clips of a test set are resampled."""

    indices: Ints
    """For each clip, the index of its unit in `design`."""
    design: BootstrapDesign
    missing_interval_reason: str
    """Why an estimate can lack a bootstrap interval."""
    group: str = RECORDING
    """What a unit is, such as `room`."""

    @classmethod
    def from_labels(cls, labels: Iterable[Hashable], group: str = RECORDING) -> ResamplingUnits:
        """Create units without strata from each clip's label, such as its room.

        Beyond `MAX_UNIT_COUNT` labels, a unit is a random set of labels. That has the same variance, and bounds the
        time and memory of resampling.
        """
        numbers: dict[Hashable, int] = {}
        indices = np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)
        if len(numbers) > MAX_UNIT_COUNT:
            indices = np.random.default_rng(SEED).permutation(len(numbers))[indices] % MAX_UNIT_COUNT
        needed = "source recordings" if group == RECORDING else f"values of '{group}'"
        reason = f"too few clips or recordings ({MIN_UNIT_COUNT} {needed} are needed, with something to count)"
        return cls(indices, get_design((min(len(numbers), MAX_UNIT_COUNT),)), reason, group)

    def get_degrees_of_freedom(self, clips: ClipSelection = slice(None)) -> float:
        """Return the most degrees of freedom that a variance over `clips` can have; NaN if they are too few."""
        if self.design.is_stratified:
            return self.design.max_degrees_of_freedom if min(self.design.stratum_sizes) >= 2 else np.nan
        unit_count = len(np.unique(self.indices[clips]))
        return unit_count - 1 if unit_count >= MIN_UNIT_COUNT else np.nan

    def describe_method(self, *, has_repeats: bool = False) -> str:
        """Return the name of the method of the bootstrap intervals."""
        return f"bootstrap by {self.group}" + (", with seed variance" if has_repeats else "")


def sum_by_group(statistics: Statistics, group_indices: Array) -> Statistics:
    """Reduce arrays with one row per clip to one row per distinct value of `group_indices`, in ascending order."""
    order = np.argsort(group_indices, kind="stable")
    starts = find_run_starts(group_indices[order])
    return {name: np.add.reduceat(array[order], starts, dtype=float) for name, array in statistics.items()}
