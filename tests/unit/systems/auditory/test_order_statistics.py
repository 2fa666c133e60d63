import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.systems.auditory.order_statistics import compute_l_moments, compute_median_above, create_sorting_network


def test_l_moments_match_hand_computed_values():
    table = np.zeros((5, 16), np.float32)
    table[:, 0] = [0, 0, 10, 0, 0]
    table[:, 1] = 7
    moments = np.zeros((3, 3, 16), np.float32)
    compute_l_moments(table, create_sorting_network(5), np.zeros((5, 3, 16), np.float32), moments)
    assert moments[0, :, 0] == pytest.approx([2, 2, 1])
    assert moments[1, :, 0] == pytest.approx([0, 5, 0], abs=1e-6)  # the differences are 0, 10, -10, 0
    assert moments[0, :, 1].tolist() == [7, 0, 0]


@given(st.integers(2, 64).flatmap(lambda size: st.permutations(range(size))))
def test_sorting_network_sorts_any_permutation(permutation):
    values = list(permutation)
    for first, second in create_sorting_network(len(values)).tolist():
        values[first], values[second] = sorted((values[first], values[second]))
    assert values == list(range(len(values)))


@pytest.mark.parametrize("seed", range(20))
def test_median_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    values = (rng.random(64) ** 4).round(rng.integers(1, 6)).astype(np.float32)  # rounding creates ties
    assert compute_median_above(values, 0.01) == pytest.approx(np.median(values[values > np.float32(0.01)]), rel=1e-6)
    assert compute_median_above(values, 2.0) == 0
