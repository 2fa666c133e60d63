"""The settings of a network and its training. The module `recipes` has their values."""

from dataclasses import KW_ONLY, dataclass, fields, is_dataclass, replace
from math import ceil
from typing import Any, Literal

from ...scenes.common.hashing import compute_fingerprint
from .architectures import Architecture
from .features import FeatureExtractor

Task = Literal["joint", "activity", "direction", "slots", "tracks"]
"""What a network predicts. These strings are inputs of `derive_seed`, so changing one changes the trained weights."""
DirectionEncoding = Literal[
    "angles", "vectors", "official", "vectors and distance", "azimuth cells", "xyz", "xyz+distance", "xy+distance"
]
"""The target: angles in radians, unit vectors, the scaled angles of the official DCASE 2019 network, that of
`DistanceObjective` or `AzimuthCellObjective`, or the components of the task "tracks"."""
LR_DECAY_COUNT = 20
"""The number of learning rate decays. In the paper, there is one for each of the last 20 epochs."""
INITIAL_LR_FACTOR = 0.01
"""The fraction of the learning rate at which a warm-up starts."""


@dataclass(frozen=True)
class TrainingConfig:
    """The batches, optimizer, learning rate schedule and augmentation of one stage."""

    chunk_frames: int
    """The number of input frames in one example."""
    hop_frames: int
    """An epoch has one example per `hop_frames` frames of the training clips."""
    duration: int
    duration_unit: Literal["epochs", "steps"] = "epochs"
    batch_size: int = 32
    learning_rate: float = 1e-3
    decay_start: float = 1
    """The fraction of all steps after which the learning rate starts to decay."""
    lr_decay: float = 0.9
    """The factor of each decay."""
    amsgrad: bool = False
    weight_decay: float = 0
    patience: int | None = None
    """For early stopping: the number of epochs without a lower validation error."""
    max_band_shift: int = 0
    """The `max_shift` of `shift_bands`; 0 disables that augmentation."""
    cutout: bool = False
    _: KW_ONLY
    channel_swap: bool = False
    """Whether each example gets a random one of the audio format's channel swaps."""
    remix: bool = False
    """Whether each epoch has new mixtures, if the clips are rendered."""
    first_epoch: int = 0
    """The index of the first mixtures, if the clips are rendered. From 1 on, static scenes are rotated at random."""
    warmup: float = 0
    """The fraction of all steps over which the learning rate rises linearly."""
    target_stride: int = 1
    """The number of input frames per target. The loss uses the target of the middle one."""

    def count_steps_per_epoch(self, frame_count: int) -> int:
        """Return the number of steps in an epoch over training clips with `frame_count` frames in total."""
        return ceil(frame_count / self.hop_frames / self.batch_size)

    def count_steps(self, frame_count: int) -> int:
        """Return the number of steps of the whole training on `frame_count` frames."""
        if self.duration_unit == "steps":
            return self.duration
        return self.duration * self.count_steps_per_epoch(frame_count)

    def compute_learning_rate(self, progress: float) -> float:
        """Return the learning rate after the fraction `progress` of all steps, in [0, 1)."""
        if progress < self.warmup:
            return self.learning_rate * (INITIAL_LR_FACTOR + (1 - INITIAL_LR_FACTOR) * progress / self.warmup)
        if progress <= self.decay_start:
            return self.learning_rate
        decay_count = ceil(LR_DECAY_COUNT * (progress - self.decay_start) / (1 - self.decay_start))
        return self.learning_rate * self.lr_decay**decay_count


@dataclass(frozen=True)
class StageConfig:
    """One network. Systems with equal stages share one trained model for each set of training clips."""

    extractor: FeatureExtractor
    architecture: Architecture
    training: TrainingConfig
    task: Task = "joint"
    direction_encoding: DirectionEncoding = "angles"
    threshold: float = 0.3
    """The activity threshold, unless there are validation clips to select it on."""
    initialized_from: StageConfig | None = None
    """The stage whose trained convolution blocks initialize those of this stage."""
    conditioned_on: StageConfig | None = None
    """The stage whose class probabilities are a second input of the network."""
    _: KW_ONLY
    segment_frames: int | None = None
    """In inference, clips are split into segments of this many input frames. By default, only very long ones are."""
    pads_segments: bool = False
    """Whether the last segment is padded to `segment_frames`."""

    @property
    def output_frame_rate(self) -> float:
        """Output frames per second."""
        return self.extractor.frame_rate / self.architecture.time_stride

    @property
    def fingerprint(self) -> str:
        """Identifies the stage in cache keys and saved models. It is not a random seed.

        It hashes `list_field_values`. Adding a keyword-only field keeps saved models valid; adding, removing or
        reordering any other does not.
        """
        return compute_fingerprint(list_field_values(self))

    def with_training(self, **changes: Any) -> StageConfig:
        """Return a copy with other values for fields of `training`."""
        return replace(self, training=replace(self.training, **changes))


@dataclass(frozen=True)
class SizeConfig:
    """The joint network and the sequence matching networks of one `size`, from which all other stages are derived."""

    joint: StageConfig
    matcher: StageConfig
    slot_matcher: StageConfig
    """The matcher with one output slot per event."""
    detector_lr_factor: float = 1
    """The detector's learning rate relative to that of `joint`. Direction regression needs the lower rate."""

    def create_detector(self, cutout: bool) -> StageConfig:
        """Return the stage that predicts only class activity."""
        learning_rate = self.detector_lr_factor * self.joint.training.learning_rate
        return replace(self.joint, task="activity").with_training(cutout=cutout, learning_rate=learning_rate)

    def create_localizer(self, cutout: bool) -> StageConfig:
        """Return the stage that predicts only directions, and is initialized from the detector."""
        stage = self.joint.with_training(cutout=cutout)
        return replace(stage, task="direction", initialized_from=self.create_detector(cutout))

    def create_matcher(self, task: Task) -> StageConfig:
        """Return the sequence matching stage, which is conditioned on the detector with cutout."""
        stage = self.slot_matcher if task == "slots" else self.matcher
        return replace(stage, task=task, conditioned_on=self.create_detector(cutout=True))

    def with_training(self, **changes: Any) -> SizeConfig:
        """Return a copy with other values for fields of every stage's `training`."""
        joint, matcher, slot_matcher = (
            stage.with_training(**changes) for stage in (self.joint, self.matcher, self.slot_matcher)
        )
        return replace(self, joint=joint, matcher=matcher, slot_matcher=slot_matcher)


def list_field_values(config: Any) -> Any:
    """Return the nested field values of a dataclass in order. A keyword-only field is omitted at its default."""
    if not is_dataclass(config):
        return config
    return [
        [field.name, list_field_values(value)] if field.kw_only else list_field_values(value)
        for field in fields(config)
        if (value := getattr(config, field.name)) != field.default or not field.kw_only
    ]
