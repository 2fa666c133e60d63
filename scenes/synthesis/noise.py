"""Add diffuse noise to a whole clip, at an SNR relative to its events."""

import numpy as np

from ..common.types import Bools, Samples
from ..receivers.base import DiffuseNoiseModel


def measure_event_power(signal: Samples, is_active: Bools) -> float:
    """Return the mean power of `signal` (channels x samples) at the active samples, summed over channels, or 0."""
    active_samples = signal[:, is_active]
    return float(np.square(active_samples).sum(dtype=float) / max(1, active_samples.shape[1]))


def add_diffuse_noise(signal: Samples, model: DiffuseNoiseModel, signal_power: float, snr_db: float, seed: int) -> None:
    """Add noise to `signal` (channels x samples) in place, `snr_db` below `signal_power` on the level channels."""
    noise = model.generate_diffuse_noise(signal.shape[1], np.random.default_rng(seed))
    signal += noise * np.float32(np.sqrt(signal_power / 10 ** (snr_db / 10)))
