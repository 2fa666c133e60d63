import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.systems.segregation.sampling import (
    NEGATIVE_NPP,
    NEGATIVE_PP,
    POSITIVE,
    UNUSED,
    compute_sample_weights,
    encode_groups,
    select_balanced_samples,
)


def create_groups(*specs):
    """Each spec is (role, active source count, sample count)."""
    roles, source_counts, sample_counts = np.array(specs).T
    return encode_groups(roles, source_counts).repeat(sample_counts)


def test_selection_redistributes_quota_of_small_group():
    groups = create_groups((POSITIVE, 2, 3), (NEGATIVE_PP, 2, 100), (NEGATIVE_NPP, 2, 40))
    groups = np.append(groups, np.int8(UNUSED))
    is_selected = select_balanced_samples(groups, 48)
    assert [group.sum() for group in np.split(is_selected, [3, 103, 143])] == [3, 22, 23, 0]
    assert select_balanced_samples(groups, 1000).sum() == 143


@given(st.lists(st.integers(UNUSED, 14), min_size=1, max_size=80), st.integers(0, 100))
def test_selection_is_within_limit_and_skips_unused_samples(values, sample_count):
    groups = np.array(values, np.int8)
    is_selected = select_balanced_samples(groups, sample_count)
    assert is_selected.sum() <= sample_count
    assert UNUSED not in groups[is_selected]
    assert np.array_equal(select_balanced_samples(groups, 15 * len(groups)), groups != UNUSED)


def test_pp_groups_have_three_eighths_of_negative_weight():
    groups = create_groups(
        *((POSITIVE, source_count, source_count) for source_count in (1, 2, 3, 4)),
        *((NEGATIVE_PP, source_count, 7) for source_count in (2, 3, 4)),
        *((NEGATIVE_NPP, source_count, 9) for source_count in range(5)),
    )
    weights = compute_sample_weights(groups)
    assert weights[0] == pytest.approx(0.25)
    assert [role_weights.sum() for role_weights in np.split(weights, [10, 31])] == pytest.approx([1, 3 / 8, 5 / 8])
