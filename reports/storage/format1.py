"""Read runs and baseline files of format 1, by deriving what format 2 stores. The files are never changed."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ...metrics.base import CORRECTED
from ...metrics.dcase.specs import SED_EVAL_METRICS
from ...metrics.evaluation_set import EvaluationSet
from ...metrics.registry import (
    SED_EVAL_SPEC,
    EvaluatorSpec,
    create_aggregation,
    create_annotated_clip_specs,
    create_evaluator,
    create_scene_specs,
    restore_edition,
)
from ...metrics.result_tables import ResultTableBuilder
from ...metrics.uncertainty.units import JACKKNIFE_METHOD
from ...scenes.metadata import create_clip_metadata, create_scene_metadata
from .files import RunFiles, detect_corruption
from .run import Run
from .schema import RunInfo
from .statistics import parse_statistics_table

_CLIP_FACTORS = ("fold", "room", "overlap")
_TABLES_WITH_INTERVALS = ("summary", "slices", "classes")


class _Header(BaseModel):
    kind: Literal["binaural", "dcase"]
    data: str
    settings: dict[str, Any] = {}


def upgrade_run(files: RunFiles, fields: dict[str, Any]) -> Run:
    """Return the run whose `run.json` has the content `fields`."""
    header = _Header.model_validate(fields)
    with detect_corruption(files.path):
        if header.kind == "binaural":
            classes = files.read_table("classes")["label"].unique().tolist() if files.has_table("classes") else []
            evaluators = create_scene_specs()
        else:
            classes, evaluators = header.settings["classes"], _create_clip_evaluators(files, header.settings)
        evaluators = [_drop_later_metrics(spec) for spec in evaluators]
    derived = {"classes": classes, "evaluators": evaluators, "is_resynthesis": "resynthesis" in header.data.lower()}
    info = RunInfo.model_validate(fields | derived)
    return Run(_Format1Files(files.path, files.members, info=info), info)


def _drop_later_metrics(spec: EvaluatorSpec) -> EvaluatorSpec:
    return replace(spec, metrics=tuple(one for one in spec.metrics if one.name not in ("precision", "recall")))


def _create_clip_evaluators(files: RunFiles, settings: dict[str, Any]) -> list[EvaluatorSpec]:
    if settings.get("labelled") is False:
        return []
    evaluators = create_annotated_clip_specs(restore_edition(settings), has_blocks=files.has_table("blocks"))
    has_sed_eval = files.has_table("summary") and SED_EVAL_METRICS[0].name in {*files.read_table("summary")["metric"]}
    return evaluators + [SED_EVAL_SPEC] * has_sed_eval


@dataclass(frozen=True, kw_only=True)
class _Format1Files(RunFiles):
    """Adds the table `metadata`, and replaces the jackknife intervals of corrected values with the bootstrap's."""

    info: RunInfo = field(repr=False)

    def has_table(self, name: str) -> bool:
        return name == "metadata" or super().has_table(name)

    def read_table(self, name: str, condition: str | None = None) -> pd.DataFrame:
        with detect_corruption(self.path):
            if name == "metadata":
                return self._metadata
            table = super().read_table(name, condition)
            if name not in _TABLES_WITH_INTERVALS or self.info.kind != "dcase" or table["official_low"].isna().all():
                return table
            keys = ["system", *table.columns.intersection(["factor", "level", "label"]), "metric"]
            corrected = table[keys].merge(self._recomputed_tables[name], "left", keys)
            has_value = table["value"].notna()
            return table.assign(
                **{name: corrected[name].where(has_value) for name in ("low", "high", "method")},
                official_method=pd.Series(JACKKNIFE_METHOD, table.index).where(table["official_low"].notna()),
                reason=corrected["reason"].where(has_value, table.get("reason")),
            )

    @cached_property
    def _metadata(self) -> pd.DataFrame:
        if self.info.kind == "binaural":
            return create_scene_metadata(self.read_table("catalogue"), self.read_table("files"))
        clips = self.read_table("scenes").drop_duplicates("scene")
        factors = {name: clips[name].tolist() for name in _CLIP_FACTORS if name in clips}
        return create_clip_metadata(clips["scene"].tolist(), factors)

    @cached_property
    def _recomputed_tables(self) -> dict[str, pd.DataFrame]:
        clips, results = EvaluationSet(self._metadata, tuple(self.info.classes)), []
        stored = [
            (spec, self.read_table(spec.statistics_table)) for spec in self.info.evaluators if spec.statistics_table
        ]
        for system in stored[0][1]["system"].unique():
            statistics = [parse_statistics_table(rows[rows["system"] == system], spec, clips) for spec, rows in stored]
            presence = np.asarray(statistics[0].get_variant(CORRECTED)["reference_rows"] > 0)
            for (spec, _), one in zip(stored, statistics, strict=True):
                evaluator = create_evaluator(spec)
                aggregation = create_aggregation(spec, evaluator, clips)
                tables = ResultTableBuilder(evaluator, aggregation, one, [CORRECTED], presence).build({})
                results.append({name: table.assign(system=system) for name, table in tables.items()})
        return {name: pd.concat([tables[name] for tables in results]) for name in _TABLES_WITH_INTERVALS}
