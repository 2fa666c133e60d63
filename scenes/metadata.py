"""The schema of a dataset's metadata table, which has one row per clip.

| Column | Content |
|---|---|
| `clip` | A unique id, the same under every condition |
| `scene` | The scene's number. A recording or a soundscape is its own scene, and this is its name |
| `file`, `file_class` | The target sound and its class; only where a scene has one clip per target |
| `duration` | Seconds |
| `fold` | The fold of the clip or of its target |
| `resampling_unit` | The source recording. Clips with equal values are not independent |
| `stratum` | Optional. Units are resampled within their stratum |
| `weight` | The scene's weight in means over scenes |
| `factor.NAME` | The clip's level of each factor by which results are sliced; null if it has none |
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .dcase.clip_names import get_recording_name

FACTOR_PREFIX = "factor."
CLIP_KEY_COLUMNS = ("scene", "file", "file_class")
"""Those of these columns that a metadata table has identify a clip in the tables of statistics."""
_NON_FACTOR_COLUMNS = ("scene", "azimuths", "elevations", "snrs_db", "weight")


def create_catalogue_table(records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return one row per scene record. A factor with both text and numbers becomes text."""
    table = pd.DataFrame(records).astype({"snr_db": float, "mode": "string"})
    factors = table.columns.drop(list(_NON_FACTOR_COLUMNS), errors="ignore")
    return table.astype({name: "string" for name in factors if table[name].dtype == object})


def create_scene_metadata(catalogue: pd.DataFrame, files: pd.DataFrame) -> pd.DataFrame:
    """Return the metadata of every scene of `catalogue` with every target of `files`, in that order.

    Both have the columns of the run tables of the same names.
    """
    factors = catalogue.drop(columns=list(_NON_FACTOR_COLUMNS), errors="ignore").add_prefix(FACTOR_PREFIX)
    targets = files.rename(columns={"seconds": "duration", "recording": "resampling_unit"})
    table = catalogue[["scene", "weight"]].join(factors).merge(targets.assign(stratum=files["file_class"]), "cross")
    table.insert(0, "clip", table["scene"].astype(str) + ":" + table["file"])
    return table


def create_clip_metadata(
    names: Sequence[str], factors: Mapping[str, Sequence[str | None]], durations: ArrayLike = np.nan
) -> pd.DataFrame:
    """Return the metadata of clips that are each a scene of their own. `factors` has each clip's levels."""
    levels = {FACTOR_PREFIX + name: pd.array(values, "string") for name, values in factors.items()}
    table = pd.DataFrame({"clip": names, "scene": names, "weight": 1.0, **levels, "duration": durations})
    folds = pd.array(factors.get("fold", [None] * len(names)), "string").astype("Int64")
    return table.assign(fold=folds, resampling_unit=list(map(get_recording_name, names)))
