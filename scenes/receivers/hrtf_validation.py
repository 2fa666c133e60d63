"""Check the direct sound of a head's responses against their declared azimuths. The head must be at 16 kHz."""

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from ..audio import EPS
from ..common.types import Bools, Floats, Samples
from .hrtf import CLIP_HEAD_SAMPLE_RATE, HrirSet

WINDOW = np.arange(-16, 40)
"""Sample offsets of the direct sound from its arrival at the nearer ear: -1 to 2.5 ms."""
FFT_SIZE = 256
FREQUENCIES = rfftfreq(FFT_SIZE, 1 / CLIP_HEAD_SAMPLE_RATE)
OVERSAMPLING = 4
ITD_MAX_FREQUENCY = 1500
MAX_ITD_MS = 1.0
"""Upper bound of the interaural time difference (ITD) of a source at one side. KEMAR has 0.69 ms."""
ITD_TOLERANCE_MS = 0.25
"""About 27° for a source near the median plane."""
MIN_ILD_TOLERANCE_DB = 3
MAX_ILD_DB = 40
PINNA_BAND = (3000, 6000)
"""Frequencies in Hz at which the pinnae attenuate sources behind the head."""
MAX_REAR_GAIN_DB = 3


def find_inconsistent_azimuths(head: HrirSet, mirror: bool = False) -> Floats:
    """Return the azimuths whose interaural cues contradict them, or their negatives if `mirror` is set."""
    sine = np.sin(np.radians(-head.azimuths if mirror else head.azimuths))
    return head.azimuths[detect_inconsistent_responses(head.responses, sine)]


def detect_inconsistent_responses(responses: Samples, sine: Floats) -> Bools:
    """Return whether each response's interaural cues contradict `sine`, the leftward component of its direction.

    The ITDs are compared with Woodworth's spherical head, scaled to fit. A set without ITDs is checked by its
    interaural level differences (ILDs), which vary much more between heads.
    """
    spectra = _compute_direct_spectra(responses)
    itd_ms = _compute_itd_ms(spectra)
    if np.abs(itd_ms).max() > ITD_TOLERANCE_MS:
        woodworth = (np.arcsin(sine) + sine) / (np.pi / 2 + 1)
        return _compute_residuals(itd_ms, woodworth, MAX_ITD_MS) > ITD_TOLERANCE_MS
    left_db, right_db = 10 * np.log10((np.abs(spectra) ** 2).sum(axis=-1) + EPS).T
    ild_db = left_db - right_db
    tolerance_db = max(MIN_ILD_TOLERANCE_DB, np.abs(ild_db).max() / 2)
    return np.asarray(_compute_residuals(ild_db, sine, MAX_ILD_DB) > tolerance_db)


def is_front_back_reversed(head: HrirSet) -> bool:
    """Whether the responses within 30° of the rear exceed those within 30° of the front in `PINNA_BAND`."""
    front, rear = np.abs(head.azimuths) <= 30, np.abs(head.azimuths) >= 150
    if not (front.any() and rear.any()):
        return False
    in_band = (PINNA_BAND[0] <= FREQUENCIES) & (PINNA_BAND[1] >= FREQUENCIES)
    power = (np.abs(_compute_direct_spectra(head.responses)) ** 2).sum(axis=1) + EPS
    # Relative to the lower frequencies, so that the distance of the source does not matter.
    level_db = 10 * np.log10(power[:, in_band].mean(axis=1) / power[:, FREQUENCIES < ITD_MAX_FREQUENCY].mean(axis=1))
    return bool(level_db[rear].mean() - level_db[front].mean() > MAX_REAR_GAIN_DB)


def _compute_direct_spectra(responses: Samples) -> np.ndarray:
    """Return directions x ears x frequencies."""
    envelope = np.abs(responses).max(axis=1)
    arrivals = np.argmax(envelope >= envelope.max(axis=1, keepdims=True) / 4, axis=1)
    padded = np.pad(responses, [(0, 0), (0, 0), (len(WINDOW), len(WINDOW))])
    indices = arrivals[:, None, None] + WINDOW + len(WINDOW)
    return np.asarray(rfft(np.take_along_axis(padded, indices, axis=2).astype(float), FFT_SIZE))


def _compute_itd_ms(spectra: np.ndarray) -> Floats:
    """Return the delay of the right ear, from the peak of the low-pass filtered cross-correlation."""
    cross_spectra = spectra[:, 1] * spectra[:, 0].conj() * (FREQUENCIES < ITD_MAX_FREQUENCY)
    size = FFT_SIZE * OVERSAMPLING
    lags = (irfft(cross_spectra, size).argmax(axis=1) + size // 2) % size - size // 2
    return np.asarray(lags * 1000 / (CLIP_HEAD_SAMPLE_RATE * OVERSAMPLING))


def _compute_residuals(cues: Floats, model: Floats, max_scale: float) -> Floats:
    """Return the absolute errors of the least-squares fit of `model` to `cues`, scaled by 0 to `max_scale`."""
    scale = np.clip(cues @ model / (model @ model + EPS), 0, max_scale)
    return np.asarray(np.abs(cues - scale * model))
