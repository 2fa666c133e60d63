"""Validate a gate against the metrics and systems that it applies to. A limit that no check uses would always pass."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import TYPE_CHECKING

from ...metrics.base import MetricSpec
from ...metrics.registry import TIMING_METRICS
from ...metrics.result_tables import VARIANT_COLUMNS
from ...scenes.common.errors import ConfigError, format_suggestion, raise_if_errors
from ...scenes.common.yaml_config import KeyPath
from .gate_config import ErrorFormatter, Gate, Limits, format_gate_error

if TYPE_CHECKING:
    from ..results import SystemResults

_MIN_PERCENTAGE = 10
"""A limit from this value up, on an error ratio of which no result exceeds 1, is a percentage."""


def validate_gate(
    gate: Gate,
    metrics: Iterable[MetricSpec],
    system_names: Collection[str],
    format_error: ErrorFormatter = format_gate_error,
) -> None:
    """Check the gate's names and ranges. It needs no results, so a run can call it before any work.

    Args:
        gate: The limits.
        metrics: The specs of all evaluators' metrics. `TIMING_METRICS` are added.
        system_names: The systems that may have limits of their own.
        format_error: Adds the gate's file and line to a message.

    Raises:
        ConfigError: For an unknown metric or system, or a limit outside its metric's range.
    """
    specs = {spec.name: spec for spec in (*metrics, *TIMING_METRICS)}
    errors: list[tuple[KeyPath, str]] = [
        (("systems", name), f"there is no system '{name}'; {format_suggestion(name, system_names)}")
        for name in gate.systems
        if name not in system_names
    ]
    for _, scope_keys, limits in _iter_scopes(gate):
        for key, name, limit in _iter_limits(limits):
            if name not in specs:
                cause = f"there is no metric '{name}' in this benchmark; {format_suggestion(name, specs)}"
                errors.append(((*scope_keys, key, name), cause))
            elif limit is not None and not specs[name].is_rankable:
                errors.append(
                    ((*scope_keys, key, name), f"{name} is optimized on the test clips, so it cannot be gated")
                )
            elif limit is not None:
                explain = _explain_invalid_tolerance if key == "tolerances" else explain_out_of_range
                if range_cause := explain(limit, specs[name]):
                    errors.append(((*scope_keys, key, name), range_cause))
    raise_if_errors([format_error(*error) for error in errors], ConfigError)


def validate_gate_against_results(
    gate: Gate, systems: Sequence[tuple[str, SystemResults]], format_error: ErrorFormatter = format_gate_error
) -> None:
    """Call `validate_gate`, and also refuse limits that the results show to be ineffective.

    `systems` has the systems of all runs, oldest run first, each with the name under which the gate applies to it.
    """
    infos = [system.run.info for _, system in systems]
    specs = {name: spec for info in infos for name, spec in info.metrics.items()}
    validate_gate(gate, specs.values(), dict.fromkeys(name for name, _ in systems), format_error)

    built_in_specs = [spec for info in infos for one in info.evaluators if not one.is_plugin for spec in one.metrics]
    ratio_names = {spec.name for spec in built_in_specs if _is_error_ratio(spec)}
    failed_metrics = {name for info in infos for name in info.metric_failures}
    messages = []
    for system_name, scope_keys, limits in _iter_scopes(gate):
        in_scope = [system for name, system in systems if system_name in (None, name)]
        # A failed system or metric has no values to inspect. The gate reports it as a failed check.
        if not (limits.tolerances or limits.floors) or any(system.info.failure for system in in_scope):
            continue
        maximum_values = _find_maximum_values(in_scope, gate.column)
        scope = "any system" if system_name is None else f"the system '{system_name}'"
        for key, name, limit in _iter_limits(limits):
            if limit is None or name in failed_metrics:
                continue
            if key == "tolerances" and name not in maximum_values:
                cause = f"there is a tolerance for '{name}', which has no value for {scope}; remove the tolerance"
            elif name in ratio_names and limit >= _MIN_PERCENTAGE and maximum_values.get(name, 0) <= 1:
                cause = f"{name} is a ratio, and no result exceeds 1; {_suggest_fraction(limit)}"
            else:
                continue
            messages.append(format_error((*scope_keys, key, name), cause))
    raise_if_errors(messages, ConfigError)


def explain_out_of_range(value: float, spec: MetricSpec) -> str | None:
    """Return the cause if `value` is outside the range of the metric `spec`."""
    if spec.minimum is not None and value < spec.minimum:
        return f"{spec.name} must be at least {spec.minimum:g}; got {value:g}"
    if spec.maximum is not None and value > spec.maximum:
        return f"{spec.name} must be at most {spec.maximum:g}; got {_format_excess(value, spec)}"
    return None


def _explain_invalid_tolerance(tolerance: float, spec: MetricSpec) -> str | None:
    """No loss can exceed a tolerance that spans the metric's whole range."""
    span = inf if spec.minimum is None or spec.maximum is None else spec.maximum - spec.minimum
    return f"{spec.name} must be below {span:g}; got {_format_excess(tolerance, spec)}" if tolerance >= span else None


def _format_excess(value: float, spec: MetricSpec) -> str:
    return f"{value:g}; {_suggest_fraction(value)}" if spec.maximum == 1 else f"{value:g}"


def _suggest_fraction(percentage: float) -> str:
    return f"for {percentage:g}%, write {percentage / 100:g}"


def _is_error_ratio(spec: MetricSpec) -> bool:
    """Return whether a built-in metric is dimensionless and unbounded. One without a default tolerance has a scale."""
    return not spec.unit and spec.maximum is None and spec.tolerance is not None


def _iter_scopes(gate: Gate) -> Iterator[tuple[str | None, KeyPath, Limits]]:
    """Yield the system name, key path and limits of the common scope, whose name is None, and of each system."""
    yield None, (), gate
    for name, limits in gate.systems.items():
        yield name, ("systems", name), limits


def _iter_limits(limits: Limits) -> Iterator[tuple[str, str, float | None]]:
    """Yield the YAML key, metric name and value of each tolerance and floor."""
    yield from (("tolerances", name, limit) for name, limit in limits.tolerances.items())
    yield from (("floors", name, limit) for name, limit in limits.floors.items())


def _find_maximum_values(systems: Sequence[SystemResults], variant: str) -> Mapping[str, float]:
    """Return the largest value of each metric that has one, over all systems and conditions."""
    values = [item for system in systems for item in system.timings.items()]
    for system in systems:
        values += system.summary[["metric", VARIANT_COLUMNS[variant][0]]].dropna().itertuples(index=False, name=None)
    return dict(sorted(values))
