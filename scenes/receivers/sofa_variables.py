"""Read the positions, orientations, sample rate and delays that all SOFA conventions share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..common.errors import DataError
from ..common.types import Floats
from ..geometry import compute_unit_vectors, convert_to_spherical


def is_sofa_file(path: Path) -> bool:
    """Return whether `path` has the extension of a SOFA file, or is in its container format."""
    return path.suffix.lower() == ".sofa" or bool(h5py.is_hdf5(path))


@contextmanager
def open_sofa(path: Path) -> Iterator[Any]:
    """Yield the HDF5 file. Convert the errors that missing or misshapen variables cause to DataError."""
    try:
        with h5py.File(path) as file:
            yield file
    except DataError:
        raise
    except (OSError, LookupError, ValueError) as error:
        raise DataError(f"{path}: cannot be read as a SOFA file of impulse responses ({error})") from None


def read_sample_rate(path: Path, file: Any) -> int:
    """Return the one sample rate of `file` in Hz."""
    rates = np.unique(np.round(file["Data.SamplingRate"]))
    if len(rates) > 1:
        raise DataError(f"{path}: Data.SamplingRate has several values; resample the responses to one rate")
    if int(rates[0]) <= 0:
        raise DataError(f"{path}: Data.SamplingRate must be positive; got {int(rates[0])}")
    return int(rates[0])


def _is_spherical(file: Any, name: str) -> bool:
    return name in file and "spherical" in str(file[name].attrs.get("Type", "cartesian")).lower()


def read_positions(file: Any, name: str, emitter: int = 0) -> Floats:
    """Return Cartesian coordinates, in one row or one per measurement. A missing variable is the origin."""
    if name not in file:
        return np.zeros((1, 3))
    values = np.asarray(file[name], float)
    if name == "EmitterPosition":
        values = values[emitter if len(values) > 1 else 0].reshape(3, -1).T
    values = values.reshape(-1, 3)
    return compute_unit_vectors(values) * values[:, 2:].clip(0) if _is_spherical(file, name) else values


def read_source_offsets(file: Any, emitter: int, measurement_count: int) -> tuple[Floats, Floats]:
    """Return a vector from the listener towards each measurement's source, and the distance."""
    sources = read_positions(file, "SourcePosition") + read_positions(file, "EmitterPosition", emitter)
    offsets = np.broadcast_to(sources - read_positions(file, "ListenerPosition"), (measurement_count, 3))
    distances = np.linalg.norm(offsets, axis=1)
    if _is_spherical(file, "SourcePosition"):  # some files give the angles with a radius of 0
        directions = compute_unit_vectors(np.asarray(file["SourcePosition"], float).reshape(-1, 3))
        offsets = np.where(distances[:, None] > 0, offsets, directions)
    return offsets, distances


def read_listener_axes(file: Any) -> tuple[Floats, Floats, Floats]:
    """Return the forward, left and up unit vectors of the head, in one row or one per measurement."""
    view = np.asarray(file.get("ListenerView", [1, 0, 0]), float).reshape(-1, 3)
    up = np.asarray(file.get("ListenerUp", [0, 0, 1]), float).reshape(-1, 3)
    if _is_spherical(file, "ListenerView"):
        view = compute_unit_vectors(view)
    # ListenerUp has the type of ListenerView, but writers often leave it at the Cartesian default.
    if (_is_spherical(file, "ListenerView") or _is_spherical(file, "ListenerUp")) and np.abs(up[:, :2]).max() > 1:
        up = compute_unit_vectors(up)
    view_angles = convert_to_spherical(view)
    yaw, forward = view_angles[:, 0], compute_unit_vectors(view_angles)
    unrolled_left = compute_unit_vectors(np.column_stack([yaw + 90, np.zeros_like(yaw)]))
    left = np.cross(up, forward)
    length = np.linalg.norm(left, axis=1, keepdims=True)
    left = np.where(length > 1e-6, left / length.clip(1e-6), unrolled_left)
    return forward, left, np.cross(forward, left)


def apply_delays(responses: Floats, delays: Floats) -> Floats:
    """Apply `delays` in samples, which minimum-phase sets store separately from their responses."""
    shifts = np.broadcast_to(np.round(delays - delays.min()).astype(int), responses.shape[:2])
    if not shifts.any():
        return responses
    delayed = np.zeros((*shifts.shape, responses.shape[2] + shifts.max()))
    np.put_along_axis(delayed, shifts[..., None] + np.arange(responses.shape[2]), responses, axis=2)
    return delayed
