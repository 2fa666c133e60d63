import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldbench.scenes.audio import compute_active_power, compute_cell_energies


@given(st.integers(8000, 48_000) | st.sampled_from([16_000, 22_050, 44_100]))
def test_active_power_ignores_silence_at_any_sample_rate(sample_rate):
    """The signal has power 4 for 2 s. The 50 ms frames that overlap it extend the active time by 50 ms."""
    signal = np.pad(np.full((1, 2 * sample_rate), 2, np.float32), [(0, 0), (sample_rate, sample_rate)])
    energies = compute_cell_energies(signal, sample_rate)
    assert energies.shape == (1, 800)
    assert energies.sum() == 8 * sample_rate
    assert compute_active_power(energies, sample_rate) == pytest.approx(4 * 2 / 2.05, rel=0.02)
