"""Fourteen descriptors of the spectral shape of each ratemap frame."""

import math

import numpy as np
from numba import njit

from ...scenes.common.types import Samples
from ..simd import WIDTH, broadcast_scalar, exp, load_vector, log, maximum, select_if_greater, sqrt, store_vector
from .frontend import CHANNEL_COUNT, SAMPLE_RATE, compute_center_frequencies

DESCRIPTOR_COUNT = 14
SCRATCH_SHAPE = (3, CHANNEL_COUNT, 2 * WIDTH)

_FREQUENCIES = compute_center_frequencies(CHANNEL_COUNT).astype(np.float32)
_NYQUIST_FREQUENCY = SAMPLE_RATE // 2
_BRIGHTNESS_CUTOFF_HZ = 1500
_ROLLOFF_FRACTION = 0.8
_EPSILON = 1e-15
_LOG_TO_DB = 10 / math.log(10)


@njit(cache=True, error_model="numpy")
def compute_spectral_descriptors(ratemap: Samples, log_mask: Samples, scratch: Samples, out: Samples) -> None:
    """Compute the descriptors of each frame of `ratemap * mask ** 10`.

    The descriptors are sums over channels, so each SIMD lane holds a frame, not a channel as in the other kernels.

    Args:
        ratemap: Power, frames x channels.
        log_mask: The natural logarithm of the mask, frames x channels.
        scratch: An array of `SCRATCH_SHAPE`.
        out: Receives frames x descriptors, in the order of the tuple `descriptors` below.
    """
    frame_count = len(ratemap)
    # `powers` and `levels` hold a batch of frames from column WIDTH on, and the preceding frame in column WIDTH - 1.
    # A load from column WIDTH - 1 therefore gives each lane its previous frame. `transposed` holds the batch's mask
    # in its left half and its descriptors in its right half.
    powers, levels, transposed = scratch[0], scratch[1], scratch[2]
    for first_frame in range(0, frame_count, WIDTH):
        lane_count = min(WIDTH, frame_count - first_frame)
        for lane in range(lane_count):
            for channel in range(CHANNEL_COUNT):
                powers[channel, lane + WIDTH] = ratemap[first_frame + lane, channel]
                transposed[channel, lane] = log_mask[first_frame + lane, channel]

        # Pass 1: apply the mask, and accumulate the sums that depend on no other sum.
        total_power = first_moment = second_moment = max_power = bright_power = log_sum = broadcast_scalar(0)
        lowest_channel_power = upper_channels_power = slope_sum = broadcast_scalar(0)
        for channel in range(CHANNEL_COUNT):
            unmasked_power = load_vector(powers, (channel, WIDTH))
            log_gain = 10 * load_vector(transposed, (channel, 0))
            power = unmasked_power * exp(log_gain)
            store_vector(powers, (channel, WIDTH), power)
            store_vector(levels, (channel, WIDTH), _LOG_TO_DB * log(power + _EPSILON))
            frequency = _FREQUENCIES[channel]
            total_power += power
            first_moment += power * frequency
            second_moment += power * frequency**2
            max_power = maximum(power, max_power)
            log_sum += log(unmasked_power) + log_gain  # `power` itself may have underflowed
            if frequency > _BRIGHTNESS_CUTOFF_HZ:
                bright_power += power
            if channel:
                upper_channels_power += power
                slope_sum += (power - lowest_channel_power) * (1 / channel)
            else:
                lowest_channel_power = power
        if first_frame == 0:  # frame 0 is its own previous frame
            for channel in range(CHANNEL_COUNT):
                powers[channel, WIDTH - 1] = powers[channel, WIDTH]
                levels[channel, WIDTH - 1] = levels[channel, WIDTH]

        # Pass 2: the sums that depend on the total, the centroid or the previous frame.
        mean_power = total_power * (1 / CHANNEL_COUNT)
        inverse_total = 1 / (total_power + _EPSILON)
        centroid = first_moment * inverse_total
        frequency_variance = entropy = flux_sum = irregularity_sum = deviation_sum = broadcast_scalar(0)
        dot_product = squared_norm = previous_squared_norm = cumulative_power = rolloff = broadcast_scalar(0)
        for channel in range(CHANNEL_COUNT):
            power, previous_power = load_vector(powers, (channel, WIDTH)), load_vector(powers, (channel, WIDTH - 1))
            level = load_vector(levels, (channel, WIDTH))
            probability = power * inverse_total
            centroid_distance = _FREQUENCIES[channel] - centroid
            frequency_variance += centroid_distance * centroid_distance * probability
            entropy = entropy - probability * log(probability + _EPSILON)
            frame_difference = level - load_vector(levels, (channel, WIDTH - 1))
            channel_difference = level - load_vector(levels, (max(channel - 1, 0), WIDTH))
            flux_sum += frame_difference * frame_difference
            irregularity_sum += channel_difference * channel_difference
            deviation_sum += (power - mean_power) * (power - mean_power)
            dot_product += power * previous_power
            squared_norm += power * power
            previous_squared_norm += previous_power * previous_power
            rolloff = select_if_greater(
                cumulative_power, _ROLLOFF_FRACTION * total_power, rolloff, _FREQUENCIES[channel]
            )
            cumulative_power += power + 1e-10

        # Pass 3: the standardized moments. The last frame of this batch becomes the previous frame of the next.
        inverse_deviation = 1 / (sqrt(deviation_sum * (1 / (CHANNEL_COUNT - 1))) + _EPSILON)
        skewness_sum = kurtosis_sum = broadcast_scalar(0)
        for channel in range(CHANNEL_COUNT):
            z = (load_vector(powers, (channel, WIDTH)) - mean_power) * inverse_deviation
            skewness_sum += z * z * z
            kurtosis_sum += z * z * z * z
            powers[channel, WIDTH - 1], levels[channel, WIDTH - 1] = powers[channel, -1], levels[channel, -1]

        descriptors = (
            centroid * (1 / _NYQUIST_FREQUENCY),  # centroid
            max_power / (mean_power + _EPSILON),  # crest
            sqrt(frequency_variance) * (1 / _NYQUIST_FREQUENCY),  # spread
            entropy * (1 / math.log(CHANNEL_COUNT)),  # entropy
            bright_power * inverse_total,  # brightness
            second_moment * inverse_total,  # high-frequency content
            slope_sum / (upper_channels_power + _EPSILON),  # decrease
            exp(log_sum * (1 / CHANNEL_COUNT)) / (mean_power + _EPSILON),  # flatness
            sqrt(flux_sum * (1 / CHANNEL_COUNT)),  # flux
            kurtosis_sum * (1 / CHANNEL_COUNT) - 3,  # kurtosis
            skewness_sum * (1 / CHANNEL_COUNT),  # skewness
            sqrt(irregularity_sum * (1 / (CHANNEL_COUNT - 1))),  # irregularity
            rolloff * (1 / _NYQUIST_FREQUENCY),  # rolloff
            1 - dot_product / (sqrt(squared_norm) * sqrt(previous_squared_norm) + _EPSILON),  # variation
        )
        for index, descriptor in enumerate(descriptors):
            store_vector(transposed, (index, WIDTH), descriptor)
        for lane in range(lane_count):
            for index in range(DESCRIPTOR_COUNT):
                out[first_frame + lane, index] = transposed[index, WIDTH + lane]
