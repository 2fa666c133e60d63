"""Find the active sources of ACCDOA output, and merge its tracks as the DCASE baselines do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real

import numpy as np

from ..scenes.common.errors import ConfigError, DataError
from ..scenes.common.types import Array, Bools, Floats, Ints
from ..scenes.dcase.coordinates import convert_to_spherical
from .accdoa_layout import AccdoaArray

DEFAULT_THRESHOLD = 0.5
DEFAULT_MERGE_DEGREES = 15
_FLOAT32_MARGIN = 1 - 1e-5
"""Scales the squared threshold, so that rounding in float32 excludes no vector that is active in float64."""


@dataclass(frozen=True)
class Sources:
    """One row per active source and frame, ordered by clip, frame and class."""

    clip: Ints
    frame: Ints
    label: Ints
    columns: dict[str, Floats]
    """`azimuth`, `elevation` and `score`, and `distance` in meters and `onscreen` if the output has them."""


def validate_decoding_parameters(threshold: float, merge_degrees: float) -> None:
    """Raise ConfigError unless both are numbers within their ranges."""
    if not (isinstance(threshold, Real) and 0 <= threshold < np.inf):
        raise ConfigError(f"threshold must be a vector length of at least 0; got {threshold!r}")
    if not (isinstance(merge_degrees, Real) and 0 <= merge_degrees <= 180):
        raise ConfigError(f"merge_degrees must be from 0 to 180; got {merge_degrees!r}")


def validate_frame_rate(frame_rate: float) -> None:
    """Raise ConfigError unless `frame_rate` is a positive number."""
    if not (isinstance(frame_rate, Real) and 0 < frame_rate < np.inf):
        raise ConfigError(f"frame_rate must be a positive number of frames per second; got {frame_rate!r}")


def check_finite(clips: Sequence[AccdoaArray], names: Sequence[str]) -> None:
    """Raise one DataError for all `clips` that contain NaN or infinity. It locates the first such value."""
    invalid_indices = [index for index, clip in enumerate(clips) if not np.isfinite(clip.values).all()]
    if invalid_indices:
        clip = clips[invalid_indices[0]]
        frame, track, label, value = np.argwhere(~np.isfinite(clip.values))[0]
        suffix = f" ({len(invalid_indices):,} such clips)" if len(invalid_indices) > 1 else ""
        raise DataError(
            f"{names[invalid_indices[0]]} must be finite; got NaN or infinity, first in frame {frame}, track {track}, "
            f"class {label}: {clip.value_names[value]} is {clip.values[frame, track, label, value]}{suffix}"
        )


def decode_sources(clips: Sequence[AccdoaArray], threshold: float, merge_degrees: float) -> Sources:
    """Return the sources of one or more finite `clips`, which have equal track counts and value names.

    Within a frame and class, the unmerged tracks come first and in order, since official scores depend on row order.
    """
    value_names, vector_size = clips[0].value_names, clips[0].vector_size
    cells = [_find_candidate_cells(clip, threshold) for clip in clips]
    clip_indices = np.arange(len(clips)).repeat([len(frames) for frames, _, _ in cells])
    frames, labels, cell_values = (np.concatenate(arrays) for arrays in zip(*cells, strict=True))
    tracks = np.ascontiguousarray(cell_values.transpose(2, 1, 0), np.float64)  # (values, tracks, cells)
    if "distance" in value_names:
        distances = tracks[value_names.index("distance")]
        np.maximum(distances, 0, out=distances)

    cell_indices, means = _merge_tracks(tracks, vector_size, threshold, merge_degrees)
    columns = dict(zip(value_names, means, strict=True))
    x, y, z = columns.pop("x"), columns.pop("y"), columns.pop("z", np.zeros(len(cell_indices)))
    columns["azimuth"], columns["elevation"] = convert_to_spherical(x, y, z)
    columns["score"] = np.sqrt(x**2 + y**2 + z**2)
    if "onscreen" in columns:
        columns["onscreen"] = (columns["onscreen"] > 0.5).astype(np.float64)
    return Sources(clip_indices[cell_indices], frames[cell_indices], labels[cell_indices], columns)


def _find_candidate_cells(clip: AccdoaArray, threshold: float) -> tuple[Array, Array, Array]:
    """Return the frame, class and (tracks, values) of every cell that may have an active track. Most have none."""
    vectors = clip.values[..., : clip.vector_size]
    is_candidate = np.einsum("ftcv,ftcv->ftc", vectors, vectors) >= threshold**2 * _FLOAT32_MARGIN
    is_cell_candidate = np.logical_or.reduce(list(is_candidate.swapaxes(0, 1)))  # far faster than any(axis=1)
    frames, labels = np.divmod(np.flatnonzero(is_cell_candidate), vectors.shape[2])
    return frames, labels, clip.values[frames, :, labels]


def _merge_tracks(tracks: Floats, vector_size: int, threshold: float, merge_degrees: float) -> tuple[Ints, Floats]:
    """Return the cell indices and the means (values, sources) of the sources in `tracks` (values, tracks, cells)."""
    norms = np.sqrt(np.square(tracks[:vector_size]).sum(axis=0))
    is_active = norms > threshold
    track_count, cell_count = is_active.shape
    cluster_indices = _cluster_tracks(tracks[:vector_size], norms, is_active, merge_degrees)
    member_counts = is_active.astype(np.int64)
    sums = tracks.copy()
    for track in range(1, track_count):
        cells = np.flatnonzero(cluster_indices[track] != track)
        sums[:, cluster_indices[track, cells], cells] += tracks[:, track, cells]
        member_counts[cluster_indices[track, cells], cells] += 1
        member_counts[track, cells] = 0
    is_source = np.concatenate([member_counts == 1, member_counts > 1]).T
    cells, slots = np.divmod(np.flatnonzero(is_source), 2 * track_count)
    flat_indices = slots % track_count * cell_count + cells
    return cells, sums.reshape(len(sums), -1).take(flat_indices, axis=1) / member_counts.take(flat_indices)


def _cluster_tracks(vectors: Floats, norms: Floats, is_active: Bools, merge_degrees: float) -> Ints:
    """Return each vector's cluster under single linkage, as the lowest track index in that cluster.

    `vectors` has the shape (values, tracks, cells). The other arrays and the result lack its first axis.
    """
    cluster_indices = np.indices(is_active.shape)[0]
    if not merge_degrees:  # rounding could otherwise link equal vectors
        return np.asarray(cluster_indices)
    min_cosine = np.cos(np.radians(merge_degrees))
    for first, second in combinations(range(len(is_active)), 2):
        is_close = (vectors[:, first] * vectors[:, second]).sum(axis=0) > min_cosine * norms[first] * norms[second]
        cells = np.flatnonzero(is_active[first] & is_active[second] & is_close)
        clusters = cluster_indices[:, cells]
        lower, higher = np.minimum(clusters[first], clusters[second]), np.maximum(clusters[first], clusters[second])
        cluster_indices[:, cells] = np.where(clusters == higher, lower, clusters)
    return np.asarray(cluster_indices)
