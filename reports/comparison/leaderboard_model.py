"""The content of a leaderboard: ranks, pairwise tests, and the best system in each slice and condition."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan
from typing import Literal, NamedTuple

import numpy as np

from ...metrics.base import CORRECTED, MetricSpec
from ...metrics.result_tables import NOTHING_TO_COUNT, VARIANT_COLUMNS
from ...metrics.uncertainty.estimates import ALPHA, Estimates, MetricKey
from ...metrics.uncertainty.ranking import Ranking, rank_by_metric, rank_by_rank_sum
from ...scenes.common.errors import ConfigError, InputError, format_suggestion
from ...scenes.common.wording import format_count
from ..output.formatting import MISSING_VALUE
from ..results import IntervalEstimate, Results, SystemResults, validate_paired, validate_variant
from ..storage.schema import BASELINE_CONDITION
from .published import PublishedResult

RANK_SUM = "rank_sum"
MAX_SYSTEM_COUNT = 300
MAX_LEVEL_COUNT = 30
"""A factor with more levels is omitted from `Leaderboard.leaders`."""


@dataclass
class LeaderboardEntry:
    system: str
    status: Literal["ranked", "unranked", "failed", "published"]
    oracle: bool
    training_data: str | None
    citation: str | None
    commit: str | None = None
    values: dict[str, IntervalEstimate] = field(default_factory=dict)
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    score: float | None = None
    """The value of the ranking metric, or the sum of ranks."""
    apart_from_next: bool | None = None
    """Whether it differs significantly from the next system. None if there is no test."""
    repeats: int | None = None
    """The number of training seeds behind `values`. None for a published result."""

    @property
    def rank_range(self) -> str:
        if self.best_rank == self.worst_rank:
            return str(self.best_rank or MISSING_VALUE)
        return f"{self.best_rank}–{self.worst_rank}"

    @property
    def badges(self) -> list[str]:
        """What a reader must know to interpret its values."""
        by_status = {
            "published": f"published, not rerun: {self.citation}",
            "failed": "failed",
            "unranked": "not ranked: lacks a metric of the ranking",
        }
        badges = [by_status[self.status]] if self.status in by_status else []
        if self.oracle:
            badges.append("oracle-assisted")
        if (self.repeats or 1) > 1:
            badges.append(f"mean of {self.repeats} repeats")
        if self.training_data:
            badges.append(f"trained on {self.training_data}")
        return badges


class PairwiseComparison(NamedTuple):
    system: str
    rival: str
    difference: float
    """The score of `system` minus that of `rival`."""
    p: float | None
    outcome: Literal["better", "worse", "undecided", "untested"]


class SliceLeader(NamedTuple):
    """The first system in one slice or, with the factor `condition`, under one condition."""

    factor: str
    level: str
    system: str
    score: float
    rivals: list[str] | None
    """The other systems whose range of ranks includes 1. None if there are too few recordings for a test."""


@dataclass(frozen=True)
class Leaderboard:
    name: str
    data: str
    kind: str
    column: str
    ranked_by: list[str]
    """One metric, or several whose ranks are summed."""
    metrics: list[str]
    """Those that any entry has, starting with `ranked_by` and the main metrics."""
    standings: list[LeaderboardEntry]
    head_to_head: list[PairwiseComparison]
    leaders: list[SliceLeader]
    notes: list[str]
    specs: dict[str, MetricSpec]
    has_variants: bool
    """Whether the runs have another column than `column`."""

    @property
    def sums_ranks(self) -> bool:
        return len(self.ranked_by) > 1

    @property
    def description(self) -> str:
        """The test data and the ranking rule."""
        titles = ", ".join(self.specs[name].title for name in self.ranked_by)
        rule = f"the sum of the ranks in {titles}" if self.sums_ranks else titles
        variant = f", on the {self.column} values" if self.has_variants else ""
        return f"Test data: {self.data}. Ranked by {rule}{variant}."


def build_leaderboard(
    results: Results,
    rank_by: str | None = None,
    variant: str = CORRECTED,
    published: Sequence[PublishedResult] = (),
    *,
    baseline_only: bool = False,
) -> Leaderboard:
    """Rank the systems of `results`.

    Args:
        results: The runs.
        rank_by: A metric or `RANK_SUM`. By default, the ranking metrics of the first evaluator.
        variant: One of the runs' variants.
        published: Results that are listed without a rank.
        baseline_only: Whether to omit the leaders under other conditions, which saves resampling their statistics.
    """
    validate_variant(results.runs, variant)
    if (system_count := len(results.systems)) > MAX_SYSTEM_COUNT:
        raise InputError(f"{system_count:,} systems are more than the limit of {MAX_SYSTEM_COUNT} for a leaderboard")
    ranked_by = _select_ranking_metrics(results, rank_by)
    ranker = _Ranker(results.finished_systems, [results.metrics[name] for name in ranked_by], variant)
    by_label = {system.label: _create_entry(system, variant) for system in results.systems}

    comparisons: list[PairwiseComparison] = []
    labels, ranking = ranker.rank_systems(BASELINE_CONDITION)
    if ranking:
        _assign_ranks([by_label[label] for label in labels], ranking)
        comparisons += _compare_pairs(labels, ranking)
    entries = sorted(by_label.values(), key=lambda entry: (entry.rank is None, entry.rank, entry.status == "failed"))
    entries += map(_create_published_entry, published)
    metric_order = dict.fromkeys([*ranked_by, *results.evaluators[0].main_metrics, *results.metrics])
    return Leaderboard(
        name=results.info.name,
        data=results.info.data,
        kind=results.info.kind,
        column=variant,
        ranked_by=ranked_by,
        metrics=[name for name in metric_order if any(name in entry.values for entry in entries)],
        standings=entries,
        head_to_head=comparisons,
        leaders=list(ranker.find_leaders(baseline_only)),
        notes=list(dict.fromkeys(_iter_notes(results, by_label, variant, bool(published)))),
        specs=results.specs,
        has_variants=len(results.info.variants) > 1,
    )


def _select_ranking_metrics(results: Results, rank_by: str | None) -> list[str]:
    if rank_by is None:
        return list(results.evaluators[0].ranking_metrics)
    if rank_by in results.metrics:
        if not results.metrics[rank_by].is_rankable:
            raise ConfigError(f"'{rank_by}' is optimized on the test clips, so systems cannot be ranked by it")
        return [rank_by]
    if rank_by == RANK_SUM:
        return list(results.evaluators[0].main_metrics)
    suggestion = format_suggestion(rank_by, [*results.metrics, RANK_SUM])
    raise ConfigError(f"these runs cannot be ranked by '{rank_by}'; {suggestion}")


def _create_entry(system: SystemResults, variant: str) -> LeaderboardEntry:
    info, commit = system.info, system.run.info.commit
    entry = LeaderboardEntry(system.label, "failed", info.oracle, info.training_data, info.citation, commit)
    if not info.failure:
        timings = {name: IntervalEstimate(value) for name, value in system.timings.items()}
        entry.status, entry.repeats = "unranked", system.repeat_count
        entry.values = system.load_headline(variant) | timings
    return entry


def _create_published_entry(result: PublishedResult) -> LeaderboardEntry:
    values = {name: IntervalEstimate(value) for name, value in result.values.items()}
    return LeaderboardEntry(
        result.name, "published", result.oracle, result.training_data, result.citation, None, values
    )


def _iter_notes(
    results: Results, entries: dict[str, LeaderboardEntry], variant: str, has_published: bool
) -> Iterator[str]:
    for run in results.runs:
        for name, message in run.info.metric_failures.items():
            yield f"The metric {name} failed: {message}".splitlines()[0]
    for system in results.finished_systems:
        yield from (f"Some values have {one.reason}." for one in entries[system.label].values.values() if one.reason)
        yield from _explain_missing_values(system, variant)
        if isinstance(missing_clips := system.info.settings.get("missing"), list) and missing_clips:
            yield f"{system.label}: {format_count(len(missing_clips), 'clip')} without predictions counted as silence."
    yield results.describe_intervals(variant)
    yield from results.list_notes(variant)
    if has_published:
        yield "Published rows are not ranked: their test data may differ, and they have no counts."
    resynthesized = [system.label for system in results.systems if system.run.info.is_resynthesis]
    if 0 < len(resynthesized) < len(results.systems):
        yield f"Only these were tested on a resynthesis: {', '.join(resynthesized)}."
    if has_published and resynthesized:
        yield "Scores on a resynthesis do not compare with published ones."


def _explain_missing_values(system: SystemResults, variant: str) -> Iterator[str]:
    info, rows = system.run.info, system.summary
    rows = rows[(rows["condition"] == BASELINE_CONDITION) & rows[VARIANT_COLUMNS[variant][0]].isna()]
    rows = rows[rows["metric"].isin(info.metrics.keys() - info.metric_failures.keys())]
    for reason, names in rows.reindex(columns=["metric", "reason"]).groupby("reason", sort=False)["metric"]:
        if reason != NOTHING_TO_COUNT:
            yield f"{system.label} has no {', '.join(info.metrics[name].title for name in names)}: {reason}."


@dataclass(frozen=True)
class _Ranker:
    systems: Sequence[SystemResults]
    specs: Sequence[MetricSpec]
    """One metric, or several whose ranks are summed."""
    variant: str

    def rank_systems(self, condition: str, factor: str = "", level: str = "") -> tuple[list[str], Ranking | None]:
        """Return the labels and the ranking of the systems that have all of `specs` in one slice and condition."""
        keys = [MetricKey(spec.name, factor, level) for spec in self.specs]
        by_label = {}
        for system in self.systems:
            if condition in system.conditions:
                estimates = system.load_estimates(condition, self.variant)
                if not any(isnan(estimates.get_value(key)) for key in keys):
                    by_label[system.label] = estimates
        if not by_label:
            return [], None
        validate_paired(by_label.values())
        columns = [
            (Estimates.concatenate([estimates[[key]] for estimates in by_label.values()]), spec.higher_is_better)
            for key, spec in zip(keys, self.specs, strict=True)
        ]
        return list(by_label), rank_by_rank_sum(columns) if len(columns) > 1 else rank_by_metric(*columns[0])

    def find_leaders(self, baseline_only: bool) -> Iterator[SliceLeader]:
        """Yield the first system in each slice and, unless `baseline_only`, under each other condition."""
        slices = dict.fromkeys(
            (key.factor, key.level)
            for system in self.systems
            for key in system.load_estimates(variant=self.variant).slice_keys
        )
        level_counts = Counter(factor for factor, _ in slices)
        groups = [(BASELINE_CONDITION, *one) for one in slices if level_counts[one[0]] <= MAX_LEVEL_COUNT]
        if not baseline_only:
            groups += dict.fromkeys((name, "", "") for system in self.systems for name in system.conditions[1:])
        for condition, factor, level in groups:
            labels, ranking = self.rank_systems(condition, factor, level)
            if ranking and len(labels) > 1:
                first, *others = ranking.order
                is_tested = not np.isnan(ranking.p_values[first, others]).all()
                rivals = [labels[index] for index in others if ranking.best_ranks[index] == 1] if is_tested else None
                score = float(ranking.scores[first])
                yield SliceLeader(factor or "condition", level or condition, labels[first], score, rivals)


def _assign_ranks(entries: Sequence[LeaderboardEntry], ranking: Ranking) -> None:
    for index, entry in enumerate(entries):
        entry.status = "ranked"
        entry.score = ranking.scores[index].item()
        entry.rank = int(ranking.ranks[index])
        entry.best_rank = int(ranking.best_ranks[index])
        entry.worst_rank = int(ranking.worst_ranks[index])
    for index, next_index in pairwise(ranking.order):
        if not isnan(p_value := ranking.p_values[index, next_index]):
            entries[index].apart_from_next = bool(p_value < ALPHA)


def _compare_pairs(labels: Sequence[str], ranking: Ranking) -> Iterator[PairwiseComparison]:
    for (row, column), p_value in np.ndenumerate(ranking.p_values):
        if row == column:
            continue
        pair = labels[row], labels[column], float(ranking.scores[row] - ranking.scores[column])
        if isnan(p_value):
            yield PairwiseComparison(*pair, None, "untested")
        elif p_value >= ALPHA:
            yield PairwiseComparison(*pair, float(p_value), "undecided")
        else:
            is_better = ranking.ranks[row] < ranking.ranks[column]
            yield PairwiseComparison(*pair, float(p_value), "better" if is_better else "worse")
