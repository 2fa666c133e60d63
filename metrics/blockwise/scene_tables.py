"""Placement likelihood and class confusions on static scenes."""

import numpy as np
import pandas as pd

from ..base import Statistics
from ..evaluation_set import EvaluationSet
from ..uncertainty.units import sum_by_group


def compute_scene_placement(placements: pd.DataFrame) -> pd.DataFrame:
    """Return rows of `scene`, `azimuth`, `distance` and `value`: how often a stream there is positive.

    `placements` has the columns of a run's `placements/N`. Both counts get the nested mean, and the division is last.
    """
    means = placements.groupby(["scene", "azimuth", "distance", "label", "file_class"])[["fired", "streams"]].mean()
    for keys in (["scene", "azimuth", "distance", "label"], ["scene", "azimuth", "distance"]):
        means = means.groupby(keys).mean()
    return (means["fired"] / means["streams"]).rename("value").reset_index()


def compute_placement_curves(placement: pd.DataFrame, evaluation_set: EvaluationSet) -> pd.DataFrame:
    """Return rows of `factor`, `level`, `distance` and `value`: the weighted mean of `placement` in each slice.

    Scenes whose sources all have one azimuth have no `mode`, and are excluded.
    """
    scenes = evaluation_set.scenes
    scene_indices = pd.Index(scenes["scene"]).get_indexer(placement["scene"])
    distances, distance_indices = np.unique(placement["distance"], return_inverse=True)
    scene_weights = scenes["weight"].to_numpy() * scenes["mode"].notna().to_numpy()
    rows = []
    for one in evaluation_set.slices:
        weights = (scene_weights * one.scene_mask)[scene_indices]
        totals = np.bincount(distance_indices, weights * placement["value"].to_numpy())
        weight_sums = np.bincount(distance_indices, weights)
        rows += [(one.factor, one.level, distances[i], totals[i] / weight_sums[i]) for i in np.flatnonzero(weight_sums)]
    return pd.DataFrame(rows, columns=["factor", "level", "distance", "value"])


def compute_target_confusions(counts: Statistics, evaluation_set: EvaluationSet) -> pd.DataFrame:
    """Return rows of `file_class`, `label` and `value`: how often a class is reported for targets of a file class.

    Where the two are equal, that is the share of the blocks with the class; otherwise, of the blocks without it.
    """
    file_class_indices, file_classes = pd.factorize(evaluation_set.metadata["file_class"], sort=True)
    totals = sum_by_group(counts, file_class_indices)
    is_diagonal = np.array(file_classes, object)[:, None] == np.array(evaluation_set.classes, object)
    with np.errstate(invalid="ignore"):
        shares = np.where(
            is_diagonal, totals["detected"] / totals["present"], totals["absent_alarms"] / totals["absent"]
        )
    index = pd.MultiIndex.from_product([file_classes, evaluation_set.classes], names=["file_class", "label"])
    return index.to_frame(index=False).assign(value=shares.ravel())
