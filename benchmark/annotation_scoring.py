"""Read, align and count tables of frames or events for `score`."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..metrics.analysis.annotations import AnnotationAnalysis
from ..metrics.dcase.convention_check import diagnose_conventions
from ..metrics.dcase.counting import count_annotations
from ..metrics.dcase.editions import Edition
from ..metrics.dcase.scores import Scores
from ..metrics.dcase.sed_eval_adapter import compute_sed_eval_metrics
from ..scenes.common.errors import DataError, InputError
from ..scenes.dcase.clip_selection import find_excluded_clips
from ..scenes.dcase.file_discovery import Source, check_for_unread_files
from ..scenes.dcase.reader import Annotations, align_clips, read_annotations
from ..scenes.dcase.validation import OutOfRangeError

logger = logging.getLogger(__name__)


class TableOptions(NamedTuple):
    """The user's options for `read_annotations`."""

    columns: Sequence[str] | None
    distance_unit: str | None
    ignore_columns: Collection[str]
    vector_scores: bool = False


@dataclass(frozen=True)
class AnnotationScorer:
    """Scores any number of predictions against one reference."""

    edition: Edition
    references: Annotations
    excluded_clips: set[str]
    """The reference's clips outside the selected folds."""

    @classmethod
    def from_reference(
        cls, source: Source, edition: Edition, options: TableOptions, fold: int | Collection[int] | None
    ) -> AnnotationScorer:
        """Read the reference, and keep the clips of `fold`."""
        references = read_annotations(source, edition.format, "reference", **options._asdict())
        excluded_clips = find_excluded_clips(references.names, fold)
        return cls(edition, _remove_clips(references, excluded_clips), excluded_clips)

    def read_predictions(
        self, source: Source, options: TableOptions, missing_is_silence: bool
    ) -> tuple[Annotations, list[str]]:
        """Return the predictions with the reference's clips in its order, and the clips that `source` lacks."""
        try:
            unaligned = self._read_unaligned(source, options)
        except OutOfRangeError as error:
            diagnosis = None
            with suppress(InputError):  # only the first error is reported
                unchecked = self._read_unaligned(source, options, check_ranges=False)
                unchecked = align_clips(self.references, unchecked, missing_is_silence=True)
                diagnosis = diagnose_conventions(self.references, unchecked, self.edition)
            raise DataError(f"{error}\n{diagnosis.message}" if diagnosis else str(error)) from None
        missing_clips = sorted(set(self.references.names) - set(unaligned.names))
        if not unaligned.is_single_clip:
            check_for_unread_files(source, set(missing_clips))
        aligned = align_clips(self.references, unaligned, missing_is_silence=missing_is_silence)
        return aligned, missing_clips if len(unaligned.names) < len(aligned.names) else []

    def compute_scores(
        self,
        predictions: Annotations,
        name: str,
        missing_clips: Sequence[str],
        *,
        check_conventions: bool,
        with_intervals: bool,
        resample_by: str,
        with_sed_eval: bool,
    ) -> Scores:
        """Score the result of `read_predictions`. `name` identifies the predictions in messages."""
        references, edition = self.references, self.edition
        if edition.onscreen:
            _check_onscreen_flags(reference=references, predictions=predictions)
        logger.info("Scoring %d clips by the rules of DCASE %d", len(references.names), edition.year)
        counts = count_annotations(references, predictions, edition)
        diagnosis = diagnose_conventions(references, predictions, edition)
        if check_conventions and diagnosis and diagnosis.is_conclusive:
            raise DataError(
                f"{name}: the convention differs from that of the reference. {diagnosis.message}\n"
                "Convert the predictions, or score them as written with --no-check-conventions."
            )
        has_sed_eval = with_sed_eval and "label" not in predictions.missing_fields
        return Scores(
            counts,
            references.compute_factors(),
            with_intervals=with_intervals,
            diagnosis=diagnosis,
            sed_eval=compute_sed_eval_metrics(references, predictions, edition.format) if has_sed_eval else None,
            missing=missing_clips,
            missing_fields=predictions.missing_fields,
            resample_by=resample_by,
            analysis=AnnotationAnalysis(references, predictions, edition, with_intervals),
        )

    def _read_unaligned(self, source: Source, options: TableOptions, *, check_ranges: bool = True) -> Annotations:
        annotations = read_annotations(
            source,
            self.edition.format,
            "predictions",
            check_ranges=check_ranges,
            allow_missing_fields=True,
            **options._asdict(),
        )
        return _remove_clips(annotations, self.excluded_clips)


def _remove_clips(annotations: Annotations, names: set[str]) -> Annotations:
    return annotations.select_clips(set(annotations.names) - names) if names else annotations


def _check_onscreen_flags(**annotations_by_role: Annotations) -> None:
    for role, annotations in annotations_by_role.items():
        flags = annotations.rows.onscreen
        if flags is not None and np.isnan(flags).any():
            clip = annotations.names[annotations.rows.clip[np.isnan(flags).argmax()]]
            raise DataError(f"{role} of {clip}: no onscreen column, which the option --onscreen requires")
