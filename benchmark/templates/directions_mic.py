"""The end of the system template for a microphone array."""

from typing import Any

import numpy as np


def estimate_directions(spectra: np.ndarray, clip: Any) -> dict[str, np.ndarray]:
    """Return each frame's azimuth by SRP-PHAT, in degrees: 0 is ahead, and positive is left."""
    azimuths = np.arange(-180, 180, 5)
    directions = np.array([np.cos(np.radians(azimuths)), np.sin(np.radians(azimuths))])
    leads = np.array(clip.array.positions)[:, :2] @ directions / 343  # seconds, shaped channels x azimuths
    frequencies = np.linspace(0, clip.sample_rate / 2, spectra.shape[2])
    is_used = frequencies < 3000  # higher frequencies alias on most arrays
    steering = np.exp(-2j * np.pi * frequencies[is_used, None, None] * leads)
    beams = np.exp(1j * np.angle(spectra[..., is_used])).transpose(2, 0, 1) @ steering
    return {"azimuth": azimuths[(np.abs(beams) ** 2).sum(axis=0).argmax(axis=1)]}
