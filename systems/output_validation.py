"""Validate the DataFrame that a system returns for a clip, and convert it to an `EventTable`."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..scenes.candidates import CANDIDATE_COLUMN, EventsWithCandidates
from ..scenes.common.errors import PluginError, format_suggestion
from ..scenes.common.types import Bools, Floats, Ints
from ..scenes.events import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, EventTable

MAX_EVENTS_PER_SECOND = 50_000
MAX_OVERRUN_SECONDS = 2
"""How long after the end of a clip an event may start. Padded frames stay within this; times in milliseconds do not."""
_COLUMN_VARIANTS = {
    "azimuth": r"az|doa",
    "elevation": r"(el|ele|elev|elevations?)(?![a-z])",
    "distance": r"(dist|distances?)(?![a-z])",
    "onscreen": r"(is_)?on[ _-]?screen",
}


def validate_predictions(events: Any, classes: tuple[str, ...], seconds: float, labelled: bool = True) -> EventTable:
    """Return the predicted events, truncated to the clip. Events that are then empty are dropped.

    Rows that the column `candidate` marks are not among them, but in the result's attribute `candidates`.

    Args:
        events: The return value of `predict`.
        classes: The valid labels.
        seconds: The duration of the clip.
        labelled: Whether the system classifies. If not, `azimuth` is required and every event gets class 0.

    Raises:
        PluginError: `events` violates the system protocol. The message names the column, and the first invalid row.
    """
    if not isinstance(events, pd.DataFrame):
        raise PluginError(f"predict must return a pandas DataFrame of events, not {type(events).__name__}")
    if not len(events):
        return EventTable.from_columns((), (), ())
    if len(events) > MAX_EVENTS_PER_SECOND * seconds:
        raise PluginError(
            f"predict returned {len(events):,} events for a clip of {seconds:g} s; "
            f"the limit is {MAX_EVENTS_PER_SECOND:,} per second"
        )
    columns = events.columns.tolist()
    _check_column_names(columns, REQUIRED_COLUMNS if labelled else ("onset", "offset", "azimuth"))

    onset, offset = _read_numeric_column(events, "onset"), _read_numeric_column(events, "offset")
    _check_rows(np.isfinite(onset) & np.isfinite(offset), events, "onset and offset must be finite")
    _check_rows(offset >= onset, events, "offset must come after onset")
    is_inside = (offset >= 0) & (onset < seconds + MAX_OVERRUN_SECONDS)
    _check_rows(is_inside, events, f"the event is outside the clip of {seconds:g} s; times are in seconds")

    optional_columns = _read_optional_columns(events, columns)
    labels = _encode_labels(events, classes) if labelled else 0
    table = EventTable.from_columns(np.maximum(onset, 0), np.minimum(offset, seconds), labels, **optional_columns)
    is_kept = table.onset < table.offset
    if CANDIDATE_COLUMN not in columns:
        return table.select(is_kept)
    flags = np.nan_to_num(_read_numeric_column(events, CANDIDATE_COLUMN))  # a missing flag is false
    _check_rows((flags == 0) | (flags == 1), events, "candidate must be true or false")
    _check_rows((flags == 0) | np.isfinite(table.score), events, "a candidate needs a finite score")
    predictions, candidates = (table.select(is_kept & (flags == flag)) for flag in (0, 1))
    return EventsWithCandidates(**predictions.get_columns(), candidates=candidates)


def _check_column_names(columns: list[Any], required_columns: tuple[str, ...]) -> None:
    if len(set(columns)) < len(columns):
        raise PluginError(f"the column names of the events must be unique; got {columns}")
    for name in required_columns:
        if name not in columns:
            raise PluginError(f"the events have no column '{name}'; got {columns}")
    # Ignoring a misnamed column would score the system as if it did not predict that quantity.
    unknown_columns = [name for name in columns if name not in (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)]
    for name in unknown_columns:
        for expected_name, pattern in _COLUMN_VARIANTS.items():
            if expected_name not in columns and re.match(pattern, str(name).strip(), re.IGNORECASE):
                raise PluginError(f"the events have a column '{name}'; did you mean '{expected_name}'?")
    if "azimuth" not in columns and {"x", "y"} <= {str(name).lower() for name in columns}:
        raise PluginError(
            "the events have Cartesian columns x and y; convert them to 'azimuth' and 'elevation' in degrees"
        )


def _read_optional_columns(events: pd.DataFrame, columns: list[Any]) -> dict[str, Floats]:
    """Return the optional columns that `events` has, after checking their ranges."""
    arrays = {name: _read_numeric_column(events, name) for name in _COLUMN_VARIANTS if name in columns}

    def has_values(name: str) -> bool:
        return name in arrays and not np.isnan(arrays[name]).all()

    if has_values("azimuth"):
        is_valid = np.abs(arrays["azimuth"]) <= 360
        _check_rows(is_valid, events, "azimuth must be in degrees from -360 to 360, on every event or on none")
    if "elevation" in arrays:
        arrays["elevation"] = np.nan_to_num(arrays["elevation"])  # a missing elevation is 0
        _check_rows(np.abs(arrays["elevation"]) <= 90, events, "elevation must be in degrees from -90 to 90")
    if has_values("distance"):
        is_valid = np.isfinite(arrays["distance"]) & (arrays["distance"] >= 0)
        _check_rows(is_valid, events, "distance must be in meters, finite and at least 0, on every event or on none")
    if has_values("onscreen"):
        is_valid = (arrays["onscreen"] == 0) | (arrays["onscreen"] == 1)
        _check_rows(is_valid, events, "onscreen must be 0 or 1, on every event or on none")
    for name in ("score", "track"):
        if name in columns:  # only the curves need a score, so a non-numeric value is stored as missing
            arrays[name] = pd.to_numeric(events[name], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return arrays


def _read_numeric_column(events: pd.DataFrame, name: str) -> Floats:
    try:
        return np.asarray(events[name].to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise PluginError(f"column '{name}' must hold numbers ({error})") from None


def _encode_labels(events: pd.DataFrame, classes: tuple[str, ...]) -> Ints:
    """Return the index in `classes` of each event's label."""
    class_indices = {name: index for index, name in enumerate(classes)}
    labels = events["label"].tolist()
    try:
        return np.array([class_indices[label] for label in labels], np.int64)
    except KeyError, TypeError:
        unknown_label = next(label for label in labels if label not in classes)
        raise PluginError(
            f"label {unknown_label!r} is not among clip.classes; {format_suggestion(unknown_label, classes)}"
        ) from None


def _check_rows(is_valid: Bools, events: pd.DataFrame, message: str) -> None:
    """Raise `PluginError` with `message` and the first row of `events` for which `is_valid` is false."""
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        raise PluginError(f"{message} (row {row}: {events.iloc[row].to_dict()})")
