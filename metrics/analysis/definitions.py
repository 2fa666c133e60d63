"""The error types, event factors and metrics of the analysis, with the wording that tables and reports show."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from ..base import MetricSpec, create_angle_spec, create_rate_spec
from ..dcase.editions import Edition

TIMING_COLLAR_SECONDS = 0.2
AP_TOLERANCE_FACTORS = (0.5, 1, 1.5)
"""`ap` is averaged over these multiples of the edition's angular threshold."""


class ErrorType(NamedTuple):
    title: str
    definition: str


ERROR_TYPES = {
    "localization": ErrorType("Localization", "The right class, beyond the angular threshold."),
    "front_back": ErrorType("Front-back mirror", "The right class, at the reference's front-back mirror image."),
    "left_right": ErrorType("Left-right mirror", "The right class, at the reference's left-right mirror image."),
    "distance": ErrorType("Distance", "The right class and direction, with a relative distance error above 1."),
    "onscreen": ErrorType("Onscreen flag", "The right class, direction and distance, with the wrong onscreen flag."),
    "wrong_class": ErrorType("Wrong class", "The direction of a reference of another class."),
    "duplicate": ErrorType("Duplicate", "A second prediction of a reference that is already detected."),
    "onset": ErrorType("Onset timing", f"Early or late, within {TIMING_COLLAR_SECONDS} s of an event's onset."),
    "offset": ErrorType("Offset timing", f"Early or late, within {TIMING_COLLAR_SECONDS} s of an event's offset."),
    "background": ErrorType("Background", "A prediction that no reference explains."),
    "miss": ErrorType("Miss", "A reference that no prediction explains."),
}
OUTCOME_CODES = {name: code for code, name in enumerate(("hit", *ERROR_TYPES))}
"""The integer by which arrays give the outcome of a row."""


class Level(NamedTuple):
    name: str
    value: float | None = None
    """Its position on a numeric axis."""


_UNKNOWN = Level("unknown")
NO_REFERENCE = Level("no reference")
"""The level of a false prediction in a frame without references."""


@dataclass(frozen=True)
class EventFactor:
    """A property of a reference event in one frame, and the levels into which it is binned."""

    title: str
    unit: str
    definition: str
    edges: tuple[float, ...]
    """The inclusive lower bound of each level after the first."""
    numeric_levels: tuple[Level, ...]
    undefined_level: Level = _UNKNOWN

    @property
    def levels(self) -> tuple[Level, ...]:
        """The numeric levels, then that of references without a value, then `NO_REFERENCE`."""
        return (*self.numeric_levels, self.undefined_level, NO_REFERENCE)


def _create_binned_factor(title: str, unit: str, definition: str, bounds: tuple[float, ...]) -> EventFactor:
    """`bounds` includes both ends of the range. They only position the outer levels, which are open."""
    edges = bounds[1:-1]
    names = [
        f"under {edges[0]:g}",
        *(f"{low:g} to {high:g}" for low, high in pairwise(edges)),
        f"{edges[-1]:g} or more",
    ]
    levels = (Level(name, (low + high) / 2) for name, (low, high) in zip(names, pairwise(bounds), strict=True))
    return EventFactor(title, unit, definition, edges, tuple(levels))


EVENT_FACTORS = {
    "event_polyphony": EventFactor(
        "Polyphony",
        "",
        "The number of reference events in the frame.",
        (2, 3, 4, 5, 6),
        (*(Level(str(count), count) for count in range(1, 6)), Level("6 or more", 6)),
    ),
    "event_speed": _create_binned_factor(
        "Speed", "°/s", "The event's angular speed over the second around the frame.", (0, 2, 15, 30, 60, 90)
    ),
    "event_distance": _create_binned_factor("Distance", "m", "The event's distance.", (0, 1, 2, 3, 5, 7)),
    "event_elevation": _create_binned_factor("Elevation", "°", "The event's elevation.", (-50, -30, -10, 10, 30, 50)),
    "event_separation": replace(
        _create_binned_factor(
            "Nearest neighbour", "°", "The angle to the nearest other event in the frame.", (0, 20, 45, 80, 120, 180)
        ),
        undefined_level=Level("alone"),
    ),
}

EVENT_SLICE_METRICS = (
    create_rate_spec("frame_f", "Frame-wise F", "F-score of the level's frames, pooled over classes.", is_plotted=True),
    create_rate_spec("precision", "Precision", "Share of hits among the predictions attributed to the level."),
    create_rate_spec("recall", "Recall", "Share of hits among the level's references.", is_plotted=True),
    create_rate_spec("lr", "LR", "Share of the level's references matched by one of their class.", is_plotted=True),
    create_angle_spec("doae", "DOAE", "The mean angle between those references and their matches.", ("azimuth",)),
)


def get_hit_fields(edition: Edition) -> tuple[str, ...]:
    """Return the event columns on which a frame-wise hit depends."""
    has_distance = edition.format.distance_unit is not None
    return ("label", "azimuth", *["distance"] * has_distance, *["onscreen"] * edition.onscreen)


def create_curve_specs(edition: Edition) -> tuple[MetricSpec, ...]:
    """Return the specs of `ap` and `best_f`."""
    fields = (*get_hit_fields(edition), "score")
    tolerances = ", ".join(f"{factor * edition.threshold_degrees:g}°" for factor in AP_TOLERANCE_FACTORS)
    ap = create_rate_spec(
        "ap",
        "AP",
        f"Average precision by frame, a mean over classes and the tolerances {tolerances}. "
        "This is seldbench's own definition, and no DCASE metric.",
        fields,
    )
    best_f = create_rate_spec(
        "best_f",
        "Best F (chosen on test clips)",
        "The highest frame-wise F over all score thresholds. The threshold is chosen on the test clips, so the value "
        "is optimistic and is never ranked.",
        fields,
    )
    return replace(ap, tolerance=None), replace(best_f, tolerance=None, is_rankable=False)
