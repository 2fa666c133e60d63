"""SIMD kernels that find the single-source time-frequency bins and count their directions. Each lane is one bin.

A bin is counted if it passes a magnitude test (its level exceeds the noise floor) and a coherence test (the first
eigenvalue of its spatial covariance dominates the second). No full eigendecomposition is computed. Two channels have a
closed form. With four, only bins with a dominant eigenvalue matter, and for those the power method converges quickly.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...scenes.common.types import Ints, Samples
from ..simd import (
    WIDTH,
    Lanes,
    allocate_aligned_zeros,
    broadcast_scalar,
    load_vector,
    maximum,
    minimum,
    reduce_max,
    select_if_greater,
    sqrt,
    store_vector,
)
from .grid import AZIMUTHS, ELEVATION_COUNT, ELEVATIONS
from .stft import Spectrogram

CONTEXT_FRAMES = 3
"""The number of frames on each side of a frame that its covariance includes."""
MIN_LEVEL_RATIO = 1.5
"""The magnitude test's limit on the ratio of a bin's level to its noise floor."""
MIN_EIGENVALUE_RATIO = 5
"""The coherence test's limit on the ratio of the first eigenvalue to the second."""
POWER_ITERATION_COUNT = 6

# The noise floor starts at half the mean level of the first frames. In each frame, it is multiplied by a factor.
INITIAL_FLOOR_FRAMES = 5
MIN_NOISE_FLOOR = 1e-6
FLOOR_DECAY = 0.98
FLOOR_FAST_RISE = 1.02
FLOOR_SLOW_RISE = 1.002
FAST_RISE_FRAMES = 3
"""After the level has exceeded the floor for more consecutive frames than this, the floor rises slowly."""

HistogramCounts = NDArray[np.uint16]
ComplexLanes = tuple[Lanes, Lanes]
"""The real and the imaginary part."""

# Cosines and sines, of shape (2, angles).
_AZIMUTH_VECTORS = np.array([np.cos(np.radians(AZIMUTHS)), np.sin(np.radians(AZIMUTHS))], np.float32)
_ELEVATION_VECTORS = np.array([np.cos(np.radians(ELEVATIONS)), np.sin(np.radians(ELEVATIONS))], np.float32)
_EPSILON = 1e-30

# The workspace is a flat array of complex 4 x 4 matrices, so that all offsets are compile-time constants. It starts
# with a ring buffer of the outer products of the latest frames. The next matrix is their normalized sum. The rows of
# the last two matrices are the iterates of the power method.
_RING_SIZE = 2 * CONTEXT_FRAMES + 1
_COVARIANCE = _RING_SIZE
_ITERATES = _RING_SIZE + 1
_WORKSPACE_SIZE = (_ITERATES + 2) * 4 * 4 * 2 * WIDTH


def _compile_inline[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Compile `function`, which must not allocate, without reference counting, which costs more than its arithmetic."""
    options: dict[str, Any] = {"cache": True, "forceinline": True, "_nrt": False}
    return cast(Kernel, njit(function, **options))


class DoaHistogramAccumulator:
    """Counts the directions of arrival (DOA) of one clip in consecutive batches, and tracks its noise floor."""

    def __init__(
        self, channel_count: int, bins: slice, max_frame_count: int, steering_vectors: Samples, steering_cells: Ints
    ) -> None:
        """Allocate the buffers.

        Args:
            channel_count: 2 for binaural audio, or 4 for FOA.
            bins: The frequency bins to count.
            max_frame_count: The maximum number of frames in a batch, without the context frames.
            steering_vectors: Unit Stokes vectors of shape (directions, 3, `bins`). Empty for FOA.
            steering_cells: The flat index of the cell that counts each steering vector, of shape (directions, `bins`).
        """
        padded_bin_count = -((bins.start - bins.stop) // WIDTH) * WIDTH
        self._bins = bins
        self._steering_table = _create_steering_table(steering_vectors, steering_cells, padded_bin_count)
        self._planes = allocate_aligned_zeros(max_frame_count + 2 * CONTEXT_FRAMES, channel_count, 2, padded_bin_count)
        self._floor_state = allocate_aligned_zeros(2, padded_bin_count)
        self._workspace = allocate_aligned_zeros(_WORKSPACE_SIZE)

    def accumulate(self, spectra: Spectrogram, counts: HistogramCounts) -> None:
        """Add the single-source bins of the next batch to `counts`.

        Args:
            spectra: Shape (channels, frames + 2 * `CONTEXT_FRAMES`, all bins).
            counts: Shape (frames, azimuths, elevations).
        """
        _split_complex(spectra, self._bins.start, self._bins.stop, self._planes)
        _count_bins(
            self._planes,
            self._floor_state,
            self._workspace,
            self._steering_table,
            counts.reshape(len(counts), -1),
        )


def _create_steering_table(vectors: Samples, cells: Ints, padded_bin_count: int) -> Samples:
    """Return shape (groups of `WIDTH` bins, directions, 3 components and the cell, `WIDTH`).

    All values for one group of bins are then contiguous, and stay in the L1 cache from frame to frame.
    """
    rows = np.zeros((len(vectors), 4, padded_bin_count), np.float32)
    rows[:, :3, : vectors.shape[2]] = vectors
    rows[:, 3, : cells.shape[1]] = cells
    table = allocate_aligned_zeros(padded_bin_count // WIDTH, len(vectors), 4, WIDTH)
    table[:] = rows.reshape(len(vectors), 4, len(table), WIDTH).transpose(2, 0, 1, 3)
    return table


@njit(cache=True)
def _split_complex(spectra: Spectrogram, start_bin: int, stop_bin: int, planes: Samples) -> None:
    """Copy bins to `planes`, of shape (frames, channels, real and imaginary part, bins).

    FOA is converted to N3D, in which a diffuse field has equal eigenvalues.
    """
    for channel in range(len(spectra)):
        gain = np.float32(np.sqrt(3) if len(spectra) == 4 and channel else 1)
        for frame in range(spectra.shape[1]):
            source = spectra[channel, frame, start_bin:stop_bin]
            destination = planes[frame, channel]
            for index in range(stop_bin - start_bin):
                destination[0, index], destination[1, index] = gain * source[index].real, gain * source[index].imag


@_compile_inline
def _count_bins(
    planes: Samples,
    floor_state: Samples,
    workspace: Samples,
    steering_table: Samples,
    counts: HistogramCounts,
) -> None:
    """Increment `counts`, of shape (frames, cells), for each bin that passes both tests.

    `floor_state`, of shape (2, bins), has the noise floor and the number of consecutive frames above it.
    """
    is_binaural = planes.shape[1] == 2
    is_first_batch = floor_state[0, 0] == 0
    for first_bin in range(0, planes.shape[3], WIDTH):
        floor = load_vector(floor_state, (0, first_bin))
        frames_above = load_vector(floor_state, (1, first_bin))
        initial_frame_count = min(INITIAL_FLOOR_FRAMES, len(counts)) if is_first_batch else 0
        for frame in range(initial_frame_count):
            floor += _compute_level(planes, frame + CONTEXT_FRAMES, first_bin) * (0.5 / initial_frame_count)

        for frame in range(-2 * CONTEXT_FRAMES, len(counts)):
            # A literal channel count lets the compiler unroll the loops.
            if is_binaural:
                _store_outer_product(planes, frame + 2 * CONTEXT_FRAMES, first_bin, 2, workspace)
            else:
                _store_outer_product(planes, frame + 2 * CONTEXT_FRAMES, first_bin, 4, workspace)
            if frame < 0:
                continue

            level = _compute_level(planes, frame + CONTEXT_FRAMES, first_bin)
            frames_above = select_if_greater(level, floor, frames_above + 1, 0)
            factor = select_if_greater(frames_above, 0, FLOOR_FAST_RISE, FLOOR_DECAY)
            factor = select_if_greater(frames_above, FAST_RISE_FRAMES, FLOOR_SLOW_RISE, factor)
            floor = maximum(floor * factor, MIN_NOISE_FLOOR)
            margin = level - MIN_LEVEL_RATIO * floor
            if reduce_max(margin) <= 0:
                continue

            if is_binaural:
                cells = _find_binaural_cells(workspace, steering_table, first_bin // WIDTH)
            else:
                cells = _find_foa_cells(workspace)
            cells = select_if_greater(margin, 0, cells, -1)
            if reduce_max(cells) >= 0:
                store_vector(workspace, (_get_offset(_COVARIANCE, 0, 0),), cells)  # the covariance is no longer needed
                for lane in range(WIDTH):
                    # Adding 0 to an arbitrary cell is faster than an unpredictable branch.
                    cell = int(workspace[_get_offset(_COVARIANCE, 0, 0) + lane])
                    counts[frame, cell if cell >= 0 else lane] += cell >= 0
        store_vector(floor_state, (0, first_bin), floor)
        store_vector(floor_state, (1, first_bin), frames_above)


@_compile_inline
def _get_offset(matrix: int, row: int, column: int) -> int:
    return ((matrix * 4 + row) * 4 + column) * 2 * WIDTH


@_compile_inline
def _load_element(workspace: Samples, matrix: int, row: int, column: int) -> ComplexLanes:
    offset = _get_offset(matrix, row, column)
    return load_vector(workspace, (offset,)), load_vector(workspace, (offset + WIDTH,))


@_compile_inline
def _store_element(workspace: Samples, matrix: int, row: int, column: int, value: ComplexLanes) -> None:
    offset = _get_offset(matrix, row, column)
    store_vector(workspace, (offset,), value[0])
    store_vector(workspace, (offset + WIDTH,), value[1])


@_compile_inline
def _load_bins(planes: Samples, frame: int, channel: int, first_bin: int) -> ComplexLanes:
    return load_vector(planes, (frame, channel, 0, first_bin)), load_vector(planes, (frame, channel, 1, first_bin))


@_compile_inline
def _multiply_conjugate(x: ComplexLanes, y: ComplexLanes) -> ComplexLanes:
    """Return x * conj(y)."""
    return x[0] * y[0] + x[1] * y[1], x[1] * y[0] - x[0] * y[1]


@_compile_inline
def _compute_power(x: ComplexLanes) -> Lanes:
    return _multiply_conjugate(x, x)[0]


@_compile_inline
def _compute_level(planes: Samples, last_frame: int, first_bin: int) -> Lanes:
    """Return the root mean square of W, or of both ears, over the three frames up to `last_frame`."""
    power = broadcast_scalar(0)
    channel_count = 2 if planes.shape[1] == 2 else 1
    for channel in range(channel_count):
        for delay in range(3):
            power += _compute_power(_load_bins(planes, last_frame - delay, channel, first_bin))
    return sqrt(power * (1 / 3 if channel_count == 1 else 1 / 6))


@_compile_inline
def _store_outer_product(planes: Samples, frame: int, first_bin: int, channel_count: int, workspace: Samples) -> None:
    """Write the lower triangle of the frame's outer product to the ring buffer."""
    for row in range(channel_count):
        for column in range(row + 1):
            product = _multiply_conjugate(
                _load_bins(planes, frame, row, first_bin), _load_bins(planes, frame, column, first_bin)
            )
            _store_element(workspace, frame % _RING_SIZE, row, column, product)


@_compile_inline
def _compute_covariance(workspace: Samples, row: int, column: int) -> ComplexLanes:
    """Sum one element over the ring buffer. A running sum would retain the rounding errors of high-level frames."""
    real, imaginary = _load_element(workspace, 0, row, column)
    for matrix in range(1, _RING_SIZE):
        term = _load_element(workspace, matrix, row, column)
        real, imaginary = real + term[0], imaginary + term[1]
    return real, imaginary


@_compile_inline
def _find_binaural_cells(workspace: Samples, steering_table: Samples, bin_group: int) -> Lanes:
    """Return the cell whose steering vector is nearest to the first eigenvector, or -1 if the coherence test fails.

    With the covariance's Stokes vector s, the eigenvalues are (trace ± |s|) / 2, and the Stokes vector of the first
    eigenvector is parallel to s.
    """
    left_power = _compute_covariance(workspace, 0, 0)[0]
    right_power = _compute_covariance(workspace, 1, 1)[0]
    cross_power = _compute_covariance(workspace, 1, 0)
    scale = 2 / (left_power + right_power + _EPSILON)
    s1, s2, s3 = (left_power - right_power) * scale * 0.5, cross_power[0] * scale, cross_power[1] * scale

    max_similarity = broadcast_scalar(-2)
    cells = broadcast_scalar(-1)
    for index in range(steering_table.shape[1]):
        similarity = (
            s1 * load_vector(steering_table, (bin_group, index, 0, 0))
            + s2 * load_vector(steering_table, (bin_group, index, 1, 0))
            + s3 * load_vector(steering_table, (bin_group, index, 2, 0))
        )
        cells = select_if_greater(
            similarity, max_similarity, load_vector(steering_table, (bin_group, index, 3, 0)), cells
        )
        max_similarity = maximum(similarity, max_similarity)
    min_squared_norm = ((MIN_EIGENVALUE_RATIO - 1) / (MIN_EIGENVALUE_RATIO + 1)) ** 2
    return select_if_greater(s1 * s1 + s2 * s2 + s3 * s3, min_squared_norm, cells, -1)


@_compile_inline
def _find_foa_cells(workspace: Samples) -> Lanes:
    """Return the cell nearest to the direction of the first eigenvector, or -1 if the coherence test fails."""
    trace = broadcast_scalar(_EPSILON)
    for row in range(4):
        trace += _compute_covariance(workspace, row, row)[0]
    scale = 1 / trace
    for row in range(4):
        for column in range(row + 1):
            real, imaginary = _compute_covariance(workspace, row, column)
            _store_element(workspace, _COVARIANCE, column, row, (real * scale, 0 - imaginary * scale))
            _store_element(workspace, _COVARIANCE, row, column, (real * scale, imaginary * scale))
    margin = _compute_coherence_margin(workspace, _run_power_method(workspace))
    if reduce_max(margin) <= 0:
        return broadcast_scalar(-1)

    w = _load_eigenvector(workspace, 0)
    x = _multiply_conjugate(_load_eigenvector(workspace, 3), w)[0]
    y = _multiply_conjugate(_load_eigenvector(workspace, 1), w)[0]
    z = _multiply_conjugate(_load_eigenvector(workspace, 2), w)[0]
    azimuth_index, horizontal = _find_nearest_angle(_AZIMUTH_VECTORS, x, y)
    elevation_index = _find_nearest_angle(_ELEVATION_VECTORS, horizontal, z)[0]
    return select_if_greater(margin, 0, azimuth_index * ELEVATION_COUNT + elevation_index, -1)


@_compile_inline
def _load_eigenvector(workspace: Samples, channel: int) -> ComplexLanes:
    """Return one component of the first eigenvector, which is not normalized."""
    return _load_element(workspace, _ITERATES, POWER_ITERATION_COUNT, channel)


@_compile_inline
def _compute_squared_norm(workspace: Samples, iteration: int) -> Lanes:
    total = broadcast_scalar(_EPSILON)
    for channel in range(4):
        total += _compute_power(_load_element(workspace, _ITERATES, iteration, channel))
    return total


@_compile_inline
def _run_power_method(workspace: Samples) -> Lanes:
    """Store the iterates and return the first eigenvalue. The start is W's column, as every source contributes to W."""
    for row in range(4):
        _store_element(workspace, _ITERATES, 0, row, _load_element(workspace, _COVARIANCE, row, 0))
    for iteration in range(POWER_ITERATION_COUNT):
        for row in range(4):
            real = imaginary = broadcast_scalar(0)
            for column in range(4):
                term = _multiply_conjugate(
                    _load_element(workspace, _ITERATES, iteration, column),
                    _load_element(workspace, _COVARIANCE, column, row),
                )
                real, imaginary = real + term[0], imaginary + term[1]
            _store_element(workspace, _ITERATES, iteration + 1, row, (real, imaginary))
    last_squared_norm = _compute_squared_norm(workspace, POWER_ITERATION_COUNT)
    return sqrt(last_squared_norm / _compute_squared_norm(workspace, POWER_ITERATION_COUNT - 1))


@_compile_inline
def _compute_coherence_margin(workspace: Samples, eigenvalue: Lanes) -> Lanes:
    """Return a value that is positive where `eigenvalue` exceeds `MIN_EIGENVALUE_RATIO` times the second eigenvalue.

    That holds if limit * I minus the deflated covariance is positive definite, so the result is the smallest pivot of
    its Cholesky factorization, which overwrites the covariance. A power method that has not converged causes no false
    positive, because no rank-one deflation can remove the second eigenvalue too.
    """
    weight = eigenvalue / _compute_squared_norm(workspace, POWER_ITERATION_COUNT)
    for row in range(4):
        for column in range(row + 1):
            outer = _multiply_conjugate(_load_eigenvector(workspace, row), _load_eigenvector(workspace, column))
            real, imaginary = _load_element(workspace, _COVARIANCE, row, column)
            limit = eigenvalue * ((row == column) / MIN_EIGENVALUE_RATIO)
            difference = (limit + weight * outer[0] - real, weight * outer[1] - imaginary)
            _store_element(workspace, _COVARIANCE, row, column, difference)

    min_pivot = broadcast_scalar(1)
    for step in range(4):
        pivot = _load_element(workspace, _COVARIANCE, step, step)[0]
        min_pivot = minimum(pivot, min_pivot)
        scale = 1 / maximum(pivot, 1e-9)
        for row in range(step + 1, 4):
            for column in range(step + 1, row + 1):
                update = _multiply_conjugate(
                    _load_element(workspace, _COVARIANCE, row, step),
                    _load_element(workspace, _COVARIANCE, column, step),
                )
                real, imaginary = _load_element(workspace, _COVARIANCE, row, column)
                reduced = (real - update[0] * scale, imaginary - update[1] * scale)
                _store_element(workspace, _COVARIANCE, row, column, reduced)
    return min_pivot


@_compile_inline
def _find_nearest_angle(unit_vectors: Samples, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """Return the index of the column of `unit_vectors` (2, angles) nearest to (x, y), and the projection onto it."""
    max_projection = broadcast_scalar(-np.inf)
    best_index = broadcast_scalar(0)
    for index in range(unit_vectors.shape[1]):
        projection = x * unit_vectors[0, index] + y * unit_vectors[1, index]
        best_index = select_if_greater(projection, max_projection, index, best_index)
        max_projection = maximum(projection, max_projection)
    return best_index, max_projection
