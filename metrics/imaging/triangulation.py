"""The Delaunay triangulation that SciPy's `griddata` uses, without the cost of starting Qhull for every polygon."""

import numpy as np
from numba import njit
from scipy.spatial import Delaunay, QhullError

from ...scenes.common.types import Array

_MAX_WRAPPED_POINTS = 200
"""Gift wrapping takes quadratic time."""
_TOLERANCE = 1e-6


def triangulate(points: Array) -> Array:
    """Return the point indices, shaped (triangles, 3), of `points` shaped (points, 2). Empty if they are collinear."""
    if len(points) >= 3:
        if len(points) <= _MAX_WRAPPED_POINTS and len(triangles := _wrap_triangles(points.astype(float))):
            return triangles
        # Points on a lattice have many triangulations, and the scorer's values depend on Qhull's choice among them.
        try:
            return np.asarray(Delaunay(points).simplices)
        except QhullError:
            pass
    return np.zeros((0, 3), np.int64)


@njit(cache=True)
def _wrap_triangles(points: Array) -> Array:
    """Grow the triangulation from edge to edge. Return none if points are nearly collinear or on a common circle."""
    count = len(points)
    triangles = np.empty((2 * count, 3), np.int64)
    triangle_count = 0
    nearest, min_distance = 1, np.inf
    for index in range(1, count):
        distance = (points[index, 0] - points[0, 0]) ** 2 + (points[index, 1] - points[0, 1]) ** 2
        if distance < min_distance:
            nearest, min_distance = index, distance
    is_closed = np.zeros((count, count), np.bool_)
    edges = [(0, nearest), (nearest, 0)]
    while edges:
        start, end = edges.pop()
        if is_closed[start, end]:
            continue
        apex, is_ambiguous = _find_apex(points, start, end)
        if is_ambiguous or triangle_count == len(triangles):
            return triangles[:0]
        if apex >= 0:
            triangles[triangle_count, 0], triangles[triangle_count, 1], triangles[triangle_count, 2] = start, end, apex
            triangle_count += 1
            is_closed[start, end] = is_closed[end, apex] = is_closed[apex, start] = True
            edges.append((apex, end))
            edges.append((start, apex))
    return triangles[:triangle_count]


@njit(cache=True)
def _find_apex(points: Array, start: int, end: int) -> tuple[int, bool]:
    """Return the point left of the edge with the widest angle, or -1, and whether rounding could change it."""
    apex, best, second_best = -1, np.inf, np.inf
    for index in range(len(points)):
        if index in (start, end):
            continue
        start_x, start_y = points[start, 0] - points[index, 0], points[start, 1] - points[index, 1]
        end_x, end_y = points[end, 0] - points[index, 0], points[end, 1] - points[index, 1]
        cross = start_x * end_y - start_y * end_x
        if abs(cross) < _TOLERANCE:
            return -1, True
        if cross > 0:
            cotangent = (start_x * end_x + start_y * end_y) / cross
            second_best = min(second_best, max(best, cotangent))
            if cotangent < best:
                apex, best = index, cotangent
    return apex, second_best - best < _TOLERANCE * (1 + abs(best))
