"""The specs of the DCASE metrics, and of sed_eval's. Which fields a metric requires depends on the edition."""

from dataclasses import replace

from ..base import MetricSpec, create_angle_spec, create_rate_spec
from .editions import Edition

_LOCATED = ("label", "azimuth")
_RANGED = (*_LOCATED, "distance")


def create_metric_specs(edition: Edition) -> tuple[MetricSpec, ...]:
    """Return the specs of `edition.metrics`, in that order."""
    located = _RANGED if edition.format.distance_unit else _LOCATED
    hit = ("label",) if edition.hit_unit == "activity" else (*located, *["onscreen"] * edition.onscreen)
    threshold = edition.threshold_degrees
    specs = (
        MetricSpec(
            "er",
            "ER",
            "Error rate: substitutions, deletions and insertions per reference event.",
            higher_is_better=False,
            required_fields=hit,
            is_plotted=True,
        ),
        create_rate_spec(
            "f",
            "F",
            f"F-score of detection. From 2020 a hit must also lie within {threshold:g}° of its reference.",
            hit,
            is_plotted=True,
        ),
        create_angle_spec(
            "de", "DE", "DOA error of 2019: the angle between matched directions, whatever their class.", ("azimuth",)
        ),
        create_rate_spec("fr", "FR", "Frame recall: share of frames with the right number of events.", is_plotted=True),
        create_angle_spec(
            "le", "LE", "Localization error: the mean angle between matched events of one class.", _LOCATED
        ),
        create_rate_spec(
            "lr",
            "LR",
            "Localization recall: share of reference events matched by one of their class.",
            _LOCATED,
            is_plotted=True,
        ),
        create_angle_spec(
            "doae", "DOAE", "DOA error: the mean angle between matched events of one class, by frame.", _LOCATED
        ),
        MetricSpec(
            "diste",
            "DistE",
            "Mean distance error of matched events: metres in 2024, centimetres in 2025.",
            higher_is_better=False,
            tolerance=None,  # its unit depends on the edition, and RDE covers it
            required_fields=_RANGED,
        ),
        MetricSpec(
            "rde",
            "RDE",
            "Relative distance error of matched events.",
            higher_is_better=False,
            required_fields=_RANGED,
            is_plotted=True,
        ),
        create_rate_spec(
            "osa", "OSA", "Share of matched events whose onscreen flag is right.", (*_LOCATED, "onscreen")
        ),
        MetricSpec(
            "seld",
            "SELD",
            "The edition's combined error, which the baselines use for early stopping.",
            higher_is_better=False,
            required_fields=located,
        ),
        create_rate_spec(
            "mf",
            "MF",
            "Matching F-score: a frame's event is a hit with the right class within 10°.",
            _LOCATED,
            is_plotted=True,
        ),
        create_rate_spec(
            "sa",
            "SA",
            "Same-class accuracy: share of hits among events that overlap one of their class.",
            _LOCATED,
            is_plotted=True,
        ),
        # F covers these two in the default gate: a system may trade one for the other.
        replace(
            create_rate_spec("precision", "Precision", "Share of predictions that are hits, as F counts them.", hit),
            tolerance=None,
        ),
        replace(
            create_rate_spec("recall", "Recall", "Share of references that are hit, as F counts them.", hit),
            tolerance=None,
        ),
    )
    by_name = {spec.name: spec for spec in specs}
    by_name["f"] = replace(by_name["f"], is_primary=True)
    by_name["mf"] = replace(by_name["mf"], is_always_pooled=True)
    by_name["sa"] = replace(by_name["sa"], is_always_pooled=True, has_fixed_support=True)
    return tuple(by_name[name] for name in edition.metrics)


def get_ranking_metrics(edition: Edition) -> tuple[str, ...]:
    """Return the metrics by whose summed ranks that year's challenge ordered its systems."""
    if edition.hit_unit != "frame":
        return edition.metrics[:4]
    return ("f",) if edition.format.is_stereo else ("f", "doae", "rde")


_SED_EVAL_MATCHING = {"segment": "in 1 s segments", "event": "by event, with a collar of 200 ms or half the length"}
_SED_EVAL_RATES = {
    "er": ("ER", "Substitutions, deletions and insertions per reference"),
    "f": ("F", "F-score of detection"),
    "precision": ("precision", "Share of predictions that are right"),
    "recall": ("recall", "Share of references that are found"),
}
SED_EVAL_METRICS = tuple(
    MetricSpec(
        f"{unit}_{rate}",
        f"{unit.capitalize()} {title}",
        f"{definition}, {matching}.",
        higher_is_better=rate != "er",
        maximum=None if rate == "er" else 1,
        tolerance=None,  # only `score --sed-eval` computes them, so a run may lack them
    )
    for unit, matching in _SED_EVAL_MATCHING.items()
    for rate, (title, definition) in _SED_EVAL_RATES.items()
)
