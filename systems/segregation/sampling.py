"""Stratified sampling and weighting of training samples.

A sample's group (its stratum) combines its role with the number of active sources in its block.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...scenes.catalogue import MAX_SOURCES
from ...scenes.common.types import Bools, Floats

POSITIVE = 0
"""The role of the target's stream in a block that contains the class."""
NEGATIVE_PP = 1
"""The role of the other streams of such a block: the paper's pp, "positive present"."""
NEGATIVE_NPP = 2
"""The role of the streams of a block without the class: the paper's npp, "no positive present"."""
UNUSED = -1
"""The group of a sample that a detector ignores."""

Groups = NDArray[np.int8]
_ROLE_COUNT = 3
_GROUPS_PER_ROLE = MAX_SOURCES + 1


def encode_groups(roles: NDArray[np.integer], active_source_counts: NDArray[np.integer]) -> Groups:
    """Return the group of each sample. The arguments are broadcast against each other."""
    return np.asarray(roles * _GROUPS_PER_ROLE + active_source_counts, np.int8)


def is_positive(groups: Groups) -> Bools:
    """Return whether the role of each sample is `POSITIVE`."""
    return np.asarray(groups // _GROUPS_PER_ROLE == POSITIVE)


@njit(cache=True)
def select_balanced_samples(groups: Groups, sample_count: int) -> Bools:
    """Return a mask of up to `sample_count` samples, spread as evenly over the groups as their sizes allow.

    The first samples of each group are selected, so the caller shuffles `groups`.
    """
    sizes = np.zeros(_ROLE_COUNT * _GROUPS_PER_ROLE, np.int64)
    for group in groups:
        if group != UNUSED:
            sizes[group] += 1
    # Quotas are assigned from the smallest group up, so that larger groups absorb what smaller ones cannot fill.
    quotas = np.zeros_like(sizes)
    unassigned_count = sample_count
    for remaining_group_count in range(np.count_nonzero(sizes), 0, -1):
        smallest = np.argmin(np.where(sizes > 0, sizes, len(groups) + 1))
        quotas[smallest] = min(sizes[smallest], int(unassigned_count / remaining_group_count + 0.5))
        unassigned_count -= quotas[smallest]
        sizes[smallest] = 0
    is_selected = np.zeros(len(groups), np.bool_)
    for index, group in enumerate(groups):
        if group != UNUSED and quotas[group]:
            is_selected[index] = True
            quotas[group] -= 1
    return is_selected


def compute_sample_weights(groups: Groups) -> Floats:
    """Return weights that sum to 1 over the positives and over the negatives, divided equally among their groups."""
    unique_groups, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    positive = is_positive(unique_groups)
    group_counts = np.where(positive, positive.sum(), (~positive).sum())
    return np.asarray(1 / (sizes * group_counts))[inverse]
