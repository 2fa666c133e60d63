"""Count the analysis from the references and predictions that a run stores."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ...scenes.dcase.frames import FrameTable
from ...scenes.events import EventTable
from ...scenes.references import Reference
from ..dcase.editions import Edition
from ..dcase.evaluator import collect_reference_frames
from ..dcase.matching import pack_class_keys
from .batch import convert_to_metres, create_interval_batch, expand_events, iter_frame_batches
from .counting import AnalysisCounts, count_batch
from .search import RowIndex


def count_stored_clips(
    references: Sequence[Reference],
    predictions: Sequence[EventTable],
    candidates: Sequence[EventTable],
    edition: Edition,
    ignored_fields: Collection[str],
) -> AnalysisCounts:
    """Count a batch of clips. Item `i` of each sequence belongs to clip `i`."""
    reference_events = [reference.events for reference in references]
    if references[0].frames is None and edition.hit_unit == "activity":  # frames of 20 ms would be slow
        durations = [reference.truth.duration for reference in references]
        tables = reference_events, predictions, candidates
        return count_batch(create_interval_batch(tables, durations, edition, ignored_fields))
    if references[0].frames is None:
        reference_rows = expand_events(reference_events, edition)
    else:
        reference_rows = convert_to_metres(collect_reference_frames(references, edition), edition)
        if reference_rows.distance is None or "distance" in ignored_fields:
            reference_rows = _attach_event_distances(reference_rows, reference_events, edition)
    rows = reference_rows, expand_events(predictions, edition), expand_events(candidates, edition)
    batches = iter_frame_batches(rows, len(references), edition, ignored_fields)
    return AnalysisCounts.concatenate([count_batch(batch) for batch in batches])


def _attach_event_distances(rows: FrameTable, events: Sequence[EventTable], edition: Edition) -> FrameTable:
    """Give annotated `rows` the distances of their events, which an edition without distances drops."""
    if all(np.isnan(table.distance).all() for table in events):
        return replace(rows, distance=None)
    event_rows, class_count = expand_events(events, edition), len(edition.format.classes)
    event_keys, keys = (pack_class_keys(one, class_count) for one in (event_rows, rows))
    nearest, _ = RowIndex(event_keys).find_nearest(
        keys, lambda found, queries: edition.angle_function(event_rows, rows, found, queries)
    )
    assert event_rows.distance is not None
    return replace(rows, distance=np.append(event_rows.distance, np.nan)[nearest])  # NOT_FOUND selects the NaN
