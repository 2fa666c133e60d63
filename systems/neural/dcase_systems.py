"""The baselines of DCASE 2022 to 2025, and the ResNet-Conformer that won in 2024."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...scenes.common.errors import ConfigError, DataError
from ..protocol import TrainingClips
from .base_system import Augment, ClipInputs, NeuralSystem, create_training_overrides, validate_choice
from .decoding import ClipPrediction
from .features import DcaseExtractor
from .recipes import CONFORMERS, DCASE_BASELINES
from .targets import UNCONSTRAINED_RANGE

if TYPE_CHECKING:
    from .model import Model
    from .pretrained import PretrainedFiles


class DcaseBaseline(NeuralSystem):
    """The official multi-ACCDOA baseline of a DCASE edition."""

    def __init__(
        self,
        edition: int = 2024,
        features: str | None = None,
        weights: str | Path | None = None,
        scaler: str | Path | None = None,
        epochs: int | None = None,
        steps: int | None = None,
        batch: int | None = None,
        augment: Augment = None,
        threshold: float | None = None,
        min_score: float | None = None,
    ) -> None:
        """Validate the parameters. Those after `scaler` are as in `create_training_overrides` and `NeuralSystem`.

        Args:
            edition: 2022, 2023 or 2024 for FOA and MIC audio, or 2025 for stereo.
            features: For MIC audio, "gcc" (the default) or "salsa-lite".
            weights: An official checkpoint. It is fine-tuned only if `epochs` or `steps` is given.
            scaler: A NumPy archive with the features' `mean` and `std`, which replace those of the training clips.
        """
        if edition not in list(DCASE_BASELINES):
            raise ConfigError(f"edition must be one of {', '.join(map(str, DCASE_BASELINES))}; got {edition!r}")
        stage = DCASE_BASELINES[edition]
        is_standardized = stage.extractor.needs_standardization
        self.formats = ("foa", "mic") if is_standardized else ("stereo",)
        if not is_standardized and (features, scaler) != (None, None):
            raise ConfigError(f"features and scaler do not apply to edition {edition}, whose input is plain log-mel")
        if features is not None:
            validate_choice("features", features, ("gcc", "salsa-lite"))
            self.formats = ("mic",)
        if features == "salsa-lite":
            stage = replace(stage, extractor=DcaseExtractor("salsa-lite"))

        self.weights, self.scaler = _resolve_file("weights", weights), _resolve_file("scaler", scaler)
        overrides = create_training_overrides(epochs, steps, batch, augment)
        is_frozen = self.weights is not None and "duration" not in overrides
        if is_frozen:
            overrides["duration"] = 0
        super().__init__([stage.with_training(**overrides)], threshold, min_score)
        self.citation = f"The baseline of DCASE {edition}, task 3"
        self.models = []
        if is_frozen and (self.scaler or not is_standardized):
            self.fit = None  # type: ignore[assignment, method-assign]  # the files define the whole model

    def fit(self, clips: TrainingClips) -> None:
        """Compute the feature statistics of `clips`, and train unless `weights` is given without a duration."""
        from .stages import fit_stage

        if self.weights and not len(clips):
            raise DataError("the checkpoint has no feature statistics, and there are no training clips; set `scaler`")
        if len(clips) and (self.weights or self.scaler):
            self._load_pretrained_model(self.extract_for_predict(clips[0]))  # fails before the features of all clips
        self.models = [fit_stage(self.stages[0], clips, pretrained=self._get_pretrained_files())]

    def predict_batch(self, batch: Sequence[ClipInputs]) -> list[ClipPrediction]:
        if not self.models:
            if callable(self.fit):
                raise ConfigError("dcase-baseline has no model; call fit or load, or set both `weights` and `scaler`")
            self.models = [self._load_pretrained_model(batch[0])]
        return super().predict_batch(batch)

    def _get_pretrained_files(self) -> PretrainedFiles:
        from .pretrained import PretrainedFiles

        return PretrainedFiles(self.weights, self.scaler)

    def _load_pretrained_model(self, inputs: ClipInputs) -> Model:
        from .model import Model

        (stage,), (analysis,) = self.stages, inputs.analyses
        _, band_count, channel_count = analysis.features.shape
        classes, audio_format = inputs.classes, inputs.format
        model = Model(stage, classes, audio_format, UNCONSTRAINED_RANGE, (band_count, channel_count), stage.threshold)
        self._get_pretrained_files().load_into(model.network)
        return model


class ResnetConformer(NeuralSystem):
    """Predicts the activity, one direction and the distance of each class."""

    citation = "Dong et al. (2025)"

    def __init__(
        self,
        size: str = "published",
        epochs: int | None = None,
        steps: int | None = None,
        batch: int | None = None,
        augment: Augment = None,
        threshold: float | None = None,
        min_score: float | None = None,
    ) -> None:
        """`size` is "published" or "small". The others are as in `create_training_overrides` and `NeuralSystem`."""
        validate_choice("size", size, CONFORMERS)
        stage = CONFORMERS[size].with_training(**create_training_overrides(epochs, steps, batch, augment))
        super().__init__([stage], threshold, min_score)


def _resolve_file(name: str, value: str | Path | None) -> Path | None:
    if value is None:
        return None
    if not isinstance(value, str | Path):
        raise ConfigError(f"{name} must be the path of a file; got {value!r}")
    path = Path(value).expanduser().absolute()
    if not path.is_file():
        raise ConfigError(f"{name}: {path}: no such file")
    return path
