"""Student's t against SciPy."""

import numpy as np
import pytest
from scipy import stats

from seldbench.metrics.uncertainty.student_t import compute_critical_value, compute_two_sided_p_value

DEGREES_OF_FREEDOM = np.array([1, 1.3, 2, 3, 7.5, 30, 99, 29_999, 199_999])


@pytest.mark.parametrize("significance", [0.9, 0.05, 1e-3, 1e-7])
def test_critical_value_equals_scipy(significance):
    expected = stats.t.isf(significance / 2, DEGREES_OF_FREEDOM)
    np.testing.assert_allclose(compute_critical_value(DEGREES_OF_FREEDOM, significance), expected, rtol=1e-11)


@pytest.mark.parametrize("t_statistic", [0, 1e-6, -0.5, 2, 9, 1e4, 1e18])
def test_p_value_equals_scipy(t_statistic):
    expected = 2 * stats.t.sf(abs(t_statistic), DEGREES_OF_FREEDOM)
    np.testing.assert_allclose(compute_two_sided_p_value(t_statistic, DEGREES_OF_FREEDOM), expected, 1e-8, 1e-300)


def test_unknown_degrees_of_freedom_give_nan():
    assert np.isnan(compute_critical_value([0, np.nan])).all()
    assert np.isnan(compute_two_sided_p_value(1, np.nan))
