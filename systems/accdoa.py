"""Tools for ACCDOA (Shimada et al.): a vector's direction is that of its source, and its norm is the activity.

    encode               events to training targets
    compute_adpit_loss   the permutation-invariant loss of multi-ACCDOA, in PyTorch
    decode               network output to events

Vectors are x (ahead), y (left) and z (up). The parameter `components` names the values of one track and class: "xyz",
"xyz+distance" (DCASE 2024), "xy", "xy+distance" (DCASE 2025) or "xy+distance+onscreen". Distances are in meters.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..scenes.common.errors import ConfigError, DataError, format_suggestion
from ..scenes.common.types import Floats, Samples
from ..scenes.dcase.coordinates import convert_to_cartesian
from ..scenes.dcase.event_conversion import count_frames
from ..scenes.dcase.frames import compute_group_indices, expand_ranges, find_run_starts
from ..scenes.events import COLUMNS, EventTable
from .accdoa_layout import get_value_names, parse_accdoa_array
from .accdoa_loss import compute_adpit_loss
from .accdoa_sources import (
    DEFAULT_MERGE_DEGREES,
    DEFAULT_THRESHOLD,
    check_finite,
    decode_sources,
    validate_decoding_parameters,
    validate_frame_rate,
)

__all__ = ["compute_adpit_loss", "decode", "encode"]


def decode(
    output: Any,
    classes: Sequence[str],
    frame_rate: float = 10,
    threshold: float = DEFAULT_THRESHOLD,
    merge_degrees: float = DEFAULT_MERGE_DEGREES,
    *,
    components: str | None = None,
) -> pd.DataFrame:
    """Return one event for each active source in each frame of one clip.

    Args:
        output: An array or tensor of the shape (frames, classes, values) or (frames, tracks, classes, values). Also
            (frames, tracks * values * classes), flat in that order, as the DCASE baselines return it.
        classes: The class names, in the order of the class axis.
        frame_rate: Frames per second.
        threshold: A vector is active if its norm exceeds this value.
        merge_degrees: Active tracks of one class at a smaller angular distance are merged into their mean.
        components: The meaning of the values. By default, three are "xyz" and four are "xyz+distance".

    Returns:
        The columns `onset` and `offset` in seconds, `label`, `azimuth` and `elevation` in degrees, `distance` (at least
        0) and `onscreen` (whether its probability exceeds 0.5) if the output has them, and `score`, the vector's norm.

    Raises:
        InputError: The shape is wrong, or a value is not finite.
    """
    validate_frame_rate(frame_rate)
    validate_decoding_parameters(threshold, merge_degrees)
    array = parse_accdoa_array(output, len(classes), components)
    check_finite([array], ["ACCDOA output"])
    sources = decode_sources([array], threshold, merge_degrees)
    return pd.DataFrame(
        {
            "onset": sources.frame / frame_rate,
            "offset": (sources.frame + 1) / frame_rate,
            "label": np.array(classes, object)[sources.label],
            **{name: sources.columns[name] for name in COLUMNS if name in sources.columns},
        }
    )


def encode(
    events: pd.DataFrame | EventTable,
    classes: Sequence[str],
    frame_count: int,
    frame_rate: float = 10,
    *,
    track_count: int | None = None,
    components: str = "xyz",
) -> Samples:
    """Return the training targets of one clip. As in scoring, an event is active in every frame that it overlaps.

    The sources of one class and frame fill the tracks in row order. Further sources are dropped, as in the DCASE
    baselines, and unused tracks are zero.

    Args:
        events: The columns `onset` and `offset` in seconds, `label` (a name or an index of `classes`), `azimuth` and
            optionally `elevation` in degrees, and `distance` and `onscreen` if `components` has them.
        classes: The class names, in the order of the class axis.
        frame_count: The number of frames. Events are truncated to them.
        frame_rate: Frames per second.
        track_count: The number of tracks of multi-ACCDOA, usually 3. None gives plain ACCDOA, without a track axis.
        components: The values of each track and class. Without z, the elevation is ignored.

    Returns:
        float32 of the shape (frames, classes, values) or, with `track_count`, (frames, tracks, classes, values).

    Raises:
        InputError: A label is unknown, or a required value is missing.
    """
    validate_frame_rate(frame_rate)
    _validate_count("frame_count", frame_count, minimum=0)
    slot_count = _validate_count("track_count", 1 if track_count is None else track_count, minimum=1)
    table = events if isinstance(events, EventTable) else _convert_to_table(events, classes)
    event_values = _compute_target_values(table, get_value_names(components))
    onset, offset = np.clip([table.onset, table.offset], 0, frame_count / frame_rate)
    start = -count_frames(-onset, frame_rate)
    event_indices, frames = expand_ranges(start, np.where(offset > onset, count_frames(offset, frame_rate), start))

    cell_keys = frames * len(classes) + table.label[event_indices]
    order = np.argsort(cell_keys, kind="stable")
    tracks = compute_group_indices(np.diff(find_run_starts(cell_keys[order]), append=len(order)))
    rows, tracks = order[tracks < slot_count], tracks[tracks < slot_count]
    targets = np.zeros((frame_count, slot_count, len(classes), event_values.shape[1]), np.float32)
    targets[frames[rows], tracks, table.label[event_indices[rows]]] = event_values[event_indices[rows]]
    return targets[:, 0] if track_count is None else targets


def _validate_count(name: str, value: int, minimum: int) -> int:
    if not isinstance(value, Integral) or value < minimum:
        raise ConfigError(f"{name} must be an integer of at least {minimum}; got {value!r}")
    return value


def _convert_to_table(events: pd.DataFrame, classes: Sequence[str]) -> EventTable:
    if not isinstance(events, pd.DataFrame):
        raise DataError(f"events must be a DataFrame; got {type(events).__name__}")
    if not len(events):
        return EventTable.concatenate([])
    if missing_names := [name for name in ("onset", "offset", "label", "azimuth") if name not in events]:
        raise DataError(f"events have no column {missing_names[0]!r}; got {events.columns.tolist()}")
    index_by_label = {index: index for index in range(len(classes))} | {
        name: index for index, name in enumerate(classes)
    }
    labels = events["label"].tolist()
    if unknown_labels := [label for label in labels if label not in index_by_label]:
        raise DataError(
            f"events have the unknown class {unknown_labels[0]!r}; {format_suggestion(unknown_labels[0], classes)}"
        )
    columns = {
        name: pd.to_numeric(events[name], errors="coerce").to_numpy(np.float64, na_value=np.nan)
        for name in ("onset", "offset", "azimuth", "elevation", "distance", "onscreen")
        if name in events
    }
    return EventTable.from_columns(label=[index_by_label[label] for label in labels], **columns)


def _compute_target_values(events: EventTable, value_names: tuple[str, ...]) -> Floats:
    """Return the shape (events, values), after checking that every column that it depends on is finite."""
    columns = events.get_columns() | ({} if "z" in value_names else {"elevation": np.zeros(len(events))})
    for name in ("onset", "offset", "azimuth", "elevation", *(name for name in value_names if name in columns)):
        if not (is_finite := np.isfinite(columns[name])).all():
            raise DataError(
                f"every event needs a finite {name} to be encoded; it is missing or invalid in "
                f"{np.count_nonzero(~is_finite):,} of {len(events):,} rows, first in row {is_finite.argmin()}"
            )
    columns |= dict(zip("xyz", convert_to_cartesian(columns["azimuth"], columns["elevation"]), strict=True))
    return np.column_stack([columns[name] for name in value_names])
