"""The numba kernels of `convolution`."""

from numba import njit

from ..common.types import Array, Samples


@njit(cache=True, fastmath=True)
def accumulate_products(output: Array, offset: int, signal: Array, response: Array) -> None:
    """Add `signal[m] * response[:, p]` to `output[offset + m + p]`, wherever that exists. The last axes are bins."""
    channel_count, partition_count, bin_count = response.shape
    for channel in range(channel_count):
        for block in range(max(0, offset), min(len(output), offset + len(signal) + partition_count - 1)):
            destination = output[block, channel]
            lag = block - offset
            for partition in range(max(0, lag - len(signal) + 1), min(partition_count, lag + 1)):
                first, second = signal[lag - partition], response[channel, partition]
                for index in range(bin_count):
                    destination[index] += first[index] * second[index]


@njit(cache=True)
def overlap_add(output: Samples, start: int, hop_size: int, blocks: Samples) -> None:
    """Add `blocks` (n x channels x samples) to `output` (channels x samples) from `start`, `hop_size` apart."""
    for channel in range(len(output)):
        for block in range(len(blocks)):
            destination, samples = output[channel, start + block * hop_size :], blocks[block, channel]
            for index in range(min(len(destination), len(samples))):
                destination[index] += samples[index]
