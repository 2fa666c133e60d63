"""Channel conventions of measured FOA responses, and the check of their direct sound against its declared direction."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.fft import rfft, rfftfreq

from ..common.errors import DataError
from ..common.types import Floats
from ..geometry import compute_unit_vector

CONVENTIONS = {
    "sn3d": ([0, 1, 2, 3], [1, 1, 1, 1]),
    "n3d": ([0, 1, 2, 3], [1, np.sqrt(3), np.sqrt(3), np.sqrt(3)]),
    "fuma": ([0, 2, 3, 1], [np.sqrt(0.5), 1, 1, 1]),
}
"""For each normalisation, the channel indices of W, Y, Z and X, and their gains relative to SN3D."""
MAX_DIRECTION_ERROR = 20
"""Degrees."""
GAIN_RANGE = (0.65, 1.35)
"""The gain of the direct sound's directional channels relative to W: 1 in SN3D, 1.41 in FuMa and 1.73 in N3D."""
ANALYSIS_BAND = (200, 4000)
"""Frequencies in Hz at which real microphones are close to their ideal directivity."""
ANALYSIS_SAMPLE_RATE = 16_000
"""The direct sound is validated at this rate in Hz, so that the result is the same for all rates of rendering."""
FFT_SIZE = 256


def detect_normalisation(path: Path) -> str:
    """Return "fuma" for a file with the B-format GUID of the AMB format, and otherwise "sn3d"."""
    try:
        return "fuma" if "Ambisonic B" in soundfile.info(path).extra_info else "sn3d"
    except soundfile.LibsndfileError as error:
        raise DataError(f"{path}: not readable as audio ({error.error_string})") from None


def convert_to_sn3d(channels: Floats, normalisation: str) -> Floats:
    """Convert channels x samples to W, Y, Z and X in SN3D."""
    order, gains = CONVENTIONS[normalisation]
    return np.asarray(channels[order] / np.array(gains)[:, None])


def find_direct_sound_error(
    direct_sound: Floats, normalisation: str, direction: tuple[float, float], direction_advice: str
) -> str | None:
    """Return a message if `direct_sound` (stored channels x taps) contradicts `normalisation` or `direction`.

    `direction_advice` names what the user should correct if no normalisation fits.
    """
    if not (error := diagnose_direct_sound(convert_to_sn3d(direct_sound, normalisation), direction)):
        return None
    for name in CONVENTIONS:
        if not diagnose_direct_sound(convert_to_sn3d(direct_sound, name), direction):
            advice = f"it matches `normalisation: {name}`, so set that if it is the file's format"
            break
    else:
        advice = (
            "set `normalisation` to the file's format (sn3d or n3d for the order W, Y, Z, X; fuma for W, X, Y, Z), "
            f"and {direction_advice}"
        )
    return f"read as {normalisation}, {error}; {advice}"


def compute_intensity(direct_sound: Floats) -> Floats:
    """Return the x, y and z of the intensity of `direct_sound` (SN3D channels x taps), relative to the energy of W."""
    frequencies = rfftfreq(FFT_SIZE, 1 / ANALYSIS_SAMPLE_RATE)
    spectra = rfft(direct_sound, FFT_SIZE)[:, (frequencies >= ANALYSIS_BAND[0]) & (frequencies <= ANALYSIS_BAND[1])]
    pressure, velocity = spectra[0], spectra[[3, 1, 2]]
    return np.asarray((velocity @ pressure.conj()).real / (np.linalg.norm(pressure) ** 2 or 1))


def diagnose_direct_sound(direct_sound: Floats, direction: tuple[float, float]) -> str | None:
    """Return how `direct_sound` (SN3D channels x taps) differs from a plane wave from `direction`, if it does."""
    intensity = compute_intensity(direct_sound)
    gain = np.linalg.norm(intensity)
    declared = compute_unit_vector(*direction)
    error = np.degrees(np.arctan2(np.linalg.norm(np.cross(intensity, declared)), intensity @ declared))
    if error > MAX_DIRECTION_ERROR:
        x, y, z = intensity
        azimuth, elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return (
            f"the direct sound comes from azimuth {azimuth:z.0f}°, elevation {elevation:z.0f}°, which is {error:.0f}° "
            f"from the declared azimuth {direction[0]:g}°, elevation {direction[1]:g}°"
        )
    if not GAIN_RANGE[0] <= gain <= GAIN_RANGE[1]:
        return f"the direct sound has a gain of {gain:.2f} on X, Y and Z relative to W, where 1 is expected"
    return None
