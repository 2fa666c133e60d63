"""Student's t distribution. Importing SciPy for it would take longer than scoring 100 files.

With t = sqrt(degrees_of_freedom) sinh(u), the density of u is proportional to cosh(u)^-degrees_of_freedom. That is
smooth and falls at least exponentially, so one quadrature rule serves all degrees of freedom.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ...scenes.common.types import Floats

_LOG_DENSITY_RANGE = 36
"""The integral of a tail ends where the logarithm of the density has fallen by this much."""
_MAX_NEWTON_STEP_COUNT = 30


def compute_two_sided_p_value(t_statistic: ArrayLike, degrees_of_freedom: ArrayLike) -> Floats:
    """Return the probability that |t| exceeds |`t_statistic`|. It is NaN below 1 degree of freedom."""
    freedom = _mask_invalid(degrees_of_freedom)
    start = np.arcsinh(np.abs(t_statistic) / np.sqrt(freedom))
    p_value: Floats = np.minimum(np.exp(_compute_log_tail(start, freedom) - _compute_log_tail(0.0, freedom)), 1)
    return p_value


def compute_critical_value(degrees_of_freedom: ArrayLike, significance: float = 0.05) -> Floats:
    """Return the value that |t| exceeds with the probability `significance`, or NaN below 1 degree of freedom."""
    freedom, indices = np.unique(_mask_invalid(degrees_of_freedom), return_inverse=True)
    target = np.log(significance) + _compute_log_tail(0.0, freedom)
    start = np.arcsinh(2 / np.sqrt(freedom))
    for _ in range(_MAX_NEWTON_STEP_COUNT):  # the logarithm of the tail is concave, so Newton's method converges
        log_tail = _compute_log_tail(start, freedom)
        step = (log_tail - target) * np.exp(log_tail + freedom * _compute_log_cosh(start))
        start += step
        if not (abs(step) > 1e-7 * start).any():
            break
    critical_value: Floats = (np.sqrt(freedom) * np.sinh(start))[indices]
    return critical_value


def _mask_invalid(degrees_of_freedom: ArrayLike) -> Floats:
    freedom = np.asarray(degrees_of_freedom, float)
    return np.where(freedom >= 1, freedom, np.nan)


def _compute_log_tail(start: Floats | float, freedom: Floats) -> Floats:
    """Return the logarithm of the integral of cosh(u)^-freedom from `start` to infinity."""
    nodes, weights = _get_quadrature_rule()
    log_cosh = _compute_log_cosh(np.asarray(start))
    length = np.arccosh(np.exp(log_cosh + _LOG_DENSITY_RANGE / freedom)) - start
    points = np.asarray(start)[..., None] + length[..., None] * nodes
    densities = np.exp(freedom[..., None] * (log_cosh[..., None] - _compute_log_cosh(points)))
    log_tail: Floats = np.log(length * (densities @ weights)) - freedom * log_cosh
    return log_tail


def _compute_log_cosh(values: Floats) -> Floats:
    log_cosh: Floats = np.log1p(np.sinh(values) ** 2) / 2
    return log_cosh


@cache
def _get_quadrature_rule() -> tuple[Floats, Floats]:
    """Return Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(48)
    return (nodes + 1) / 2, weights / 2
