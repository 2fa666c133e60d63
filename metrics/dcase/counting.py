"""Count the hits and errors of many clips, in batches and within the size limits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...scenes.common.errors import DataError
from ...scenes.dcase import limits
from ...scenes.dcase.frames import FrameTable, find_run_starts
from ...scenes.dcase.reader import Annotations
from ..base import CORRECTED, OFFICIAL, Statistics
from .batch_counter import BatchCounter
from .counts import Counts
from .editions import VARIANTS, Edition

_BATCH_ROW_COUNT = 60_000
"""Batches of about this many rows fit the processor's cache and bound the memory."""


def count_annotations(reference: Annotations, predictions: Annotations, edition: Edition) -> Counts:
    """Count both variants. `predictions` must have the clips of `reference`, in the same order."""
    if reference.names != predictions.names:
        raise ValueError("predictions.names must equal reference.names; call align_clips first")
    by_variant = count_frame_tables(reference.rows, predictions.rows, len(reference.names), edition, reference.names)
    return Counts(edition, reference.names, by_variant[OFFICIAL], by_variant[CORRECTED])


def count_frame_tables(
    reference: FrameTable, predictions: FrameTable, clip_count: int, edition: Edition, clip_names: Sequence[str] = ()
) -> dict[str, Statistics]:
    """Return the counts of each variant, shaped (clips, classes), for tables that are sorted by clip.

    `clip_names` appear only in error messages.
    """
    _check_limits(reference, predictions, clip_count, len(edition.format.classes), clip_names)
    batches: dict[str, list[Statistics]] = {variant: [] for variant in VARIANTS}
    for tables, batch_clip_count in iter_batches([reference, replace(predictions, score=None)], clip_count):
        for variant in VARIANTS:
            counter = BatchCounter(tables[0], tables[1], batch_clip_count, edition, edition.get_behavior(variant))
            batches[variant].append(counter.count())
    return {
        variant: {name: np.concatenate([counts[name] for counts in batch_counts]) for name in batch_counts[0]}
        for variant, batch_counts in batches.items()
    }


def _check_limits(
    reference: FrameTable, predictions: FrameTable, clip_count: int, class_count: int, clip_names: Sequence[str]
) -> None:
    """Check each clip's size. A clip is counted in one batch, so its rows bound the memory and its pairs the time."""
    if clip_count * class_count > limits.MAX_CLIPS_TIMES_CLASSES:
        raise DataError(
            f"{clip_count:,} clips times {class_count:,} classes exceed the limit of "
            f"{limits.MAX_CLIPS_TIMES_CLASSES:,}; score the clips in parts"
        )
    tables = (reference, predictions)
    bounds = np.array([np.searchsorted(rows.clip, np.arange(clip_count + 1)) for rows in tables])
    row_counts = np.diff(bounds).max(axis=0)
    max_unchecked_rows = min(limits.MAX_ROWS_PER_CLIP, limits.MAX_PAIRS_PER_CLIP // limits.MAX_ROWS_PER_FRAME)
    for clip in np.flatnonzero(row_counts > max_unchecked_rows).tolist():
        reference_counts, predicted_counts = (
            np.bincount(rows.frame[starts[clip] : starts[clip + 1]])
            for rows, starts in zip(tables, bounds, strict=True)
        )
        pair_count = reference_counts[: len(predicted_counts)] @ predicted_counts[: len(reference_counts)]
        for size, limit, quantity in (
            (row_counts[clip], limits.MAX_ROWS_PER_CLIP, "rows"),
            (pair_count, limits.MAX_PAIRS_PER_CLIP, "pairs of a reference and a prediction in the same frame"),
        ):
            if size > limit:
                subject = f"clip '{clip_names[clip]}'" if clip_names else "a clip"
                raise DataError(
                    f"{subject}: {size:,} {quantity} exceed the limit of {limit:,} for one clip; "
                    "split it into shorter clips"
                )


def iter_batches(tables: Sequence[FrameTable], clip_count: int) -> Iterator[tuple[list[FrameTable], int]]:
    """Yield the rows of each of `tables`, and the clip count, for consecutive clips. Clip indices start at 0."""
    bounds = np.array([np.searchsorted(rows.clip, np.arange(clip_count + 1)) for rows in tables])
    preceding_row_counts = bounds.sum(axis=0)[:-1]
    for start, stop in pairwise([*find_run_starts(preceding_row_counts // _BATCH_ROW_COUNT).tolist(), clip_count]):
        batches = (rows[starts[start] : starts[stop]] for rows, starts in zip(tables, bounds, strict=True))
        yield [replace(rows, clip=rows.clip - start) for rows in batches], stop - start
