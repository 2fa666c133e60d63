"""Read the annotation files of a recorded dataset, whose training clips may lack distances."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.errors import DataError, InputError
from ..dcase.classes import find_classes
from ..dcase.column_inference import map_column_names
from ..dcase.event_conversion import convert_frames_to_events
from ..dcase.file_discovery import load_tables
from ..dcase.formats import AnnotationFormat
from ..dcase.reader import read_annotations
from ..events import EventTable

logger = logging.getLogger(__name__)


class LabelFile(NamedTuple):
    """The validated annotation file of one clip."""

    path: Path
    format: AnnotationFormat
    """The edition's format with the dataset's classes, and without distance if the file has none."""
    end_seconds: float
    """The onset of the last annotated frame."""
    is_event_table: bool
    is_empty: bool

    def read_events(self, max_seconds: float | None = None) -> EventTable:
        """Read the frames before `max_seconds` as events, with distances even if the edition does not score them."""
        if not self.format.distance_unit:
            try:
                return _read_events(self.path, replace(self.format, distance_unit="m"), max_seconds)
            except InputError as error:
                # This edition does not require distances, so missing or invalid ones are unknown.
                logger.debug("Reading %s without distances: %s", self.path, error)
        return _read_events(self.path, self.format, max_seconds)


def apply_class_list(annotation_format: AnnotationFormat, annotation_path: Path | None) -> AnnotationFormat:
    """Return `annotation_format` with the classes of the classes.txt of `annotation_path`, if there is one."""
    classes = find_classes(annotation_path) if annotation_path else None
    return replace(annotation_format, classes=classes or annotation_format.classes)


def inspect_label_files(paths: Mapping[str, Path], annotation_format: AnnotationFormat) -> dict[str, LabelFile]:
    """Parse and validate every file of `paths`. Both it and the result are keyed by clip name."""
    names_without_distance: set[str] = set()
    if paths and annotation_format.distance_unit:
        names_without_distance = _find_clips_without_distance(paths, annotation_format)
    paths_with_distance = {name: path for name, path in paths.items() if name not in names_without_distance}
    other_paths = {name: path for name, path in paths.items() if name in names_without_distance}
    return {
        **_parse_label_files(paths_with_distance, annotation_format),
        **_parse_label_files(other_paths, replace(annotation_format, distance_unit=None)),
    }


def _read_events(path: Path, annotation_format: AnnotationFormat, max_seconds: float | None) -> EventTable:
    annotations = read_annotations(path, annotation_format, "reference")
    if len(annotations.names) > 1:
        raise DataError(f"{path}: its clip column names {len(annotations.names):,} clips; write one file per clip")
    frames = annotations.rows
    if max_seconds is not None:
        frames = frames[frames.frame < max_seconds * annotation_format.frame_rate]
    return convert_frames_to_events(frames, annotation_format)


def _parse_label_files(paths: Mapping[str, Path], annotation_format: AnnotationFormat) -> dict[str, LabelFile]:
    if not paths:
        return {}
    annotations = read_annotations(paths, annotation_format, "reference")
    last_frames = np.full(len(annotations.names), -1)
    np.maximum.at(last_frames, annotations.rows.clip, annotations.rows.frame)
    event_table_indices = set(annotations.events.clip.tolist())
    return {
        name: LabelFile(
            path=paths[name],
            format=annotation_format,
            end_seconds=max(last_frame, 0) / annotation_format.frame_rate,
            is_event_table=index in event_table_indices,
            is_empty=last_frame < 0,
        )
        for index, (name, last_frame) in enumerate(zip(annotations.names, last_frames.tolist(), strict=True))
    }


def _find_clips_without_distance(paths: Mapping[str, Path], annotation_format: AnnotationFormat) -> set[str]:
    loaded = load_tables(paths, "reference")
    return {
        loaded.names[index]
        for table in loaded.tables
        if "distance" not in map_column_names(table, annotation_format.reference_layouts)[0]
        for index in np.unique(table.file_index)
    }
