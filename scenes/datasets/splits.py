"""The schema of a DCASE-style catalogue: numbered folds of whole clips, and named splits of those folds."""

from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from ..audio import DEFAULT_SAMPLE_RATE, SampleRate
from ..clip import AudioFormat
from ..common.yaml_config import OneOrMore, Schema
from ..receivers.array_geometry import MicrophoneArray
from ..synthesis.soundscape_config import SoundscapeConfig

EVALUATION_FOLD = 0
"""The fold of all clips in the `_eval` directories, as DCASE 2019 numbers them."""

Folds = OneOrMore[Annotated[int, Field(ge=0, strict=True)]]


class FoldSplit(Schema):
    """The folds of one training and test. Instead of a number, a fold of recordings may be a directory, or a cell of
    the `index`."""

    train: Folds = []
    """The training folds. Without any, the dataset is for pretrained systems."""
    extra: Folds = []
    """Optional training folds, which a copy of the data need not contain."""
    validation: Folds = []
    """The folds that `fit` receives as `clips.validation`."""
    test: Annotated[Folds, Field(min_length=1)]
    """The test folds."""

    @property
    def required_folds(self) -> list[int]:
        return [*self.train, *self.validation, *self.test]

    @property
    def folds(self) -> list[int]:
        return [*self.required_folds, *self.extra]

    @model_validator(mode="after")
    def _validate_disjoint_folds(self) -> Self:
        if repeated_folds := [fold for fold in self.folds if self.folds.count(fold) > 1]:
            raise ValueError(f"fold {repeated_folds[0]} is named twice; training, validation and test must not overlap")
        return self


class SplitCatalogue(Schema):
    """Recordings or, with `timelines`, rendered clips. `extends: NAME_OR_PATH` takes the omitted keys from another
    catalogue of recordings."""

    description: str = ""
    """Free text."""
    edition: Annotated[int, Field(ge=2019, le=2025)]
    """The DCASE year whose rules score the events. From 2024, test labels need distances."""
    data: str | None = None
    """The name under which `seldbench data fetch` gets the recordings."""
    formats: Annotated[OneOrMore[AudioFormat], Field(min_length=1)] = ["foa", "mic"]
    """The audio formats that the data has. For your own recordings, the default is `mic` with `array`, and otherwise
    `foa`."""
    classes: Annotated[list[str], Field(min_length=1)] | str | None = None
    """The names in index order, or a file with one name per line. By default the `classes.txt` beside the recordings,
    or else the edition's."""
    array: MicrophoneArray | None = None
    """The microphones of `mic` recordings. By default, the DCASE tetrahedron."""
    index: str | None = None
    """A table of the recordings, with their folds, groups and factors."""
    factors: OneOrMore[str] | None = None
    """The columns of `index` by which results are sliced. By default, those with 2 to 30 values that recur."""
    ignore_columns: OneOrMore[str] = []
    """Columns of `index` to skip, which would otherwise be rejected."""
    resample_by: str | None = None
    """The factor, such as `room`, whose levels are resampled for intervals. By default the index's `group`, or else the
    source recording."""
    fold_names: SkipJsonSchema[dict[int, str]] = {}
    """Derived from `splits`: the directory or index cell for which each of these fold numbers stands."""
    normalisation: Literal["n3d", "sn3d", "fuma"] | None = None
    """The convention of the FOA files. By default `fuma` for a file that is tagged as B-format, `n3d` in the DCASE
    layout of 2019, and otherwise `sn3d`."""
    clips: dict[Literal["dev", "eval"], int] = {}
    """The number of clips in each subset of a complete copy, such as `{dev: 168, eval: 79}`."""
    fold_clips: dict[int, int] = {}
    """The number of development clips in each fold of a complete copy, such as `{3: 90, 4: 78}`."""
    unlisted_folds: Literal["train", "refuse", "skip"] = "skip"
    """The policy for recordings in a fold that no split names. A run's description counts the skipped clips."""
    allow_labels_past_audio: bool = False
    """Whether to accept labels that end more than 5 s after their audio. They count as misses, as in the official
    scorers."""
    timelines: SoundscapeConfig | None = None
    """Clips to render, instead of recordings."""
    sample_rate: SampleRate = DEFAULT_SAMPLE_RATE
    """The rate in Hz at which `timelines` are rendered, unless the benchmark sets one."""
    splits: Annotated[dict[str, Annotated[OneOrMore[FoldSplit], Field(min_length=1)]], Field(min_length=1)]
    """The splits by name. A split with several items is a cross-validation."""

    @model_validator(mode="before")
    @classmethod
    def _number_named_folds(cls, data: Any) -> Any:
        """Replace each name in `splits` by a number above all others, so that a fold is always an integer."""
        if not (isinstance(data, dict) and isinstance(data.get("splits"), dict)):
            return data
        splits = {name: _as_list(fold_splits) for name, fold_splits in data["splits"].items()}
        fold_splits = [one for fold_splits in splits.values() for one in fold_splits if isinstance(one, dict)]
        folds = [fold for one in fold_splits for value in one.values() for fold in _as_list(value)]
        names = list(dict.fromkeys(_normalize_fold_name(fold) for fold in folds if isinstance(fold, str)))
        if not names:
            return data
        first_number = max((fold for fold in folds if isinstance(fold, int)), default=0) + 1

        def convert_fold(fold: Any) -> Any:
            return first_number + names.index(_normalize_fold_name(fold)) if isinstance(fold, str) else fold

        def convert_split(fold_split: Any) -> Any:
            if not isinstance(fold_split, dict):
                return fold_split
            return {role: list(map(convert_fold, _as_list(value))) for role, value in fold_split.items()}

        splits = {name: list(map(convert_split, fold_splits)) for name, fold_splits in splits.items()}
        return data | {"splits": splits, "fold_names": dict(enumerate(names, first_number))}

    @model_validator(mode="after")
    def _validate_test_folds(self) -> Self:
        for name, fold_splits in self.splits.items():
            test_folds = [fold for fold_split in fold_splits for fold in fold_split.test]
            if repeated_folds := [fold for fold in test_folds if test_folds.count(fold) > 1]:
                raise ValueError(f"split '{name}' tests a fold twice: fold {repeated_folds[0]}")
        return self

    @model_validator(mode="after")
    def _validate_applicable_keys(self) -> Self:
        recording_keys = ("data", "normalisation", "clips", "fold_clips", "unlisted_folds", "allow_labels_past_audio")
        given_keys = [key for key in (*recording_keys, "classes", "array", "index") if key in self.model_fields_set]
        if self.timelines and given_keys:
            raise ValueError(
                f"`{given_keys[0]}` applies to recordings, and this catalogue renders `timelines`; remove it"
            )
        if self.timelines and self.fold_names:
            raise ValueError(f"the folds of `timelines` are numbers; got '{next(iter(self.fold_names.values()))}'")
        if not self.index and (self.factors or self.ignore_columns):
            raise ValueError("`factors` and `ignore_columns` name columns of an `index`, and this catalogue has none")
        if not self.timelines and "sample_rate" in self.model_fields_set:
            raise ValueError("`sample_rate` applies to `timelines`, and recordings keep their own rate; remove it")
        if self.fold_clips and (total := sum(self.fold_clips.values())) != self.clips.get("dev"):
            raise ValueError(f"`fold_clips` sums to {total}, but `clips.dev` is {self.clips.get('dev', 'missing')}")
        return self

    @property
    def fold_splits(self) -> list[FoldSplit]:
        """The fold splits of all `splits`."""
        return [fold_split for fold_splits in self.splits.values() for fold_split in fold_splits]

    @property
    def required_folds(self) -> set[int]:
        return {fold for fold_split in self.fold_splits for fold in fold_split.required_folds}

    def to_records(self) -> list[dict[str, Any]]:
        """Return one record for each fold split of each split."""
        return [
            {"split": name} | {role: [self.fold_names.get(fold, fold) for fold in folds] for role, folds in fold_split}
            for name, fold_splits in self.splits.items()
            for fold_split in fold_splits
        ]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _normalize_fold_name(name: str) -> str:
    """Make `train/`, `./train` and `train` equal."""
    return PurePath(name.replace("\\", "/")).as_posix()
