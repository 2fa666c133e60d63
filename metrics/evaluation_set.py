"""How the test clips of a run group into scenes, slices and resampling units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..scenes.common.types import Bools, Floats, Ints
from ..scenes.metadata import CLIP_KEY_COLUMNS, FACTOR_PREFIX
from ..scenes.resampling_groups import GROUP_COLUMN, RECORDING
from .uncertainty.bootstrap import BootstrapDesign, get_design
from .uncertainty.units import ResamplingUnits

ALL = "all"
"""The factor and the level of the slice that contains every scene."""


@dataclass(frozen=True, eq=False)
class Slice:
    factor: str
    level: str
    scene_mask: Bools


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """The test clips of a run. Row `i` of every array of statistics belongs to row `i` of `metadata`."""

    metadata: pd.DataFrame
    """With the columns that `scenes.metadata` describes."""
    classes: tuple[str, ...]

    @property
    def clip_keys(self) -> pd.DataFrame:
        """The columns that identify each clip in the tables of statistics."""
        return self.metadata.filter(CLIP_KEY_COLUMNS)

    @cached_property
    def clip_key_codes(self) -> dict[str, tuple[Ints, pd.Index]]:
        """For `scene`, and for `file` if clips have one: each clip's index in the distinct values, and those."""
        return {name: pd.factorize(self.metadata[name]) for name in ("scene", "file") if name in self.metadata}

    @property
    def scene_indices(self) -> Ints:
        """For each clip, its row in `scenes`."""
        return self.clip_key_codes["scene"][0]

    @cached_property
    def factors(self) -> list[str]:
        return [name.removeprefix(FACTOR_PREFIX) for name in self.metadata if name.startswith(FACTOR_PREFIX)]

    @cached_property
    def scenes(self) -> pd.DataFrame:
        """One row per scene: `scene`, a column for each factor, and `weight`."""
        first_clips = self.metadata.drop_duplicates("scene", ignore_index=True)
        levels = {factor: first_clips[FACTOR_PREFIX + factor] for factor in self.factors}
        return pd.DataFrame({"scene": first_clips["scene"], **levels, "weight": first_clips["weight"]})

    @cached_property
    def slices(self) -> list[Slice]:
        """The slice of all scenes, then one for each level of each factor."""
        slices = [Slice(ALL, ALL, np.ones(len(self.scenes), bool))]
        for factor in self.factors:
            level_indices, levels = pd.factorize(self.scenes[factor], sort=True)
            names = [level if isinstance(level, str) else f"{level:.12g}" for level in levels]
            factor_slices = [Slice(factor, name, level_indices == index) for index, name in enumerate(names)]
            if all(name.isdecimal() for name in names):
                factor_slices.sort(key=lambda one: int(one.level))
            slices += factor_slices
        return slices

    @property
    def is_stratified(self) -> bool:
        return "stratum" in self.metadata

    @cached_property
    def units(self) -> ResamplingUnits:
        if not self.is_stratified:
            group = self.metadata[GROUP_COLUMN].iloc[0] if GROUP_COLUMN in self.metadata else RECORDING
            return ResamplingUnits.from_labels(self.metadata["resampling_unit"].tolist(), group)
        unit_counts, reason = self.metadata.groupby("stratum")["resampling_unit"].nunique(), "too few recordings"
        if unit_counts.min() < 2:
            reason += f" (each class needs 2, and '{unit_counts.idxmin()}' has 1)"
        indices = np.asarray(self.metadata.groupby(["stratum", "resampling_unit"]).ngroup())
        return ResamplingUnits(indices, get_design(tuple(unit_counts.tolist())), reason)

    @property
    def unit_indices(self) -> Ints:
        """For each clip, the index of its resampling unit in `design`."""
        return self.units.indices

    @property
    def design(self) -> BootstrapDesign:
        return self.units.design

    @cached_property
    def max_degrees_of_freedom(self) -> Floats:
        """Those of the headline value, then of each slice. NaN where there are too few units to resample."""
        masks = (one.scene_mask[self.scene_indices] for one in (self.slices[0], *self.slices))
        return np.array([self.units.get_degrees_of_freedom(mask) for mask in masks], float)
