"""What all neural systems share. Only `fit`, `load` and `predict_batch` need PyTorch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...scenes.clip import AudioFormat, Clip
from ...scenes.common.errors import ConfigError, DataError, format_suggestion
from ...scenes.common.types import Samples
from ..candidates import validate_min_score, validate_threshold
from ..feature_cache import LastClipCache, add_attributed_time
from ..protocol import TrainingClips
from .configs import StageConfig
from .decoding import ClipPrediction
from .features import FeatureExtractor

if TYPE_CHECKING:
    from torch import Tensor

    from .model import Model

AUGMENTATIONS = ("channel_swap", "remix")
"""The values of the parameter `augment`. Each is a field of `TrainingConfig`."""
Augment = bool | str | Sequence[str] | None


@dataclass
class ClipAnalysis:
    """The features of one clip, and the outputs of the first-stage models that have processed them."""

    features: Samples
    outputs_by_digest: dict[str, tuple[Tensor, float]] = field(default_factory=dict)
    """Each with the seconds that it took."""


@dataclass(frozen=True)
class ClipInputs:
    """What the networks need of one clip."""

    format: AudioFormat
    classes: tuple[str, ...]
    analyses: list[ClipAnalysis]
    """One for each stage."""


@cache
def get_analysis_cache(extractor: FeatureExtractor, audio_format: AudioFormat) -> LastClipCache[ClipAnalysis]:
    """Return the cache that all systems of this process share for equal arguments."""
    return LastClipCache(lambda clip: ClipAnalysis(extractor.compute_features(clip)))


class NeuralSystem:
    """The base class of systems with one or two stages. The input of the first stage is spectral features."""

    formats: tuple[str, ...] = ("binaural", "foa", "mic", "stereo")
    uses_gpu = True
    decoding_params: tuple[str, ...] = ("threshold", "min_score")
    models: list[Model]
    """One trained model per stage. Set by `fit` and `load`."""

    def __init__(self, stages: list[StageConfig], threshold: float | None, min_score: float | None) -> None:
        """Validate the parameters of decoding.

        Args:
            stages: The networks, in the order of training.
            threshold: The score above which a class is active. It overrides the one selected by validation.
            min_score: If given, detections from this score up to the threshold are returned as candidates.
        """
        self.stages = stages
        self.sample_rate = stages[0].extractor.sample_rate
        self.threshold = validate_threshold(threshold)
        self.min_score = validate_min_score(min_score)

    def fit(self, clips: TrainingClips) -> None:
        """Train the stages in order. A stage that another system has trained on `clips` is reused."""
        from .stages import fit_stage

        first_model = fit_stage(self.stages[0], clips)
        self.models = [first_model, *(fit_stage(stage, clips, first_model) for stage in self.stages[1:])]

    def save(self, directory: Path) -> None:
        """Write one archive per stage to `directory`."""
        for index, model in enumerate(self.models):
            model.save(_get_model_path(directory, index))

    def load(self, directory: Path) -> None:
        """Read the models that `save` wrote for a system with the same stages."""
        from .model import Model

        self.models = [Model.load(_get_model_path(directory, index), stage) for index, stage in enumerate(self.stages)]

    def predict(self, clip: Clip) -> pd.DataFrame:
        """Return one event per active source and output frame, for a clip at `sample_rate`."""
        (prediction,) = self.predict_batch([self.extract_for_predict(clip)])
        return self.decode_prediction(prediction, clip)

    def extract_for_predict(self, clip: Clip) -> ClipInputs:
        """Compute the features of each stage, for a clip at `sample_rate`."""
        analyses = {stage.extractor: get_analysis_cache(stage.extractor, clip.format) for stage in self.stages}
        results = {extractor: analyse_clip(clip) for extractor, analyse_clip in analyses.items()}
        return ClipInputs(clip.format, clip.classes, [results[stage.extractor] for stage in self.stages])

    def predict_batch(self, batch: Sequence[ClipInputs]) -> list[ClipPrediction]:
        """Run the networks on results of `extract_for_predict`."""
        model = self.models[0]
        for inputs in batch:
            _validate_inputs(inputs, model)
        return self._create_predictions(batch, _compute_shared_outputs(model, [inputs.analyses[0] for inputs in batch]))

    def decode_prediction(self, prediction: ClipPrediction, clip: Clip) -> pd.DataFrame:
        """Convert a result of `predict_batch` to events."""
        return prediction.decode(clip.classes, self.threshold, self.min_score)

    def _create_predictions(self, batch: Sequence[ClipInputs], first_outputs: list[Tensor]) -> list[ClipPrediction]:
        """Return the prediction of each clip, given the outputs of the first stage."""
        return [self.models[0].create_prediction(outputs) for outputs in first_outputs]


def create_training_overrides(
    epochs: int | None, steps: int | None, batch: int | None, augment: Augment
) -> dict[str, Any]:
    """Validate the parameters, and return the fields of `TrainingConfig` that they set. None sets no field.

    Args:
        epochs: The training duration of each stage in epochs.
        steps: The training duration of each stage in steps, as an alternative to `epochs`.
        batch: The number of examples per step.
        augment: The enabled ones of `AUGMENTATIONS`, or true for all and false for none.
    """
    for name, value in {"epochs": epochs, "steps": steps, "batch": batch}.items():
        if value is not None and (type(value) is not int or value < 1):
            raise ConfigError(f"{name} must be a positive integer; got {value!r}")
    if epochs and steps:
        raise ConfigError(f"epochs and steps are mutually exclusive; got epochs={epochs} and steps={steps}")
    overrides: dict[str, Any] = {} if augment is None else _parse_augmentations(augment)
    if augment is False:
        overrides.update(first_epoch=0)
    if batch:
        overrides.update(batch_size=batch)
    if epochs:
        overrides.update(duration=epochs, duration_unit="epochs")
    if steps:
        overrides.update(duration=steps, duration_unit="steps")
    return overrides


def validate_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise ConfigError unless the parameter `name` has one of the values `choices`."""
    if value not in list(choices):  # a list, because `value` may be unhashable
        raise ConfigError(f"unknown {name} {value!r}; {format_suggestion(value, choices)}")


def _parse_augmentations(augment: Augment) -> dict[str, bool]:
    if isinstance(augment, bool):
        return dict.fromkeys(AUGMENTATIONS, augment)
    names = augment if isinstance(augment, list | tuple) else [augment]
    for name in names:
        validate_choice("augmentation", name, AUGMENTATIONS)
    return {name: name in names for name in AUGMENTATIONS}


def _validate_inputs(inputs: ClipInputs, model: Model) -> None:
    if (inputs.format, inputs.classes) != (model.format, model.classes):
        raise DataError(
            f"the model was trained on format {model.format!r} with the classes {', '.join(model.classes)}; "
            f"got format {inputs.format!r} with the classes {', '.join(inputs.classes)}"
        )
    if (shape := inputs.analyses[0].features.shape[1:]) != model.input_shape:
        raise DataError(
            f"the model was trained on features of shape {model.input_shape} (bands, channels); got {shape} from audio "
            "with another number of channels"
        )


def _compute_shared_outputs(model: Model, analyses: list[ClipAnalysis]) -> list[Tensor]:
    """Run `model` on the clips on which no other system has run a copy of it."""
    pending = []
    for analysis in analyses:
        if model.digest in analysis.outputs_by_digest:
            add_attributed_time(analysis.outputs_by_digest[model.digest][1])
        else:
            pending.append(analysis)
    start_time = perf_counter()
    outputs = model.compute_outputs([analysis.features for analysis in pending])
    seconds = perf_counter() - start_time
    for analysis, clip_outputs in zip(pending, outputs, strict=True):
        analysis.outputs_by_digest[model.digest] = (clip_outputs, seconds / len(pending))
    return [analysis.outputs_by_digest[model.digest][0] for analysis in analyses]


def _get_model_path(directory: Path, stage_index: int) -> Path:
    return directory / f"stage{stage_index + 1}.npz"
