"""Decide whether runs can be compared, and describe by their settings how they differ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..metrics.base import MetricSpec
from ..scenes.common.errors import IncomparableRunsError, raise_if_errors
from .storage.files import detect_corruption
from .storage.run import Run
from .storage.schema import RunInfo

_HASH = re.compile(r"[0-9a-f]{16,}")
_UNRELATED_SETTINGS = {"name", "gate", "metrics", "share_audio", "submission_layout", "conditions", "resample_by"}
"""They do not change the baseline's test data."""
_MAX_SETTING_COUNT = 6
_EQUAL_SETTINGS = "equal settings, but the content of their files differs"


def validate_comparable(runs: Sequence[Run]) -> None:
    """Raise `IncomparableRunsError` if `find_differences` finds any between two of `runs`."""
    first_run_by_key = {key: run for run in reversed(runs) for key in _list_optional_parts(run.info)}
    messages = []
    for run in runs:
        earlier_runs = [runs[0], *(first_run_by_key[key] for key in _list_optional_parts(run.info))]
        for earlier in {id(one): one for one in earlier_runs if one is not run}.values():
            if differences := ", ".join(find_differences(earlier, run)):
                messages.append(f"{earlier.folder} and {run.folder} cannot be compared: they differ in {differences}")
    raise_if_errors(messages, IncomparableRunsError, max_count=5)


def find_differences(first: Run, second: Run) -> list[str]:
    """Describe each fingerprint, shared condition and shared metric that differs, by the values of both runs."""
    old, new = first.info, second.info
    differences, hashed_keys = [], []
    for key in old.fingerprints | new.fingerprints:
        values = old.fingerprints.get(key, "none"), new.fingerprints.get(key, "none")
        if values[0] != values[1]:
            if any(map(_HASH.search, values)):
                hashed_keys.append(key)
            else:
                differences.append(f"{key} ({' and '.join(values)})")
    if hashed_keys:
        differences.append(f"{' and '.join(hashed_keys)} ({_describe_test_data(old, new)})")
    if not differences:  # every condition differs where the baseline does
        differences += _iter_condition_differences(old, new)
    for name in filter(new.metrics.__contains__, old.metrics):
        scales = _describe_scale(old.metrics[name]), _describe_scale(new.metrics[name])
        if scales[0] != scales[1]:
            differences.append(f"metric '{name}' ({' and '.join(scales)})")
    if not differences and (groups := tuple(map(_read_resampling_group, (first, second))))[0] != groups[1]:
        differences.append(f"resample_by ({' and '.join(groups)})")
    return differences


def _read_resampling_group(run: Run) -> str:
    with detect_corruption(run.folder):
        return run.evaluation_set.units.group


def _describe_test_data(old: RunInfo, new: RunInfo) -> str:
    """Name the settings that differ, or else the sources, or else the descriptions of the data."""
    keys = [key for key in old.settings if key in new.settings and key not in _UNRELATED_SETTINGS]
    old_settings, new_settings = ({key: info.settings[key] for key in keys} for info in (old, new))
    differences = [*_compare_settings(old_settings, new_settings)] or [*_compare_settings(old.sources, new.sources)]
    if not differences and old.data != new.data:
        return f"'{old.data}' and '{new.data}'"
    return _join_settings(differences)


def _iter_condition_differences(old: RunInfo, new: RunInfo) -> Iterator[str]:
    new_conditions = {one.name: one for one in new.conditions}
    for before in old.conditions:
        if (after := new_conditions.get(before.name)) and after.fingerprint != before.fingerprint:
            settings = _compare_settings(old.settings.get("conditions") or {}, new.settings.get("conditions") or {})
            differences = [text for text in settings if before.name.rpartition("=")[2] in text.partition(" ")[0]]
            if not differences and before.description != after.description:
                differences = [f"'{before.description}' and '{after.description}'"]
            yield f"condition '{before.name}' ({_join_settings(differences)})"


def _compare_settings(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield texts such as `room.rt60 0.2 and 0.8`."""
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _compare_settings(before, after, f"{prefix}{key}.")
        elif before != after:
            yield f"{prefix}{key} {_format_setting(before)} and {_format_setting(after)}"


def _format_setting(value: Any) -> str:
    match value:
        case None:
            return "none"
        case float():
            return f"{value:.12g}"
        case list():
            return f"[{', '.join(map(_format_setting, value))}]"
        case dict():
            items = (f"{key}: {_format_setting(one)}" for key, one in value.items() if one is not None)
            return f"{{{', '.join(items)}}}"
    return str(value)


def _join_settings(differences: Sequence[str]) -> str:
    return (
        "; ".join(differences[:_MAX_SETTING_COUNT]) + "; ..." * (len(differences) > _MAX_SETTING_COUNT)
        or _EQUAL_SETTINGS
    )


def _list_optional_parts(info: RunInfo) -> list[str]:
    """List the conditions and metrics. A comparable run may lack them, but not define them differently."""
    return [*(f"condition {one.name}" for one in info.conditions), *(f"metric {name}" for name in info.metrics)]


def _describe_scale(spec: MetricSpec) -> str:
    return f"{'higher' if spec.higher_is_better else 'lower'} is better" + (f" in {spec.unit}" if spec.unit else "")
