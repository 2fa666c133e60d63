"""Print the result of `score`, with more decimals than other tables so that it can be checked against the scripts."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan, nan
from typing import TYPE_CHECKING

from ..metrics.base import OFFICIAL, MetricSpec
from ..metrics.dcase.breakdowns import Breakdown
from ..metrics.dcase.editions import VARIANTS
from ..metrics.dcase.scores import BaseScores
from ..metrics.dcase.specs import SED_EVAL_METRICS
from ..scenes.common.notes import merge_notes
from ..scenes.common.wording import format_count
from .analysis_terminal import format_analysis
from .output.formatting import escape_control_characters, format_heading, format_interval
from .output.repeats import format_mean_and_sd
from .output.terminal import format_table

if TYPE_CHECKING:  # it imports pandas
    from ..metrics.imaging.scores import ImageScores

type AnyScores = BaseScores | ImageScores

BREAKDOWNS = ("class", "file", "fold", "room", "overlap")
_MISSING_VALUE = "-"


def print_scores(scores: AnyScores, breakdowns: Sequence[str] = ()) -> None:
    """Print the overall values, a table for each of `breakdowns` (from `BREAKDOWNS`), and the notes."""
    specs = {spec.name: spec for spec in (*scores.specs, *SED_EVAL_METRICS)}
    title = f"{scores.rules_description}, {format_count(len(scores.clip_names), 'clip')}"
    if scores.repeat_count > 1:
        title += f", mean ± standard deviation of {scores.repeat_count} repeats"
    blocks = [title, format_table(list(_iter_overall_rows(scores, specs)))]
    for name in breakdowns:
        if breakdown := _get_breakdown(scores, name):
            blocks.append(format_table(list(_iter_level_rows(name, breakdown, specs)), left_aligned=(0, 1)))
        else:
            blocks.append(f"No clip's name has a {name}.")
    if scores.sed_eval:
        rows = [[name.replace("_", " "), _format_value(value, specs[name])] for name, value in scores.sed_eval.items()]
        blocks.append(format_table([["sed_eval", "value"], *rows]))
    if isinstance(scores, BaseScores):
        blocks += format_analysis(scores)
    if _has_intervals(scores):
        methods = merge_notes({f"{variant} values": [method] for variant, method in scores.interval_methods.items()})
        blocks.append(f"Method of the intervals: {'; '.join(methods)}.")
    print("\n\n".join([*blocks, *map(_escape_lines, scores.notes)]))


def _escape_lines(text: str) -> str:
    return "\n".join(map(escape_control_characters, text.splitlines()))


def _has_intervals(scores: AnyScores) -> bool:
    return bool(scores.interval_methods) and len(scores.clip_names) > 1


def _get_breakdown(scores: AnyScores, name: str) -> Breakdown | None:
    if name == "class":
        return scores.by_class
    return scores.by_file if name == "file" else scores.by_factor.get(name)


def _iter_overall_rows(scores: AnyScores, specs: Mapping[str, MetricSpec]) -> Iterator[list[str]]:
    intervals = scores.overall.intervals if _has_intervals(scores) else None
    header = ["metric"]
    for variant in VARIANTS:
        header += [variant, "95% interval"] if intervals else [variant]
    yield header
    for name in scores.overall.values[OFFICIAL]:
        spec = specs[name]
        row = [_format_heading(spec)]
        for variant in VARIANTS:
            row.append(_format_cell(scores.overall, variant, 0, spec))
            if intervals:
                low, high = intervals[variant][name][0]
                row.append(format_interval(low, high, spec, decimals=_get_decimals(spec)) or _MISSING_VALUE)
        yield row


def _iter_level_rows(title: str, breakdown: Breakdown, specs: Mapping[str, MetricSpec]) -> Iterator[list[str]]:
    yield [title, "", *(_format_heading(specs[name]) for name in breakdown.values[OFFICIAL])]
    for index, level in enumerate(breakdown.levels):
        for variant, metrics in breakdown.values.items():
            yield [level, variant, *(_format_cell(breakdown, variant, index, specs[name]) for name in metrics)]


def _format_heading(spec: MetricSpec) -> str:
    return format_heading(spec, with_unit=True, with_direction=False)


def _format_cell(breakdown: Breakdown, variant: str, index: int, spec: MetricSpec) -> str:
    sd = breakdown.sd[variant][spec.name][index] if breakdown.sd else nan
    return _format_value(breakdown.values[variant][spec.name][index], spec, sd)


def _format_value(value: float, spec: MetricSpec, sd: float = nan) -> str:
    if isnan(value):
        return _MISSING_VALUE
    return format_mean_and_sd(float(value), float(sd), spec, with_unit=False, decimals=_get_decimals(spec))


def _get_decimals(spec: MetricSpec) -> int:
    return 2 if spec.unit else 4
