"""The triangulation of energy points against Qhull."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

from seldbench.metrics.imaging.triangulation import triangulate


@given(seed=st.integers(0, 10**6), point_count=st.integers(6, 250), decimals=st.sampled_from([0, 1, 4]))
def test_triangles_equal_those_of_qhull(seed, point_count, decimals):
    points = np.random.default_rng(seed).normal(40, 4, (point_count, 2)).round(decimals).astype(np.float32)
    assert sorted(map(sorted, triangulate(points).tolist())) == sorted(map(sorted, Delaunay(points).simplices.tolist()))
