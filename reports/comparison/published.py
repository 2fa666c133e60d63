"""Read results that are copied from papers. They have no statistics, so they get no interval and no rank."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...metrics.base import MetricSpec
from ...scenes.common.errors import ConfigError, format_suggestion, raise_if_errors
from ...scenes.common.yaml_config import Schema, YamlDocument
from .gate_validation import explain_out_of_range


class PublishedResult(Schema):
    """One system's values from a paper. It gets no interval and no rank."""

    name: str
    """The name of the system."""
    citation: str
    """The source of the values."""
    values: Annotated[dict[str, Annotated[float, Field(strict=True)]], Field(min_length=1)]
    """The values, by metric and in its unit."""
    oracle: bool = False
    """Whether the system was given the true directions."""
    training_data: str | None = None
    """What the system was trained on."""


class _PublishedFile(Schema):
    published: list[PublishedResult]


def read_published_results(path: Path, specs: Mapping[str, MetricSpec]) -> list[PublishedResult]:
    """Read a YAML file. Raise `ConfigError` for a metric that is not in `specs`, or a value outside its range."""
    document = YamlDocument.read(path)
    results = document.parse(_PublishedFile).published
    messages = []
    for index, result in enumerate(results):
        for name, value in result.values.items():
            if name in specs:
                cause = explain_out_of_range(value, specs[name])
            else:
                cause = f"these runs have no metric '{name}'; {format_suggestion(name, specs)}"
            if cause:
                messages.append(document.format_error(["published", index, "values", name], cause))
    raise_if_errors(messages, ConfigError)
    return results
