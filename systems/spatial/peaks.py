"""Pick the peaks of the direction histograms in each 20 ms frame, which is the frame length of DCASE 2019."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter, uniform_filter1d

from ...scenes.clip import Clip
from ...scenes.common.types import Bools, Floats, Ints, Samples
from .grid import AZIMUTHS, ELEVATIONS
from .histogram import HISTOGRAM_FRAME_RATE, histograms

POOL_FRAMES = 2
"""The number of histogram frames that are summed into one frame."""
PEAK_FRAME_RATE = HISTOGRAM_FRAME_RATE // POOL_FRAMES
"""Frames per second."""
MIN_SEPARATION_DEGREES = 25
"""Two directions at a smaller angular distance count as one source."""
SMOOTHING_KERNEL = (0.5, 1, 0.5)
MIN_PEAK_HEIGHT = 1e-6
"""Excludes the rounding errors that the running mean leaves in silent frames."""


@dataclass(frozen=True)
class SmoothedDoaHistogram:
    """The direction histograms of a clip, smoothed so that each source has one peak.

    A cell index refers to the flattened (azimuths, elevations) axes.
    """

    heights: Samples
    """Shape (frames, azimuths, elevations)."""
    elevations: Ints
    """Degrees. Binaural audio has only the elevation 0."""

    @classmethod
    def from_clip(cls, clip: Clip) -> SmoothedDoaHistogram:
        """Compute the smoothed histograms of a FOA or binaural clip."""
        elevation_indices = np.flatnonzero((ELEVATIONS == 0) | (clip.format == "foa"))
        counts = np.pad(histograms(clip)[..., elevation_indices], [(0, POOL_FRAMES - 1), (0, 0), (0, 0)])
        counts = counts[: len(counts) // POOL_FRAMES * POOL_FRAMES]
        pooled_counts = counts.reshape(-1, POOL_FRAMES, *counts.shape[1:]).sum(axis=1, dtype=np.float32)
        # The square root limits the effect of a frame with high counts on the running mean of its neighbors.
        heights = correlate1d(np.sqrt(pooled_counts), SMOOTHING_KERNEL, axis=1, mode="wrap")
        if len(elevation_indices) > 1:
            heights = correlate1d(heights, SMOOTHING_KERNEL, axis=2, mode="constant")
        return cls(heights, ELEVATIONS[elevation_indices])

    @cached_property
    def directions(self) -> Floats:
        """The azimuth and elevation of each cell in degrees, of shape (2, cells)."""
        return np.array(np.meshgrid(AZIMUTHS, self.elevations, indexing="ij"), float).reshape(2, -1)

    def find_nearby_cells(self, azimuths: Floats, elevations: Floats) -> Bools:
        """Return a mask (directions, cells) of the cells within `MIN_SEPARATION_DEGREES` of directions in degrees."""
        azimuth, elevation = np.radians([azimuths, elevations])[..., None]
        cell_azimuth, cell_elevation = np.radians(self.directions)
        vertical_term = np.sin(elevation) * np.sin(cell_elevation)
        horizontal_term = np.cos(elevation) * np.cos(cell_elevation) * np.cos(azimuth - cell_azimuth)
        return np.asarray(vertical_term + horizontal_term > np.cos(np.radians(MIN_SEPARATION_DEGREES)))

    @cached_property
    def _are_cells_separated(self) -> Bools:
        return ~self.find_nearby_cells(*self.directions)

    def find_peaks(self, frames_before: int, frames_after: int, peak_count: int) -> tuple[Ints, Samples]:
        """Find the highest local maxima of the running mean over time, with non-maximum suppression.

        Args:
            frames_before: The number of preceding frames in the running mean.
            frames_after: The number of following frames in it.
            peak_count: The number of peaks per frame.

        Returns:
            The cell indices and the heights, both of shape (`peak_count`, frames), from the highest peak down. The
            height is 0 where a frame has no further peak.
        """
        window_length = frames_before + 1 + frames_after
        origin = frames_before - window_length // 2
        mean = uniform_filter1d(self.heights, window_length, axis=0, mode="constant", origin=origin)
        neighborhood = (1, 3, min(3, len(self.elevations)))
        local_maxima = maximum_filter(mean, neighborhood, mode=("nearest", "wrap", "nearest"))
        candidates = (mean * (mean >= local_maxima.clip(min=MIN_PEAK_HEIGHT))).reshape(len(mean), -1)

        cells = np.empty((peak_count, len(candidates)), np.int64)
        heights = np.empty((peak_count, len(candidates)), np.float32)
        for rank in range(peak_count):
            cells[rank] = candidates.argmax(axis=1)
            heights[rank] = candidates[np.arange(len(candidates)), cells[rank]]
            candidates *= self._are_cells_separated[cells[rank]]
        return cells, heights
