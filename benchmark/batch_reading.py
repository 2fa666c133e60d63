"""Convert the batches that `SeldMetric` receives, tables or ACCDOA arrays, to the frame rows that are counted."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..scenes.clip import TrainingClip
from ..scenes.common.errors import DataError
from ..scenes.common.types import Ints
from ..scenes.dcase.file_discovery import get_clip_name
from ..scenes.dcase.formats import AnnotationFormat, Role, convert_distance_unit
from ..scenes.dcase.frames import FrameTable, IndexedEventTable
from ..scenes.dcase.reader import Annotations, read_annotations
from ..scenes.events import EventTable
from ..systems.accdoa_layout import DEFAULT_COMPONENTS, AccdoaArray, convert_to_numpy, parse_accdoa_array
from ..systems.accdoa_sources import check_finite, decode_sources

_TABLE_TYPES = (pd.DataFrame, EventTable, TrainingClip)
_STEREO_COMPONENTS = ("xy+distance",)
_REFERENCE_DECIMALS = {"azimuth": 4, "elevation": 4, "distance": 5}
"""Rounding to these undoes the float32 error of encoded references, which would decide errors of exactly 20°."""


@dataclass(frozen=True)
class BatchReader:
    """Reads one side of a batch. `SeldMetric` documents the fields."""

    role: Role
    annotation_format: AnnotationFormat
    distance_unit: str | None
    components: str | None
    frame_rate: float
    threshold: float
    merge_degrees: float

    def split_clips(self, batch: Any) -> dict[str, Any] | list[Any]:
        """Return the table or the array of each clip: by name if `batch` is a mapping, and otherwise in order."""
        if isinstance(batch, Mapping):
            return {str(name): item for name, item in batch.items()}
        if isinstance(batch, _TABLE_TYPES):
            return [batch]
        if hasattr(batch, "shape"):
            array = self._parse_array(batch, self.role, ("batch", "frames"))
            return [replace(array, values=values) for values in array.values]
        if isinstance(batch, str | os.PathLike) or not isinstance(batch, Sequence):
            raise DataError(
                f"{self.role} must be a list or a dict with one DataFrame per clip, or an ACCDOA array or tensor; "
                f"got {type(batch).__name__}. To score files, use seldbench.score"
            )
        return list(batch)

    def read_clips(self, clips: dict[str, Any], lengths: Ints | None) -> tuple[Annotations, list[int] | None]:
        """Return the rows of one or more `clips` in their order and, for arrays, their frame counts."""
        is_table = [isinstance(item, _TABLE_TYPES) for item in clips.values()]
        if all(is_table):
            return self._read_tables(clips), None
        if any(is_table):
            name = list(clips)[is_table.index(False)]
            raise DataError(
                f"{self._describe(name)} must be a DataFrame like the others; got {type(clips[name]).__name__}"
            )
        arrays = self._parse_clip_arrays(clips, lengths)
        return self._decode_arrays(tuple(clips), arrays), [len(array.values) for array in arrays]

    def _describe(self, name: str) -> str:
        return f"{self.role}['{name}']"

    def _read_tables(self, clips: dict[str, Any]) -> Annotations:
        def read_dataframes(dataframes: dict[str, pd.DataFrame]) -> Annotations:
            return read_annotations(
                dataframes,
                self.annotation_format,
                self.role,
                distance_unit=self.distance_unit,
                allow_missing_fields=self.role == "predictions",
            )

        def is_invalid(name: str) -> bool:
            try:
                read_dataframes({name: tables[name]})
            except DataError:
                return True
            return False

        tables = {name: self._convert_to_dataframe(item) for name, item in clips.items()}
        try:
            annotations = read_dataframes(tables)
        except DataError as error:
            if (invalid_count := sum(map(is_invalid, tables))) > 1:
                raise DataError(
                    f"{error}\n{invalid_count:,} of the batch's {len(tables):,} clips are invalid"
                ) from None
            raise
        return replace(annotations.reorder_clips(list(map(get_clip_name, clips))), names=tuple(clips))

    def _convert_to_dataframe(self, table: pd.DataFrame | EventTable | TrainingClip) -> pd.DataFrame:
        if isinstance(table, EventTable):
            return table.to_dataframe(self.annotation_format.classes)
        return table.events if isinstance(table, TrainingClip) else table

    def _parse_array(self, output: Any, name: str, leading_axes: tuple[str, ...]) -> AccdoaArray:
        is_stereo = self.annotation_format.is_stereo
        try:
            return parse_accdoa_array(
                output,
                len(self.annotation_format.classes),
                self.components,
                name=name,
                leading_axes=leading_axes,
                default_components=_STEREO_COMPONENTS if is_stereo else DEFAULT_COMPONENTS,
            )
        except DataError as error:
            if is_stereo and self.components is None:
                advice = "For four values, set components='xy+distance+onscreen' or components='xyz+distance'"
                raise DataError(f"{error}. {advice}") from None
            raise

    def _parse_clip_arrays(self, clips: dict[str, Any], lengths: Ints | None) -> list[AccdoaArray]:
        """Return arrays of one layout, truncated to `lengths`, with only finite values."""
        names = list(map(self._describe, clips))
        arrays = [
            item if isinstance(item, AccdoaArray) else self._parse_array(item, name, ("frames",))
            for name, item in zip(names, clips.values(), strict=True)
        ]
        for index, (name, array) in enumerate(zip(names, arrays, strict=True)):
            if array.values.shape[1:] != arrays[0].values.shape[1:]:
                raise DataError(
                    f"{name} must have the (tracks, classes, values) of {names[0]}, {arrays[0].values.shape[1:]}; "
                    f"got {array.values.shape[1:]}"
                )
            if lengths is not None:
                if lengths[index] > len(array.values):
                    raise DataError(
                        f"lengths[{index}] must be a number of frames, at most the {len(array.values):,} of {name}; "
                        f"got {lengths[index]:,}"
                    )
                arrays[index] = replace(array, values=array.values[: lengths[index]])
        check_finite(arrays, names)
        return arrays

    def _decode_arrays(self, names: tuple[str, ...], arrays: list[AccdoaArray]) -> Annotations:
        annotation_format, unit = self.annotation_format, self.annotation_format.distance_unit
        sources = decode_sources(list(map(self._resample_frames, arrays)), self.threshold, self.merge_degrees)
        columns, row_count = sources.columns, len(sources.clip)
        missing_fields = frozenset(["distance"] if unit and "distance" not in columns else [])
        if self.role == "reference":
            if missing_fields:
                raise DataError(
                    f"the reference has no distances, which {annotation_format.year} needs; "
                    "encode it with distances, or use an earlier edition"
                )
            columns = columns | {
                name: columns[name].round(decimals) for name, decimals in _REFERENCE_DECIMALS.items() if name in columns
            }
        rows = FrameTable(
            sources.clip,
            sources.frame,
            sources.label,
            azimuth=columns["azimuth"],
            elevation=np.zeros(row_count) if annotation_format.is_stereo else columns["elevation"],
            is_padding=np.zeros(row_count, bool),
            distance=convert_distance_unit(columns.get("distance", np.zeros(row_count)), "m", unit) if unit else None,
            onscreen=columns.get("onscreen", np.full(row_count, np.nan)) if annotation_format.is_stereo else None,
        )
        return Annotations(names, rows, IndexedEventTable.join([]), missing_fields=missing_fields)

    def _resample_frames(self, array: AccdoaArray) -> AccdoaArray:
        """Return, for each frame of the edition, the frame of `array` that contains its center."""
        step = self.frame_rate / self.annotation_format.frame_rate
        if step == 1:
            return array
        return replace(array, values=array.values[np.arange(step / 2, len(array.values), step).round(6).astype(int)])


def pair_clips(
    predictions: dict[str, Any] | list[Any], references: dict[str, Any] | list[Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return both with equal keys, in the order of `predictions`. Unless one has names, the keys are the indices."""
    if isinstance(predictions, dict) and isinstance(references, dict):
        if unpaired_names := sorted(predictions.keys() ^ references.keys()):
            raise DataError(
                f"predictions and references must have the same clips; {len(unpaired_names):,} clip(s) are in only "
                f"one of them, such as {unpaired_names[0]!r}"
            )
        return predictions, {name: references[name] for name in predictions}
    if len(predictions) != len(references):
        raise DataError(
            f"predictions and references must have the same batch size; got {len(predictions):,} and "
            f"{len(references):,}. The first axis of an array is the batch, also for a single clip"
        )
    if isinstance(predictions, dict):
        return predictions, dict(zip(predictions, references, strict=True))
    if isinstance(references, dict):
        return dict(zip(references, predictions, strict=True)), references
    names = list(map(str, range(len(predictions))))
    return dict(zip(names, predictions, strict=True)), dict(zip(names, references, strict=True))


def parse_lengths(lengths: Any, batch_size: int) -> Ints:
    """Return the frame counts of a sequence, an array or a tensor, or raise DataError."""
    values = convert_to_numpy(lengths.tolist() if hasattr(lengths, "tolist") else lengths, "lengths")
    if values.shape != (batch_size,):
        raise DataError(f"lengths must have the shape ({batch_size},), one frame count per clip; got {values.shape}")
    if not (is_valid := np.isfinite(values) & (values >= 0) & (values == values.round())).all():
        index = is_valid.argmin()
        raise DataError(f"lengths[{index}] must be a whole number of frames, at least 0; got {values[index]:g}")
    return values.astype(np.int64)
