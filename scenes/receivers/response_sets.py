"""Sets of measured room responses: a directory with a table of positions, or a SOFA file. Both are read on demand."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os.path import normpath
from pathlib import Path

import numpy as np

from ..common.errors import DataError, raise_if_errors
from ..common.hashing import compute_fingerprint, hash_file
from ..common.types import Floats, Samples
from ..geometry import convert_to_spherical
from ..rooms import DISTANCE_RANGE, MAX_RESPONSE_DURATION, Room
from ..sounds.loading import read_channels
from .foa_formats import detect_normalisation
from .position_table import find_position_table, read_position_table
from .sofa_variables import (
    apply_delays,
    open_sofa,
    read_listener_axes,
    read_positions,
    read_sample_rate,
    read_source_offsets,
)


@dataclass(frozen=True, eq=False)
class ResponseSet(ABC):
    path: Path
    fingerprint: str
    """Of the content of the response files."""
    candidate_positions: list[Floats]
    """Each interpretation of the stored positions, as responses x 3. The direct sound decides between them."""
    normalisation: str | None
    """The FOA convention that the user or the files declare."""

    @abstractmethod
    def read_responses(self, indices: Iterable[int]) -> Iterator[tuple[Samples, int]]:
        """Yield channels x taps and the sample rate of each response."""

    @abstractmethod
    def describe_response(self, index: int) -> str:
        """Return the start of an error message."""


@dataclass(frozen=True, eq=False)
class ResponseDirectory(ResponseSet):
    files: list[Path]

    def read_responses(self, indices: Iterable[int]) -> Iterator[tuple[Samples, int]]:
        return (read_channels(self.files[index], MAX_RESPONSE_DURATION) for index in indices)

    def describe_response(self, index: int) -> str:
        return str(self.files[index])


class SofaResponses(ResponseSet):
    def read_responses(self, indices: Iterable[int]) -> Iterator[tuple[Samples, int]]:
        with open_sofa(self.path) as file:
            variable, sample_rate = file["Data.IR"], read_sample_rate(self.path, file)
            delays = np.broadcast_to(np.asarray(file.get("Data.Delay", 0), float), variable.shape[:2])
            for index in indices:
                response = apply_delays(variable[index][None], delays[index])[0].astype(np.float32)
                if not np.isfinite(response).all():
                    raise DataError(f"{self.describe_response(index)}: some samples are NaN or infinite")
                yield response, sample_rate

    def describe_response(self, index: int) -> str:
        return f"{self.path}, measurement {index + 1}"


def open_response_directory(directory: Path, room: Room) -> ResponseDirectory:
    """Return the responses that `room.table` lists. A table above `directory` may also list other rooms' files."""
    directory = Path(normpath(directory))
    table = Path(normpath(directory / Path(room.table).expanduser())) if room.table else find_position_table(directory)
    files, positions = read_position_table(table, room.distance)
    if not table.is_relative_to(directory):
        rows = [row for row, file in enumerate(files) if Path(normpath(file)).is_relative_to(directory)]
        if not rows:
            raise DataError(f"{table}: lists no file in {directory}; file names are relative to the table")
        files, positions = [files[row] for row in rows], positions[rows]
    raise_if_errors([f"{table}: lists {file}, which is no file" for file in files if not file.is_file()], DataError)
    normalisation = room.normalisation or ("fuma" if detect_normalisation(files[0]) == "fuma" else None)
    fingerprint = compute_fingerprint(list(map(hash_file, files)))
    return ResponseDirectory(directory, fingerprint, [positions], normalisation, files)


def open_sofa_responses(path: Path, room: Room) -> SofaResponses:
    """Return the responses of a file of the convention SingleRoomSRIR, or another with one response per position."""
    with open_sofa(path) as file:
        shape = file["Data.IR"].shape
        if len(shape) != 3 or not all(shape):
            raise DataError(f"{path}: expected Data.IR as measurements x channels x samples; got the shape {shape}")
        if (duration := shape[2] / read_sample_rate(path, file)) > MAX_RESPONSE_DURATION:
            raise DataError(f"{path}: the duration of {duration:g} s exceeds the limit of {MAX_RESPONSE_DURATION} s")
        offsets, _ = read_source_offsets(file, 0, shape[0])
        axes = read_listener_axes(file)
        # Contrary to the standard, SpatialScaper writes SourcePosition relative to ListenerPosition.
        interpretations = offsets, offsets + read_positions(file, "ListenerPosition")
    candidates = [
        convert_to_spherical(np.column_stack([np.vecdot(points, axis) for axis in axes])).round(6) + 0.0
        for points in interpretations
    ]
    low, high = DISTANCE_RANGE
    valid_candidates = [
        positions for positions in candidates if (np.clip(positions[:, 2], low, high) == positions[:, 2]).all()
    ]
    if not valid_candidates:
        distances = candidates[0][:, 2]
        raise DataError(
            f"{path}: SourcePosition must be from {low} to {high} m from ListenerPosition; "
            f"got {distances.min():g} to {distances.max():g}"
        )
    return SofaResponses(path, hash_file(path), valid_candidates, room.normalisation)
