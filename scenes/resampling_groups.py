"""The groups of clips that intervals resample: source recordings, or what a dataset names with `resample_by`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .common.errors import ConfigError, DataError, format_suggestion
from .dcase.clip_names import get_recording_name

if TYPE_CHECKING:  # `score` does not need pandas
    import pandas as pd

RECORDING = "recording"
"""The default group: a source recording, with all clips that are cut from it."""
INDEX_GROUP = "group"
"""The column `group` of an index table, whose values already are the resampling units."""
GROUP_COLUMN = "resampling_group"
"""The optional column of the metadata table that says what its column `resampling_unit` holds."""


def get_group_labels(
    clip_names: Sequence[str], labels_by_group: Mapping[str, Sequence[str | None]], group: str
) -> list[str]:
    """Return each clip's label in `group`, which is `RECORDING` or a key of `labels_by_group`.

    Raises:
        InputError: If there is no such group, or a clip has no label in it.
    """
    if group == RECORDING and group not in labels_by_group:
        return list(map(get_recording_name, clip_names))
    available = [name for name, labels in labels_by_group.items() if any(labels)]
    if group not in available:
        hint = format_suggestion(group, dict.fromkeys([RECORDING, *available]))
        raise ConfigError(f"resample_by: the test clips have no group '{group}'; {hint}")
    labels = labels_by_group[group]
    if unlabelled := [name for name, label in zip(clip_names, labels, strict=True) if not label]:
        raise DataError(
            f"resample_by: every test clip needs a value of '{group}'; {len(unlabelled):,} have none, "
            f"such as '{unlabelled[0]}'"
        )
    return list(map(str, labels))


def apply_resampling_group(metadata: pd.DataFrame, group: str | None) -> pd.DataFrame:
    """Return `metadata` with the resampling units of `group`: a factor, or another column. None changes nothing.

    Raises:
        InputError: See `get_group_labels`.
    """
    if group in (None, RECORDING):
        return metadata
    if group.lower() == INDEX_GROUP:
        return metadata.assign(**{GROUP_COLUMN: INDEX_GROUP})
    columns = metadata.drop(columns=["scene", "weight", "duration", "resampling_unit", GROUP_COLUMN], errors="ignore")
    labels_by_group = {
        str(name).rpartition("factor.")[2]: column.astype("string").fillna("").tolist()
        for name, column in columns.items()
    }
    group = group if group in labels_by_group else group.lower()  # the factors of an index are in lower case
    labels = get_group_labels(metadata["clip"].tolist(), labels_by_group, group)
    return metadata.assign(resampling_unit=labels, **{GROUP_COLUMN: group})
