"""Catalogues of static scenes: YAML files with the positions and the relative levels of each scene's sources."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from .audio import DEFAULT_SAMPLE_RATE, SampleRate
from .common.errors import ConfigError
from .common.yaml_config import OneOrMore, Schema, YamlDocument, find_yaml
from .geometry import Azimuth, Elevation, create_angle_grid, wrap_azimuth

CATALOGUE_DIRECTORY = Path(__file__).parent / "catalogues"
DEFAULT_CATALOGUE = "trowitzsch2019"
MAX_SCENES = 100_000
MAX_SOURCES = 16
RESERVED_FACTOR_NAMES = {"system", "condition", "scene", "metric", "value", "support"}
RESERVED_FACTOR_NAMES |= {"n_sources", "azimuths", "elevations", "snr_db", "snrs_db", "mode", "weight", "all"}

Snr = Annotated[float, Field(ge=-100, le=100)]
SourceCount = Annotated[int, Field(ge=1, le=MAX_SOURCES)]
Factors = Mapping[str, int | float | str]


@dataclass(frozen=True)
class Scene:
    """Static sources around a receiver. The first is the target, and the others are distractors."""

    id: int
    azimuths: tuple[float, ...]
    """Degrees, one for each source."""
    snrs_db: tuple[float, ...]
    """The target's level relative to each distractor."""
    weight: float = 1
    factors: Factors = field(default_factory=dict)
    elevations: tuple[float, ...] = ()
    """Degrees, one for each source. By default, all are 0."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "elevations", self.elevations or (0.0,) * len(self.azimuths))

    @property
    def mode(self) -> str | None:
        """The orientation of the head relative to the sources. None if all have one azimuth."""
        azimuths = wrap_azimuth(self.azimuths)
        sides = np.sign(azimuths) * (azimuths != 180)
        if np.ptp(azimuths) == 0:
            return None
        if sides[0] and (sides[1:] == -sides[0]).all():
            return "bisecting"
        if np.ptp(sides) < 2 and abs(np.abs(azimuths).mean() - 90) < 1:
            return "ear-centered"
        return "target@0" if azimuths[0] == 0 else "front-left"

    def to_record(self) -> dict[str, Any]:
        """Return the scene's row of the table `catalogue`. Run fingerprints depend on its keys."""
        return {
            "scene": self.id,
            "n_sources": len(self.azimuths),
            "azimuths": list(self.azimuths),
            **({"elevations": list(self.elevations)} if any(self.elevations) else {}),
            "snr_db": self.snrs_db[0] if len(set(self.snrs_db)) == 1 else None,
            "snrs_db": list(self.snrs_db),
            "mode": self.mode,
            "weight": self.weight,
            **self.factors,
        }


@dataclass(frozen=True)
class Catalogue:
    name: str
    test: tuple[Scene, ...]
    train: tuple[Scene, ...]
    sample_rate: int
    """The rate of rendering in Hz, unless the benchmark sets one."""


class SourceLayout(Schema):
    """The positions of a scene's sources and, optionally, their SNRs."""

    shorthand = "azimuths"

    azimuths: Annotated[OneOrMore[Azimuth], Field(min_length=1, max_length=MAX_SOURCES)]
    """Degrees, 0 ahead and positive to the left. The first source is the target, and the others are distractors."""
    elevations: OneOrMore[Elevation] | None = None
    """Degrees up, one for each source. By default, all are 0."""
    snrs_db: OneOrMore[Snr] | None = None
    """The target's level over each distractor."""
    weight: Annotated[float, Field(gt=0)] = 1
    """The weight of each of its scenes in means over scenes."""
    factors: Factors = {}
    """Values by name, such as `{site: street}`, by which the results are sliced."""

    @field_validator("factors")
    @classmethod
    def _validate_factor_names(cls, factors: Factors) -> Factors:
        if reserved_names := sorted(RESERVED_FACTOR_NAMES & set(factors)):
            raise ValueError(f"'{reserved_names[0]}' is a column of the results; rename the factor")
        return factors

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        source_count = len(self.azimuths)
        if self.elevations is not None and len(self.elevations) != source_count:
            raise ValueError(
                f"elevations needs {source_count} values, one for each azimuth; got {len(self.elevations)}"
            )
        if self.snrs_db is not None and len(self.snrs_db) != source_count - 1:
            raise ValueError(
                f"snrs_db needs {source_count - 1} values, one for each distractor; got {len(self.snrs_db)}"
            )
        return self


class GridLayoutConfig(Schema):
    """Rows of sources, from the target leftwards. Each combination of the values is one layout."""

    n_sources: Annotated[OneOrMore[SourceCount], Field(min_length=1)]
    """The number of sources."""
    target: Annotated[OneOrMore[Azimuth], Field(min_length=1)]
    """The azimuth of the target."""
    spread: Annotated[OneOrMore[Azimuth], Field(min_length=1)]
    """Degrees between adjacent sources."""

    def iter_layouts(self) -> Iterator[SourceLayout]:
        for source_count, target in product(self.n_sources, self.target):
            for spread in self.spread if source_count > 1 else [0]:
                azimuths = wrap_azimuth(target + spread * np.arange(source_count)).tolist()
                factors = {"target": target, "spread": spread} if source_count > 1 else {"target": target}
                yield SourceLayout(azimuths=azimuths, factors=factors)


class RandomLayoutConfig(Schema):
    """Layouts that are drawn uniformly from grids of angles."""

    count: Annotated[int, Field(ge=1, le=MAX_SCENES)]
    """The number of layouts."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of the draws."""
    n_sources: Annotated[OneOrMore[SourceCount], Field(min_length=1)] = [1, 2, 3, 4]
    """The numbers of sources to choose from."""
    azimuth_range: tuple[Azimuth, Azimuth] = (-180, 180)
    """The bounds of the azimuths, in degrees."""
    azimuth_step: Annotated[float, Field(ge=0.1)] = 22.5
    """The spacing of the azimuths."""
    elevation_range: tuple[Elevation, Elevation] = (0, 0)
    """The bounds of the elevations, in degrees."""
    elevation_step: Annotated[float, Field(ge=0.1)] = 10
    """The spacing of the elevations."""
    snr_range: tuple[Snr, Snr] = (-20, 20)
    """The bounds in dB from which the SNR for each distractor is drawn."""

    def iter_layouts(self, *, with_snrs: bool) -> Iterator[SourceLayout]:
        rng = np.random.default_rng(self.seed)
        (elevation_rng,) = rng.spawn(1)  # so that elevations do not change the other draws
        azimuths = np.unique(wrap_azimuth(create_angle_grid(self.azimuth_range, self.azimuth_step)).round(6))
        elevations = create_angle_grid(self.elevation_range, self.elevation_step)
        for _ in range(self.count):
            source_count = int(rng.choice(self.n_sources))
            snrs_db = rng.uniform(min(self.snr_range), max(self.snr_range), source_count - 1).round(1).tolist()
            yield SourceLayout(
                azimuths=rng.choice(azimuths, source_count).tolist(),
                elevations=elevation_rng.choice(elevations, source_count).tolist(),
                snrs_db=snrs_db if with_snrs else None,
            )


class SceneGroup(Schema):
    """A group of scenes. Give one of `layouts`, `grid` and `random`."""

    layouts: list[SourceLayout] | None = None
    """Listed layouts."""
    grid: GridLayoutConfig | None = None
    """Layouts on a grid."""
    random: RandomLayoutConfig | None = None
    """Random layouts."""
    snr_db: Annotated[OneOrMore[Snr], Field(min_length=1)] | None = None
    """The target's level over each distractor. Each layout gives one scene for each value. By default, 0 dB."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if sum(map(bool, (self.layouts, self.grid, self.random))) != 1:
            raise ValueError("give one of layouts, grid and random")
        has_layout_snrs = any(layout.snrs_db for layout in self.layouts or [])
        has_snr_range = self.random is not None and "snr_range" in self.random.model_fields_set
        if self.snr_db and (has_layout_snrs or has_snr_range):
            raise ValueError("snr_db would replace snrs_db or snr_range; give only one of them")
        return self

    def iter_scenes(self) -> Iterator[tuple[SourceLayout, tuple[float, ...]]]:
        """Yield the layout and the SNRs in dB of each scene."""
        for layout in self._get_layouts():
            distractor_count = len(layout.azimuths) - 1
            if layout.snrs_db or not distractor_count:
                yield layout, tuple(layout.snrs_db or ())
            else:
                yield from ((layout, (snr_db,) * distractor_count) for snr_db in self.snr_db or [0.0])

    def _get_layouts(self) -> Iterable[SourceLayout]:
        if self.grid:
            return self.grid.iter_layouts()
        if self.random:
            return self.random.iter_layouts(with_snrs=not self.snr_db)
        return self.layouts or []


class SceneCatalogueConfig(Schema):
    """Static scenes, each of which is rendered once for every target sound."""

    description: str = ""
    """Free text."""
    sample_rate: SampleRate = DEFAULT_SAMPLE_RATE
    """The rate of rendering in Hz, unless the benchmark sets one."""
    test: Annotated[OneOrMore[SceneGroup], Field(min_length=1)]
    """The test scenes, which are numbered in the order written."""
    train: Annotated[OneOrMore[SceneGroup], Field(min_length=1)] | None = None
    """The training scenes. By default, the 80 of `trowitzsch2019`."""


def load_catalogue(name: str | Path) -> Catalogue:
    """Read a bundled catalogue or a file. One without `train` gets the training scenes of the default catalogue."""
    path = find_yaml(name, CATALOGUE_DIRECTORY)
    config = YamlDocument.read(path).parse(SceneCatalogueConfig)
    if config.train:
        training_scenes = _create_scenes(config.train, path)
    else:
        training_scenes = load_catalogue(CATALOGUE_DIRECTORY / f"{DEFAULT_CATALOGUE}.yaml").train
    return Catalogue(path.stem, _create_scenes(config.test, path), training_scenes, config.sample_rate)


def list_scenes(catalogue: str | Path, split: Literal["test", "train"] = "test") -> list[dict[str, Any]]:
    """Return one record for each scene of `split` in a bundled catalogue or a file."""
    return [scene.to_record() for scene in getattr(load_catalogue(catalogue), split)]


def _create_scenes(groups: list[SceneGroup], path: Path) -> tuple[Scene, ...]:
    """Expand `groups` into scenes with ids from 1."""
    scenes = list(islice((scene for group in groups for scene in group.iter_scenes()), MAX_SCENES + 1))
    if len(scenes) > MAX_SCENES:
        raise ConfigError(f"{path}: exceeds the limit of {MAX_SCENES:,} scenes")
    return tuple(
        Scene(
            id=scene_id,
            azimuths=tuple(layout.azimuths),
            snrs_db=snrs_db,
            weight=float(layout.weight),
            factors=layout.factors,
            elevations=tuple(layout.elevations or ()),
        )
        for scene_id, (layout, snrs_db) in enumerate(scenes, 1)
    )
