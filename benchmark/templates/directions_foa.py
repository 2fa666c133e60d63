"""The end of the system template for first-order Ambisonics."""

from typing import Any

import numpy as np


def estimate_directions(spectra: np.ndarray, clip: Any) -> dict[str, np.ndarray]:
    """Return the direction of each frame's intensity vector, in degrees: 0 is ahead, and positive is left and up."""
    y, z, x = (spectra[:, :1].conj() * spectra[:, 1:]).real.sum(axis=2).T  # the channels are W, Y, Z and X
    return {"azimuth": np.degrees(np.arctan2(y, x)), "elevation": np.degrees(np.arctan2(z, np.hypot(x, y)))}
