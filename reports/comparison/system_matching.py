"""Decide which systems of successive runs are versions of the same system."""

from collections.abc import Sequence

from ...metrics.base import OFFICIAL
from ...scenes.common.errors import InputError, format_suggestion
from ..results import Results, SystemResults, validate_variant
from ..storage.run import Run


def match_systems(runs: Sequence[Run], variant: str) -> list[dict[str, SystemResults]]:
    """Return the systems of each run by name. Raise `InputError` if a run has no scores of `variant`.

    `score` names a system after its directory of predictions. So if every run is one system that is ranked by a DCASE
    edition's rules, all of them get the name of the last.
    """
    validate_variant(runs, variant)
    by_run = [Results([run]).systems for run in runs]
    if all(len(run.info.system_indices) == 1 and OFFICIAL in run.info.evaluators[0].variants for run in runs):
        return [{by_run[-1][0].info.name: systems[0]} for systems in by_run]
    return [{system.info.name: system for system in systems} for systems in by_run]


def select_systems(runs: Sequence[Run], names: Sequence[str], variant: str) -> list[dict[str, SystemResults]]:
    """Return the system `names[i]` of `runs[i]`, each under the last name, as `match_systems` does for all systems."""
    validate_variant(runs, variant)
    selected = []
    for run, name in zip(runs, names, strict=True):
        by_name = {system.info.name: system for system in Results([run]).systems}
        if name not in by_name:
            raise InputError(f"{run.folder}: has no system '{name}'; {format_suggestion(name, by_name)}")
        selected.append({names[-1]: by_name[name]})
    if selected[0][names[-1]].info.failure:
        raise InputError(f"{runs[0].folder}: system '{names[0]}' failed, so it has no results")
    return selected
