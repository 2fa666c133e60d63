"""The result of `score` for several predictions, which are repeats of one system with different training seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...scenes.common.errors import DataError
from ...scenes.common.notes import merge_notes
from ...scenes.common.wording import format_count
from ..base import compute_nanmean
from .breakdowns import convert_to_json
from .scores import BaseScores, Scores

_MAX_NAME_COUNT = 3


@dataclass(frozen=True, repr=False)
class RepeatedScores(BaseScores):
    """The means over repeats. The intervals include the variance between seeds, and each breakdown has `sd`.

    Raises:
        DataError: If the repeats have predictions for different clips, or give different fields.
    """

    repeats: Mapping[str, Scores]
    """By the name of their predictions."""

    def __post_init__(self) -> None:
        validate_same_clips({name: {*one.clip_names} - {*one.missing} for name, one in self.repeats.items()})
        (first_name, first), *others = self.repeats.items()
        for name, scores in others:
            if fields := sorted({*first.missing_fields} ^ {*scores.missing_fields}):
                raise DataError(
                    f"only one of the repeats '{first_name}' and '{name}' gives the {fields[0]} of its events"
                )

    @property
    def all_scores(self) -> Sequence[Scores]:
        """See `BaseScores.all_scores`."""
        return list(self.repeats.values())

    @property
    def sd(self) -> dict[str, dict[str, float | None]]:
        """The sample standard deviation of the repeats' values, by variant and metric."""
        return dict(self.overall.to_dict()["all"].get("sd", {}))

    @property
    def sed_eval(self) -> dict[str, float] | None:  # type: ignore[override]
        """The means of sed_eval's metrics, if they were requested."""
        repeats = [scores.sed_eval for scores in self.all_scores if scores.sed_eval]
        names = repeats[0] if repeats else ()
        return {name: float(compute_nanmean(np.array([one[name] for one in repeats]))) for name in names} or None

    @cached_property
    def notes(self) -> list[str]:
        """See `BaseScores.notes`. A note that only some repeats have starts with their names."""
        by_repeat = {name: scores.list_prediction_notes() for name, scores in self.repeats.items()}
        return self._list_common_notes() + merge_notes(by_repeat)

    def to_dict(self) -> dict[str, Any]:
        """See `BaseScores.to_dict`. The key `repeats` has the full results of each repeat, by name."""
        return {
            **super().to_dict(),
            "missing": list(self.all_scores[0].missing),
            "sed_eval": self.sed_eval and {name: convert_to_json(value) for name, value in self.sed_eval.items()},
            "repeats": {name: scores.to_dict() for name, scores in self.repeats.items()},
        }


def validate_same_clips(clips_by_repeat: Mapping[str, set[str]]) -> None:
    """Raise `DataError`, with the names of a repeat and of the clips that it lacks, unless all sets are equal."""
    all_clips = set[str]().union(*clips_by_repeat.values())
    for name, clips in clips_by_repeat.items():
        if absent := sorted(all_clips - clips):
            other_name = next(other for other, other_clips in clips_by_repeat.items() if absent[0] in other_clips)
            examples = ", ".join(absent[:_MAX_NAME_COUNT]) + ", ..." * (len(absent) > _MAX_NAME_COUNT)
            raise DataError(
                f"repeats must cover the same clips: '{name}' lacks {format_count(len(absent), 'clip')} ({examples}); "
                f"'{other_name}' has {absent[0]}"
            )
