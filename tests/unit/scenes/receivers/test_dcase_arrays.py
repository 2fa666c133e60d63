import numpy as np
import pytest
from scipy.signal import csd
from scipy.special import eval_legendre, spherical_jn, spherical_yn

from seldbench.scenes.geometry import compute_unit_vector
from seldbench.scenes.receivers.dcase_arrays import MidSideStereo, TetrahedralArray

CAPSULES = np.array([compute_unit_vector(*angles) for angles in [(45, 35), (-45, -35), (135, -35), (-135, 35)]])


def simulate_plane_waves(frequency, directions):
    """Return capsules x directions: the pressure on a rigid sphere of radius 4.2 cm."""
    kr = 2 * np.pi * frequency * 0.042 / 343
    return sum(
        1j**order
        * (2 * order + 1)
        * eval_legendre(order, CAPSULES @ directions)
        / (spherical_jn(order, kr, True) - 1j * spherical_yn(order, kr, True))
        for order in range(25)
    )


@pytest.mark.parametrize("sample_rate", [24_000, 48_000])
def test_array_noise_has_coherence_of_random_plane_waves(sample_rate):
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((3, 4000))
    directions /= np.linalg.norm(directions, axis=0)
    noise = TetrahedralArray(sample_rate).generate_diffuse_noise(400_000, rng)
    assert noise.shape == (4, 400_000)
    assert noise.var(axis=1) == pytest.approx([0.25] * 4, rel=0.02)
    frequencies, spectra = csd(noise[0], noise, sample_rate, nperseg=sample_rate // 125)
    for frequency in (250, 750, 1500, 3000, 8000):
        pressures = simulate_plane_waves(frequency, directions)
        expected = (pressures @ pressures[0].conj()).real
        actual = spectra[:, np.abs(frequencies - frequency).argmin()].real
        assert actual / actual[0] == pytest.approx(expected / expected[0], abs=0.06)


def test_stereo_noise_has_covariance_of_opposed_cardioids():
    """The power of W + Y is 4/3, and its covariance with W - Y is 2/3."""
    noise = MidSideStereo().generate_diffuse_noise(100_000, np.random.default_rng(0))
    assert np.cov(noise) == pytest.approx(np.array([[0.5, 0.25], [0.25, 0.5]]), abs=0.01)
