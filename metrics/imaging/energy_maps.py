"""Interpolate scattered energy points on the grid of the DCASE 2026 scorer."""

from collections.abc import Sequence

import numpy as np

from ...scenes.common.types import Array, Floats, Ints
from ...scenes.dcase.frames import expand_ranges
from ..base import CORRECTED, OFFICIAL
from .triangulation import triangulate

WIDTH = 100
HEIGHT = 50
EPSILON = 1e-8
"""A peak or a sum of energies below this counts as 0."""
_SCALE = np.array([WIDTH / 360, HEIGHT / 180, 1], np.float32)
_BARYCENTRIC_TOLERANCE = 1e-12
"""The rounding error by which a grid point on a triangle's edge may lie outside it."""
_MAX_CHUNK_TRIANGLES = 20_000

type _Cells = tuple[Ints, Ints, Ints, Array]
"""The polygon index, row, column and energy of each covered cell. A column can exceed `WIDTH`."""


def render_energy_maps(items: Sequence[Sequence[Array]]) -> dict[str, Array]:
    """Return each variant's maps, as float32 shaped (items, HEIGHT * WIDTH) with a peak of 1.

    The corrected variant puts the points of a polygon that lies between the grid points into their nearest cells. The
    official one loses such a polygon. Where there is none, both variants are the same array.

    Args:
        items: For each item, its polygons, shaped (points, 3): x and y in degrees, and energy.
    """
    polygons = [_unwrap_polygon(points * _SCALE) for item in items for points in item]
    item_indices = np.arange(len(items)).repeat([len(item) for item in items])
    triangles = [points[triangulate(points[:, :2])] for points in polygons]
    triangle_counts = np.array([len(one) for one in triangles], np.int64)
    corners = np.concatenate([np.zeros((0, 3, 3)), *triangles])
    polygon_indices = np.arange(len(polygons)).repeat(triangle_counts)

    official = np.zeros((len(items), HEIGHT * WIDTH), np.float32)
    is_lost = triangle_counts > 0
    for start in range(0, len(corners), _MAX_CHUNK_TRIANGLES):
        chunk = slice(start, start + _MAX_CHUNK_TRIANGLES)
        cells = _rasterize_triangles(corners[chunk], polygon_indices[chunk])
        _add_cells(official, item_indices, cells)
        is_lost[cells[0][cells[3] > EPSILON]] = False
    _add_cells(official, item_indices, _find_nearest_cells(polygons, np.flatnonzero(triangle_counts == 0)))
    if not is_lost.any():
        return dict.fromkeys((CORRECTED, OFFICIAL), _normalize_maps(official))
    corrected = official.copy()
    _add_cells(corrected, item_indices, _find_nearest_cells(polygons, np.flatnonzero(is_lost)))
    return {CORRECTED: _normalize_maps(corrected), OFFICIAL: _normalize_maps(official)}


def _unwrap_polygon(points: Array) -> Array:
    """Make a polygon that crosses the seam contiguous, by moving its left part one turn to the right."""
    x = np.sort(points[:, 0])
    if x[-1] - x[0] > WIDTH / 2 and (gaps := np.diff(x)).max() > WIDTH / 2:
        points[points[:, 0] <= x[gaps.argmax()], 0] += WIDTH
    return points


def _rasterize_triangles(corners: Floats, polygon_indices: Ints) -> _Cells:
    """Interpolate linearly at the grid points inside each triangle, row by row."""
    first_rows, last_rows = np.ceil(corners[..., 1].min(axis=1)), np.floor(corners[..., 1].max(axis=1))
    triangles, rows = expand_ranges(first_rows.astype(np.int64), np.minimum(last_rows + 1, HEIGHT).astype(np.int64))
    x, y, energy = corners[triangles].T
    # In a row, the barycentric coordinate of each corner is `slopes * column + intercepts`.
    y = y - rows
    following, preceding = [1, 2, 0], [2, 0, 1]
    intercepts = x[following] * y[preceding] - x[preceding] * y[following]
    slopes = y[following] - y[preceding]
    doubled_areas = (x * slopes).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        intercepts, slopes = intercepts / doubled_areas, slopes / doubled_areas
        bounds = (-_BARYCENTRIC_TOLERANCE - intercepts) / slopes
    is_flat = doubled_areas == 0
    starts = np.ceil(np.where((slopes > 0) & ~is_flat, bounds, 0).max(axis=0))
    stops = np.floor(np.where((slopes < 0) & ~is_flat, bounds, 2 * WIDTH - 1).min(axis=0)) + 1
    stops = np.where(is_flat, starts, np.maximum(stops, starts))
    spans, columns = expand_ranges(starts.astype(np.int64), stops.astype(np.int64))
    with np.errstate(invalid="ignore"):  # flat triangles have no span
        values = (slopes * energy).sum(axis=0)[spans] * columns + (intercepts * energy).sum(axis=0)[spans]
    return polygon_indices[triangles[spans]], rows[spans], columns, values


def _find_nearest_cells(polygons: Sequence[Array], indices: Ints) -> _Cells:
    selected = [polygons[index] for index in indices]
    x, y, energy = np.concatenate([np.zeros((0, 3), np.float32), *selected]).T
    rows, columns = np.rint(y).clip(max=HEIGHT - 1), np.rint(x).clip(max=2 * WIDTH - 1)
    return indices.repeat([len(one) for one in selected]), rows.astype(np.int64), columns.astype(np.int64), energy


def _add_cells(maps: Array, item_indices: Ints, cells: _Cells) -> None:
    """Combine `cells` with `maps` by maximum, which also folds the second turn and removes negative energies."""
    polygon_indices, rows, columns, energy = cells
    flat_indices = (item_indices[polygon_indices] * HEIGHT + rows) * WIDTH + columns % WIDTH
    np.maximum.at(maps.reshape(-1), flat_indices, energy.astype(np.float32))


def _normalize_maps(maps: Array) -> Array:
    peaks = maps.max(axis=1, keepdims=True)
    maps /= np.where(peaks > EPSILON, peaks, 1)
    return maps
