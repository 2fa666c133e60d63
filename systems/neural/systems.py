"""The systems of Nguyen, Jones and Gan (2020)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from ...scenes.common.errors import ConfigError
from .base_system import Augment, ClipInputs, NeuralSystem, create_training_overrides, validate_choice
from .configs import SizeConfig, StageConfig, Task
from .decoding import ClipPrediction, ScoredOutputs
from .recipes import OFFICIAL_SELDNET, SIZES

if TYPE_CHECKING:
    from torch import Tensor


class PaperSystem(NeuralSystem):
    """A system whose stages derive from one of `SIZES`."""

    citation = "Nguyen, Jones and Gan (2020)"

    def __init__(
        self,
        size: str = "published",
        epochs: int | None = None,
        steps: int | None = None,
        batch: int | None = None,
        threshold: float | None = None,
        augment: Augment = None,
        min_score: float | None = None,
    ) -> None:
        """`size` is a key of `SIZES`. The others are as in `create_training_overrides` and `NeuralSystem`."""
        validate_choice("size", size, SIZES)
        config = self._get_size_config(size).with_training(**create_training_overrides(epochs, steps, batch, augment))
        super().__init__(self._create_stages(config), threshold, min_score)

    def _get_size_config(self, size: str) -> SizeConfig:
        return SIZES[size]

    def _create_stages(self, config: SizeConfig) -> list[StageConfig]:
        return [config.joint]


class SeldNet(PaperSystem):
    """One network predicts activity and direction jointly."""

    def __init__(
        self,
        size: str = "published",
        epochs: int | None = None,
        steps: int | None = None,
        batch: int | None = None,
        threshold: float | None = None,
        network: str = "paper",
        augment: Augment = None,
        min_score: float | None = None,
    ) -> None:
        """Select the paper's CRNN (`network="paper"`) or the DCASE 2019 baseline (`network="official"`).

        The other parameters are those of `PaperSystem`.
        """
        validate_choice("network", network, ("paper", "official"))
        self.is_official = network == "official"
        if self.is_official:
            self.citation = "Adavanne, Politis and Virtanen (2019)"
        super().__init__(size, epochs, steps, batch, threshold, augment, min_score)

    def _get_size_config(self, size: str) -> SizeConfig:
        if not self.is_official:
            return SIZES[size]
        if size != "published":
            raise ConfigError(f"size must be 'published' for network 'official'; got {size!r}")
        return replace(SIZES[size], joint=OFFICIAL_SELDNET)


class SedNet(PaperSystem):
    """The detector of `TwoStageAug`. It predicts no directions."""

    def _create_stages(self, config: SizeConfig) -> list[StageConfig]:
        return [config.create_detector(cutout=True)]


class TwoStage(PaperSystem):
    """A detector, and a localizer that is initialized from its convolutions and predicts each class's direction."""

    citation = "Cao, Kong, Iqbal, An, Wang and Plumbley (2019)"
    cutout = False

    def _create_stages(self, config: SizeConfig) -> list[StageConfig]:
        return [config.create_detector(self.cutout), config.create_localizer(self.cutout)]

    def _create_predictions(self, batch: Sequence[ClipInputs], first_outputs: list[Tensor]) -> list[ClipPrediction]:
        detector, localizer = self.models
        localizer_outputs = localizer.compute_outputs([inputs.analyses[1].features for inputs in batch])
        predictions = []
        for detection, outputs in zip(map(detector.create_prediction, first_outputs), localizer_outputs, strict=True):
            assert isinstance(detection.outputs, ScoredOutputs)
            columns = localizer.compute_position_columns(outputs)
            predictions.append(replace(detection, outputs=replace(detection.outputs, columns=columns)))
        return predictions


class TwoStageAug(TwoStage):
    """The two-stage system with cutout augmentation."""

    citation = PaperSystem.citation
    cutout = True


class Smn(PaperSystem):
    """A sequence matching network combines the class probabilities of `SedNet` with the direction histograms."""

    formats = ("binaural", "foa")
    task: ClassVar[Task] = "joint"

    def _create_stages(self, config: SizeConfig) -> list[StageConfig]:
        return [config.create_detector(cutout=True), config.create_matcher(self.task)]

    def _create_predictions(self, batch: Sequence[ClipInputs], first_outputs: list[Tensor]) -> list[ClipPrediction]:
        detector, matcher = self.models
        histograms = [inputs.analyses[1].features for inputs in batch]
        conditioning = [
            detector.compute_conditioning(outputs, len(features), matcher.stage.extractor.frame_rate)
            for outputs, features in zip(first_outputs, histograms, strict=True)
        ]
        return [matcher.create_prediction(outputs) for outputs in matcher.compute_outputs(histograms, conditioning)]


class SmnEvent(Smn):
    """The sequence matching network with one output slot per event, so that one class can have two directions."""

    task = "slots"
    decoding_params = ("min_score",)

    def __init__(
        self,
        size: str = "published",
        epochs: int | None = None,
        steps: int | None = None,
        batch: int | None = None,
        augment: Augment = None,
        min_score: float | None = None,
    ) -> None:
        """Accept the parameters of `PaperSystem` except `threshold`, as the network predicts the event count."""
        super().__init__(size, epochs, steps, batch, None, augment, min_score)
