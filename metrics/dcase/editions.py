"""The scoring rules of each DCASE edition, declared as parameters of one counting algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

from ...scenes.common.errors import ConfigError
from ...scenes.dcase.formats import FORMATS, AnnotationFormat, validate_choice
from ..base import CORRECTED, OFFICIAL
from .angular_distance import (
    AngleFunction,
    compute_dot_product_angle,
    compute_folded_azimuth_angle,
    compute_great_circle_angle,
    compute_law_of_cosines_angle,
)

METRIC_VERSION = 1
"""Increment this whenever the same input would give other counts or metrics."""

VARIANTS = (OFFICIAL, CORRECTED)
AVERAGES = ("micro", "macro")
IMAGING_YEAR = 2026
"""The edition of acoustic imaging, whose metrics are in `metrics.imaging`."""
THRESHOLD_DEGREES = 20
MF_THRESHOLD_DEGREES = 10
THRESHOLD_TOLERANCE = 1e-6
"""The rounding error by which a value may exceed a threshold and still count as equal to it."""


@dataclass(frozen=True)
class OfficialBehavior:
    """How an edition's script deviates from its metric. The defaults describe the corrected variant."""

    is_official: bool = False
    """What all scripts share: row order matters, thresholds have no tolerance, and a rate without counts is 0."""
    scoring_end: Literal["clip end", "last segment", "last frame"] | None = None
    """Where scoring stops: at the edition's clip duration, or with the reference's last event."""
    angle_function: AngleFunction | None = None
    """Replaces the edition's `angle_function` in matching by class."""
    quantizes_angles: bool = False
    """Angles are clipped, and floored to multiples of 10°."""
    skips_last_frame_of_second: bool = False
    divides_angle_by_predictions: bool = False
    """The total angle is divided by the number of all predictions, and not of matched ones."""
    has_one_source_per_class: bool = False
    recall_is_f_score: bool = False
    max_rows_per_class: int | None = None
    """Further rows of a class in a frame overwrite the first."""


@dataclass(frozen=True)
class Edition:
    """The scoring rules of one year, with the user's options."""

    format: AnnotationFormat
    metrics: tuple[str, ...]
    hit_unit: Literal["activity", "segment", "frame"]
    """What one hit is: a class active in a second, a source located over a second, or one located in a frame."""
    average: str
    """One of `AVERAGES`."""
    official: OfficialBehavior
    angle_function: AngleFunction = compute_great_circle_angle
    mislocated_is_miss: bool = False
    """Whether ER counts a source of the correct class in a wrong direction as a deletion, and not an insertion."""
    mislocated_weight: float = 1
    """The weight of such a source in F, where a miss or a false alarm has the weight 0.5."""
    onscreen: bool = False
    """Whether a hit requires the correct onscreen flag."""
    threshold_degrees: float = THRESHOLD_DEGREES
    """The largest angular error of a hit."""

    @property
    def year(self) -> int:
        return self.format.year

    def get_behavior(self, variant: str) -> OfficialBehavior:
        """Return the deviations of one of `VARIANTS`."""
        return self.official if validate_choice("column", variant, VARIANTS) == OFFICIAL else OfficialBehavior()

    def with_classes(self, classes: Sequence[str], seconds: float | None = None) -> Edition:
        """Return the same rules for other `classes` and, if `seconds` is given, another clip duration."""
        return replace(
            self, format=replace(self.format, classes=tuple(classes), clip_seconds=seconds or self.format.clip_seconds)
        )


_COMMON_METRICS = ("mf", "sa", "precision", "recall")
_SEGMENT_METRICS = ("er", "f", "le", "lr", "seld", *_COMMON_METRICS)
_SCRIPT_2019 = OfficialBehavior(
    is_official=True,
    scoring_end="clip end",
    quantizes_angles=True,
    skips_last_frame_of_second=True,
    divides_angle_by_predictions=True,
)
_SCRIPT_2021 = OfficialBehavior(is_official=True, scoring_end="clip end", angle_function=compute_law_of_cosines_angle)
_SCRIPT_2020 = replace(_SCRIPT_2021, has_one_source_per_class=True, recall_is_f_score=True)
_SCRIPT_2022 = replace(_SCRIPT_2021, scoring_end="last segment")
_SCRIPT_2024 = OfficialBehavior(is_official=True, scoring_end="last frame", angle_function=compute_dot_product_angle)
_SCRIPT_2025 = OfficialBehavior(is_official=True, scoring_end="last frame", max_rows_per_class=10)

EDITIONS = {
    edition.year: edition
    for edition in (
        Edition(FORMATS[2019], ("er", "f", "de", "fr", "seld", *_COMMON_METRICS), "activity", "micro", _SCRIPT_2019),
        Edition(FORMATS[2020], _SEGMENT_METRICS, "segment", "micro", _SCRIPT_2020, mislocated_is_miss=True),
        Edition(FORMATS[2021], _SEGMENT_METRICS, "segment", "micro", _SCRIPT_2021, mislocated_weight=0.5),
        Edition(FORMATS[2022], _SEGMENT_METRICS, "segment", "macro", _SCRIPT_2022),
        Edition(FORMATS[2023], _SEGMENT_METRICS, "segment", "macro", _SCRIPT_2022),
        Edition(
            FORMATS[2024],
            ("er", "f", "doae", "diste", "rde", "lr", "seld", *_COMMON_METRICS),
            "frame",
            "macro",
            _SCRIPT_2024,
        ),
        Edition(
            FORMATS[2025],
            ("f", "doae", "diste", "rde", "osa", *_COMMON_METRICS),
            "frame",
            "macro",
            _SCRIPT_2025,
            angle_function=compute_folded_azimuth_angle,
        ),
    )
}


def get_edition(
    year: int | str, *, average: str | None = None, onscreen: bool = False, threshold_degrees: float = THRESHOLD_DEGREES
) -> Edition:
    """Return the rules of `year`. `average` defaults to the edition's own; the options are fields of `Edition`."""
    if str(year) == str(IMAGING_YEAR):
        raise ConfigError(
            f"DCASE {year} compares energy maps, which only `score` reads; events are scored by 2019 to 2025"
        )
    if not str(year).isdecimal() or int(year) not in EDITIONS:
        raise ConfigError(f"there is no edition {year}; editions are 2019 to {IMAGING_YEAR}")
    edition = EDITIONS[int(year)]
    if onscreen and "osa" not in edition.metrics:
        raise ConfigError(f"only the 2025 edition has onscreen flags; got edition {year}")
    if isinstance(threshold_degrees, bool) or not (
        isinstance(threshold_degrees, Real) and 0 < threshold_degrees <= 180
    ):
        raise ConfigError(f"threshold_degrees must be above 0 and at most 180; got {threshold_degrees!r}")
    if threshold_degrees != THRESHOLD_DEGREES and edition.hit_unit == "activity":
        raise ConfigError("the metrics of 2019 have no angular threshold; use an edition from 2020 on")
    average = validate_choice("average", average or edition.average, AVERAGES)
    return replace(edition, average=average, onscreen=onscreen, threshold_degrees=float(threshold_degrees))
