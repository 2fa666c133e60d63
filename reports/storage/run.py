"""A finished run, whose tables are read on demand."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ...metrics.evaluation_set import EvaluationSet
from ...scenes.common.errors import InputError, format_suggestion
from ...scenes.common.wording import format_count
from ...scenes.events import COLUMNS, EventTable
from ...scenes.serialization import decode_flat_events
from .files import RunFiles
from .run_display import render_run
from .schema import BASELINE_CONDITION, PREDICTIONS_FILE, REFERENCES_FILE, REPEATS_TABLE, RunInfo
from .shards import ShardFile


@dataclass(frozen=True, repr=False)
class Run:
    """The result of `run`, `rescore` or `open_run`. docs/run-folder.md describes its tables."""

    files: RunFiles
    info: RunInfo

    def __repr__(self) -> str:
        systems = format_count(len(self.info.system_indices), "system")
        return f"<Run {self.info.name!r} in {str(self.folder)!r}: {systems}>"

    def _repr_html_(self) -> str:
        return render_run(self)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def folder(self) -> Path:
        """The run directory, or the baseline file."""
        return self.files.path

    @property
    def failures(self) -> dict[str, str]:
        """The error message of each system that failed, and of each plugin metric under the key `metric NAME`."""
        metric_failures = {f"metric {name}": message for name, message in self.info.metric_failures.items()}
        return self.system_failures | metric_failures

    @property
    def system_failures(self) -> dict[str, str]:
        return {system.name: system.failure for system in self.info.systems if system.failure}

    @property
    def summary(self) -> pd.DataFrame:
        """One row per system, condition and metric, with its `value`, 95% interval and the `sd` of its repeats."""
        return self.table("summary")

    @property
    def scenes(self) -> pd.DataFrame:
        """One row per system, condition, scene and metric."""
        return self.table("scenes")

    @cached_property
    def evaluation_set(self) -> EvaluationSet:
        return EvaluationSet(self.table("metadata"), tuple(self.info.classes))

    def table(self, name: str, condition: str | None = None) -> pd.DataFrame:
        """Return the table `name`, or only its rows of `condition`."""
        return self.files.read_table(name, condition)

    def has_table(self, name: str) -> bool:
        return self.files.has_table(name)

    def read_repeat_rows(self, name: str, condition: str | None = None) -> pd.DataFrame:
        """Return the table `name` with the rows of single repeats, such as `crnn#1`, in place of their means."""
        table, repeats_name = self.table(name, condition), REPEATS_TABLE.format(table=name)
        if not self.has_table(repeats_name):
            return table
        is_mean = table["system"].isin([system.repeat_of for system in self.info.systems])
        return pd.concat([table[~is_mean], self.table(repeats_name, condition)], ignore_index=True)

    @cached_property
    def resampled_metrics(self) -> frozenset[str]:
        """The metrics of which the run stores statistics or replicates, and not only values."""
        evaluators = (one for one in self.info.evaluators if one.statistics_table or one.is_plugin)
        replicated = self.table("replicates")["metric"] if self.has_table("replicates") else ()
        return frozenset([*(spec.name for one in evaluators for spec in one.metrics), *replicated])

    def read_predictions(self, system: str, condition: str | None = None) -> pd.DataFrame:
        """Return the events that a system predicted, under `condition` or under all conditions.

        The columns are `clip`, `condition`, `onset` and `offset` (s), `label`, `azimuth` and `elevation` (degrees),
        `distance` (m), `onscreen`, `score` and `track`. What the system did not give is null. `clip` is that of the
        table `metadata`, which also lists the clips without events.
        """
        index = self.find_system(system)
        events = self._read_events(self.open_predictions(index), condition, {})
        return events if self.info.systems[index].classifies else events.assign(label=None)

    def read_references(self, condition: str | None = None) -> pd.DataFrame:
        """Return the reference events under `condition` or under all conditions, like `read_predictions`."""
        stored_names = {one.name: self.info.get_reference_condition(one.name) for one in self.info.conditions}
        return self._read_events(self.open_references(), condition, stored_names)

    def find_system(self, name: str) -> int:
        """Return the index of a system that has results, or of one repeat such as `crnn#1`."""
        names = [system.name for system in self.info.systems]
        if repeat_names := [system.name for system in self.info.systems if system.repeat_of == name]:
            raise InputError(f"{self.folder}: system '{name}' has repeats; name one of {', '.join(repeat_names)}")
        if name not in names:
            raise InputError(f"{self.folder}: has no system '{name}'; {format_suggestion(name, names)}")
        if name in self.system_failures:
            raise InputError(f"{self.folder}: system '{name}' failed, so it has no results")
        return names.index(name)

    def open_predictions(self, system_index: int) -> ShardFile:
        return self._open_shards(PREDICTIONS_FILE.format(system=system_index))

    def open_references(self) -> ShardFile:
        return self._open_shards(REFERENCES_FILE)

    def _open_shards(self, name: str) -> ShardFile:
        if self.files.members is not None:
            raise InputError(f"{self.folder}: a baseline file has no predictions or references; use its run directory")
        if self.info.format < 2:
            raise InputError(f"{self.folder}: a run of format 1 has no predictions or references; run it again")
        return ShardFile(self.folder / name)

    def _read_events(self, file: ShardFile, condition: str | None, stored_names: dict[str, str]) -> pd.DataFrame:
        conditions = [BASELINE_CONDITION, *(one.name for one in self.info.conditions)]
        if condition is not None and condition not in conditions:
            hint = format_suggestion(condition, conditions)
            raise InputError(f"{self.folder}: has no condition '{condition}'; {hint}")
        tables, keys = [], [np.empty((2, 0), np.int64)]
        for condition_index, name in enumerate(conditions):
            for clips, table in file.iter_condition(stored_names.get(name, name)) if condition in (None, name) else ():
                events, event_counts = decode_flat_events(table)
                tables.append(events)
                keys.append(np.array([np.full(len(events), condition_index), clips.repeat(event_counts)]))
        condition_indices, clip_indices = np.hstack(keys)
        order = np.lexsort((clip_indices, condition_indices))
        joined = EventTable.concatenate(tables).select(order).to_dataframe(self.info.classes, all_columns=True)
        return joined.assign(
            clip=self.evaluation_set.metadata["clip"].array[clip_indices[order]],
            condition=pd.array(conditions, "str")[condition_indices[order]],
        )[["clip", "condition", *COLUMNS]]
