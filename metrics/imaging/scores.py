"""The result of `score` for DCASE 2026."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ..base import CORRECTED, OFFICIAL
from ..dcase.breakdowns import Breakdown
from ..dcase.editions import IMAGING_YEAR, VARIANTS
from ..evaluation_set import ALL
from ..omitted_classes import describe_omitted_classes
from ..result_tables import METHOD_COLUMNS, SD_COLUMNS, VARIANT_COLUMNS
from .aggregation import METRICS


@dataclass(frozen=True, repr=False)
class ImageScores:
    """The scores of one system, or the means of its repeats. They have the attributes of the other editions' scores."""

    tables: Mapping[str, pd.DataFrame]
    """`summary`, `classes`, `scenes` and `slices`, as a run stores them."""
    average: str
    repeat_count: int
    with_intervals: bool
    missing: Sequence[str]
    """The clips without predictions, which were counted as silence."""
    values_by_average: Mapping[str, Mapping[str, Mapping[str, float | None]]]
    """The values of all clips by `micro` or `macro`, variant and metric."""
    specs = METRICS
    sed_eval = None

    def __repr__(self) -> str:
        return f"ImageScores(edition={IMAGING_YEAR}, official={self.official}, corrected={self.corrected})"

    @property
    def official(self) -> dict[str, float | None]:
        """The metrics as the final script of 2026 computes them."""
        return dict(self.values_by_average[self.average][OFFICIAL])

    @property
    def corrected(self) -> dict[str, float | None]:
        """The metrics without the faults of that script."""
        return dict(self.values_by_average[self.average][CORRECTED])

    @property
    def rules_description(self) -> str:
        return f"DCASE {IMAGING_YEAR}, {self.average} average"

    @property
    def clip_names(self) -> Sequence[str]:
        return self.by_file.levels

    @property
    def interval_methods(self) -> dict[str, str]:
        """The name of the method of each variant's intervals, if there are any."""
        methods = {variant: self.tables["summary"][METHOD_COLUMNS[variant]].dropna() for variant in VARIANTS}
        return {variant: names.iloc[0] for variant, names in methods.items() if len(names)}

    @cached_property
    def overall(self) -> Breakdown:
        return self._create_breakdown(self.tables["summary"].assign(level=ALL), "level", has_intervals=True)

    @cached_property
    def by_class(self) -> Breakdown:
        return self._create_breakdown(self.tables["classes"], "label")

    @cached_property
    def by_file(self) -> Breakdown:
        return self._create_breakdown(self.tables["scenes"], "scene")

    @cached_property
    def by_factor(self) -> dict[str, Breakdown]:
        return {
            str(factor): self._create_breakdown(rows, "level", has_intervals=True)
            for factor, rows in self.tables["slices"].groupby("factor", sort=False)
            if factor != ALL
        }

    @property
    def notes(self) -> list[str]:
        """Caveats of the metrics, one line each."""
        notes = [f"Without predictions, counted as silence: {', '.join(self.missing)}."] if self.missing else []
        values = {name: array[0] for name, array in self.overall.values[CORRECTED].items()}
        return notes + describe_omitted_classes(METRICS, self.by_class.levels, values, self.by_class.values[CORRECTED])

    def to_dict(self) -> dict[str, Any]:
        """Return all results, as `seldbench score --json` prints them."""
        return {
            **self.overall.to_dict()[ALL],
            "interval_methods": self.interval_methods,
            "edition": IMAGING_YEAR,
            "average": self.average,
            "notes": self.notes,
            "missing": list(self.missing),
            **self.values_by_average,
            "classes": self.by_class.to_dict(),
            "groups": {factor: breakdown.to_dict() for factor, breakdown in self.by_factor.items()},
            "files": self.by_file.to_dict(),
        }

    def _create_breakdown(self, rows: pd.DataFrame, key: str, *, has_intervals: bool = False) -> Breakdown:
        def select_columns(columns: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
            return {
                variant: {
                    spec.name: rows.loc[rows["metric"] == spec.name, columns[variant]].to_numpy(float)
                    for spec in METRICS
                }
                for variant in VARIANTS
            }

        interval_columns = {variant: list(names[1:]) for variant, names in VARIANT_COLUMNS.items()}
        return Breakdown(
            list(dict.fromkeys(rows[key])),
            select_columns({variant: names[0] for variant, names in VARIANT_COLUMNS.items()}),
            select_columns(interval_columns) if has_intervals and self.with_intervals else None,
            select_columns(SD_COLUMNS) if self.repeat_count > 1 and SD_COLUMNS[CORRECTED] in rows else None,
        )
