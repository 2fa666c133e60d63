"""Resample, mix and measure signals. Levels are computed from the energies of 5 ms cells, in one pass over samples."""

from typing import Annotated

import numpy as np
import scipy  # scipy.signal is slow to import, and loads on first use
from numpy.typing import NDArray
from pydantic import Field

from .common.types import Array, Floats, Samples

DEFAULT_SAMPLE_RATE = 16_000
"""Sample rate of rendering in Hz, unless the benchmark or its catalogue sets `sample_rate`."""
HOPS_PER_SECOND = 100
CELLS_PER_SECOND = 2 * HOPS_PER_SECOND
EPS = 2.0**-52
ACTIVITY_THRESHOLD = 1e-4
"""A power ratio of -40 dB. A signal below it, relative to its reference, counts as silent."""

SampleRate = Annotated[int, Field(ge=8_000, le=48_000)]
"""A sample rate of rendering in Hz."""


def resample(signal: NDArray[np.floating], from_rate: int, to_rate: int) -> Samples:
    """Resample the last axis from `from_rate` to `to_rate` (Hz), with the Kaiser filter of the paper's MATLAB code."""
    return np.asarray(scipy.signal.resample_poly(signal, to_rate, from_rate, axis=-1), np.float32)


def mix_into(mixture: Samples, start: int, signal: Samples) -> None:
    """Add `signal` to `mixture` from sample `start`, up to the end of `mixture`. Both are channels x samples."""
    destination = mixture[:, start : start + signal.shape[1]]
    destination += signal[:, : destination.shape[1]]


def split_blocks(signal: Samples, block_size: int) -> Samples:
    """Split the last axis into blocks x `block_size`, with zeros after the end of `signal`."""
    *shape, length = signal.shape
    padded = np.zeros((*shape, -(-length // block_size) * block_size), np.float32)
    padded[..., :length] = signal
    return padded.reshape(*shape, -1, block_size)


def transform_partitions(responses: Samples, block_size: int) -> Array:
    """Replace the last axis by partitions x bins: spectra of an even size for convolution with blocks of a signal."""
    tap_count = responses.shape[-1]
    partitions = split_blocks(responses, block_size) if tap_count > block_size else responses[..., None, :]
    fft_size = 2 * scipy.fft.next_fast_len((block_size + partitions.shape[-1]) // 2, real=True)
    return np.asarray(scipy.fft.rfft(partitions, fft_size))


def compute_cell_energies(signal: Samples, sample_rate: int) -> Floats:
    """Return channels x cells: the sums of squares of `signal` (channels x samples), which lasts whole 10 ms hops."""
    if sample_rate % CELLS_PER_SECOND == 0:
        cells = signal.reshape(len(signal), -1, sample_rate // CELLS_PER_SECOND)
        return np.asarray(np.einsum("cij,cij->ci", cells, cells), np.float64)
    cell_count = round(signal.shape[1] * CELLS_PER_SECOND / sample_rate)
    starts = np.arange(cell_count) * sample_rate // CELLS_PER_SECOND
    return np.asarray(np.add.reduceat(np.square(signal), starts, axis=1), np.float64)


def compute_frame_power(cell_energies: Floats, hops_per_frame: int, sample_rate: int) -> Floats:
    """Return channels x frames: the mean square in frames of `hops_per_frame` x 10 ms, one every 10 ms."""
    hop_energies = cell_energies[:, ::2] + cell_energies[:, 1::2]
    frame_count = hop_energies.shape[1] - hops_per_frame + 1
    frame_energies = sum(hop_energies[:, start : start + frame_count] for start in range(hops_per_frame))
    return np.asarray(frame_energies / (hops_per_frame * sample_rate / HOPS_PER_SECOND) + EPS)


def compute_reference_power(frame_power: Floats) -> Floats:
    """Return each channel's 98th percentile of `frame_power` (channels x frames), by Hazen's rule in dB."""
    sorted_power = np.sort(frame_power)
    position = min(0.98 * frame_power.shape[1] - 0.5, frame_power.shape[1] - 1)
    lower, upper = sorted_power[:, int(position)], sorted_power[:, int(np.ceil(position))]
    return np.asarray(lower * (upper / lower) ** (position % 1))


def compute_active_power(cell_energies: Floats, sample_rate: int) -> float:
    """Return the mean power, summed over channels, while any channel is within 40 dB of its reference power."""
    power = compute_frame_power(cell_energies, 5, sample_rate)
    is_active_frame = np.logical_or.reduce(power > ACTIVITY_THRESHOLD * compute_reference_power(power)[:, None])
    is_active_frame[1:] = is_active_frame[1:] | is_active_frame[:-1]
    # Frame k has the timestamp (k + 1) x 10 ms, and each cell belongs to the nearest timestamp.
    is_active_cell = is_active_frame.take((np.arange(cell_energies.shape[1]) - 1) // 2, mode="clip")
    active_sample_count = is_active_cell.sum() * (sample_rate / CELLS_PER_SECOND)
    return float(cell_energies.sum(axis=0) @ is_active_cell / active_sample_count)
