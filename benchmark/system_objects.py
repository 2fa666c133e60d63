"""Convert the Python values that `run` accepts in place of a benchmark file's text: mappings, classes and instances."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath
from typing import Any

import numpy as np

from ..systems.snapshot import get_system_class

SystemArgument = str | Mapping[str, Any] | object
"""An item of `systems`: a name, `file.py:Class`, a class, an instance, or an entry whose `use` is any of these."""


@dataclass(frozen=True)
class ParsedEntry:
    """An item of `systems` as YAML data, and the class or instance for which its `use` stands."""

    data: Any
    system_object: object | None = None


def convert_to_yaml_data(value: Any) -> Any:
    """Return a copy of `value` with dicts, lists, strings and numbers for mappings, sequences, paths and arrays."""
    if isinstance(value, Mapping):
        return {key: convert_to_yaml_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(convert_to_yaml_data, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, PurePath) else value


def parse_entries(systems: Any) -> list[ParsedEntry]:
    """Replace each class or instance in `systems`, one item or a sequence, by its `module:Class` and a name.

    The default name is its attribute `name` or else that of its class, with `-2`, `-3`, ... for later duplicates.
    """
    items = convert_to_yaml_data(systems)
    entries = []
    default_names: list[str] = []
    for item in items if isinstance(items, list) else [items]:
        entry = item if isinstance(item, dict) else {"use": item}
        system = entry.get("use")
        if isinstance(system, str | int | float | date | list | dict | None):  # the schema validates these
            entries.append(ParsedEntry(item))
            continue
        system_class = get_system_class(system)
        if not entry.get("name"):
            name = system.name if isinstance(getattr(system, "name", None), str) else system_class.__name__
            default_names.append(name)
            entry = entry | {"name": f"{name}-{count}" if (count := default_names.count(name)) > 1 else name}
        entries.append(ParsedEntry(entry | {"use": f"{system_class.__module__}:{system_class.__name__}"}, system))
    return entries
