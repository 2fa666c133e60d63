"""The end of the system template for a coincident stereo pair."""

from typing import Any

import numpy as np


def estimate_directions(spectra: np.ndarray, clip: Any) -> dict[str, np.ndarray]:
    """Return each frame's azimuth from the levels of two cardioids, in degrees: 0 is ahead, and positive is left."""
    left, right = np.linalg.norm(spectra, axis=2).T
    return {"azimuth": np.degrees(np.arcsin((left - right) / (left + right)))}
