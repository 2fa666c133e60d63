"""The sentences that say how intervals were made, what they cover, and what a macro mean omits."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..metrics.base import OFFICIAL
from ..metrics.omitted_classes import describe_omitted_classes
from ..metrics.result_tables import VARIANT_COLUMNS
from ..metrics.uncertainty.units import ResamplingUnits
from ..scenes.resampling_groups import RECORDING
from .storage.schema import RunInfo

_MAX_NAME_COUNT = 5


def describe_intervals(units: ResamplingUnits, repeat_counts: Mapping[str, int], variant: str) -> str:
    """Name the method of the intervals of `variant`, and what they cover. `repeat_counts` is by system."""
    has_repeats, has_single = any(count > 1 for count in repeat_counts.values()), 1 in repeat_counts.values()
    covered = "other recordings in the same rooms" if units.group == RECORDING else f"other values of '{units.group}'"
    if units.design.is_stratified:
        covered = "other recordings in the same scenes"
    bootstrap = f"a {units.describe_method()}, and cover {covered}"
    if variant == OFFICIAL and not units.design.is_stratified and has_single:
        jackknife = "95% intervals are the organisers' jackknife by clip, which can pass a metric's bounds."
        return f"{jackknife} With repeats they are {bootstrap} and other seeds." if has_repeats else jackknife
    if not has_repeats:
        return f"95% intervals are {bootstrap}, but not other training seeds."
    return f"95% intervals are {bootstrap} and{', for systems with repeats,' * has_single} other training seeds."


def describe_seeds(repeat_counts: Mapping[str, int]) -> str | None:
    """Return the caveat of a comparison of systems in which any has one repeat."""
    single = [name for name, count in repeat_counts.items() if count == 1]
    if not single or len(repeat_counts) < 2:
        return None
    if len(single) == len(repeat_counts):
        return (
            "Only one seed a side: intervals and p-values omit the variance between training seeds, so a difference "
            "between trained systems may be seed noise. Use repeats to include it."
        )
    names = ", ".join(single[:_MAX_NAME_COUNT]) + ", ..." * (len(single) > _MAX_NAME_COUNT)
    caveat = "; a test between two of them has only one seed a side, and omits it" * (len(single) > 1)
    return f"Only one seed of {names}: tests against a system with repeats assume its variance between seeds{caveat}."


def iter_omitted_class_notes(
    info: RunInfo, summary: pd.DataFrame, classes: pd.DataFrame, variant: str
) -> Iterator[str]:
    """Yield the notes for one system's rows of the tables `summary` and `classes`, under one condition."""
    column = VARIANT_COLUMNS[variant][0]
    specs = [spec for one in info.evaluators if one.options.get("average") != "micro" for spec in one.metrics]
    values = dict(zip(summary["metric"], summary[column], strict=True))
    by_class = {
        str(name): rows.set_index("label")[column].reindex(info.classes).to_numpy(float)
        for name, rows in classes.groupby("metric")
    }
    yield from describe_omitted_classes(specs, info.classes, values, by_class)
