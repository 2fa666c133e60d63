"""Read a gate from a gate file, a benchmark file or a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from pydantic import ValidationError

from ...scenes.common.errors import ConfigError, format_suggestion, raise_if_errors
from ...scenes.common.filesystem import read_text
from ...scenes.common.yaml_config import MAX_FILE_MB, KeyPath, Schema, YamlDocument
from .gate_config import ErrorFormatter, Gate, Limits, format_gate_error

if TYPE_CHECKING:
    from ..storage.run import Run

BENCHMARK_KEYS = (
    "name",
    "catalogue",
    "sounds",
    "format",
    "sample_rate",
    "hrir",
    "array",
    "room",
    "noise_snr_db",
    "recordings",
    "annotations",
    "split",
    "folds",
    "seed",
    "size",
    "conditions",
    "gate",
    "edition",
    "metrics",
    "share_audio",
    "submission_layout",
    "systems",
)
"""The top-level keys of a benchmark file. Its schema is in `benchmark`, which `reports` cannot import."""


class _GateSection(Schema):
    gate: Gate


def resolve_gate(source: Gate | str | Path | None, column: str | None, run: Run) -> tuple[Gate, ErrorFormatter]:
    """Return a gate, and a function that adds its origin to error messages.

    Args:
        source: A gate or its file. None selects the gate of the benchmark file of `run`.
        column: Replaces the gate's column, unless it is None.
        run: The run that is tested.
    """
    format_error: ErrorFormatter
    if source is None:
        gate, format_error = _read_stored_gate(run)
    elif isinstance(source, Gate):
        gate, format_error = source, format_gate_error
    else:
        gate, format_error = read_gate(Path(source))
    return gate.model_copy(update={"column": column or gate.column}), format_error


def read_gate(path: Path) -> tuple[Gate, ErrorFormatter]:
    """Return the gate in a YAML file, and a function that adds the file and line to error messages.

    The gate is the whole file or, as in a benchmark file, the value of the key `gate`.
    """
    document = YamlDocument.read(path)
    validate_gate_syntax(path)
    if not (isinstance(document.data, dict) and "gate" in document.data):
        return document.parse(Gate), document.format_error
    messages = [
        document.format_error([key], f"unknown key; {format_suggestion(key, [*BENCHMARK_KEYS, *Gate.model_fields])}")
        for key in document.data
        if key not in BENCHMARK_KEYS
    ]
    raise_if_errors(messages, ConfigError)
    document.data = {"gate": document.data["gate"]}
    return document.parse(_GateSection).gate, lambda keys, cause: document.format_error(["gate", *keys], cause)


def _read_stored_gate(run: Run) -> tuple[Gate, ErrorFormatter]:
    def format_error(keys: KeyPath, cause: str) -> str:
        detail = format_gate_error(keys, cause)
        return f"{run.folder}: its stored gate is invalid or damaged ({detail}); give a valid one with --gate FILE"

    try:
        return Gate.model_validate(run.info.settings.get("gate") or {}), format_error
    except ValidationError as error:
        first_error = error.errors()[0]
        raise ConfigError(format_error(first_error["loc"], first_error["msg"])) from None


def validate_gate_syntax(path: Path) -> None:
    """Refuse blank limits and gate keys outside `gate`, in a file that `YamlDocument.read` has accepted.

    A blank value and `null` load as the same object, so this inspects the YAML nodes.
    """
    entries = list(_iter_entries(yaml.compose(read_text(path, MAX_FILE_MB), yaml.BaseLoader)))
    has_gate_section = any(keys == ("gate",) for keys, *_ in entries)
    messages = []
    for keys, line, is_blank in entries:
        location = f"{path}, line {line}: {'.'.join(keys)}"
        if has_gate_section and _is_misplaced(keys):
            messages.append(f"{location}: this key has no effect here; move it under the top-level key `gate`")
        elif is_blank and keys[-2:-1] == ("tolerances",):
            messages.append(f"{location}: the tolerance is blank; give a number, or `null` to exclude the metric")
    raise_if_errors(messages, ConfigError)


def _is_misplaced(keys: tuple[str, ...]) -> bool:
    if keys[0] == "gate":
        return False
    if len(keys) == 1:
        return keys[0] in Gate.model_fields and keys[0] not in BENCHMARK_KEYS
    return keys[-1] in ("gate", *Limits.model_fields)


def _iter_entries(
    node: yaml.Node | None, parent_keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], int, bool]]:
    """Yield the key path, line number and blankness of each mapping entry, except within a system's parameters."""
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _iter_entries(item, (*parent_keys, str(index)))
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            keys = (*parent_keys, str(key.value))
            yield keys, key.start_mark.line + 1, value.value == ""
            if keys[0] != "systems" or keys[-1] not in ("params", "grid"):
                yield from _iter_entries(value, keys)
