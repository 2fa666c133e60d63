"""Select the column layout of a table that has no header."""

from collections.abc import Sequence

import numpy as np

from ..common.errors import DataError
from ..common.types import Array
from .formats import TAU_EVENTS, TRACK_POLAR_DISTANCE, Layout
from .frames import find_run_starts
from .table import RawTable, convert_to_float, convert_to_floats

_ADVICE = "add a header line, or name the columns with --columns (predictions) or --reference-columns"
_MAX_UNIT_VECTOR_COMPONENT = 1.5
_MAX_POSITION_COMPONENT = 10


def select_layout(table: RawTable, layouts: Sequence[Layout]) -> Layout:
    """Return the first of `layouts` with the table's width, or another where the values exclude the first."""
    width = len(table.columns)
    if (
        width == len(TAU_EVENTS)
        and convert_to_float(table.columns[0][0]) is None
        and _is_time_interval(*table.columns[1:3])
    ):
        return TAU_EVENTS
    if not (candidates := [layout for layout in layouts if len(layout) == width]):
        raise DataError(f"{table.locate(0)}: no layout of this edition has {width} column(s); {_ADVICE}")
    default, *alternatives = candidates
    # Every layout starts with frame and class, so only the other columns distinguish them.
    values = [convert_to_floats(column) for column in table.columns[2:]]
    columns_by_layout = {layout: dict(zip(layout[2:], values, strict=True)) for layout in candidates}
    matches = [
        layout
        for layout in alternatives
        if _is_possible(columns_by_layout[layout]) and _is_typical(columns_by_layout[layout])
    ]
    if matches and _is_possible(columns_by_layout[default]):
        matches.insert(0, default)
    if len(matches) > 1:
        raise _create_ambiguity_error(table, 0, *matches[:2])
    layout = matches[0] if matches else default
    if (track := columns_by_layout[layout].get("track")) is not None:
        table.reject_rows(
            ~_is_track(track), lambda row: f"column 3 should be a track number, not {track[row]:g}; {_ADVICE}"
        )
    return _verify_coordinate_system(table, layout, columns_by_layout)


def _verify_coordinate_system(
    table: RawTable, layout: Layout, columns_by_layout: dict[Layout, dict[str, Array]]
) -> Layout:
    """Distinguish x, y, z from azimuth, elevation, distance in each file, since a directory can mix the two."""
    starts, columns = find_run_starts(table.file_index), columns_by_layout[layout]
    if "x" in columns:
        x, y, z = columns["x"], columns["y"], columns["z"]
        is_polar = _find_polar_files(x, y, z, starts)
        # Two integer columns beside a fractional one are SpatialScaper's degrees and metres, and no vector.
        if (
            is_polar.all()
            and TRACK_POLAR_DISTANCE in columns_by_layout
            and not (x % 1).any() | (y % 1).any()
            and (z % 1).any()
        ):
            return TRACK_POLAR_DISTANCE
        if is_polar.any():
            names = {"x": "azimuth", "y": "elevation", "z": "distance", "distance": "unused"}
            polar = tuple(names.get(name, name) for name in layout)
            raise _create_ambiguity_error(table, starts[is_polar.argmax()], layout, polar)
    elif {"elevation", "distance"} <= columns.keys():
        is_cartesian = _find_cartesian_files(columns["azimuth"], columns["elevation"], columns["distance"], starts)
        if is_cartesian.any():
            raise _create_ambiguity_error(table, starts[is_cartesian.argmax()], layout, (*layout[:-3], "x", "y", "z"))
    return layout


def _find_polar_files(azimuth: Array, elevation: Array, distance: Array, starts: Array) -> Array:
    peak = _compute_peaks(azimuth, elevation, distance, starts)
    if not (peak > _MAX_UNIT_VECTOR_COMPONENT).any():
        return np.zeros(len(starts), bool)
    is_in_range = np.logical_and.reduceat((np.abs(azimuth) <= 360) & (np.abs(elevation) <= 90), starts)
    # A regression can give a few negative distances.
    is_in_range &= np.add.reduceat(distance < 0, starts) <= 0.1 * np.diff(starts, append=len(distance))
    has_integer_angles = np.logical_and.reduceat((azimuth % 1 == 0) & (elevation % 1 == 0) & (distance > 0), starts)
    is_polar: Array = is_in_range & (
        peak > np.where(has_integer_angles, _MAX_UNIT_VECTOR_COMPONENT, _MAX_POSITION_COMPONENT)
    )
    return is_polar


def _find_cartesian_files(x: Array, y: Array, z: Array, starts: Array) -> Array:
    peak = _compute_peaks(x, y, z, starts)
    if not (peak <= _MAX_POSITION_COMPONENT).any():
        return np.zeros(len(starts), bool)
    has_decimals = np.logical_or.reduceat(x % 1 != 0, starts)
    has_unit_length = np.logical_and.reduceat(x**2 + y**2 + z**2 == 1, starts) & np.logical_or.reduceat(z != 1, starts)
    max_peak = np.where(np.minimum.reduceat(z, starts) < 0, _MAX_POSITION_COMPONENT, _MAX_UNIT_VECTOR_COMPONENT)
    is_cartesian: Array = has_unit_length | has_decimals & (peak <= max_peak)
    return is_cartesian


def _compute_peaks(x: Array, y: Array, z: Array, starts: Array) -> Array:
    """Return the largest absolute value of each file."""
    peaks: Array = np.max([np.maximum.reduceat(np.abs(column), starts) for column in (x, y, z)], axis=0)
    return peaks


def _create_ambiguity_error(table: RawTable, row: int, *layouts: Layout) -> DataError:
    first, second = (",".join(layout).replace("label", "class") for layout in layouts)
    return DataError(f"{table.locate(row)}: the columns could be read two ways, as {first} or as {second}; {_ADVICE}")


def _is_time_interval(onsets: Array, offsets: Array) -> bool:
    onset, offset = convert_to_floats(onsets), convert_to_floats(offsets)
    return bool(np.mean(offset > onset) > 0.9)


def _is_track(values: Array) -> Array:
    is_track: Array = (values == np.floor(values)) & (values >= -1)
    return is_track


def _is_possible(columns: dict[str, Array]) -> bool:
    if "track" in columns and not _is_track(columns["track"]).all():
        return False
    return not ("distance" in columns and (columns["distance"] < 0).any())


def _is_typical(columns: dict[str, Array]) -> bool:
    """Whether the values match this layout so closely that the edition's default cannot be assumed."""
    if "x" in columns:
        return bool(_find_cartesian_files(columns["x"], columns["y"], columns["z"], np.zeros(1, np.int64))[0])
    if "onscreen" in columns:
        return bool(np.isin(columns["onscreen"], (0, 1)).all())
    if "elevation" in columns and np.abs(columns["elevation"]).max() > 90:
        return False
    if "distance" not in columns:
        return bool(columns["track"].max() < 10)
    if "elevation" not in columns:  # integer degrees and centimetres
        return bool(columns["distance"].min() >= 10 and not (columns["azimuth"] % 1).any())
    if "track" not in columns:  # the azimuths are too large to be track numbers
        return bool(columns["distance"].min() > 0 and np.abs(columns["azimuth"]).max() >= 20)
    return False  # _verify_coordinate_system distinguishes this layout from track, x, y, z
