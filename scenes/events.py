"""The event table: the one type for references and predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .common.types import Array, Bools, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

REQUIRED_COLUMNS = ("onset", "offset", "label")
OPTIONAL_COLUMNS = ("azimuth", "elevation", "distance", "onscreen", "score", "track")
COLUMNS = (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)


@dataclass(frozen=True, eq=False, slots=True)
class EventTable:
    """The events of one clip, as arrays of equal length. An unknown value is NaN."""

    onset: Floats
    """Seconds from the start of the clip, inclusive."""
    offset: Floats
    """Seconds from the start of the clip, exclusive."""
    label: Ints
    """Index into the dataset's classes."""
    azimuth: Floats
    """Degrees; 0 is ahead and positive is left."""
    elevation: Floats
    """Degrees; positive is up."""
    distance: Floats
    """Metres."""
    onscreen: Floats
    """1 for a source that the video shows, otherwise 0."""
    score: Floats
    """The system's confidence; higher is more confident."""
    track: Floats
    """An integer that all rows of one source share. In a static scene, 0 is the target."""

    @classmethod
    def from_columns(
        cls,
        onset: ArrayLike,
        offset: ArrayLike,
        label: ArrayLike,
        azimuth: ArrayLike = np.nan,
        elevation: ArrayLike = 0,
        distance: ArrayLike = np.nan,
        onscreen: ArrayLike = np.nan,
        score: ArrayLike = np.nan,
        track: ArrayLike = np.nan,
    ) -> EventTable:
        """Create a table with one row per `onset`. Any other column may be a scalar, which applies to all rows."""
        arrays = np.empty((len(COLUMNS), np.size(onset)))
        columns = onset, offset, label, azimuth, elevation, distance, onscreen, score, track
        for array, column in zip(arrays, columns, strict=True):
            array[:] = column
        return cls(arrays[0], arrays[1], arrays[2].astype(np.int64), *arrays[3:])

    @classmethod
    def concatenate(cls, tables: Sequence[EventTable]) -> EventTable:
        """Return the rows of all `tables`, in order."""
        if not tables:
            return cls.from_columns((), (), ())
        return cls(*(np.concatenate([getattr(table, name) for table in tables]) for name in COLUMNS))

    def __len__(self) -> int:
        return len(self.onset)

    def select(self, rows: Bools | Ints | slice) -> EventTable:
        """Return the rows that a mask, an index array or a slice selects."""
        return EventTable(*(getattr(self, name)[rows] for name in COLUMNS))

    def get_columns(self) -> dict[str, Array]:
        """Return the arrays by column name, in the order of `COLUMNS`."""
        return {name: getattr(self, name) for name in COLUMNS}

    def to_dataframe(self, classes: Sequence[str], *, all_columns: bool = False) -> pd.DataFrame:
        """Return the table with class names in `label`.

        Unless `all_columns` is set, `distance`, `onscreen`, `score` and `track` are omitted where no row has a value.
        """
        import pandas as pd  # slow to import, and `score` does not need it

        columns = self.get_columns() | {"label": np.array(classes, object)[self.label]}
        if not all_columns:
            for name in ("distance", "onscreen", "score", "track"):
                if np.isnan(columns[name]).all():
                    del columns[name]
        return pd.DataFrame(columns)
