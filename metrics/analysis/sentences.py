"""Say in a few sentences which errors cost a system most."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .definitions import ERROR_TYPES

if TYPE_CHECKING:
    import pandas as pd

_MAX_NAMED_TYPES = 3
_MIN_GAIN = 0.0005


def describe_errors(rows: pd.DataFrame) -> list[str]:
    """Return sentences on the overall rows of one system in the table `errors`."""
    return describe_error_records(rows.to_dict("records"))


def describe_error_records(records: Iterable[Mapping[Any, Any]]) -> list[str]:
    """Like `describe_errors`, for the rows as mappings."""
    errors = [record for record in records if record["count"] > 0]
    if not errors:
        return ["There are no false predictions and no missed references."]
    costly = sorted((record for record in errors if record["gain"] >= _MIN_GAIN), key=lambda record: -record["gain"])
    if not costly:
        most_common = max(errors, key=lambda record: record["count"])
        return [f"The most common error type is {_format_type(most_common)}. Repairing no single type would raise F."]
    first, *others = costly[:_MAX_NAMED_TYPES]
    sentences = [
        f"The costliest error type is {_format_type(first)}: repairing it alone would raise the frame-wise F from "
        f"{first['frame_f']:.3f} to {first['frame_f'] + first['gain']:.3f}."
    ]
    if others:
        gains = " and ".join(f"{_format_type(record)} with +{record['gain']:.3f}" for record in others)
        sentences.append(f"Next {'are' if len(others) > 1 else 'is'} {gains}.")
    return sentences


def _format_type(record: Mapping[Any, Any]) -> str:
    return f"{ERROR_TYPES[record['type']].title.lower()} ({record['share']:.0%} of errors)"
