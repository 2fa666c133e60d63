import numpy as np
from numba import njit

from seldbench.systems import simd


@njit
def apply_log_and_exp(values, logarithms, exponentials):
    for index in range(0, len(values), simd.WIDTH):
        logarithm = simd.log(simd.load_vector(values, (index,)))
        simd.store_vector(logarithms, (index,), logarithm)
        simd.store_vector(exponentials, (index,), simd.exp(logarithm))


def test_log_and_exp_match_numpy():
    values = np.geomspace(1e-36, 1e36, 4096, dtype=np.float32)
    logarithms, exponentials = np.zeros((2, 4096), np.float32)
    apply_log_and_exp(values, logarithms, exponentials)
    np.testing.assert_allclose(logarithms, np.log(values.astype(float)), rtol=3e-7, atol=2e-7)
    np.testing.assert_allclose(exponentials, np.exp(logarithms.astype(float)), rtol=1e-5)
