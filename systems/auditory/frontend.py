"""The auditory front end of Two!Ears: ratemap, amplitude modulation spectrogram (AMS), and interaural differences.

    ear signals -> gain control -+-> 32 gammatone filters -> rectifier -+-> leaky integrator -> frame power: ratemap
                                 |                                      +-> cross-correlation of the ears: ITD
                                 |                                      +-> power ratio of the ears: ILD
                                 +-> 16 gammatone filters -> rectifier ---> 8 modulation filters -> frame mean: AMS

The kernels process `WIDTH` frequency channels at a time, one in each SIMD lane. An axis called "lanes" has that size.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from ...scenes.common.errors import InputError
from ...scenes.common.types import Floats, Samples
from ..simd import (
    WIDTH,
    Lanes,
    absolute,
    allocate_aligned_zeros,
    broadcast_scalar,
    flush_denormals,
    load_vector,
    log,
    maximum,
    select_if_greater,
    store_vector,
)

SAMPLE_RATE = 16_000
"""The rate of the auditory model in Hz, at any rendering rate. The lengths and lags below are samples at this rate."""
CHANNEL_COUNT = 32
HOP_LENGTH = 160
FRAME_LENGTH = 2 * HOP_LENGTH
MAX_LAG = 18
AMS_CHANNEL_COUNT = 16
AMS_BAND_COUNT = 8
AMS_DECIMATION = 4
AMS_HOP_LENGTH = 512
AMS_FRAME_LENGTH = 4 * AMS_HOP_LENGTH

_PADDED_LAG_COUNT = 40  # 2 * MAX_LAG + 1, rounded up to the groups of eight in `_correlate_frames`
_POWER_EPSILON = 2.0**-52
_WINDOW = np.hanning(FRAME_LENGTH).astype(np.float32)
_INTEGRATOR_DECAY = math.exp(-1 / (0.008 * SAMPLE_RATE))  # a time constant of 8 ms
_GAIN_CONTROL_DECAY = math.exp(-1 / (4 * SAMPLE_RATE))  # a time constant of 4 s


def compute_center_frequencies(channel_count: int) -> Floats:
    """Return `channel_count` frequencies in Hz, evenly spaced on the ERB-rate scale from 80 Hz to 8 kHz."""
    corner_frequency = 228.8455
    return np.geomspace(80 + corner_frequency, 8000 + corner_frequency, channel_count) - corner_frequency


def _create_gammatone_filters(channel_count: int) -> Samples:
    """Return the coefficients, 3 x channels: the real and the imaginary part of the pole, and the gain."""
    frequencies = compute_center_frequencies(channel_count)
    radius = np.exp(-2 * np.pi * 1.018 * (24.7 + 0.108 * frequencies) / SAMPLE_RATE)  # a bandwidth of 1.018 ERB
    pole = radius * np.exp(-2j * np.pi * frequencies / SAMPLE_RATE)
    return np.array([pole.real, pole.imag, 2 * (1 - radius) ** 4], np.float32)


def _create_modulation_filters() -> Samples:
    """Return the coefficients, bands x 3: the prewarped frequency, the feedback normalization, and the output gain.

    Band 0 is a Butterworth low-pass at 2 Hz, and the others are band-passes with Q = 1 at 4, 8, ..., 256 Hz. They are
    state-variable filters, a form that stays accurate in float32 even at 2 Hz.
    """
    radians_per_hertz = np.pi * AMS_DECIMATION / SAMPLE_RATE
    edges_hz = np.outer([(5**0.5 - 1) / 2, (5**0.5 + 1) / 2], 2.0 ** np.arange(2, AMS_BAND_COUNT + 1))
    lower_edge, upper_edge = np.tan(radians_per_hertz * edges_hz)
    center = np.sqrt(lower_edge * upper_edge)
    damping = (upper_edge - lower_edge) / center
    band_passes = np.column_stack([center, 1 / (1 + center * (center + damping)), damping])
    cutoff = math.tan(2 * radians_per_hertz)
    return np.array([[cutoff, 1 / (1 + cutoff), 1], *band_passes], np.float32)


_GAMMATONE_FILTERS = _create_gammatone_filters(CHANNEL_COUNT)
_AMS_GAMMATONE_FILTERS = _create_gammatone_filters(AMS_CHANNEL_COUNT)
_MODULATION_FILTERS = _create_modulation_filters()


@dataclass(frozen=True)
class Analysis:
    """The output of the front end. Ears are (left, right), and a source on the left has negative ITD and ILD."""

    ratemap: Samples
    """Power, frames (100 per second) x 32 channels x ears."""
    ams: Samples
    """Mean amplitude, AMS frames (31.25 per second) x 16 channels x 8 modulation bands x ears."""
    itd: Samples
    """Interaural time difference in seconds, frames x 32 channels."""
    ild: Samples
    """Interaural level difference in dB, frames x 32 channels."""


def analyse(ears: ArrayLike) -> Analysis:
    """Run the auditory front end. Every filter starts from rest, and only complete frames are returned.

    Args:
        ears: Audio at 16 kHz, samples x 2 (left, right).

    Raises:
        InputError: `ears` has another shape, or a sample that is not finite.
    """
    signal = np.asarray(ears, np.float32)
    if signal.ndim != 2 or signal.shape[1] != 2:
        raise InputError(f"ears must have the shape samples x 2; got {signal.shape}")
    if not np.isfinite(signal).all():
        sample_index, ear = np.argwhere(~np.isfinite(signal))[0]
        raise InputError(f"ears must be finite; got {signal[sample_index, ear]} at sample {sample_index}")
    sample_count = len(signal)
    frame_count = max(0, sample_count // HOP_LENGTH - 1)
    # Decimation keeps samples 0, 4, 8, ..., so a hop is complete without its last three samples.
    ams_hop_count = (sample_count + AMS_DECIMATION - 1) // AMS_HOP_LENGTH
    padded = allocate_aligned_zeros(2, sample_count + AMS_DECIMATION)
    padded[:, :sample_count] = signal.T

    ratemap = allocate_aligned_zeros(frame_count, 2, CHANNEL_COUNT)
    itd = allocate_aligned_zeros(frame_count, CHANNEL_COUNT)
    ild = allocate_aligned_zeros(frame_count, CHANNEL_COUNT)
    ams_by_hop = allocate_aligned_zeros(ams_hop_count, 2, AMS_BAND_COUNT, AMS_CHANNEL_COUNT)
    with flush_denormals():
        _apply_gain_control(padded)
        for first_channel in range(0, CHANNEL_COUNT, WIDTH):
            _compute_ratemap_and_cues(
                padded,
                _GAMMATONE_FILTERS,
                first_channel,
                envelope=allocate_aligned_zeros(HOP_LENGTH, WIDTH),
                frames=allocate_aligned_zeros(2, 2, FRAME_LENGTH + _PADDED_LAG_COUNT + 8, WIDTH),
                correlation=allocate_aligned_zeros(_PADDED_LAG_COUNT, WIDTH),
                ratemap=ratemap,
                itd=itd,
                ild=ild,
            )
        for first_channel in range(0, AMS_CHANNEL_COUNT, WIDTH):
            _compute_modulation(
                padded,
                _AMS_GAMMATONE_FILTERS,
                first_channel,
                _MODULATION_FILTERS,
                envelope=allocate_aligned_zeros(AMS_HOP_LENGTH, WIDTH),
                modulation_state=allocate_aligned_zeros(2, AMS_BAND_COUNT, 2, WIDTH),
                out=ams_by_hop,
            )
        ams = ams_by_hop[:-3] + ams_by_hop[1:-2] + ams_by_hop[2:-1] + ams_by_hop[3:]  # four hops per frame
    return Analysis(ratemap.transpose(0, 2, 1), ams.transpose(0, 3, 2, 1), itd, ild)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _apply_gain_control(ears: Samples) -> None:
    """Divide `ears` (2 x samples) in place by the running RMS of the louder ear."""
    left_power = right_power = 0.0  # float64, since float32 cannot resolve one step of a four-second average
    for n in range(ears.shape[1]):
        left_power = _GAIN_CONTROL_DECAY * left_power + (1 - _GAIN_CONTROL_DECAY) * ears[0, n] * ears[0, n]
        right_power = _GAIN_CONTROL_DECAY * right_power + (1 - _GAIN_CONTROL_DECAY) * ears[1, n] * ears[1, n]
        gain = np.float32(1) / (np.sqrt(np.float32(max(left_power, right_power))) + np.float32(1e-8))
        ears[0, n] *= gain
        ears[1, n] *= gain


@njit(cache=True)
def _compute_envelope(signal: Samples, filters: Samples, first_channel: int, state: Samples, out: Samples) -> None:
    """Model the inner hair cells: apply `WIDTH` gammatone filters to one hop of one ear, and half-wave rectify.

    A gammatone filter is a cascade of four complex one-pole filters, y[n] = x[n] + pole * y[n - 1].

    Args:
        signal: The samples of one ear, of which the first `len(out)` are read.
        filters: The result of `_create_gammatone_filters`.
        first_channel: The channel of lane 0.
        state: The real parts and then the imaginary parts of the four stages, 8 x lanes. Updated in place.
        out: Receives the envelope, samples x lanes.
    """
    pole_re, pole_im = load_vector(filters, (0, first_channel)), load_vector(filters, (1, first_channel))
    gain = load_vector(filters, (2, first_channel))
    re1, re2, re3, re4 = (
        load_vector(state, (0, 0)),
        load_vector(state, (1, 0)),
        load_vector(state, (2, 0)),
        load_vector(state, (3, 0)),
    )
    im1, im2, im3, im4 = (
        load_vector(state, (4, 0)),
        load_vector(state, (5, 0)),
        load_vector(state, (6, 0)),
        load_vector(state, (7, 0)),
    )
    for n in range(len(out)):
        re1, im1 = signal[n] - pole_im * im1 + pole_re * re1, pole_im * re1 + pole_re * im1
        re2, im2 = re1 - pole_im * im2 + pole_re * re2, im1 + pole_im * re2 + pole_re * im2
        re3, im3 = re2 - pole_im * im3 + pole_re * re3, im2 + pole_im * re3 + pole_re * im3
        re4, im4 = re3 - pole_im * im4 + pole_re * re4, im3 + pole_im * re4 + pole_re * im4
        store_vector(out, (n, 0), maximum(gain * re4, 0))
    for row, value in enumerate((re1, re2, re3, re4, im1, im2, im3, im4)):
        store_vector(state, (row, 0), value)


@njit(cache=True)
def _compute_ratemap_and_cues(
    ears: Samples,
    filters: Samples,
    first_channel: int,
    envelope: Samples,
    frames: Samples,
    correlation: Samples,
    ratemap: Samples,
    itd: Samples,
    ild: Samples,
) -> None:
    """Compute the ratemap, ITD and ILD of the `WIDTH` channels from `first_channel` on.

    Frames overlap by half, so each hop completes one frame and starts the next. A hop passes through all stages before
    the next is read, which keeps the scratch arrays in the L1 cache.

    Args:
        ears: The signals after gain control, 2 x samples.
        filters: The result of `_create_gammatone_filters`.
        first_channel: The channel of lane 0.
        envelope: Scratch, `HOP_LENGTH` x lanes.
        frames: Scratch of zeros for two windowed frames, 2 x ears x padded samples x lanes. A frame starts at sample
            `MAX_LAG`, and the zeros on both sides pad the cross-correlation.
        correlation: Scratch, `_PADDED_LAG_COUNT` x lanes.
        ratemap: Receives power, frames x ears x channels.
        itd: Receives seconds, frames x channels.
        ild: Receives dB, frames x channels.
    """
    filter_state = np.zeros((2, 8, WIDTH), np.float32)
    frame_state = np.zeros((2, 3, WIDTH), np.float32)
    ear_powers = np.zeros((2, WIDTH), np.float32)
    hop_count = len(itd) + 1 if len(itd) else 0
    for hop in range(hop_count):
        current_frame, next_frame = frames[hop % 2], frames[1 - hop % 2]
        for ear in range(2):
            _compute_envelope(ears[ear, hop * HOP_LENGTH :], filters, first_channel, filter_state[ear], envelope)
            smoothed_power, power = _apply_window(envelope, frame_state[ear], current_frame[ear], next_frame[ear])
            store_vector(ear_powers, (ear, 0), power)
            if hop:  # hop 0 completes no frame
                store_vector(ratemap, (hop - 1, ear, first_channel), smoothed_power)
        if hop:
            ratio = (load_vector(ear_powers, (1, 0)) + _POWER_EPSILON) / (
                load_vector(ear_powers, (0, 0)) + _POWER_EPSILON
            )
            store_vector(ild, (hop - 1, first_channel), log(ratio) * (10 / math.log(10)))
            _correlate_frames(current_frame[0], current_frame[1], correlation)
            store_vector(itd, (hop - 1, first_channel), _find_peak_lag(correlation) * (1 / SAMPLE_RATE))


@njit(cache=True)
def _apply_window(
    envelope: Samples, state: Samples, current_frame: Samples, next_frame: Samples
) -> tuple[Lanes, Lanes]:
    """Window one hop of `envelope` into the second half of `current_frame` and the first half of `next_frame`.

    Args:
        envelope: `HOP_LENGTH` x lanes.
        state: The leaky integrator's output, and the smoothed and the unsmoothed energy of the first half of
            `current_frame`, 3 x lanes. Updated in place for `next_frame`.
        current_frame: Padded samples x lanes.
        next_frame: Padded samples x lanes.

    Returns:
        The mean square of the completed frame with the leaky integrator (for the ratemap) and without (for the ILD).
    """
    smoothed, smoothed_energy, energy = (
        load_vector(state, (0, 0)),
        load_vector(state, (1, 0)),
        load_vector(state, (2, 0)),
    )
    next_smoothed_energy = next_energy = broadcast_scalar(0)
    for n in range(HOP_LENGTH):
        sample = load_vector(envelope, (n, 0))
        rising_window, falling_window = _WINDOW[n], _WINDOW[HOP_LENGTH + n]
        smoothed = sample + _INTEGRATOR_DECAY * smoothed  # the integrator's input gain is applied once, at the end
        smoothed_square = smoothed * smoothed
        next_sample = rising_window * sample
        current_sample = falling_window * sample
        store_vector(next_frame, (MAX_LAG + n, 0), next_sample)
        store_vector(current_frame, (MAX_LAG + HOP_LENGTH + n, 0), current_sample)
        smoothed_energy += smoothed_square * (falling_window * falling_window)
        energy += current_sample * current_sample
        next_smoothed_energy += smoothed_square * (rising_window * rising_window)
        next_energy += next_sample * next_sample
    for row, value in enumerate((smoothed, next_smoothed_energy, next_energy)):
        store_vector(state, (row, 0), value)
    return smoothed_energy * ((1 - _INTEGRATOR_DECAY) ** 2 / FRAME_LENGTH), energy * (1 / FRAME_LENGTH)


@njit(cache=True)
def _correlate_frames(left: Samples, right: Samples, out: Samples) -> None:
    """Write the cross-correlation of two frames (padded samples x lanes) to `out`, whose row 0 is lag `-MAX_LAG`.

    The loop is unrolled over eight lags and two samples, so that eleven loads supply sixteen multiplications and all
    operands fit in sixteen registers.
    """
    left = left.ravel()
    for lag in range(0, _PADDED_LAG_COUNT, 8):
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = sum7 = broadcast_scalar(0)
        for n in range(0, FRAME_LENGTH, 2):
            even, odd = load_vector(right, (MAX_LAG + n, 0)), load_vector(right, (MAX_LAG + n + 1, 0))
            sum0 = _add_products(sum0, left, lag + n, even, odd)
            sum1 = _add_products(sum1, left, lag + n + 1, even, odd)
            sum2 = _add_products(sum2, left, lag + n + 2, even, odd)
            sum3 = _add_products(sum3, left, lag + n + 3, even, odd)
            sum4 = _add_products(sum4, left, lag + n + 4, even, odd)
            sum5 = _add_products(sum5, left, lag + n + 5, even, odd)
            sum6 = _add_products(sum6, left, lag + n + 6, even, odd)
            sum7 = _add_products(sum7, left, lag + n + 7, even, odd)
        for offset, value in enumerate((sum0, sum1, sum2, sum3, sum4, sum5, sum6, sum7)):
            store_vector(out, (lag + offset, 0), value)


@njit(cache=True)
def _add_products(total: Lanes, flat_frame: Samples, row: int, even: Lanes, odd: Lanes) -> Lanes:
    """Return `total + frame[row] * even + frame[row + 1] * odd`.

    The frame is flattened, since LLVM can share loads between calls only if the row stride is a constant.
    """
    return total + load_vector(flat_frame, (row * WIDTH,)) * even + load_vector(flat_frame, ((row + 1) * WIDTH,)) * odd


@njit(cache=True)
def _find_peak_lag(correlation: Samples) -> Lanes:
    """Return the lag in samples of the first maximum of `correlation` (lags x lanes).

    Parabolic interpolation through the peak and its neighbors refines the lag, unless it is `-MAX_LAG` or `MAX_LAG`.
    """
    peak = load_vector(correlation, (0, 0))
    lag = broadcast_scalar(-MAX_LAG)
    before_peak = after_peak = peak
    for row in range(1, 2 * MAX_LAG + 1):
        value = load_vector(correlation, (row, 0))
        lag = select_if_greater(value, peak, row - MAX_LAG, lag)
        before_peak = select_if_greater(value, peak, load_vector(correlation, (row - 1, 0)), before_peak)
        after_peak = select_if_greater(value, peak, load_vector(correlation, (row + 1, 0)), after_peak)
        peak = maximum(value, peak)
    curvature = (peak - before_peak) + (peak - after_peak)
    fraction = select_if_greater(curvature, 0, (after_peak - before_peak) / (2 * curvature), 0)
    return lag + select_if_greater(MAX_LAG, absolute(lag), fraction, 0)


@njit(cache=True)
def _compute_modulation(
    ears: Samples,
    gammatone_filters: Samples,
    first_channel: int,
    filters: Samples,
    envelope: Samples,
    modulation_state: Samples,
    out: Samples,
) -> None:
    """Compute each hop's contribution to the AMS of the `WIDTH` channels from `first_channel` on.

    The AMS is the mean absolute output of the modulation filters in a frame. Their input is the decimated envelope.

    Args:
        ears: The signals after gain control, 2 x samples.
        gammatone_filters: The result of `_create_gammatone_filters`.
        first_channel: The channel of lane 0.
        filters: The result of `_create_modulation_filters`.
        envelope: Scratch, `AMS_HOP_LENGTH` x lanes.
        modulation_state: Scratch of zeros, ears x bands x 2 integrators x lanes.
        out: Zeros that receive the result, hops x ears x bands x channels.
    """
    gammatone_state = np.zeros((2, 8, WIDTH), np.float32)
    for hop in range(len(out)):
        for ear in range(2):
            signal = ears[ear, hop * AMS_HOP_LENGTH :]
            _compute_envelope(signal, gammatone_filters, first_channel, gammatone_state[ear], envelope)
            sums, state = out[hop, ear], modulation_state[ear]
            for n in range(0, AMS_HOP_LENGTH, AMS_DECIMATION):
                sample = load_vector(envelope, (n, 0))
                # The low-pass has one trapezoidal integrator, and each band-pass has two.
                low_pass = (load_vector(state, (0, 0, 0)) + filters[0, 0] * sample) * filters[0, 1]
                store_vector(state, (0, 0, 0), 2 * low_pass - load_vector(state, (0, 0, 0)))
                store_vector(sums, (0, first_channel), load_vector(sums, (0, first_channel)) + absolute(low_pass))
                for band in range(1, AMS_BAND_COUNT):
                    integrator1, integrator2 = load_vector(state, (band, 0, 0)), load_vector(state, (band, 1, 0))
                    band_pass = (integrator1 + filters[band, 0] * (sample - integrator2)) * filters[band, 1]
                    store_vector(state, (band, 0, 0), 2 * band_pass - integrator1)
                    store_vector(state, (band, 1, 0), integrator2 + (filters[band, 0] + filters[band, 0]) * band_pass)
                    store_vector(
                        sums, (band, first_channel), load_vector(sums, (band, first_channel)) + absolute(band_pass)
                    )
            for band in range(AMS_BAND_COUNT):
                scale = filters[band, 2] * AMS_DECIMATION / AMS_FRAME_LENGTH
                store_vector(sums, (band, first_channel), load_vector(sums, (band, first_channel)) * scale)
