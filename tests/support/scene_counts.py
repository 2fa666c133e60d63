"""Evaluation sets of static scenes for tests, and the paper's means in plain pandas as their oracle."""

import numpy as np
import pandas as pd

from seldbench.metrics.blockwise.counts import COUNT_NAMES
from seldbench.metrics.evaluation_set import EvaluationSet
from seldbench.scenes.metadata import create_scene_metadata


def create_scene_set(scenes, files, classes):
    """`scenes` has the columns of a catalogue table, and `files` maps each file to its class."""
    catalogue = pd.DataFrame({"weight": 1.0, "n_sources": 2, "mode": "bisecting"} | dict(scenes))
    table = pd.DataFrame({"file": list(files), "file_class": list(files.values()), "recording": list(files)})
    return EvaluationSet(create_scene_metadata(catalogue, table.assign(fold=1, seconds=1.0)), tuple(classes))


def create_statistics(evaluation_set, counts_by_cell):
    """Return blockwise statistics that are 0 except for `counts_by_cell[clip id, class]`."""
    clip_ids, classes = evaluation_set.metadata["clip"].tolist(), evaluation_set.classes
    statistics = {name: np.zeros((len(clip_ids), len(classes))) for name in COUNT_NAMES}
    for (clip_id, label), counts in counts_by_cell.items():
        for name, count in counts.items():
            statistics[name][clip_ids.index(clip_id), classes.index(label)] = count
    return statistics


def compute_plain_scene_values(counts):
    """Return scenes x metrics from one row per scene, file and label. A file may occur several times."""

    def divide(numerator, denominator):
        return counts[numerator] / counts[denominator].where(counts[denominator] > 0)

    cells = counts[["scene", "label", "file_class"]].assign(
        sens_sw=divide("right_hits", "present"),
        spec_pp=1 - divide("pp_alarms", "pp"),
        spec_npp=1 - divide("npp_alarms", "npp"),
        dr_tw=divide("detected", "present"),
        spec_tw=1 - divide("absent_alarms", "absent"),
        nep=divide("excess", "detected"),
        azm_err=divide("azimuth_error", "detected"),
        sole_hits=counts["sole_hits"].where(counts["detected"] > 0),
        detected=counts["detected"].where(counts["detected"] > 0),
    )
    means = cells.groupby(["scene", "label", "file_class"]).mean().groupby(["scene", "label"]).mean()
    means = means.groupby("scene").mean()
    means["spec_sw"] = ((means["spec_pp"] + means["spec_npp"]) / 2).fillna(means["spec_npp"])
    means["bac_sw"] = (means["sens_sw"] + means["spec_sw"]) / 2
    means["bac_tw"] = (means["dr_tw"] + means["spec_tw"]) / 2
    means["bapr"] = means.pop("sole_hits") / means.pop("detected")
    return means


def compute_plain_weighted_mean(values, weights):
    return values.mul(weights, axis="index").sum() / values.notna().mul(weights, axis="index").sum()


def compute_plain_headline(values, scenes):
    """Reduce scenes x metrics by the paper's two rules. `scenes` is indexed by scene."""
    headline = compute_plain_weighted_mean(values, scenes["weight"])
    stream_wise = values.filter(regex="_(sw|pp|npp)$")
    headline[stream_wise.columns] = stream_wise.groupby(scenes["n_sources"]).mean().mean()
    return headline
