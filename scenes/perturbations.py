"""The directions that oracle-assisted systems receive, errors in them, and the rotation of the head."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .blocks import merge_directions
from .common.types import Bools, Floats
from .geometry import wrap_azimuth
from .ground_truth import GroundTruth

RANDOM_SIGMA = 1000.0
"""A standard deviation in degrees for which the wrapped error is uniform."""


@dataclass(frozen=True)
class DirectionPerturbation:
    """Errors in the directions that a system receives, drawn independently for each block."""

    sigma: float = 0
    """The standard deviation of the azimuth error in degrees."""
    extra_streams: int = 0
    """The number of random directions to add or, if negative, of true ones to drop."""

    def apply(self, streams: Floats, is_silent: Bools, rng: Generator) -> Floats:
        """Perturb the azimuths `streams` (blocks x streams). A silent block has one stream, but no source."""
        if self.sigma:
            streams = wrap_azimuth(streams + rng.normal(0, self.sigma, streams.shape))
        if self.extra_streams:
            stream_counts = np.maximum(1, np.isfinite(streams).sum(axis=1) - is_silent + self.extra_streams)
            column_count = max(1, streams.shape[1] + self.extra_streams)
            # The candidates are the true streams in random order, followed by random directions.
            order = np.argsort(rng.random(streams.shape) + np.isnan(streams), axis=1)
            shuffled = np.take_along_axis(streams, order, 1)
            candidates = np.pad(shuffled, [(0, 0), (0, column_count)], constant_values=np.nan)
            candidates = np.where(np.isnan(candidates), rng.uniform(-180, 180, candidates.shape), candidates)
            streams = np.where(np.arange(column_count) < stream_counts[:, None], candidates[:, :column_count], np.nan)
        return np.sort(streams, axis=1)


class OracleDirections(NamedTuple):
    """The `directions` and `streams` of a `Clip`, which only an oracle-assisted system receives."""

    directions: tuple[float, ...]
    streams: Floats

    @classmethod
    def from_truth(
        cls, truth: GroundTruth, seed: int, perturbation: DirectionPerturbation | None = None
    ) -> OracleDirections:
        """Return the true directions of a clip, or those that `perturbation` draws with the clip's `seed`."""
        directions = truth.directions
        if not perturbation:
            return cls(directions, truth.streams)
        # The clip's directions are perturbed as one more block, or they would reveal the true streams.
        block_count, stream_count = truth.streams.shape
        rows = np.full((block_count + 1, max(stream_count, len(directions))), np.nan)
        rows[:-1, :stream_count] = truth.streams
        rows[-1, : len(directions)] = directions
        perturbed = perturbation.apply(
            rows, np.append(truth.active_source_counts == 0, False), np.random.default_rng(seed)
        )
        # A clip with many events has more directions than any of its blocks, which leaves columns of NaN.
        streams = perturbed[:-1, : max(1, stream_count + perturbation.extra_streams)]
        return cls(tuple(perturbed[-1, np.isfinite(perturbed[-1])].tolist()), streams)


@lru_cache(4096)
def rotate_to_bisect(azimuths: tuple[float, ...]) -> tuple[float, ...]:
    """Return `azimuths` in degrees relative to a head that bisects the sources, whichever is the target.

    The rotation maximizes the lateral separation of the two closest sources. A tie is resolved by facing the sources.
    """
    rotations = np.arange(-180, 180, 0.25)
    relative_azimuths = np.radians(np.array(merge_directions(azimuths)) - rotations[:, None])
    min_separations = np.diff(np.sort(np.sin(relative_azimuths), axis=1), axis=1).min(axis=1, initial=2)
    best_index = np.lexsort((np.cos(relative_azimuths).sum(axis=1).round(9), min_separations.round(9)))[-1]
    return tuple(wrap_azimuth(np.array(azimuths) - rotations[best_index]).tolist())
