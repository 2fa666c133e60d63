"""The computed sentences with which a report opens."""

from typing import NamedTuple

from ...metrics.analysis.sentences import describe_errors
from .captions import join_sentences
from .context import ReportContext
from .error_difference import find_error_difference
from .errors import select_overall_errors

_MAX_SYSTEM_COUNT = 4


class Finding(NamedTuple):
    subject: str
    text: str


def list_findings(context: ReportContext) -> list[Finding]:
    """Return what costs each system most, and where the best two differ. Of many, only the best are listed."""
    errors = context.read_analysis_table("errors")
    if errors.empty:
        return []
    by_system = dict(iter(select_overall_errors(errors).groupby("system", sort=False)))
    best_systems = sorted(by_system, key=lambda system: -by_system[system]["frame_f"].fillna(0).iloc[0])
    findings = []
    for system, rows in by_system.items():
        if system in best_systems[:_MAX_SYSTEM_COUNT]:
            ignored = [f"The analysis disregards {fields}." for fields in rows["ignored"].dropna()[:1]]
            findings.append(Finding(system, join_sentences(*describe_errors(rows), *ignored)))
    difference = find_error_difference(context)
    return findings + ([Finding("The difference", difference.describe())] if difference else [])
