"""Compute metrics from summed counts. Every function accepts leading axes, so resamples are reduced in one call."""

import numpy as np

from ...scenes.common.types import Array
from ..base import CORRECTED, MetricValues, Statistics, compute_nanmean, compute_ratio
from .editions import Edition, OfficialBehavior

_CLASS_AGNOSTIC_METRICS = ("er", "de", "fr")


def rates(sums: Statistics, edition: Edition, column: str = CORRECTED) -> MetricValues:
    """Reduce `sums` shaped (..., classes) to the metrics of `edition`, shaped (...). NaN means nothing to count.

    `column` is the variant of the counts: "official" or "corrected".
    """
    pooled_sums = {name: array.sum(axis=-1, keepdims=True) for name, array in sums.items()}
    unaveraged = _compute_rates(sums if edition.average == "macro" else pooled_sums, edition, column)
    values = {name: compute_nanmean(array) for name, array in unaveraged.items()}
    # MF and SA are always pooled over classes, as in their paper.
    values |= {name: array[..., 0] for name, array in _compute_mf_and_sa(pooled_sums).items()}
    if edition.hit_unit != "frame":
        values["seld"] = _compute_seld_error(values)
    return {name: values[name] for name in edition.metrics}


def compute_class_rates(sums: Statistics, edition: Edition, variant: str = CORRECTED) -> MetricValues:
    """Return the metrics that are defined per class, with the shape of `sums`: (..., classes)."""
    values = _compute_rates(sums, edition, variant) | _compute_mf_and_sa(sums)
    if edition.hit_unit == "segment":
        values["seld"] = _compute_seld_error(values)
    return {name: values[name] for name in edition.metrics if name in values and name not in _CLASS_AGNOSTIC_METRICS}


def compute_f_fraction(sums: Statistics, edition: Edition) -> tuple[Array, Array]:
    """Return the numerator and the denominator of the location-dependent F, with the shape of `sums`."""
    hits = sums["hits"]
    if edition.mislocated_is_miss:
        return 2 * hits, sums["references"] + sums["predictions"]
    errors = edition.mislocated_weight * (sums["pairs"] - hits) + (sums["false_alarms"] + sums["misses"]) / 2
    return hits, hits + errors


def _compute_rates(sums: Statistics, edition: Edition, variant: str) -> MetricValues:
    behavior = edition.get_behavior(variant)
    if edition.hit_unit == "activity":
        return _compute_activity_rates(sums, behavior)

    divide = _compute_official_ratio if behavior.is_official else compute_ratio
    hits, pairs, misses, references = sums["hits"], sums["pairs"], sums["misses"], sums["references"]
    source_count = references + sums["predictions"]
    values = {
        "f": divide(*compute_f_fraction(sums, edition)),
        "lr": divide(2 * pairs, source_count) if behavior.recall_is_f_score else divide(pairs, pairs + misses),
    }
    if edition.mislocated_is_miss:
        values |= {"precision": divide(hits, sums["predictions"]), "recall": divide(hits, references)}
    else:  # F is their harmonic mean, so a mislocated source of the weight 0.5 is no miss
        mislocated_misses = (2 * edition.mislocated_weight - 1) * (pairs - hits)
        values["precision"] = divide(hits, pairs + sums["false_alarms"])
        values["recall"] = divide(hits, hits + mislocated_misses + misses)
    if "er" in edition.metrics:
        values["er"] = divide(_sum_edits(sums), references.sum(axis=-1, keepdims=True))
    angle = compute_ratio(sums["angle"], pairs)
    if edition.hit_unit == "segment":
        # An active class that is never matched has an error of 180°. The scripts apply that to an inactive class too.
        return values | {"le": np.where((pairs == 0) & (behavior.is_official | (references > 0)), 180, angle)}

    # Counts that earlier releases stored have no zero_distance_pairs.
    distance_pairs = pairs if behavior.is_official else pairs - sums.get("zero_distance_pairs", 0)
    values |= {
        "doae": angle,
        "diste": compute_ratio(sums["distance"], distance_pairs),
        "rde": compute_ratio(sums["relative_distance"], distance_pairs),
    }
    if "osa" in edition.metrics:
        values["osa"] = compute_ratio(sums["onscreen_correct"], sums["onscreen_pairs"])
    if "seld" in edition.metrics:
        values["seld"] = compute_nanmean(np.stack([1 - values["f"], angle / 180, values["rde"]], axis=-1))
    return values


def _compute_activity_rates(sums: Statistics, behavior: OfficialBehavior) -> MetricValues:
    divide = _compute_official_ratio if behavior.is_official else compute_ratio
    angle_count = sums["blind_predictions" if behavior.divides_angle_by_predictions else "blind_pairs"]
    return {
        "er": compute_ratio(_sum_edits(sums), sums["references"].sum(axis=-1, keepdims=True)),
        "f": divide(2 * sums["hits"], sums["references"] + sums["predictions"]),
        "precision": divide(sums["hits"], sums["predictions"]),
        "recall": divide(sums["hits"], sums["references"]),
        "de": compute_ratio(sums["blind_angle"], angle_count),
        "fr": compute_ratio(sums["equal_frames"], sums["frames"]),
    }


def _sum_edits(sums: Statistics) -> Array:
    edit_count: Array = sums["substitutions"] + sums["deletions"] + sums["insertions"]
    return edit_count


def _compute_mf_and_sa(sums: Statistics) -> MetricValues:
    return {
        "mf": compute_ratio(2 * sums["close_rows"], sums["reference_rows"] + sums["predicted_rows"]),
        "sa": compute_ratio(sums["same_class_close"], sums["same_class_rows"]),
    }


def _compute_seld_error(values: MetricValues) -> Array:
    angle, recall = (values["de"], values["fr"]) if "de" in values else (values["le"], values["lr"])
    seld_error: Array = (values["er"] + (1 - values["f"]) + angle / 180 + (1 - recall)) / 4
    return seld_error


def _compute_official_ratio(numerator: Array, denominator: Array) -> Array:
    """Divide as the scripts do. They add machine epsilon to the denominator, which matters only where that is 0."""
    quotient: Array = numerator / np.maximum(denominator, np.finfo(float).eps)
    return quotient
