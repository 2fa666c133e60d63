"""The leaderboard as the report embeds it."""

from typing import NamedTuple

from ..comparison.leaderboard import render_leaderboard_section
from ..storage.schema import BASELINE_CONDITION
from .context import ReportContext

MAX_RESAMPLED_COUNT = 20
"""Of pairs of system and condition. Each needs a bootstrap, and more would take longer than the rest of the report."""


class LeaderboardSection(NamedTuple):
    html: str
    omits_conditions: bool


def create_leaderboard_section(context: ReportContext) -> LeaderboardSection | None:
    """Return None unless there are several systems, and scores."""
    if len(context.systems) < 2 or not context.has_scores:
        return None
    pairs = context.read_table("summary")[["system", "condition"]].drop_duplicates()
    omits_conditions = bool((pairs["condition"] != BASELINE_CONDITION).sum() > MAX_RESAMPLED_COUNT)
    return LeaderboardSection(render_leaderboard_section(context, baseline_only=omits_conditions), omits_conditions)
