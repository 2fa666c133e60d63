"""The schema of the regression gate. `gate_validation` checks its names and ranges against a run's metrics."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from ...metrics.base import MetricSpec
from ...scenes.common.yaml_config import KeyPath, Schema

ErrorFormatter = Callable[[KeyPath, str], str]
"""Returns the message for a key path within the gate and a cause, as `YamlDocument.describe` does."""


class Limits(Schema):
    """Limits on the metrics of one system."""

    tolerances: dict[str, Annotated[float, Field(ge=0, strict=True)] | None] = {}
    """The accepted loss against the baseline, by metric and in its unit. Null excludes a metric from the gate."""
    floors: dict[str, Annotated[float, Field(strict=True)]] = {}
    """The worst accepted value under the baseline condition, by metric. Where lower is better, it is a maximum."""


class Gate(Limits):
    """The limits beyond which `compare` reports a regression."""

    column: Literal["corrected", "official"] = "corrected"
    """The variant of the DCASE metrics that is checked."""
    slices: bool = True
    """Whether a slice that is significantly worse, by more than the minimum effect, fails the gate."""
    significance: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    """The accepted probability that an equally good run fails on any slice or, with repeats, on any check."""
    seed_noise: bool = True
    """Whether, with repeats, a loss must also exceed the noise between training seeds to fail."""
    systems: dict[str, Limits] = {}
    """Limits by system name, which override the common ones."""

    def get_system_limits(self, system_name: str) -> Limits:
        """Return the limits that apply only to one system."""
        return self.systems.get(system_name, Limits())

    def get_tolerance(self, system_name: str, spec: MetricSpec) -> float | None:
        """Return the system's tolerance, else the common one, else the metric's default. None means not gated."""
        if not spec.is_rankable:
            return None
        return (self.tolerances | self.get_system_limits(system_name).tolerances).get(spec.name, spec.tolerance)

    def get_minimum_effect(self, system_name: str, spec: MetricSpec) -> float:
        """Return the loss that a slice must exceed to fail: the smaller of the tolerance and the metric's default.

        A slice must also be significantly worse, so a tolerance that was widened for noise does not raise this.
        """
        return min(limit for limit in (self.get_tolerance(system_name, spec), spec.tolerance) if limit is not None)


def format_gate_error(keys: KeyPath, cause: str) -> str:
    """Format an error in a gate that has no file."""
    return f"{'.'.join(map(str, ('gate', *keys)))}: {cause}"
