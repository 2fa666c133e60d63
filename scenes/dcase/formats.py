"""The annotation format of each DCASE edition."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..common.errors import ConfigError, format_suggestion
from ..common.types import Array

Role = Literal["reference", "predictions"]
Layout = tuple[str, ...]
"""Column names in file order."""

CLASS_ONLY = ("frame", "label")
POLAR = ("frame", "label", "azimuth", "elevation")
POLAR_DISTANCE = (*POLAR, "distance")
TRACK_POLAR = ("frame", "label", "track", "azimuth", "elevation")
TRACK_POLAR_DISTANCE = (*TRACK_POLAR, "distance")
XYZ = ("frame", "label", "x", "y", "z")
XYZ_DISTANCE = (*XYZ, "distance")
TRACK_XYZ = ("frame", "label", "track", "x", "y", "z")
TRACK_XYZ_DISTANCE = (*TRACK_XYZ, "distance")
STEREO = ("frame", "label", "track", "azimuth", "distance", "onscreen")
TAU_EVENTS = ("label", "onset", "offset", "elevation", "azimuth", "distance")
TAU_EVENTS_HEADER = ("sound_event_recording", "start_time", "end_time", "ele", "azi", "dist")

_UP_TO_FIVE_COLUMNS = (POLAR, TRACK_POLAR, XYZ, POLAR_DISTANCE)
_CARTESIAN_FIRST = (*_UP_TO_FIVE_COLUMNS, TRACK_XYZ, TRACK_POLAR_DISTANCE, TRACK_XYZ_DISTANCE)
_POLAR_FIRST = (*_UP_TO_FIVE_COLUMNS, TRACK_POLAR_DISTANCE, TRACK_XYZ, TRACK_XYZ_DISTANCE)
_DISTANCE_FIRST = tuple(dict.fromkeys((POLAR_DISTANCE, *_POLAR_FIRST, XYZ_DISTANCE)))
_STEREO_LAYOUTS = (
    STEREO,
    ("frame", "label", "track", "azimuth", "distance"),
    ("frame", "label", "azimuth", "distance", "onscreen"),
    ("frame", "label", "azimuth", "distance"),
)

CENTIMETRES_PER_UNIT = {"m": 100, "cm": 1}


@dataclass(frozen=True)
class OutputFormat:
    """How one kind of file is written."""

    layout: Layout
    distance_unit: str = "cm"
    header: tuple[str, ...] | None = None
    is_integer: bool = False
    """Whether values are rounded to integers."""


@dataclass(frozen=True)
class AnnotationFormat:
    """The classes, frame rate, units and file layouts of an edition."""

    year: int
    classes: tuple[str, ...]
    prediction_layouts: tuple[Layout, ...] = _CARTESIAN_FIRST
    """The layouts of a file without a header. Among layouts of one width, the edition's default is first."""
    reference_layouts: tuple[Layout, ...] = _POLAR_FIRST
    frame_rate: int = 10
    """Frames per second."""
    clip_seconds: float | None = None
    """The duration of every clip, if the edition fixes it."""
    distance_unit: str | None = None
    """The unit of predictions and of results, if distance is scored. References default to cm."""
    is_stereo: bool = False
    """Whether a direction is an azimuth without elevation or front-back distinction, with an onscreen flag."""
    is_n3d: bool = False
    """Whether the FOA files have a gain of √3 on Y, Z and X. Otherwise they are SN3D."""
    clips_predicted_angles: bool = False
    """Whether the script clips predicted angles, so that any predicted elevation is valid."""
    reference_output: OutputFormat = OutputFormat(TRACK_POLAR)
    scorer_output: OutputFormat = OutputFormat(TRACK_XYZ)
    """Predictions as the edition's published scorer reads them."""
    upload_output: OutputFormat = OutputFormat(POLAR, is_integer=True)
    """Predictions as they were uploaded to the challenge."""

    @property
    def has_event_references(self) -> bool:
        """Whether the official annotations are TAU event tables, which the script pads by a frame."""
        return self.reference_output.layout == TAU_EVENTS

    def get_layouts(self, role: Role) -> tuple[Layout, ...]:
        """Return the layouts that a file of `role` can have without a header."""
        return self.reference_layouts if role == "reference" else self.prediction_layouts


def _split_names(names: str) -> tuple[str, ...]:
    return tuple(names.split(", "))


_TAU_CLASSES = _split_names(
    "knock, drawer, clearthroat, phone, keysDrop, speech, keyboard, pageturn, cough, doorslam, laughter"
)
_NIGENS_2020_CLASSES = _split_names(
    "alarm, baby, crash, dog, engine, female_scream, female_speech, fire, footsteps, knock, male_scream, male_speech, "
    "phone, piano"
)
_NIGENS_2021_CLASSES = tuple(name for name in _NIGENS_2020_CLASSES if name not in ("engine", "fire"))
_STARSS_CLASSES = _split_names(
    "female speech, male speech, clapping, telephone, laughter, domestic sounds, footsteps, door, music, "
    "musical instrument, water tap, bell, knock"
)
_STEREO_OUTPUT = OutputFormat(STEREO, header=("frame", "class", "source", "azimuth", "distance", "onscreen"))
_FORMAT_2023 = AnnotationFormat(
    2023, _STARSS_CLASSES, prediction_layouts=_POLAR_FIRST, scorer_output=OutputFormat(TRACK_XYZ_DISTANCE, "m")
)

FORMATS = {
    annotation_format.year: annotation_format
    for annotation_format in (
        AnnotationFormat(
            2019,
            _TAU_CLASSES,
            frame_rate=50,
            clip_seconds=60,
            is_n3d=True,
            clips_predicted_angles=True,
            reference_output=OutputFormat(TAU_EVENTS, "m", TAU_EVENTS_HEADER),
            scorer_output=OutputFormat(POLAR, is_integer=True),
        ),
        AnnotationFormat(2020, _NIGENS_2020_CLASSES, clip_seconds=60),
        AnnotationFormat(2021, _NIGENS_2021_CLASSES, clip_seconds=60),
        AnnotationFormat(2022, _STARSS_CLASSES),
        _FORMAT_2023,
        replace(
            _FORMAT_2023,
            year=2024,
            prediction_layouts=_DISTANCE_FIRST,
            distance_unit="m",
            reference_output=OutputFormat(TRACK_POLAR_DISTANCE),
            upload_output=OutputFormat(POLAR_DISTANCE, is_integer=True),
        ),
        AnnotationFormat(
            2025,
            _STARSS_CLASSES,
            prediction_layouts=_STEREO_LAYOUTS,
            reference_layouts=_STEREO_LAYOUTS,
            distance_unit="cm",
            is_stereo=True,
            reference_output=_STEREO_OUTPUT,
            scorer_output=_STEREO_OUTPUT,
            upload_output=_STEREO_OUTPUT,
        ),
    )
}
SCENE_EDITION = 2022
"""The edition whose file format is used for a dataset that declares none, such as static scenes."""

_FACTOR_PATTERNS = {
    factor: re.compile(rf"(?:^|_)(?:{prefixes})(\d+)(?=_|$)")
    for factor, prefixes in {"fold": "fold|split", "room": "room|ir", "overlap": "ov"}.items()
}


def convert_distance_unit(distance: Array, unit: str, target_unit: str) -> Array:
    """Convert `distance` between two keys of `CENTIMETRES_PER_UNIT`."""
    if unit == target_unit:
        return distance
    converted: Array = distance * CENTIMETRES_PER_UNIT[unit] / CENTIMETRES_PER_UNIT[target_unit]
    return converted


def parse_clip_factors(clip_names: Sequence[str]) -> dict[str, list[str | None]]:
    """Return the fold, room and overlap in names such as `fold1_room2_mix003_ov1`, or None where one is absent."""
    return {
        factor: [match and match[1] for match in map(pattern.search, clip_names)]
        for factor, pattern in _FACTOR_PATTERNS.items()
    }


def get_folds(clip_names: Sequence[str]) -> list[int | None]:
    """Return the fold in each name, or None where it is absent."""
    return [None if fold is None else int(fold) for fold in parse_clip_factors(clip_names)["fold"]]


def validate_choice(option: str, value: str, choices: Collection[str]) -> str:
    """Return `value`, or raise ConfigError if it is not one of the `choices` of `option`."""
    if value not in choices:
        raise ConfigError(f"{option} cannot be '{value}'; {format_suggestion(value, choices)}")
    return value
