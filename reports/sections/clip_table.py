"""The values of every scene in one wide table, which the page's script sorts, filters and paginates."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...metrics.base import MetricSpec
from ...metrics.result_tables import VARIANT_COLUMNS
from ...scenes.common.types import Floats
from ..output.document import Column
from ..output.factors import get_factor_label
from ..output.formatting import escape_control_characters, format_number, is_rate
from ..storage.schema import BASELINE_CONDITION
from .context import ReportContext

_HEADINGS = {
    "system": "System",
    "condition": "Condition",
    "scoring": "Scoring",
    "n_sources": "Sources",
    "snr_db": "SNR (dB)",
    "mode": "Mode",
    "azimuths": "Azimuths (°)",
}
_HIDDEN_COLUMNS = ["weight", "snrs_db", "elevations"]
_MAX_SCALED_VALUE = 1e6


class ClipTable(NamedTuple):
    """One row per system, condition, scene and variant."""

    row_noun: str
    """`scene` or `file`."""
    keys: pd.DataFrame
    """The columns that identify a row, and the factors of its scene."""
    values: pd.DataFrame
    """One column per metric."""
    metrics: list[MetricSpec]

    def to_dataframe(self, *, percent: bool = False) -> pd.DataFrame:
        """With `percent`, rates are multiplied by 100, and their column names end in `(%)`."""
        rates = [metric.name for metric in self.metrics if percent and is_rate(metric)]
        values = self.values.assign(**{name: 100 * self.values[name] for name in rates})
        return pd.concat([self.keys, values.rename(columns={name: f"{name} (%)" for name in rates})], axis="columns")

    def find_row(self, system: str, scene: object) -> int | None:
        """Return the index of the first row of a system and a scene under the baseline condition."""
        indices = np.flatnonzero(self.keys["scene"].to_numpy() == scene)
        rows = self.keys.iloc[indices]
        indices = indices[(rows["system"] == system) & (rows["condition"] == BASELINE_CONDITION)]
        return int(indices[0]) if len(indices) else None

    def to_json(self) -> dict[str, Any]:
        """Return the compact columns that `templates/page.js` reads. The first are system, condition and scene."""
        headings = _HEADINGS | {"scene": self.row_noun.capitalize()}
        columns: list[dict[str, Any]] = []
        for name, values in self.keys.items():
            codes, levels = pd.factorize(values)
            texts = [f"{level:g}" if isinstance(level, float) else escape_control_characters(level) for level in levels]
            if name not in ("system", "condition"):
                order = sorted(range(len(texts)), key=list(map(_get_sort_key, texts)).__getitem__)
                codes, texts = np.append(np.argsort(order), -1)[codes], [texts[index] for index in order]
            heading = headings.get(name) or get_factor_label(name).heading
            is_factor = name not in ("scene", "azimuths")
            columns.append({"heading": heading, "levels": texts, "values": codes.tolist(), "isFactor": is_factor})
        for metric in self.metrics:
            column = Column.from_metric(metric)
            columns.append(
                {
                    "heading": column.heading,
                    "definition": column.definition,
                    "decimals": column.decimals,
                    "tokens": _encode_values(self.values[metric.name].to_numpy(float), metric),
                }
            )
        return {"columns": columns}


def create_clip_table(context: ReportContext) -> ClipTable:
    """Pivot the table `scenes`. Metrics and factors that are null everywhere are omitted."""
    scenes = context.read_table("scenes")
    key_columns = ["system", "condition", "scene"]
    variants = context.variants
    row_indices = scenes.groupby(key_columns, sort=False).ngroup()
    keys = scenes.loc[~row_indices.duplicated(), key_columns]
    metric_indices, metric_names = pd.factorize(scenes["metric"])
    array = np.full((len(keys), len(variants), len(metric_names)), np.nan)
    array[row_indices, :, metric_indices] = scenes[[VARIANT_COLUMNS[one][0] for one in variants]].to_numpy(float)
    values = pd.DataFrame(array.reshape(-1, len(metric_names)), columns=metric_names).dropna(axis="columns", how="all")
    if len(variants) > 1:
        keys = keys.merge(pd.DataFrame({"scoring": variants}), how="cross")
    keys = keys.merge(_get_scene_factors(context), on="scene", how="left").dropna(axis="columns", how="all")
    metrics = [context.metrics[name] for name in context.selection.metrics or context.metrics if name in values]
    return ClipTable("scene" if context.has_targets else "file", keys, values[[one.name for one in metrics]], metrics)


def _get_scene_factors(context: ReportContext) -> pd.DataFrame:
    if context.catalogue is None:
        scenes = context.evaluation_set.scenes
    else:
        layouts = [", ".join(f"{azimuth:g}" for azimuth in layout) for layout in context.catalogue["azimuths"]]
        scenes = context.catalogue.assign(azimuths=layouts)
    return scenes.drop(columns=_HIDDEN_COLUMNS, errors="ignore")


def _get_sort_key(text: str) -> list[str | float]:
    """Split `text` into alternating words and numbers, so that `-90, 30` precedes `-30` and `mix2` precedes `mix10`."""
    parts = re.split(r"((?:(?<![\w.])-)?\d+(?:\.\d+)?(?:e[+-]\d+)?)", text)
    return [float(part) if index % 2 else part.casefold() for index, part in enumerate(parts)]


def _encode_values(values: Floats, metric: MetricSpec) -> str:
    """Return comma-separated tokens: an integer in units of the last decimal, or nothing for null.

    Where such an integer might not give the digits of the other tables, the token is the formatted value: for a very
    small or large value, and for a tie in rounding.
    """
    is_null = ~np.isfinite(values)
    values = np.where(is_null, 0, values)
    is_large = np.abs(values) >= _MAX_SCALED_VALUE
    scaled = np.where(is_large, 0, values) * 10**metric.decimals
    integers = np.rint(scaled).astype(np.int64)
    is_tie = np.abs(scaled - integers) > 0.499999
    tokens = np.array(list(map(str, integers.tolist())), object)
    tokens[is_null] = ""
    is_formatted = is_tie | ((integers == 0) & (values != 0))
    tokens[is_formatted] = [format_number(value, metric, with_unit=False) for value in values[is_formatted].tolist()]
    return ",".join(tokens)
