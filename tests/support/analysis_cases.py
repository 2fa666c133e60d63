"""Small inputs for the analysis."""

import numpy as np

from seldbench.metrics.analysis.evaluator import count_stored_clips
from seldbench.metrics.analysis.results import Analysis
from seldbench.metrics.dcase.counts import total
from seldbench.metrics.dcase.editions import get_edition
from seldbench.metrics.dcase.evaluator import DcaseEvaluator
from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth
from seldbench.scenes.references import Reference

CLASSES = ("dog", "baby", "bell")
SILENCE = EventTable.from_columns((), (), ())


def create_edition(year=2024, **options):
    return get_edition(year, **options).with_classes(CLASSES)


def create_references(tables):
    return [Reference(AnnotatedTruth(CLASSES, events, 20), 0) for events in tables]


def analyze_clips(references, predictions, edition=None, candidates=None, ignored_fields=()):
    """Return the analysis of clips of 20 s, given one `EventTable` for each."""
    edition, candidates = edition or create_edition(), candidates or [SILENCE] * len(references)
    counts = count_stored_clips(create_references(references), predictions, candidates, edition, ignored_fields)
    return Analysis(counts, edition, ignored_fields)


def sum_dcase_counts(references, predictions, edition):
    statistics = DcaseEvaluator(edition).compute_statistics(create_references(references), predictions)
    return total(statistics.get_variant("corrected"))


def compute_dcase_values(references, predictions, edition):
    return DcaseEvaluator(edition).compute_metrics(sum_dcase_counts(references, predictions, edition), "corrected")


def create_event(onset=1, offset=3, label=0, azimuth=40, elevation=0, distance=2, onscreen=1, score=1):
    return EventTable.from_columns([onset], [offset], label, azimuth, elevation, distance, onscreen, score)


def join_events(*tables):
    return EventTable.concatenate(tables)


def create_random_clips(seed, clip_count=4, event_count=14, step=0.1):
    """Return crowded references, and predictions that jitter them in time, direction and class. Scores have ties."""
    random, references, predictions = np.random.default_rng(seed), [], []
    for _ in range(clip_count):
        onset = random.integers(0, 40, event_count) * step
        offset = onset + random.integers(4, 20, event_count) * step
        label, angles = random.integers(3, size=event_count), random.uniform(-1, 1, (2, event_count)) * [[70], [20]]
        references.append(EventTable.from_columns(onset, offset, label, *angles, 2, 1))
        rows = random.integers(event_count, size=event_count)
        shifts = random.integers(-1, 2, (2, event_count)) * step
        predictions.append(
            EventTable.from_columns(
                (onset[rows] + shifts[0]).clip(0),
                offset[rows] + shifts[1],
                np.where(random.random(event_count) < 0.2, random.integers(3, size=event_count), label[rows]),
                *angles[:, rows] + random.normal(0, 14, (2, event_count)),
                2,
                1,
                random.integers(1, 12, event_count) / 12,
            )
        )
    return references, predictions
