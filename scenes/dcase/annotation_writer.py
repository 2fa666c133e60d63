"""Write the events of one clip as a CSV file."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..events import EventTable
from ..geometry import wrap_azimuth
from .coordinates import convert_to_cartesian
from .event_conversion import find_event_frames
from .formats import AnnotationFormat, OutputFormat, convert_distance_unit

SubmissionLayout = Literal["cartesian", "polar"]


def write_events(path: Path, events: EventTable) -> None:
    """Write the event table with exact times, class indices as labels and, where known, distance in metres."""
    table = pd.DataFrame(events.get_columns()).drop(columns=["score", "track"])
    unknown_columns = [name for name in ("distance", "onscreen") if table[name].isna().all()]
    table.drop(columns=unknown_columns).round(6).to_csv(path, index=False)


def write_reference(path: Path, events: EventTable, annotation_format: AnnotationFormat) -> None:
    """Write `events` in the layout of the edition's official annotations."""
    output_format = annotation_format.reference_output
    if annotation_format.has_event_references:
        table = events.to_dataframe(annotation_format.classes).assign(distance=np.nan_to_num(events.distance, nan=1))
    else:
        table = _create_frame_rows(events, annotation_format.frame_rate, output_format.distance_unit)
        # A source keeps its track from frame to frame, unless that would not distinguish the rows of a frame.
        if table["source"].notna().all() and not table.duplicated(["frame", "label", "source"]).any():
            table["track"] = table["source"].astype(int)
    _write_table(path, table, output_format)


def write_submission(
    path: Path, events: EventTable, annotation_format: AnnotationFormat, layout: SubmissionLayout = "cartesian"
) -> None:
    """Write predictions. The editions of 2019 and 2025 have one layout each, and ignore `layout`.

    "cartesian" is what the edition's published scorer reads. "polar" is the layout of challenge uploads: frame, class,
    azimuth and elevation in integer degrees and, where distance is scored, integer centimetres.
    An unknown distance is written as 0.
    """
    output_format = annotation_format.upload_output if layout == "polar" else annotation_format.scorer_output
    events = replace(events, distance=np.nan_to_num(events.distance))
    table = _create_frame_rows(events, annotation_format.frame_rate, output_format.distance_unit)
    _write_table(path, table if output_format.is_integer else table.round(9), output_format)


def _create_frame_rows(events: EventTable, frame_rate: int, distance_unit: str) -> pd.DataFrame:
    """Return one row per event and frame, with the columns of all layouts. Tracks count within a frame and class."""
    azimuth = wrap_azimuth(events.azimuth)
    x, y, z = convert_to_cartesian(azimuth, events.elevation)
    columns = {
        "label": events.label,
        "azimuth": azimuth,
        "elevation": events.elevation,
        "x": x,
        "y": y,
        "z": z,
        "distance": convert_distance_unit(events.distance, "m", distance_unit),
        "source": events.track,
        "onscreen": np.nan_to_num(events.onscreen),
    }
    event_index, frame, _ = find_event_frames(events, frame_rate)
    table = pd.DataFrame({name: column[event_index] for name, column in columns.items()} | {"frame": frame})
    table = table.sort_values(["frame", "label"], kind="stable")
    return table.assign(track=table.groupby(["frame", "label"]).cumcount())


def _write_table(path: Path, table: pd.DataFrame, output_format: OutputFormat) -> None:
    table = table[list(output_format.layout)]
    if output_format.is_integer:
        table = table.round().astype(int)
    header = list(output_format.header) if output_format.header else False
    table.to_csv(path, index=False, header=header, float_format="%.10g")
