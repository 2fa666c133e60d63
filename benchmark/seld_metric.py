"""The DCASE metrics as an accumulator for validation loops."""

from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..metrics.base import CORRECTED, OFFICIAL
from ..metrics.dcase.counting import count_frame_tables
from ..metrics.dcase.counts import Counts
from ..metrics.dcase.editions import THRESHOLD_DEGREES, VARIANTS, get_edition
from ..metrics.dcase.scores import Scores
from ..scenes.common.errors import ConfigError, DataError
from ..scenes.common.types import Floats, Ints
from ..scenes.dcase.classes import ClassSource, parse_classes
from ..scenes.dcase.event_conversion import convert_events_to_frames
from ..scenes.dcase.frames import FrameTable
from ..scenes.dcase.reader import Annotations
from ..systems.accdoa_layout import convert_to_numpy, get_value_names
from ..systems.accdoa_sources import (
    DEFAULT_MERGE_DEGREES,
    DEFAULT_THRESHOLD,
    validate_decoding_parameters,
    validate_frame_rate,
)
from .batch_reading import BatchReader, pair_clips, parse_lengths

if TYPE_CHECKING:
    from .torchmetrics_adapter import TorchSeldMetric

_OPTIONAL_FIELDS = ("label", "azimuth", "distance")
_HEADER_SIZE = 1 + len(_OPTIONAL_FIELDS)
"""`counts` starts with the number of clips, and the number whose predictions omit each of `_OPTIONAL_FIELDS`."""
_MAX_PENDING_SIZE = 40_000
"""Small batches are counted together, up to this `_Batch.size`, since each count has a fixed cost of many rows."""
_CLIP_SIZE = 100


class _Batch(NamedTuple):
    """The validated rows of one `update`."""

    names: tuple[str, ...]
    reference: FrameTable
    predictions: FrameTable
    missing_fields: frozenset[str]

    @property
    def size(self) -> int:
        """Its memory use, in rows."""
        return len(self.reference) + len(self.predictions) + _CLIP_SIZE * len(self.names)


class SeldMetric:
    """Accumulates the metrics of a DCASE edition over batches of whole clips. Its values equal those of `score`.

    For example:

        metric = SeldMetric(edition=2024, classes=["dog", "baby"])
        for features, references in loader:
            metric.update(model(features), references)
        metric.compute()  # {"f": ..., "doae": ..., "official": {"f": ..., "doae": ...}}
    """

    def __init__(
        self,
        edition: int,
        classes: ClassSource | None = None,
        *,
        average: str | None = None,
        onscreen: bool = False,
        threshold_degrees: float = THRESHOLD_DEGREES,
        distance_unit: str | None = None,
        reference_distance_unit: str | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        merge_degrees: float = DEFAULT_MERGE_DEGREES,
        components: str | None = None,
        frame_rate: float | None = None,
    ) -> None:
        """Select the rules, as in `score`, and the decoding of ACCDOA arrays, as in `accdoa.decode`.

        Args:
            edition: The year of the rules, 2019 to 2025.
            classes: The class names in index order, a file of them, or their number. By default, the edition's.
            average: "micro" or "macro". The default is the edition's own.
            onscreen: In 2025, whether a hit also needs the right onscreen flag.
            threshold_degrees: The largest angular error of a hit.
            distance_unit: "m" or "cm", for predicted tables whose heading states none. Arrays are always in meters.
            reference_distance_unit: The same for reference tables.
            threshold: A predicted vector is active if its norm exceeds this value.
            merge_degrees: Predicted tracks of one class at a smaller angular distance are merged. 0 merges none.
            components: The meaning of an array's values. By default, three are "xyz" and four are "xyz+distance". In
                2025 the default is "xy+distance" or, with `onscreen`, "xy+distance+onscreen".
            frame_rate: The frames per second of arrays. By default the edition's: 50 in 2019, and later 10. At another
                rate, each frame of the edition takes the array's frame at its center.
        """
        rules = get_edition(edition, average=average, onscreen=onscreen, threshold_degrees=threshold_degrees)
        self.edition = rules if classes is None else rules.with_classes(parse_classes(classes))
        annotation_format = self.edition.format
        frame_rate = annotation_format.frame_rate if frame_rate is None else frame_rate
        components = components or ("xy+distance+onscreen" if onscreen else None)
        validate_frame_rate(frame_rate)
        validate_decoding_parameters(threshold, merge_degrees)
        if components:
            get_value_names(components)
        self._prediction_reader = BatchReader(
            "predictions", annotation_format, distance_unit, components, frame_rate, threshold, merge_degrees
        )
        self._reference_reader = replace(
            self._prediction_reader,
            role="reference",
            distance_unit=reference_distance_unit,
            threshold=DEFAULT_THRESHOLD,
            merge_degrees=0,
        )
        no_rows = convert_events_to_frames([], annotation_format)
        statistics = count_frame_tables(no_rows, no_rows, 1, self.edition)
        self._statistic_sizes = {
            (variant, name): array.size for variant in VARIANTS for name, array in statistics[variant].items()
        }
        self.reset()

    def __repr__(self) -> str:
        class_count = len(self.edition.format.classes)
        return f"<SeldMetric: edition {self.edition.year}, {class_count} classes, {self.clip_count:,} clips>"

    @property
    def counts(self) -> Floats:
        """The whole state, as a float64 vector of fixed length. It can be summed over processes, and assigned."""
        if self._pending_batches:
            self.counts = self._counts + self._count_batches(self._pending_batches)
        return self._counts

    @counts.setter
    def counts(self, counts: Any) -> None:
        vector = convert_to_numpy(counts, "counts").astype(np.float64)
        if vector.shape != (size := _HEADER_SIZE + sum(self._statistic_sizes.values()),):
            raise DataError(f"counts must have the shape ({size},); got {vector.shape}")
        self._counts = vector
        self._pending_batches: list[_Batch] = []
        self._pending_size = 0

    @property
    def clip_count(self) -> int:
        """The number of clips since the last `reset`."""
        return int(self.counts[0])

    def reset(self) -> None:
        """Discard all counts."""
        self.counts = np.zeros(_HEADER_SIZE + sum(self._statistic_sizes.values()))

    def update(self, predictions: Any, references: Any, lengths: Any = None) -> None:
        """Add a batch of whole clips. If it is invalid, the state stays unchanged.

        Args:
            predictions: One table per clip, in a list or in a dict by clip name: a DataFrame of events or frames, as
                `score` reads it. Or ACCDOA output, as an array or a tensor of the shape (batch, frames, classes,
                values) or (batch, frames, tracks, classes, values), or flat like that of the DCASE baselines:
                (batch, frames, tracks * values * classes). Or a list or dict of such arrays without the batch axis.
            references: The same, or clips of `load_dataset`. Arrays are as `accdoa.encode` returns them, so their
                tracks are never merged. Two dicts are paired by name, and anything else by position.
            lengths: The number of frames of each clip in padded arrays. Tables are not truncated.

        Raises:
            InputError: With the clip and the cause.
        """
        batches = self._read_batches(predictions, references, lengths)
        size = self._pending_size + sum(batch.size for batch in batches)
        if size > _MAX_PENDING_SIZE:
            self.counts = self._counts + self._count_batches(self._pending_batches + batches)
        else:
            self._pending_batches += deepcopy(batches)  # the rows can be views of the caller's DataFrames
            self._pending_size = size

    def merge(self, *others: SeldMetric) -> Self:
        """Add the counts of `others`, which must have the same settings, and return this metric."""
        for other in others:
            if not isinstance(other, SeldMetric):
                raise ConfigError(f"merge takes SeldMetric objects; got {type(other).__name__}")
            other_settings = other._get_settings()
            for name, value in self._get_settings().items():
                if other_settings[name] != value:
                    raise ConfigError(
                        f"metrics must have the same {name} to be merged; got {value!r} and {other_settings[name]!r}"
                    )
        self.counts = sum((other.counts for other in others), self.counts)
        return self

    def compute(self) -> dict[str, Any]:
        """Return the corrected metrics by name, and under "official" those that the edition's script would give.

        A value is None if there is nothing to count, or if the predictions omit a quantity that it requires.
        """
        values = self.compute_variants(self.counts)
        return {**values[CORRECTED], OFFICIAL: values[OFFICIAL]}

    def to_torchmetrics(self, **options: Any) -> TorchSeldMetric:
        """Return a `torchmetrics.Metric` with these settings and no counts. `options` are those of that base class."""
        try:
            from .torchmetrics_adapter import TorchSeldMetric
        except ModuleNotFoundError as error:
            raise ConfigError(f"to_torchmetrics needs {error.name}: pip install torchmetrics") from None
        return TorchSeldMetric(self, **options)

    def count_batch(self, predictions: Any, references: Any, lengths: Any = None) -> Floats:
        """Return the vector that `update` adds to `counts`."""
        return self._count_batches(self._read_batches(predictions, references, lengths))

    def compute_variants(self, counts: Floats) -> dict[str, dict[str, float | None]]:
        """Return the metrics of a vector like `counts`, by variant and name."""
        header, *arrays = np.split(counts, np.cumsum([_HEADER_SIZE, *self._statistic_sizes.values()])[:-1])
        if not header[0]:
            return {variant: dict.fromkeys(self.edition.metrics) for variant in VARIANTS}
        statistics: dict[str, dict[str, Floats]] = {variant: {} for variant in VARIANTS}
        for (variant, name), array in zip(self._statistic_sizes, arrays, strict=True):
            statistics[variant][name] = array[None]
        missing_fields = frozenset(name for name, count in zip(_OPTIONAL_FIELDS, header[1:], strict=True) if count)
        totals = Counts(self.edition, ("all",), statistics[OFFICIAL], statistics[CORRECTED])
        scores = Scores(totals, with_intervals=False, missing_fields=missing_fields)
        return {OFFICIAL: scores.official, CORRECTED: scores.corrected}

    def _read_batches(self, predictions: Any, references: Any, lengths: Any) -> list[_Batch]:
        """Return the validated batch, or no batch if it has no clips."""
        predicted_clips, reference_clips = pair_clips(
            self._prediction_reader.split_clips(predictions), self._reference_reader.split_clips(references)
        )
        if not predicted_clips:
            return []
        lengths = None if lengths is None else parse_lengths(lengths, len(predicted_clips))
        predicted, predicted_lengths = self._prediction_reader.read_clips(predicted_clips, lengths)
        reference, reference_lengths = self._reference_reader.read_clips(reference_clips, lengths)
        if predicted_lengths and reference_lengths:
            _check_equal_lengths(reference.names, predicted_lengths, reference_lengths)
        self._check_onscreen_flags(reference=reference, predictions=predicted)
        return [_Batch(reference.names, reference.rows, predicted.rows, predicted.missing_fields)]

    def _count_batches(self, batches: list[_Batch]) -> Floats:
        if not batches:
            return np.zeros_like(self._counts)
        names = [name for batch in batches for name in batch.names]
        first_clips = np.cumsum([0, *(len(batch.names) for batch in batches[:-1])])
        reference = _join_rows([batch.reference for batch in batches], first_clips)
        predictions = _join_rows([batch.predictions for batch in batches], first_clips)
        statistics = count_frame_tables(reference, predictions, len(names), self.edition, names)
        missing_counts = [
            sum(len(batch.names) for batch in batches if name in batch.missing_fields) for name in _OPTIONAL_FIELDS
        ]
        sums = [statistics[variant][name].sum(axis=0) for variant, name in self._statistic_sizes]
        return np.concatenate([[len(names), *missing_counts], *sums])

    def _get_settings(self) -> dict[str, Any]:
        edition, reader = self.edition, self._prediction_reader
        return {
            "edition": edition.year,
            "classes": edition.format.classes,
            "average": edition.average,
            "onscreen": edition.onscreen,
            "threshold_degrees": edition.threshold_degrees,
            "threshold": reader.threshold,
            "merge_degrees": reader.merge_degrees,
        }

    def _check_onscreen_flags(self, **annotations_by_role: Annotations) -> None:
        for role, annotations in annotations_by_role.items() if self.edition.onscreen else ():
            flags = annotations.rows.onscreen
            if flags is not None and np.isnan(flags).any():
                clip = annotations.names[annotations.rows.clip[np.isnan(flags).argmax()]]
                raise DataError(f"{role}['{clip}'] has no onscreen flags, which onscreen=True requires")


def _join_rows(tables: list[FrameTable], first_clips: Ints) -> FrameTable:
    pairs = zip(tables, first_clips, strict=True)
    return FrameTable.concatenate([replace(rows, clip=rows.clip + first_clip) for rows, first_clip in pairs])


def _check_equal_lengths(names: tuple[str, ...], predicted_lengths: list[int], reference_lengths: list[int]) -> None:
    for name, predicted_length, reference_length in zip(names, predicted_lengths, reference_lengths, strict=True):
        if predicted_length != reference_length:
            raise DataError(
                f"predictions['{name}'] must have the {reference_length:,} frames of its reference; "
                f"got {predicted_length:,}. For padded arrays, pass lengths"
            )
