"""The pressure on a rigid sphere in a plane wave, as a series of Legendre polynomials."""

import numpy as np
import scipy
from numpy.polynomial.legendre import legvander

from ..common.types import Array, Floats
from ..rooms import SPEED_OF_SOUND


def compute_mode_strengths(frequencies: Floats, radius: float) -> Array:
    """Return orders x `frequencies` (Hz): the complex coefficients of P_n(cos a) for a sphere of `radius` metres.

    Their sum is the pressure at the angle a from the source, relative to the free-field pressure at the centre.
    """
    # kr is the wave number times the radius. The series diverges numerically at 0, but has a limit there.
    kr = np.maximum(2 * np.pi * frequencies * radius / SPEED_OF_SOUND, 1e-2)
    strengths = np.zeros((int(kr.max()) + 10, len(kr)), complex)
    for order, row in enumerate(strengths):
        is_significant = kr > (order - 10) / 2  # elsewhere the term is negligible, and would overflow
        argument = kr[is_significant]
        bessel_derivative = scipy.special.spherical_jn(order, argument, derivative=True)
        hankel_derivative = bessel_derivative - 1j * scipy.special.spherical_yn(order, argument, derivative=True)
        row[is_significant] = 1j ** (order - 1) * (2 * order + 1) / (argument**2 * hankel_derivative)
    return strengths


def compute_diffuse_cross_spectra(frequencies: Floats, radius: float, cosines: Floats) -> Floats:
    """Return the cross-power in a diffuse field of points whose angles have `cosines`. The last axis is frequency."""
    strengths = compute_mode_strengths(frequencies, radius)
    mode_powers = np.abs(strengths) ** 2 / (2 * np.arange(len(strengths))[:, None] + 1)
    return np.asarray(legvander(cosines, len(strengths) - 1) @ mode_powers)
