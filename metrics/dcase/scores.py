"""The result of `score`: the counts, and the metrics, intervals and breakdowns that follow from them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...scenes.common.wording import format_count
from ...scenes.resampling_groups import RECORDING, get_group_labels
from ..base import CORRECTED, OFFICIAL, MetricSpec, explain_unsupported_metrics
from ..omitted_classes import describe_omitted_classes
from ..uncertainty.units import ResamplingUnits
from .breakdowns import Breakdown, BreakdownBuilder, convert_to_json
from .convention_check import Diagnosis
from .counts import CLASS_AGNOSTIC_COUNTS, Counts, group_clips_by_level, total
from .editions import AVERAGES, THRESHOLD_DEGREES, VARIANTS, Edition
from .score_display import render_scores
from .specs import create_metric_specs
from .variant_differences import describe_differences

if TYPE_CHECKING:
    from ..analysis.annotations import AnnotationAnalysis


class BaseScores(ABC):
    """What `Scores` and `RepeatedScores` share. A metric with nothing to count is None in dicts and NaN in arrays."""

    sed_eval: dict[str, float] | None
    """The values of sed_eval's metrics, if they were requested."""

    @property
    @abstractmethod
    def all_scores(self) -> Sequence[Scores]:
        """The scores of each repeat."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """Caveats of the metrics, one line each."""

    def __repr__(self) -> str:
        values = f"official={self.official}, corrected={self.corrected}"
        return f"{type(self).__name__}(edition={self.edition.year}, {values})"

    def _repr_html_(self) -> str:
        return render_scores(self)

    @property
    def edition(self) -> Edition:
        return self.all_scores[0].counts.edition

    @property
    def rules_description(self) -> str:
        """The edition and each option that changes its values."""
        edition = self.edition
        parts = [f"DCASE {edition.year}", f"{edition.average} average"]
        if edition.threshold_degrees != THRESHOLD_DEGREES:
            parts.append(f"hits within {edition.threshold_degrees:g}°")
        if edition.onscreen:
            parts.append("onscreen flag required")
        return ", ".join(parts)

    @property
    def specs(self) -> Sequence[MetricSpec]:
        """The edition's metrics, with its unit of distance."""
        unit = self.edition.format.distance_unit or ""
        return [
            replace(spec, unit=unit) if spec.name == "diste" else spec for spec in create_metric_specs(self.edition)
        ]

    @property
    def repeat_count(self) -> int:
        return len(self.all_scores)

    @property
    def analyses(self) -> list[AnnotationAnalysis]:
        """The error breakdown and the curves of each repeat."""
        return [scores.analysis for scores in self.all_scores if scores.analysis]

    @property
    def clip_names(self) -> Sequence[str]:
        return self.all_scores[0].counts.names

    @property
    def official(self) -> dict[str, float | None]:
        """The metrics as the edition's script computes them."""
        return self._compute_overall_values()[OFFICIAL]

    @property
    def corrected(self) -> dict[str, float | None]:
        """The metrics without the faults of the edition's script."""
        return self._compute_overall_values()[CORRECTED]

    @property
    def interval_methods(self) -> dict[str, str]:
        """The name of the method of each variant's intervals. Empty if no intervals were requested."""
        return self._builder.interval_methods

    @cached_property
    def null_reasons(self) -> dict[str, str]:
        """The reason for each metric that requires a field which the predictions omit."""
        missing_fields = {name for scores in self.all_scores for name in scores.missing_fields}
        return explain_unsupported_metrics(create_metric_specs(self.edition), missing_fields)

    @cached_property
    def units(self) -> ResamplingUnits:
        """The groups of clips that the bootstrap resamples."""
        first = self.all_scores[0]
        labels = get_group_labels(self.clip_names, first.factors, first.resample_by)
        return ResamplingUnits.from_labels(labels, first.resample_by)

    @cached_property
    def overall(self) -> Breakdown:
        """The metrics of all clips, as the level "all"."""
        return self._builder.build_overall()

    @cached_property
    def by_class(self) -> Breakdown:
        return self._builder.build_classes()

    @cached_property
    def by_file(self) -> Breakdown:
        return self._builder.build_files()

    @cached_property
    def by_factor(self) -> dict[str, Breakdown]:
        """The metrics pooled over the clips of each level. A factor that no clip has is omitted."""
        groups = {factor: group_clips_by_level(levels) for factor, levels in self.all_scores[0].factors.items()}
        return {factor: self._builder.build_groups(clips) for factor, clips in groups.items() if clips}

    def to_dict(self) -> dict[str, Any]:
        """Return all results, as `seldbench score --json` prints them."""
        analyses = self.analyses
        return {
            **self.overall.to_dict()["all"],
            "interval_methods": self.interval_methods,
            "edition": self.edition.year,
            "average": self.edition.average,
            "onscreen": self.edition.onscreen,
            "notes": self.notes,
            **{average: self._compute_overall_values(average) for average in AVERAGES},
            "classes": self.by_class.to_dict(),
            "groups": {factor: breakdown.to_dict() for factor, breakdown in self.by_factor.items()},
            "files": self.by_file.to_dict(),
            **(analyses[0].summarize(analyses[1:], self.all_scores[0].factors, self.units) if analyses else {}),
        }

    @cached_property
    def _builder(self) -> BreakdownBuilder:
        units = self.units if self.all_scores[0].with_intervals else None
        counts = [scores.counts for scores in self.all_scores]
        return BreakdownBuilder(counts, self.edition, units, frozenset(self.null_reasons))

    def _compute_overall_values(
        self, average: str | None = None, counts: Counts | None = None
    ) -> dict[str, dict[str, float | None]]:
        """Return the metrics of all clips by variant and metric, optionally for another average or other counts."""
        edition = replace(self.edition, average=average or self.edition.average)
        builder = replace(self._builder, edition=edition, units=None)
        record = (replace(builder, repeats=[counts]) if counts else builder).build_overall().to_dict()["all"]
        return {variant: record[variant] for variant in VARIANTS}

    def _list_common_notes(self) -> list[str]:
        """Return the notes on null metrics, on omitted classes and on intervals."""
        specs = create_metric_specs(self.edition)
        notes = [
            f"No {', '.join(spec.title for spec in specs if self.null_reasons.get(spec.name) == reason)}: {reason}."
            for reason in dict.fromkeys(self.null_reasons.values())
        ]
        if self.edition.average == "macro":
            builder = replace(self._builder, units=None)
            values = {name: array[0] for name, array in builder.build_overall().values[CORRECTED].items()}
            by_class = builder.build_classes().values[CORRECTED]
            notes += describe_omitted_classes(specs, self.edition.format.classes, values, by_class)
        return notes + self._describe_resampling_units() if self._builder.units else notes

    def _describe_resampling_units(self) -> list[str]:
        clip_count, notes = len(self.clip_names), []
        recording_count = len(set(get_group_labels(self.clip_names, {}, RECORDING)))
        if recording_count < clip_count and len(self.all_scores) == 1:
            notes.append(
                f"The {clip_count:,} clips are cuts of {format_count(recording_count, 'recording')}. Official "
                "intervals treat the clips as independent, and are too narrow."
            )
        if clip_count > 1 and not self.units.get_degrees_of_freedom() > 0:
            notes.append(f"No bootstrap intervals: {self.units.missing_interval_reason}.")
        return notes


@dataclass(frozen=True, repr=False)
class Scores(BaseScores):
    """The scores of one set of predictions."""

    counts: Counts
    factors: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    """The level of each clip, for fold, room and overlap."""
    with_intervals: bool = True
    diagnosis: Diagnosis | None = None
    sed_eval: dict[str, float] | None = None
    missing: Sequence[str] = ()
    """The clips without predictions, which were counted as silence."""
    missing_fields: Collection[str] = ()
    """The event columns that the predictions omit. The metrics that require one are null."""
    resample_by: str = RECORDING
    """The group that the bootstrap resamples: the source recording, or one of `factors`."""
    analysis: AnnotationAnalysis | None = None
    """The error breakdown and the curves, which are computed on first use. They need the rows, and not only counts."""

    def __post_init__(self) -> None:
        if self.resample_by != RECORDING:
            get_group_labels(self.clip_names, self.factors, self.resample_by)  # raises for an unknown group

    @property
    def all_scores(self) -> Sequence[Scores]:
        """See `BaseScores.all_scores`."""
        return [self]

    @cached_property
    def notes(self) -> list[str]:
        """See `BaseScores.notes`."""
        return [*self._list_common_notes(), *self.list_prediction_notes()]

    def list_prediction_notes(self) -> list[str]:
        """Return the notes that can differ between repeats."""
        missing_count = format_count(len(self.missing), "clip")
        notes = [
            f"{missing_count} without predictions counted as silence." if self.missing else None,
            describe_differences(self.counts),
            self.diagnosis.message if self.diagnosis else None,
        ]
        return [note for note in notes if note]

    def to_dict(self) -> dict[str, Any]:
        """See `BaseScores.to_dict`."""
        diagnosis = self.diagnosis and {
            "changes": list(self.diagnosis.changes),
            **self._compute_overall_values(counts=self.diagnosis.counts),
        }
        return {
            **super().to_dict(),
            "missing": list(self.missing),
            "diagnosis": diagnosis,
            "sed_eval": self.sed_eval and {name: convert_to_json(value) for name, value in self.sed_eval.items()},
            "counts": {
                variant: {
                    name: convert_to_json(sums[0] if name in CLASS_AGNOSTIC_COUNTS else sums)
                    for name, sums in total(self.counts.get_variant(variant)).items()
                }
                for variant in VARIANTS
            },
        }
