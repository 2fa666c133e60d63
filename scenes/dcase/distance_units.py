"""Convert distances to the unit of the edition, and reject values that contradict their assumed unit."""

import re
from collections.abc import Sequence

import numpy as np

from ..common.errors import DataError
from ..common.types import Array
from .formats import Role, convert_distance_unit
from .table import RawTable

_METRE_RANGE = (0.2, 15)
"""Values that are plausible as metres and implausible as centimetres."""
_MIN_CENTIMETRES = 50
"""Values from here on are plausible as centimetres and implausible as metres."""
_MIN_ROW_FRACTION = 0.75
"""The fraction of a clip's positive distances that must lie in one of these ranges."""
_MAX_OUTLIER_CLIP_FRACTION = 0.1
"""A system has one unit, so up to this fraction of its clips in the other range are estimation errors."""
_OFFICIAL_STEREO_CLIP = re.compile(r"fold\d+_room\d+_mix\d+_deg\d+_start\d+")


def convert_distances(
    table: RawTable,
    distance: Array,
    clip: Array,
    clip_names: Sequence[str],
    target_unit: str,
    role: Role,
    *,
    stated_unit: str | None,
    is_event_table: bool,
) -> Array:
    """Return `distance` in `target_unit`. `clip` is each row's index into `clip_names`."""
    is_frame_reference = role == "reference" and not is_event_table
    frame_unit = "cm" if role == "reference" else target_unit
    unit = stated_unit or ("m" if is_event_table else frame_unit)
    converted = convert_distance_unit(distance, unit, target_unit)
    if stated_unit:
        return converted
    statistics = _ClipStatistics(distance, clip, len(clip_names))
    if is_frame_reference:
        is_in_metres, is_suspect = _classify_reference_clips(statistics, clip_names)
        converted = np.where(is_in_metres[clip], convert_distance_unit(distance, "m", target_unit), converted)
    else:
        is_suspect = statistics.is_in_range(*(_METRE_RANGE if unit == "cm" else (_MIN_CENTIMETRES, np.inf)))
        if role == "predictions" and is_suspect.sum() <= _MAX_OUTLIER_CLIP_FRACTION * statistics.clip_count:
            return converted
    if is_suspect.any():
        rows = np.flatnonzero((clip == is_suspect.argmax()) & (distance > 0))
        other_unit = "m" if unit == "cm" else "cm"
        option = "--reference-distance-unit" if role == "reference" else "--distance-unit"
        raise DataError(
            f"{table.locate(rows[0])}: distances of the {role} default to {unit}, but a median of "
            f"{np.median(distance[rows]):g} suggests {other_unit} ({is_suspect.sum():,} such clip(s)); state the unit "
            f"with a header line that names the column distance_{other_unit} or distance_{unit}, or in "
            f"`seldbench score` with {option} {other_unit} or {option} {unit}"
        )
    return converted


class _ClipStatistics:
    """Counts of the positive distances of each clip."""

    def __init__(self, distance: Array, clip: Array, total_clip_count: int) -> None:
        self.distance = distance
        self.clip = clip
        self.total_clip_count = total_clip_count
        self.positive_counts = self.count_rows(distance > 0)
        self.clip_count = np.count_nonzero(self.positive_counts)

    def count_rows(self, mask: Array) -> Array:
        """Return the number of rows of `mask` in each clip."""
        return np.bincount(self.clip[mask], minlength=self.total_clip_count)

    def is_in_range(self, low: float, high: float) -> Array:
        """Return a mask of the clips with `_MIN_ROW_FRACTION` of their positive distances in [low, high)."""
        counts = self.count_rows((self.distance > 0) & (self.distance >= low) & (self.distance < high))
        is_in_range: Array = (counts > 0) & (counts >= _MIN_ROW_FRACTION * self.positive_counts)
        return is_in_range


def _classify_reference_clips(statistics: _ClipStatistics, clip_names: Sequence[str]) -> tuple[Array, Array]:
    """Return masks of the clips that are in metres, and of those whose unit is ambiguous.

    Official files hold integer centimetres. SpatialScaper writes metres with three decimals.
    """
    is_small = statistics.is_in_range(0, _METRE_RANGE[1])
    has_decimals = statistics.count_rows(statistics.distance != np.floor(statistics.distance)) > 0
    is_small_integer = is_small & ~has_decimals
    if statistics.clip_count == 1 or is_small_integer.sum() < statistics.clip_count:
        # An official clip of 5 s can hold nothing but one source beside the microphone.
        for index in np.flatnonzero(is_small_integer).tolist():
            is_small_integer[index] = not _OFFICIAL_STEREO_CLIP.fullmatch(clip_names[index])
    is_intermediate = has_decimals & ~is_small & statistics.is_in_range(0, _MIN_CENTIMETRES)
    return is_small & has_decimals, is_small_integer | is_intermediate
