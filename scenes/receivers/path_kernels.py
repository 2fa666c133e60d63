"""The numba kernels that find the propagation paths in a shoebox room and sum their filters."""

import numpy as np
from numba import njit

from ..common.types import Floats, Ints, Samples


@njit(cache=True)
def _mirror_coordinate(coordinate: float, length: float, offset: float, max_path_length: float) -> tuple[Floats, Ints]:
    """Return the coordinates of the images along one axis within `max_path_length`, and their reflection orders."""
    max_order = int(max_path_length / length) + 1
    indices = np.arange(-max_order, max_order + 1)
    images = indices * length + np.where(indices % 2, length - 2 * offset - coordinate, coordinate)
    is_near = np.abs(images) < max_path_length
    return images[is_near], np.abs(indices[is_near])


@njit(cache=True)
def find_image_sources(sources: Floats, size: Floats, offset: Floats, max_detour: float) -> tuple[Ints, Floats, Ints]:
    """Return the index in `sources`, the coordinates (n x 3) and the reflection order of each image source.

    Args:
        sources: Rows of coordinates in metres, relative to the receiver.
        size: The room's three side lengths.
        offset: The receiver's offset from the corner with the lowest coordinates.
        max_detour: Metres by which a path may be longer than the direct one, which is not returned.
    """
    axes = []
    capacity = 0
    max_path_lengths = np.sqrt((sources**2).sum(axis=1)) + max_detour
    for index, source in enumerate(sources):
        images = [_mirror_coordinate(source[i], size[i], offset[i], max_path_lengths[index]) for i in range(3)]
        axes.append(images)
        capacity += len(images[0][0]) * len(images[1][0]) * len(images[2][0])

    source_indices, orders = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    points = np.empty((capacity, 3))
    count = 0
    for index, images in enumerate(axes):
        (xs, x_orders), (ys, y_orders), (zs, z_orders) = images[0], images[1], images[2]
        for i, x in enumerate(xs):
            for j, y in enumerate(ys):
                for k, z in enumerate(zs):
                    order = x_orders[i] + y_orders[j] + z_orders[k]
                    if order and x * x + y * y + z * z < max_path_lengths[index] ** 2:
                        source_indices[count], orders[count] = index, order
                        points[count, 0], points[count, 1], points[count, 2] = x, y, z
                        count += 1
    return source_indices[:count], points[:count], orders[:count]


@njit(cache=True, fastmath=True)
def add_filters(
    responses: Samples,
    paths: tuple[Ints, Floats, Ints],
    table: Samples,
    rows: Ints,
    gains: Floats,
    channel_delays: Ints,
) -> None:
    """Add scaled and delayed rows of `table` to `responses` (n x channels x taps). Bounds are not checked.

    `paths` has each path's index in `responses`, amplitude and delay. The last three arguments are paths x channels.
    """
    indices, amplitudes, delays = paths
    _, channel_count, length = responses.shape
    samples, taps, tap_count = responses.reshape(-1), table.reshape(-1), table.shape[1]
    for path in range(len(indices)):
        for channel in range(channel_count):
            gain = np.float32(amplitudes[path] * gains[path, channel])
            # Unsigned indices cannot be negative, which lets the loop be vectorized.
            delay = delays[path] + channel_delays[path, channel]
            destination = np.uint64((indices[path] * channel_count + channel) * length + delay)
            source = np.uint64(rows[path, channel] * tap_count)
            for tap in range(np.uint64(tap_count)):
                samples[destination + tap] += gain * taps[source + tap]
