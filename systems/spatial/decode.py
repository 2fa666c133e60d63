"""Decode first-order Ambisonics (FOA) to binaural audio with the default HRIR set, for binaural systems."""

from functools import cache

import numpy as np
import scipy
from scipy.fft import irfft, rfft

from ...scenes.common.types import Floats, Samples
from ...scenes.receivers.hrtf import HrirSet, load_default_hrir_set

FILTER_TAP_COUNT = 128
MAX_PHASE_FIT_HZ = 750
"""Above this frequency, FOA cannot reproduce the phase of an HRTF, and only the magnitude is fitted."""
_HORIZONTAL_CHANNELS = (0, 1, 3)
"""W, Y and X. The filter of Z is zero, because the HRIR set has only horizontal directions."""


def to_ears(foa: Samples) -> Samples:
    """Decode FOA to binaural audio.

    Args:
        foa: Shape (samples, 4) at 16 kHz, with the channels W, Y, Z and X in SN3D normalization.

    Returns:
        Shape (samples, 2), with the channels left and right.
    """
    _, filters = _fit_decoder()
    binaural = np.zeros((2, len(foa)), np.float32)
    if len(foa):
        for channel in _HORIZONTAL_CHANNELS:
            binaural += scipy.signal.oaconvolve(foa[None, :, channel], filters[channel], axes=1)[:, : len(foa)]
    return binaural.T


@cache
def decoded_head() -> HrirSet:
    """Return the impulse responses of `to_ears` to horizontal plane waves, at 16 kHz."""
    head, filters = _fit_decoder()
    responses = np.tensordot(_encode_plane_waves(head.azimuths), filters, 1).astype(np.float32)
    fingerprint = f"{head.fingerprint}-magls{MAX_PHASE_FIT_HZ}"
    return HrirSet(f"{head.name} through FOA", fingerprint, head.azimuths, responses)


def _encode_plane_waves(azimuths: Floats) -> Floats:
    """Return the FOA gains, of shape (directions, 4), of horizontal plane waves from `azimuths` in degrees."""
    radians = np.radians(azimuths)
    return np.stack([np.ones_like(radians), np.sin(radians), np.zeros_like(radians), np.cos(radians)], axis=1)


@cache
def _fit_decoder() -> tuple[HrirSet, Samples]:
    """Return the default HRIR set, and its magnitude least-squares filters of shape (4 channels, 2 ears, taps)."""
    head = load_default_hrir_set()
    fft_size = 4 * FILTER_TAP_COUNT
    encoding = _encode_plane_waves(head.azimuths)
    pseudoinverse = np.linalg.pinv(encoding)
    target_spectra = rfft(head.responses.astype(float), fft_size)
    filter_spectra = np.tensordot(pseudoinverse, target_spectra, 1)

    # The unconstrained phase advances from bin to bin by the mean delay, which keeps the filters short and causal.
    mean_delay_samples = np.abs(head.responses).argmax(axis=2).mean()
    phase_step = np.exp(-2j * np.pi * mean_delay_samples / fft_size)
    for index in range(MAX_PHASE_FIT_HZ * fft_size // head.sample_rate, fft_size // 2 + 1):
        phase = np.angle(encoding @ filter_spectra[..., index - 1] * phase_step)
        filter_spectra[..., index] = pseudoinverse @ (np.abs(target_spectra[..., index]) * np.exp(1j * phase))

    fade_out = np.interp(np.arange(FILTER_TAP_COUNT), [0.75 * FILTER_TAP_COUNT, FILTER_TAP_COUNT], [1, 0])
    return head, np.asarray(irfft(filter_spectra, fft_size)[..., :FILTER_TAP_COUNT] * fade_out, np.float32)
