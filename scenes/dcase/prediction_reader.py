"""Read the prediction file of one clip as events."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..common.errors import DataError
from ..geometry import wrap_azimuth
from .event_conversion import convert_frames_to_events
from .formats import FORMATS, SCENE_EDITION
from .reader import read_annotations


def read_predictions(
    path: Path,
    classes: tuple[str, ...],
    edition: int | None = None,
    frame_rate: int | None = None,
    *,
    is_scored_by_frames: bool = True,
) -> pd.DataFrame:
    """Return the events of a table of frames or of events, with their scores if it has any.

    Args:
        path: A file in any layout of the edition.
        classes: The class names in index order.
        edition: The year of the file format. The default is `SCENE_EDITION`.
        frame_rate: Frames per second, if it differs from the edition's.
        is_scored_by_frames: Whether to quantize a table of events to the edition's frames and columns. Otherwise it
            keeps its exact times, distances and onscreen flags.
    """
    annotation_format = FORMATS[edition or SCENE_EDITION]
    annotation_format = replace(
        annotation_format, classes=classes, frame_rate=frame_rate or annotation_format.frame_rate
    )
    annotations = read_annotations(path, annotation_format, "predictions")
    if len(annotations.names) > 1:
        raise DataError(f"{path}: its clip column names {len(annotations.names):,} clips; write one file per clip")
    events = annotations.events.select(annotations.events.offset > annotations.events.onset)
    if is_scored_by_frames or not len(events):
        events = convert_frames_to_events(annotations.rows, annotation_format)
    return replace(events, azimuth=wrap_azimuth(events.azimuth)).to_dataframe(classes)
