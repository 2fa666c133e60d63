"""Partitioned convolution of a mono signal with multichannel responses, in single precision.

Each function adds its result to `output` (channels x samples, contiguous) from the sample `start`, up to its end.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.fft import irfft, rfft

from ..audio import mix_into, split_blocks, transform_partitions
from ..common.types import Array, Floats, Samples

BATCH_SIZE = 16
"""Blocks per FFT call. Several are transformed in parallel by SIMD, and all should fit in the processor's cache."""
BLOCK_SIZE = 4096
"""Samples per block if the response is constant. Much longer transforms are slower per sample."""


def add_convolution(output: Samples, start: int, signal: Samples, response: Samples) -> None:
    """Add `signal` convolved with `response` (channels x taps)."""
    from .convolution_kernels import accumulate_products, overlap_add  # numba is slow to import

    if response.shape[1] == 1:
        mix_into(output, start, response * signal)
        return
    response_spectra = transform_partitions(response, BLOCK_SIZE)
    channel_count, partition_count, bin_count = response_spectra.shape
    signal_spectra = rfft(split_blocks(signal, BLOCK_SIZE), 2 * (bin_count - 1))
    block_count = min(len(signal_spectra) + partition_count - 1, -((start - output.shape[1]) // BLOCK_SIZE))
    for first in range(0, block_count, BATCH_SIZE // 2):
        spectra = np.zeros((min(BATCH_SIZE // 2, block_count - first), channel_count, bin_count), np.complex64)
        accumulate_products(spectra, -first, signal_spectra, response_spectra)
        overlap_add(output, start + first * BLOCK_SIZE, BLOCK_SIZE, irfft(spectra))


def add_time_varying_convolution(
    output: Samples,
    start: int,
    signal: Samples,
    positions: Floats,
    compute_spectra: Callable[[Floats, int], Sequence[Array]],
    hop_size: int,
) -> None:
    """Add the sum over k of h_k * (w_k x) / d_k, where w_k is a triangle that peaks at k hops and is two hops wide.

    Args:
        output: Channels x samples.
        start: The index in `output` of the first sample of `signal`.
        signal: The mono signal x.
        positions: One row for each multiple of `hop_size`, up to the first at or after the end of `signal`. The third
            column is the distance d_k.
        compute_spectra: Returns `transform_partitions(h_k, hop_size)` for each of some rows of `positions`.
        hop_size: Samples between positions.
    """
    from .convolution_kernels import accumulate_products, overlap_add

    blocks = split_blocks(signal, hop_size)
    ramp = np.arange(hop_size, dtype=np.float32) / hop_size
    gains = (1 / positions[:, 2:]).astype(np.float32)
    for first in range(0, len(blocks), BATCH_SIZE):
        batch = blocks[first : first + BATCH_SIZE]
        rows = slice(first, first + len(batch) + 1)
        responses = compute_spectra(positions[rows], hop_size)
        channel_count, _, bin_count = responses[0].shape
        # Position k weights the rising half of hop k - 1 and the falling half of hop k.
        halves = np.zeros((len(responses), 2, 2 * (bin_count - 1)), np.float32)
        np.multiply(batch * ramp, gains[rows][1:], out=halves[1:, 0, :hop_size])
        np.multiply(batch * (1 - ramp), gains[rows][:-1], out=halves[:-1, 1, :hop_size])
        block_count = len(batch) + max(response.shape[1] for response in responses) - 1
        spectra = np.zeros((block_count, channel_count, bin_count), np.complex64)
        for index, (signal_spectra, response) in enumerate(zip(rfft(halves), responses, strict=True)):
            accumulate_products(spectra, index - 1, signal_spectra, response)
        overlap_add(output, start + first * hop_size, hop_size, irfft(spectra))
