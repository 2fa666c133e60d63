"""Attribute the difference in the frame-wise F between two systems to error types and to classes.

1 - F is the ratio of the errors to all predictions and references. It is therefore a sum over error types, within each
class and in a mean over classes, and so is the difference between two systems.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...metrics.analysis.definitions import ERROR_TYPES
from ...metrics.base import create_rate_spec
from ...metrics.evaluation_set import ALL
from ..output.charts import NEUTRAL_COLOR, Series
from ..output.document import Column, Table, create_table
from ..output.figures import Figure
from ..output.plots import create_bar_panel
from .context import ReportContext

_MIN_NAMED_DIFFERENCE = 0.0005
_MAX_NAMED_TYPE_COUNT = 2
_CONTRIBUTION = create_rate_spec(
    "contribution", "Contribution to the difference in F", "The F that the worse system loses, less the better one's."
)


class ErrorProfile(NamedTuple):
    """The errors of one system."""

    system: str
    ignored: str
    """The event fields that its analysis disregards."""
    frame_f: float
    losses: pd.Series
    """The part of 1 - `frame_f` that is due to each error type."""
    class_f: pd.Series
    """The frame-wise F of each class that has references or predictions."""


class ErrorDifference(NamedTuple):
    better: ErrorProfile
    worse: ErrorProfile

    @property
    def contributions(self) -> pd.Series:
        """By error type. They add up to the difference in `frame_f`."""
        return self.worse.losses - self.better.losses

    def describe(self) -> str:
        """Return sentences on the size of the difference and on its largest contributions."""
        better, worse = self
        if better.frame_f - worse.frame_f < _MIN_NAMED_DIFFERENCE:
            return f"{better.system} and {worse.system} have the same frame-wise F, {better.frame_f:.3f}."
        contributions = self.contributions.sort_values(ascending=False)
        parts = [
            f"{ERROR_TYPES[name].title.lower()} ({value:+.3f})"
            for name, value in contributions[:_MAX_NAMED_TYPE_COUNT].items()
            if value >= _MIN_NAMED_DIFFERENCE or name == contributions.index[0]
        ]
        text = (
            f"The frame-wise F of {better.system} is {better.frame_f - worse.frame_f:.3f} above that of {worse.system} "
            f"({better.frame_f:.3f} and {worse.frame_f:.3f}). It loses less to {' and '.join(parts)}"
        )
        name, value = contributions.index[-1], contributions.iloc[-1]
        if value <= -_MIN_NAMED_DIFFERENCE:
            text += f", and more to {ERROR_TYPES[name].title.lower()} ({value:+.3f})"
        return text + "."


def find_error_difference(context: ReportContext) -> ErrorDifference | None:
    """Compare the two best systems whose analyses disregard the same fields, under the baseline condition."""
    errors = context.read_analysis_table("errors")
    if errors.empty:
        return None
    by_system = errors[errors["factor"] == ALL].groupby("system", sort=False)
    is_macro = any(evaluator.options.get("average") == "macro" for evaluator in context.evaluators)
    profiles = [_create_profile(system, rows, is_macro) for system, rows in by_system if rows["frame_f"].notna().any()]
    profiles.sort(key=lambda profile: (bool(profile.ignored), -profile.frame_f))
    pairs = (ErrorDifference(*pair) for pair in combinations(profiles, 2) if pair[0].ignored == pair[1].ignored)
    return next(pairs, None)


def iter_difference_elements(context: ReportContext, difference: ErrorDifference) -> Iterator[Table | Figure]:
    """Yield a figure and a table by error type, and a table by class, unless the systems have equal errors."""
    better, worse = difference
    if (difference.contributions == 0).all():
        return
    title = f"Where the difference between {better.system} and {worse.system} comes from"
    caption = (
        f"1 - F is a sum over the error types, so the contributions add up to the difference in the frame-wise F, "
        f"{better.frame_f - worse.frame_f:+.3f}. A positive one favours {better.system}. The leaderboard says whether "
        "the difference is significant."
    )
    if len(context.finished_systems) > 2:
        caption += " These are the two best systems whose errors compare."
    titles = {name: ERROR_TYPES[name].title for name in better.losses.index}
    series = Series(f"{better.system} minus {worse.system}", NEUTRAL_COLOR, "s")
    rows = pd.DataFrame({"system": series.label, "level": pd.Series(titles), "value": difference.contributions})
    yield Figure(
        "difference-by-error-type", title, caption, [series], [create_bar_panel(_CONTRIBUTION, rows, [series])]
    )

    losses = {f"F lost by {profile.system}": profile.losses.rename(titles) for profile in difference}
    yield _create_table("error type", "Error type", caption, losses, difference.contributions.rename(titles))
    class_f = {f"F of {profile.system}": profile.class_f for profile in difference}
    class_difference = (better.class_f - worse.class_f).sort_values(ascending=False)
    caption = f"The frame-wise F of each class. A positive difference favours {better.system}."
    yield _create_table("class", "Class", caption, class_f, class_difference)


def _create_profile(system: str, rows: pd.DataFrame, is_macro: bool) -> ErrorProfile:
    overall, by_class = rows[rows["label"].isna()].set_index("type"), rows[rows["label"].notna()]
    frame_f, ignored = overall["frame_f"].iloc[0], overall["ignored"].fillna("").iloc[0]
    class_f = by_class.groupby("label", sort=False)["frame_f"].first().dropna()
    weights = overall["share"]
    if is_macro and len(class_f):
        weights = (by_class["share"] * (1 - by_class["frame_f"])).groupby(by_class["type"], sort=False).sum()
    losses = (1 - frame_f) * weights / (weights.sum() or np.nan)
    return ErrorProfile(system, ignored, frame_f, losses.fillna(0), class_f)


def _create_table(
    noun: str, key_heading: str, caption: str, by_heading: dict[str, pd.Series], difference: pd.Series
) -> Table:
    """Return one row for each index of `difference`."""
    values = pd.DataFrame(by_heading).reindex(difference.index).assign(Difference=difference)
    rows = values.rename_axis("key").reset_index().melt("key", var_name="metric")
    columns = {heading: Column.from_quantity(create_rate_spec("", heading, "")) for heading in values}
    return create_table(
        f"difference-by-{noun.replace(' ', '-')}-table",
        f"Table of the difference by {noun}",
        caption,
        rows.assign(is_signed=rows["metric"] == "Difference"),
        {"key": key_heading},
        columns,
        is_collapsed=True,
    )
