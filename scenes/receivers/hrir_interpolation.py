"""Interpolate head-related impulse responses (HRIRs) between measured directions."""

from functools import cached_property

import numpy as np
import scipy
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from ..common.types import Bools, Floats, Ints, Samples
from ..geometry import compute_lengths, compute_unit_vectors, convert_to_spherical, wrap_azimuth

DIRECTION_TOLERANCE = 2.5
"""Degrees within which a measured direction stands for another: half a step of the usual 5° grid."""
MAX_GAP = 45
"""Degrees: the largest diameter of a region without measurements that is interpolated."""
ONSET_THRESHOLD = 0.3
"""The fraction of an ear's peak amplitude that marks its onset."""
OVERSAMPLING = 8
DIRECT_SOUND_DURATION = 0.003
"""Seconds."""
LOOKUP_STEP = 2
"""Degrees between the cells of the table that `find_nearest_rows` uses."""


class HrirInterpolator:
    """Blends up to three neighbours. Onsets, magnitudes and aligned phases are interpolated separately.

    Args:
        directions: Rows of azimuth and elevation in degrees, all distinct.
        responses: Directions x ears x taps.
        sample_rate: Hz.
    """

    def __init__(self, directions: Floats, responses: Samples, sample_rate: int) -> None:
        self.directions = directions
        self.responses = responses
        self._vectors = compute_unit_vectors(directions)
        envelopes = np.abs(responses).max(axis=1)
        latest_arrival = np.argmax(envelopes >= envelopes.max(axis=1, keepdims=True) / 2, axis=1).max()
        self._onset_search_length = int(latest_arrival) + round(DIRECT_SOUND_DURATION * sample_rate)

    def covers_directions(self, directions: Floats) -> Bools:
        """Return whether each row of azimuth and elevation can be interpolated."""
        return np.asarray(self._find_neighbours(directions)[1].any(axis=1))

    def interpolate(self, directions: Floats) -> Samples:
        """Return n x ears x taps for covered `directions`. At a measured one, that is its response."""
        rows, weights = self._find_neighbours(directions)
        neighbours, tap_count = self.responses[rows], self.responses.shape[2]
        weights = weights[..., None]
        onsets = self._estimate_onsets(neighbours)
        shifts = (onsets * weights).sum(axis=1, keepdims=True) - onsets
        fft_size = next_fast_len(tap_count + self._onset_search_length, real=True)
        phases = (-2 * np.pi * shifts[..., None] * rfftfreq(fft_size)).astype(np.float32)
        spectra = rfft(neighbours, fft_size) * weights[..., None].astype(np.float32)
        aligned_sum = (spectra * (np.cos(phases) + 1j * np.sin(phases))).sum(axis=1)
        return np.asarray(irfft(np.abs(spectra).sum(axis=1) * np.sign(aligned_sum), fft_size)[..., :tap_count])

    def find_nearest_rows(self, points: Floats) -> Ints:
        """Return the index of the measurement that best stands for each of `points` (n x 3), covered or not."""
        cells = np.rint((convert_to_spherical(points)[:, :2] + [180, 90]) / LOOKUP_STEP).astype(np.int64)
        return np.asarray(self._lookup_table[cells[:, 0], cells[:, 1]])

    def _find_neighbours(self, directions: Floats) -> tuple[Ints, Floats]:
        """Return n x 3 indices of measurements, and their weights. These sum to 1, or to 0 if not covered."""
        rows, weights = np.zeros((len(directions), 3), np.int64), np.zeros((len(directions), 3))
        for find in (self._find_triangles, self._find_horizontal_pairs, self._find_single_neighbours):
            if len(remaining := np.flatnonzero(~weights.any(axis=1))):
                new_rows, new_weights = find(directions[remaining])
                count = new_rows.shape[1]
                rows[remaining, :count], weights[remaining, :count] = new_rows, new_weights
        return rows, weights

    def _find_triangles(self, directions: Floats) -> tuple[Ints, Floats]:
        if self._triangulation is None:
            return np.zeros((len(directions), 3), np.int64), np.zeros((len(directions), 3))
        vectors = compute_unit_vectors(directions)
        simplices = self._triangulation.find_simplex(vectors / 2, tol=1e-9)
        vertices = np.sort(self._triangulation.simplices[simplices])
        is_found = (simplices >= 0) & (vertices[:, 3] == len(self._vectors))  # the last vertex is the origin
        rows, weights = vertices[:, :3].astype(np.int64), np.zeros((len(directions), 3))
        inverses = np.linalg.pinv(self._vectors[rows[is_found]])
        coefficients = np.vecmat(vectors[is_found], inverses).clip(0)
        # The row sums are the normal of the triangle's plane, over the plane's distance from the origin.
        is_small = compute_lengths(inverses.sum(axis=2)) * np.cos(np.radians(MAX_GAP / 2)) < 1 + 1e-6
        weights[is_found] = coefficients / coefficients.sum(axis=1, keepdims=True) * is_small[:, None]
        return rows, weights

    def _find_horizontal_pairs(self, directions: Floats) -> tuple[Ints, Floats]:
        ring = np.flatnonzero(self.directions[:, 1] == 0)
        if len(ring) < 2:
            return np.zeros((len(directions), 2), np.int64), np.zeros((len(directions), 2))
        ring = ring[np.argsort(wrap_azimuth(self.directions[ring, 0]))]
        azimuths, ring_azimuths = wrap_azimuth(directions[:, 0]), wrap_azimuth(self.directions[ring, 0])
        pairs = np.asarray(np.searchsorted(ring_azimuths, azimuths)[:, None] + [-1, 0], np.int64) % len(ring)
        right, left = ring_azimuths[pairs].T
        gaps = (left - right) % 360
        fractions = (azimuths - right) % 360 / gaps
        is_covered = (gaps <= MAX_GAP + 1e-3) & (np.abs(directions[:, 1]) <= DIRECTION_TOLERANCE)
        return ring[pairs], np.column_stack([1 - fractions, fractions]) * is_covered[:, None]

    def _find_single_neighbours(self, directions: Floats) -> tuple[Ints, Floats]:
        chords, rows = self._tree.query(compute_unit_vectors(directions), [1])
        return rows, (chords <= 2 * np.sin(np.radians(DIRECTION_TOLERANCE + 1e-3) / 2)).astype(float)

    def _estimate_onsets(self, responses: Samples) -> Floats:
        """Return the onset, in fractional samples, of each response along the last axis."""
        fft_size = next_fast_len(2 * self._onset_search_length, real=True)
        spectra = rfft(responses[..., : self._onset_search_length], fft_size)
        envelopes = np.abs(irfft(spectra, OVERSAMPLING * fft_size)[..., : OVERSAMPLING * self._onset_search_length])
        is_above = envelopes >= ONSET_THRESHOLD * envelopes.max(axis=-1, keepdims=True)
        return np.asarray(is_above.argmax(axis=-1) / OVERSAMPLING)

    @cached_property
    def _tree(self) -> scipy.spatial.KDTree:
        return scipy.spatial.KDTree(self._vectors)

    @cached_property
    def _triangulation(self) -> scipy.spatial.Delaunay | None:
        """Tetrahedra between the origin and the spherical Delaunay triangles. None if the directions are coplanar."""
        if np.linalg.matrix_rank(self._vectors, tol=1e-3) < 3:
            return None
        return scipy.spatial.Delaunay(np.vstack([self._vectors, np.zeros(3)]))

    @cached_property
    def _lookup_table(self) -> Ints:
        """Azimuths x elevations. The left-right axis has more weight, because it determines the interaural cues."""
        cells = np.mgrid[-180:181:LOOKUP_STEP, -90:91:LOOKUP_STEP].astype(float)
        axis_weights = [1, 3, 1]
        vectors = compute_unit_vectors(cells.reshape(2, -1).T)
        _, rows = scipy.spatial.KDTree(self._vectors * axis_weights).query(vectors * axis_weights)
        return np.asarray(rows.reshape(cells.shape[1:]), np.int64)
