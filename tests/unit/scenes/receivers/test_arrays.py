from itertools import combinations

import numpy as np
import pytest
from pydantic import ValidationError
from receiver_cases import OPEN_ARRAY, compute_transfer_function, create_receiver, to_vector
from scipy.signal import csd, welch

from seldbench.scenes.receivers.array_geometry import DCASE_ARRAY, MicrophoneArray

SPHERE_TABLE = {
    100: [(0.00, 6.6), (-0.01, 0.0), (0.00, -6.6)],
    1000: [(2.05, 64.7), (-0.41, 5.4), (0.38, -67.1)],
    4000: [(5.05, -170.6), (1.47, 8.7), (1.23, 76.8)],
    8000: [(5.63, 0.8), (2.23, 5.4), (1.04, 148.4)],
    12000: [(5.80, 174.7), (2.37, 5.3), (0.53, -137.6)],
}
"""By frequency in Hz: dB and degrees of phase on a rigid sphere of 42 mm, at 0°, 90° and 180° from the source."""


def measure_coherence(noise, first, second, sample_rate):
    frequencies, cross_power = csd(noise[first], noise[second], sample_rate, nperseg=128, detrend=False)
    power = welch(noise[[first, second]], sample_rate, nperseg=128, detrend=False)[1]
    return frequencies, cross_power / np.sqrt(power.prod(axis=0))


@pytest.mark.parametrize("sample_rate", [8000, 24_000, 44_100, 48_000])
def test_rigid_sphere_matches_independent_table(sample_rate):
    receiver = create_receiver("mic", sample_rate=sample_rate)
    frequencies = np.array([frequency for frequency in SPHERE_TABLE if frequency < 0.45 * sample_rate])
    responses = np.array([receiver.response(*direction)[0] for direction in [(45, 35), (135, 0), (-135, -35)]])
    spectra = compute_transfer_function(responses, frequencies, sample_rate)
    spectra *= np.exp(2j * np.pi * frequencies * receiver.latency / sample_rate)
    expected_db, expected_phase = np.array([SPHERE_TABLE[frequency] for frequency in frequencies]).T
    assert 20 * np.log10(np.abs(spectra)) == pytest.approx(expected_db, abs=0.02)
    assert np.abs(np.angle(spectra * np.exp(-1j * np.radians(expected_phase)), deg=True)).max() < 0.2


@pytest.mark.parametrize("sample_rate", [8000, 22_050, 48_000])
def test_open_array_delays_and_gains_match_geometry(sample_rate):
    receiver = create_receiver("mic", sample_rate=sample_rate, array=OPEN_ARRAY)
    frequencies = np.linspace(100, 0.42 * sample_rate, 9)
    for azimuth, elevation, distance in np.random.default_rng(0).uniform([-180, -90, 0.5], [180, 90, 9], (20, 3)):
        lengths = np.linalg.norm(distance * to_vector(azimuth, elevation) - OPEN_ARRAY.positions, axis=1)[:, None]
        expected = lengths[0] / lengths * np.exp(-2j * np.pi * frequencies * (lengths - lengths[0]) / 343)
        spectra = compute_transfer_function(receiver.response(azimuth, elevation, distance), frequencies, sample_rate)
        assert spectra / spectra[0] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("array", [OPEN_ARRAY, DCASE_ARRAY])
def test_tabulated_filters_match_exact_ones(array):
    receiver = create_receiver("mic", array=array)
    positions = np.random.default_rng(0).uniform([-180, -90, 0.3], [180, 90, 9], (50, 3))
    tabulated = receiver.compute_path_responses(to_vector(*positions.T[:2]) * positions[:, 2:])
    assert np.abs(tabulated - receiver.compute_early_responses(positions)).max() < 0.02


def test_open_array_noise_has_sinc_coherence():
    noise = create_receiver("mic", array=OPEN_ARRAY).generate_diffuse_noise(300_000, np.random.default_rng(0))
    assert noise.var(axis=1) == pytest.approx([1 / 3] * 3, rel=0.02)
    for first, second in combinations(range(3), 2):
        frequencies, coherence = measure_coherence(noise, first, second, 24_000)
        spacing = np.linalg.norm(np.subtract(OPEN_ARRAY.positions[first], OPEN_ARRAY.positions[second]))
        assert coherence == pytest.approx(np.sinc(2 * frequencies * spacing / 343), abs=0.05)


def test_sphere_noise_has_coherence_of_random_plane_waves():
    receiver, rng = create_receiver("mic"), np.random.default_rng(0)
    noise = receiver.generate_diffuse_noise(300_000, rng)
    assert noise.var(axis=1).sum() == pytest.approx(1, rel=0.02)
    positions = np.c_[rng.uniform(-180, 180, 5000), np.degrees(np.arcsin(rng.uniform(-1, 1, 5000))), np.ones(5000)]
    spectra = np.fft.rfft(receiver.compute_early_responses(positions), 128)
    power = np.square(np.abs(spectra)).mean(axis=0)
    for first, second in [(0, 1), (1, 2)]:
        expected = (spectra[:, first] * spectra[:, second].conj()).mean(axis=0) / np.sqrt(power[first] * power[second])
        assert measure_coherence(noise, first, second, 24_000)[1][:58] == pytest.approx(expected[:58], abs=0.06)


def test_source_at_microphone_is_rejected():
    error = create_receiver("mic", array=OPEN_ARRAY).find_trajectory_error(np.array([[90, 0, 1], [90, 0, 0.12]]))
    assert error[0] == 1
    assert "0.12 m is less than 0.05 m from an array of 3 microphones" in error[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"positions": [[4.2, 0, 0], [-4.2, 0, 0]]}, "must be in metres"),
        ({"positions": [[0.04, 0, 0], [0, 0.02, 0]], "rigid_sphere": True}, r"got 0\.02 to 0\.04 m"),
    ],
)
def test_invalid_geometry_is_rejected(settings, message):
    with pytest.raises(ValidationError, match=message):
        MicrophoneArray(**settings)
