"""Everything that scoring needs of a test clip, and its storage as an Arrow table. No audio is involved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from .common.types import Floats
from .dcase.frames import FrameTable
from .events import EventTable
from .ground_truth import AnnotatedTruth, GroundTruth, StaticSceneTruth
from .perturbations import DirectionPerturbation, OracleDirections
from .serialization import decode_events, decode_list_columns, encode_events, encode_list_columns, iter_row_slices

_FRAME_PREFIX = "frames."


@dataclass(frozen=True)
class Reference:
    """The reference of one clip under one condition."""

    truth: GroundTruth
    seed: int
    """The clip's seed, from which a direction perturbation is drawn."""
    frames: FrameTable | None = None
    """The rows of the clip's annotation file, in file order, on which the official DCASE scores depend."""
    frames_edition: int | None = None
    """The DCASE year whose frame rate and units `frames` has."""
    oracle_streams: Floats | None = None
    """Blocks x streams: the azimuths that systems received, if they were perturbed."""

    @property
    def events(self) -> EventTable:
        return self.truth.events

    def with_perturbation(self, perturbation: DirectionPerturbation) -> Reference:
        """Return the reference for a condition in which systems received perturbed directions."""
        return replace(self, oracle_streams=OracleDirections.from_truth(self.truth, self.seed, perturbation).streams)


def encode_references(references: Sequence[Reference]) -> pa.Table:
    """Return a table with one row per reference. `oracle_streams` are omitted, since the seed determines them."""
    table = encode_events([reference.events for reference in references])
    columns = {
        "duration": pa.array([reference.truth.duration for reference in references], pa.float64()),
        "seed": pa.array([f"{reference.seed:x}" for reference in references]),  # up to 80 bits
    }
    source_arrays = [reference.truth.get_source_arrays() for reference in references]
    for name in source_arrays[0]:
        arrays = [one[name].ravel() for one in source_arrays]
        columns |= encode_list_columns({name: np.concatenate(arrays)}, [len(array) for array in arrays])
    if frame_tables := [reference.frames for reference in references if reference.frames is not None]:
        frames = FrameTable.concatenate(frame_tables).get_columns()
        named = {_FRAME_PREFIX + name: array for name, array in frames.items() if name != "clip"}
        columns |= encode_list_columns(named, [len(one) for one in frame_tables])
        columns["frames_edition"] = pa.array([reference.frames_edition for reference in references], pa.int16())
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def decode_references(table: pa.Table, classes: tuple[str, ...]) -> list[Reference]:
    """Invert `encode_references`."""
    seeds = [int(seed, 16) for seed in table["seed"].to_pylist()]
    truths = _decode_truths(table, classes)
    if "frames_edition" not in table.column_names:
        return list(map(Reference, truths, seeds, strict=True))
    return list(map(Reference, truths, seeds, _decode_frames(table), table["frames_edition"].to_pylist(), strict=True))


def _decode_truths(table: pa.Table, classes: tuple[str, ...]) -> list[GroundTruth]:
    clips = list(zip(decode_events(table), table["duration"].to_pylist(), strict=True))
    if "source_azimuths" not in table.column_names:
        return [AnnotatedTruth(classes, events, duration) for events, duration in clips]
    (activity,), sizes = decode_list_columns(table, ["source_activity"])
    sources = zip(table["source_azimuths"].to_pylist(), iter_row_slices(sizes), strict=True)
    return [
        StaticSceneTruth(classes, events, duration, tuple(azimuths), activity[rows].reshape(-1, len(azimuths)))
        for (events, duration), (azimuths, rows) in zip(clips, sources, strict=True)
    ]


def _decode_frames(table: pa.Table) -> list[FrameTable]:
    names = [name for name in table.column_names if name.startswith(_FRAME_PREFIX)]
    arrays, row_counts = decode_list_columns(table, names)
    columns = {name.removeprefix(_FRAME_PREFIX): array for name, array in zip(names, arrays, strict=True)}
    frames = FrameTable(clip=np.zeros(row_counts.sum(), np.int64), **columns)
    return [frames[rows] for rows in iter_row_slices(row_counts)]
