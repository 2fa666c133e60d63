"""The evaluators of the blockwise metrics. They count alike, and differ in their further tables."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...scenes.events import EventTable
from ..base import CORRECTED, ClipStatistics, MetricValues, Statistics, compute_nanmean
from ..evaluation_set import ALL, EvaluationSet
from .counts import COUNT_NAMES, PLACEMENT_COLUMNS
from .rates import METRICS, compute_cell_values, compute_derived_metrics
from .scene_tables import compute_placement_curves, compute_scene_placement, compute_target_confusions

if TYPE_CHECKING:
    from ...scenes.references import Reference


class BlockwiseEvaluator:
    """For clips in which each event is the target of its class. Its metrics are means over classes."""

    metrics = METRICS
    pools_classes = False

    def compute_statistics(self, references: Sequence[Reference], predictions: Sequence[EventTable]) -> ClipStatistics:
        """See `Evaluator.compute_statistics`. The details are the rows of placement counts."""
        from .counting import count_block_decisions  # imports numba

        clips = [
            count_block_decisions(reference.truth, events, reference.oracle_streams)
            for reference, events in zip(references, predictions, strict=True)
        ]
        counts = np.array([clip.counts for clip in clips])
        statistics = {
            name: counts[..., index].astype(float if name == "azimuth_error" else np.int32)
            for index, name in enumerate(COUNT_NAMES)
        }
        details = dict(zip(PLACEMENT_COLUMNS, np.concatenate([clip.placements for clip in clips]).T, strict=True))
        details["clip"] = np.arange(len(clips)).repeat([len(clip.placements) for clip in clips])
        return ClipStatistics({CORRECTED: statistics}, details)

    def compute_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_metrics`."""
        cells = compute_cell_values(totals)
        return compute_derived_metrics({name: compute_nanmean(values) for name, values in cells.items()})

    def compute_class_metrics(self, totals: Statistics, variant: str) -> MetricValues:
        """See `Evaluator.compute_class_metrics`."""
        return compute_derived_metrics(compute_cell_values(totals))

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> dict[str, pd.DataFrame]:
        """Return `curves`: the placement likelihood against the angle from the target, pooled over all clips."""
        totals = pd.DataFrame(statistics.details).groupby("distance")[["fired", "streams"]].sum()
        values = (totals["fired"] / totals["streams"]).to_numpy()
        curve = pd.DataFrame({"factor": ALL, "level": ALL, "distance": totals.index, "value": values})
        return {"curves": curve if _has_placement(missing_fields) else curve[:0]}


class SceneBlockwiseEvaluator(BlockwiseEvaluator):
    """For static scenes, with one clip per scene and target file. It is used with `NestedMeanAggregation`."""

    def create_tables(
        self, statistics: ClipStatistics, evaluation_set: EvaluationSet, missing_fields: Collection[str]
    ) -> dict[str, pd.DataFrame]:
        """Return the placement counts, the placement likelihood by scene and by slice, and the class confusions."""
        rows = pd.DataFrame(statistics.details).sort_values(["clip", "label", "azimuth", "distance"], ignore_index=True)
        keys = evaluation_set.clip_keys.astype({"file": "category", "file_class": "category"})
        placements = keys.iloc[rows.pop("clip")].reset_index(drop=True).join(rows)
        placements["label"] = pd.Categorical.from_codes(rows["label"], list(evaluation_set.classes))
        placement = compute_scene_placement(placements if _has_placement(missing_fields) else placements[:0])
        confusions = compute_target_confusions(statistics.by_variant[CORRECTED], evaluation_set)
        return {
            "placements/{system}": placements,
            "placement": placement,
            "curves": compute_placement_curves(placement, evaluation_set),
            "confusions": confusions[:0] if "label" in missing_fields else confusions,
        }


def _has_placement(missing_fields: Collection[str]) -> bool:
    return "label" not in missing_fields and "azimuth" not in missing_fields
