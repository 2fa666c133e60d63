"""Read SOFA files whose measurements vary the source position, or the head orientation in a room."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..audio import DEFAULT_SAMPLE_RATE, resample
from ..common.errors import DataError
from ..common.hashing import compute_fingerprint, hash_file
from ..common.types import Floats
from ..geometry import compute_unit_vectors, convert_to_spherical
from .hrir_interpolation import HrirInterpolator
from .hrtf import CLIP_HEAD_SAMPLE_RATE, HrirSet
from .hrtf_validation import detect_inconsistent_responses, find_inconsistent_azimuths, is_front_back_reversed
from .sofa_variables import (
    apply_delays,
    is_sofa_file,
    open_sofa,
    read_listener_axes,
    read_sample_rate,
    read_source_offsets,
)

MAX_VALUES = 500_000_000
MAX_UPRIGHT_TILT = 2.5
"""Degrees of pitch and roll up to which a head counts as upright."""
MIN_VALIDATED_ELEVATION = -45
"""Degrees. Below it, the torso changes the interaural differences."""
HORIZONTAL_GRID = np.column_stack([np.arange(-175.0, 181, 5), np.zeros(72)])
"""The directions that are interpolated for a set that has no horizontal plane."""


class _Measurements(NamedTuple):
    directions: Floats
    """Rows of azimuth and elevation relative to the head. The elevation is exactly 0 in the horizontal plane."""
    responses: Floats
    sample_rate: int
    emitter: int


def read_sofa(
    path: Path, clockwise: bool = False, loudspeaker: int | None = None, sample_rate: int = DEFAULT_SAMPLE_RATE
) -> HrirSet:
    """Read and validate the binaural responses of a SOFA file.

    Args:
        path: The file.
        clockwise: Whether its azimuths are positive to the right, contrary to the standard.
        loudspeaker: The number of the emitter to use, from 1. It is required if the file has several.
        sample_rate: The rate in Hz to which the responses are resampled.
    """
    directions, responses, file_rate, emitter = _read_measurements(path, clockwise, loudspeaker)
    is_horizontal = directions[:, 1] == 0
    if not is_horizontal.any():
        raise DataError(
            f"{path}: has no direction in the horizontal plane of the head; use responses measured at or around "
            "elevation 0"
        )
    head = HrirSet.from_measurements(
        path.name,
        compute_fingerprint(hash_file(path), clockwise, emitter),
        directions[is_horizontal, 0],
        responses[is_horizontal],
        file_rate,
        sample_rate,
        None if is_horizontal.all() else partial(_read_elevated, path.absolute(), clockwise, loudspeaker),
    )
    _validate_azimuths(path, head.clip_head, clockwise)
    return head


def has_two_receivers(path: Path) -> bool:
    """Return whether `path` is a SOFA file with two channels."""
    if not is_sofa_file(path):
        return False
    with open_sofa(path) as file:
        return bool(file["Data.IR"].shape[1] == 2)


def _read_measurements(path: Path, clockwise: bool, loudspeaker: int | None) -> _Measurements:
    """Return one measurement for each direction, preferring an upright head and then the farthest source."""
    with open_sofa(path) as file:
        responses, emitter = _read_responses(path, file, loudspeaker)
        offsets, distances = read_source_offsets(file, emitter, len(responses))
        directions, is_upright = _compute_head_directions(file, offsets)
        file_rate = read_sample_rate(path, file)
    if not offsets.any():
        raise DataError(f"{path}: the source is at ListenerPosition and has no direction; correct SourcePosition")
    directions[:, 0] *= -1 if clockwise else 1
    is_intact = np.isfinite(responses).all(axis=(1, 2)) & responses.any(axis=2).all(axis=1)
    has_direction, is_horizontal = offsets.any(axis=1), directions[:, 1] == 0
    if not is_intact[has_direction & is_horizontal].all():
        raise DataError(f"{path}: some responses in Data.IR are silent, NaN or infinite")
    rows = np.lexsort((-distances.round(3), ~is_upright))
    rows = rows[(is_intact & has_direction)[rows]]  # some sets have empty responses where they could not measure
    _, first_indices = np.unique(compute_unit_vectors(directions[rows]).round(6), axis=0, return_index=True)
    rows = rows[np.sort(first_indices)]
    return _complete_horizontal_plane(_Measurements(directions[rows], responses[rows], file_rate, emitter))


def _complete_horizontal_plane(measurements: _Measurements) -> _Measurements:
    """Add `HORIZONTAL_GRID` to a set, such as a spiral, that surrounds the horizontal plane but has no ring in it."""
    directions, responses, file_rate, _ = measurements
    is_horizontal = directions[:, 1] == 0
    if is_horizontal.all():
        return measurements
    if is_horizontal.any():
        ring = HrirInterpolator(directions[is_horizontal], responses[is_horizontal].astype(np.float32), file_rate)
        if ring.covers_directions(HORIZONTAL_GRID).mean() > 0.9:
            return measurements
    interpolator = HrirInterpolator(directions, responses.astype(np.float32), file_rate)
    if not interpolator.covers_directions(HORIZONTAL_GRID).all():
        return measurements
    return measurements._replace(
        directions=np.vstack([directions, HORIZONTAL_GRID]),
        responses=np.vstack([responses, interpolator.interpolate(HORIZONTAL_GRID)]),
    )


def _read_elevated(path: Path, clockwise: bool, loudspeaker: int | None) -> tuple[Floats, Floats]:
    """Return the directions outside the horizontal plane and their responses, after validating them."""
    directions, responses, file_rate, _ = _read_measurements(path, clockwise, loudspeaker)
    rows = np.flatnonzero(directions[:, 1] >= MIN_VALIDATED_ELEVATION)
    resampled = resample(responses[rows], file_rate, CLIP_HEAD_SAMPLE_RATE)
    if len(rows := rows[detect_inconsistent_responses(resampled, compute_unit_vectors(directions[rows])[:, 1])]):
        azimuth, elevation = directions[rows[0]]
        raise DataError(
            f"{path}: the interaural differences contradict the declared directions in {len(rows)} responses, first "
            f"at azimuth {azimuth:z.4g}°, elevation {elevation:z.4g}°; correct SourcePosition"
        )
    is_elevated = directions[:, 1] != 0
    return directions[is_elevated], responses[is_elevated]


def _validate_azimuths(path: Path, head: HrirSet, clockwise: bool) -> None:
    inconsistent = find_inconsistent_azimuths(head)
    fits_mirrored = not len(find_inconsistent_azimuths(head, mirror=True))
    if is_front_back_reversed(head):
        raise DataError(
            f"{path}: the responses declared behind the head have the spectrum of frontal sources; "
            "correct SourcePosition or ListenerView, so that azimuth 0 is ahead"
        )
    if fits_mirrored and (len(inconsistent) or _is_mirrored(head)):
        advice = "it counts clockwise or has its ears swapped, so write `{file: ..., clockwise: true}`"
        raise DataError(
            f"{path}: sources on the left are louder or earlier in the right ear; "
            + ("remove `clockwise`" if clockwise else advice)
        )
    if len(inconsistent) or _is_mirrored(head):
        extent = f" in {len(inconsistent)} responses, first at {inconsistent[0]:g}°" if len(inconsistent) else ""
        raise DataError(
            f"{path}: the interaural differences contradict the declared azimuths{extent}; correct SourcePosition, "
            "EmitterPosition or ListenerView (0° is ahead, 90° is left), or the order of the ears"
        )


def _read_responses(path: Path, file: Any, loudspeaker: int | None) -> tuple[Floats, int]:
    """Return measurements x ears x taps, and the index of their emitter."""
    variable = file["Data.IR"]
    if variable.ndim not in (3, 4) or variable.shape[1] != 2:
        raise DataError(f"{path}: expected responses at two ears, found an array of shape {variable.shape}")
    if variable.size > MAX_VALUES:
        raise DataError(f"{path}: Data.IR has {variable.size:,} values, more than the limit of {MAX_VALUES:,}")
    delays = file["Data.Delay"][:] if "Data.Delay" in file else np.zeros((1, 2))
    # Data of type FIRE has emitters before taps, and its successor FIR-E after them.
    axis = 3 if "FIR-E" in str(file.attrs.get("DataType")) else 2
    emitter_count = variable.shape[axis] if variable.ndim == 4 else 1
    if not (1 <= loudspeaker <= emitter_count if loudspeaker else emitter_count == 1):
        raise DataError(f"{path}: holds {emitter_count} loudspeaker(s); choose one with `loudspeaker`, counting from 1")
    emitter = (loudspeaker or 1) - 1
    responses = variable[(slice(None),) * axis + (emitter,)] if variable.ndim == 4 else variable[:]
    if delays.ndim == 3:
        delays = np.broadcast_to(delays, (*delays.shape[:2], emitter_count))[..., emitter]
    return apply_delays(responses, delays), emitter


def _compute_head_directions(file: Any, offsets: Floats) -> tuple[Floats, np.ndarray]:
    """Return each source's azimuth and elevation relative to the head, and whether the head is upright."""
    axes = read_listener_axes(file)
    azimuths, elevations, _ = convert_to_spherical(np.column_stack([np.vecdot(offsets, axis) for axis in axes])).T
    is_upright = np.broadcast_to(axes[2][:, 2] >= np.cos(np.radians(MAX_UPRIGHT_TILT)), len(offsets))
    elevations = np.where(is_upright, convert_to_spherical(offsets)[:, 1], elevations)
    # A loudspeaker in a room may stand a little above or below the ears.
    has_one_elevation = is_upright.any() and np.ptp(elevations[is_upright]) < 0.5
    elevations[np.abs(elevations) < np.where(is_upright & has_one_elevation, 10, 0.5)] = 0
    return np.column_stack([azimuths, elevations]), is_upright


def _is_mirrored(head: HrirSet) -> bool:
    """Return whether sources on the left are, on average, louder in the right ear."""
    left, right = np.log((head.responses.astype(float) ** 2).sum(axis=-1)).T
    return bool(np.sin(np.radians(head.azimuths)) @ (left - right) < -1e-6)
