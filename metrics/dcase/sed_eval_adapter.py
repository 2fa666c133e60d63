"""Segment-based and event-based detection metrics, computed by sed_eval (Mesaros, Heittola and Virtanen, 2016)."""

import sys
import warnings
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np

from ...scenes.dcase.formats import AnnotationFormat
from ...scenes.dcase.reader import Annotations


def import_sed_eval() -> Any:
    """Import sed_eval, also where setuptools no longer has `pkg_resources`.

    Its dependency dcase_util imports that module, but uses it only to check its installation and find example audio.
    """
    needs_stub = "pkg_resources" not in sys.modules and find_spec("pkg_resources") is None
    if needs_stub:
        sys.modules["pkg_resources"] = ModuleType("pkg_resources")
    try:
        with warnings.catch_warnings(action="ignore"):  # where the module exists, it emits a deprecation warning
            return import_module("sed_eval")
    finally:
        if needs_stub:
            del sys.modules["pkg_resources"]


def compute_sed_eval_metrics(
    reference: Annotations, predictions: Annotations, annotation_format: AnnotationFormat
) -> dict[str, float]:
    """Return micro averages over 1 s segments, and over events with a collar of 200 ms or half the length."""
    sound_event = import_sed_eval().sound_event
    evaluators = {
        "segment": sound_event.SegmentBasedMetrics(list(annotation_format.classes), time_resolution=1.0),
        "event": sound_event.EventBasedMetrics(list(annotation_format.classes), t_collar=0.2, percentage_of_length=0.5),
    }
    clips = zip(
        _iter_event_lists(reference, annotation_format), _iter_event_lists(predictions, annotation_format), strict=True
    )
    for reference_events, predicted_events in clips:
        for evaluator in evaluators.values():
            evaluator.evaluate(reference_events, predicted_events)
    metrics: dict[str, float] = {}
    for prefix, evaluator in evaluators.items():
        f_results, error_results = evaluator.overall_f_measure(), evaluator.overall_error_rate()
        values = {
            "er": error_results["error_rate"],
            "f": f_results["f_measure"],
            "precision": f_results["precision"],
            "recall": f_results["recall"],
        }
        # sed_eval divides ER by machine epsilon for a silent reference, and gives no F if either side is silent.
        reference_count, predicted_count = evaluator.overall["Nref"], evaluator.overall["Nsys"]
        if not reference_count:
            values |= {"er": np.nan, "recall": np.nan}
        if not predicted_count:
            values["precision"] = np.nan
        if not (reference_count and predicted_count):
            values["f"] = 0 if reference_count or predicted_count else np.nan
        metrics |= {f"{prefix}_{name}": float(value) for name, value in values.items()}
    return metrics


def _iter_event_lists(annotations: Annotations, annotation_format: AnnotationFormat) -> Iterator[list[dict[str, Any]]]:
    events = annotations.compute_detection_events(annotation_format)
    records = [
        {"event_label": annotation_format.classes[label], "onset": onset, "offset": offset}
        for label, onset, offset in zip(events.label, events.onset.tolist(), events.offset.tolist(), strict=True)
    ]
    for start, stop in pairwise(np.searchsorted(events.clip, np.arange(len(annotations.names) + 1))):
        yield records[start:stop]
