"""The metrics, systems and variant that a user chooses for the exported files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...metrics.base import MetricSpec
from ...scenes.common.errors import ConfigError, format_suggestion
from ..results import Results, SystemResults, validate_variant


@dataclass(frozen=True)
class Selection:
    """An empty field selects everything."""

    metrics: tuple[str, ...] = ()
    systems: tuple[SystemResults, ...] = ()
    variant: str | None = None

    def is_plotted(self, metric: MetricSpec) -> bool:
        return metric.name in self.metrics if self.metrics else metric.is_plotted


def resolve_selection(
    results: Results, metrics: Sequence[str], systems: Sequence[str], variant: str | None
) -> Selection:
    """Look up a user's names, and keep their order.

    Args:
        results: The runs.
        metrics: Names or titles in any letter case. An item may list several, with commas.
        systems: Labels. A name selects the system of that name in each run.
        variant: `corrected` or `official`.

    Raises:
        ConfigError: If the runs have no such metric, system or variant, or have no results for it.
    """
    if variant is not None:
        validate_variant(results.runs, variant)
    metrics, systems = ([names] if isinstance(names, str) else names for names in (metrics, systems))
    metric_names = [_find_metric(results, name.strip()) for item in metrics for name in item.split(",")]
    selected_systems = [system for name in systems for system in _find_systems(results, name)]
    return Selection(tuple(dict.fromkeys(metric_names)), tuple(dict.fromkeys(selected_systems)), variant)


def _find_metric(results: Results, name: str) -> str:
    if name in results.specs:
        return name
    for spec in results.specs.values():
        if name.casefold() in (spec.name.casefold(), spec.title.casefold()):
            return spec.name
    raise ConfigError(f"these runs have no metric '{name}'; {format_suggestion(name, results.specs)}")


def _find_systems(results: Results, name: str) -> Iterable[SystemResults]:
    matches = [system for system in results.systems if name in (system.label, system.display_label)]
    matches = matches or [system for system in results.systems if system.info.name == name]
    if not matches and "," in name:
        return [system for part in name.split(",") for system in _find_systems(results, part.strip())]
    if not matches:
        labels = [system.label for system in results.systems]
        raise ConfigError(f"these runs have no system '{name}'; {format_suggestion(name, labels)}")
    for system in matches:
        if system.info.failure:
            raise ConfigError(f"system '{system.label}' failed, so it has no results to export")
    return matches
