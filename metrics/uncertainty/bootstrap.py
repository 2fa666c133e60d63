"""The bootstrap resamples of a test set, as weights on its resampling units."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ...scenes.common.types import Floats

RESAMPLE_COUNT = 1000
SEED = 0
PSEUDOCOUNT_ROWS = slice(2, None, 2)
"""The rows of `BootstrapDesign.weights` in which `add_pseudocounts` matches a class that is never matched."""
MAX_UNIT_COUNT = 512
"""Without strata. `ResamplingUnits` joins the units of a larger test set."""
_MIN_UNSTRATIFIED_DEGREES_OF_FREEDOM = 4
"""One clip with a rare class often causes most of the variance. Its effect is bounded, unlike the tails of t with 1."""


@dataclass(frozen=True)
class BootstrapDesign:
    """Resampling units, ordered by stratum. Equal designs draw the same resamples, so their estimates are paired."""

    stratum_sizes: tuple[int, ...]

    @property
    def unit_count(self) -> int:
        return sum(self.stratum_sizes)

    @property
    def is_stratified(self) -> bool:
        return len(self.stratum_sizes) > 1

    @property
    def max_degrees_of_freedom(self) -> int:
        return self.unit_count - len(self.stratum_sizes)

    @cached_property
    def weights(self) -> Floats:
        """Shaped (1 + resamples, units). The first row, of ones, is the test set itself.

        A stratum of n units has n - 1 draws. With n draws, the variance would be too small by the factor (n - 1) / n,
        which is 0.5 for a class with two recordings.
        """
        rng, by_stratum = np.random.default_rng(SEED), []
        for size in self.stratum_sizes:
            draw_count = max(size - 1, 1)
            counts = rng.multinomial(draw_count, np.full(size, 1 / size), RESAMPLE_COUNT)
            by_stratum.append(counts * (size / draw_count))
        return np.vstack([np.ones(self.unit_count), np.hstack(by_stratum)])

    @cached_property
    def unique_weights(self) -> tuple[Floats, NDArray[np.intp]]:
        """The unique rows of `weights`, and each row's index in them. With small strata, many are equal."""
        if not self.is_stratified:  # the same rows as in `estimate_pooled`
            return self.weights, np.arange(len(self.weights))
        unique_rows, row_indices = np.unique(self.weights, axis=0, return_inverse=True)
        return unique_rows, row_indices.ravel()

    def estimate_degrees_of_freedom(self, deviations: Floats) -> Floats:
        """Return the degrees of freedom of the variance of each column of `deviations`, shaped (resamples, estimates).

        They are the effective number of units minus one, which is small if a few units cause most of the variance.
        This is Satterthwaite's approximation, with each unit's contribution as a separate variance.
        """
        if self.unit_count > RESAMPLE_COUNT / 2:  # the regression is unstable, and the t quantile is nearly constant
            return np.full(deviations.shape[1], float(self.max_degrees_of_freedom))
        contributions = (self._influence @ deviations) ** 2
        sum_of_squares = np.maximum((contributions**2).sum(axis=0), np.finfo(float).tiny)
        degrees_of_freedom: Floats = contributions.sum(axis=0) ** 2 / sum_of_squares - 1
        minimum = 1 if self.is_stratified else _MIN_UNSTRATIFIED_DEGREES_OF_FREEDOM
        return degrees_of_freedom.clip(minimum, max(self.max_degrees_of_freedom, 1))

    @cached_property
    def _influence(self) -> Floats:
        """Units x resamples: regresses an estimate's resamples on the weights. The squares sum to its variance."""
        centered = self.weights[1:] - self.weights[1:].mean(axis=0)
        scale = np.repeat([(size / max(size - 1, 1)) ** 0.5 for size in self.stratum_sizes], self.stratum_sizes)
        influence: Floats = scale[:, None] * np.linalg.pinv(centered.T @ centered, 1e-10, hermitian=True) @ centered.T
        return influence


@lru_cache(maxsize=2)
def get_design(stratum_sizes: tuple[int, ...]) -> BootstrapDesign:
    """Return a cached design, so that all systems share one array of weights."""
    return BootstrapDesign(stratum_sizes)
