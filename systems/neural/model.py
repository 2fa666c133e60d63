"""A stage's network with its metadata: inference, saving and loading."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import batched
from math import ceil, prod
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ...scenes.clip import AudioFormat
from ...scenes.common.types import Array, Samples
from .architectures import AttentionMatcherConfig, ConformerConfig, CrnnConfig, DcaseNetworkConfig
from .attention_matcher import AttentionMatcher
from .checkpoint import attribute_load_errors, read_checkpoint, write_checkpoint
from .configs import StageConfig
from .conformer import ConformerNetwork
from .crnn import Crnn
from .dcase_network import DcaseNetwork
from .decoding import ClipPrediction
from .devices import copy_to_device, select_device
from .network import Network
from .objectives import ClasswiseObjective, create_objective
from .targets import LabelRange

MAX_SEGMENT_FRAMES = 8192
"""The maximum number of input frames in one forward pass. It bounds the memory use for long recordings."""
MAX_GPU_BATCH_VALUES = 2**25
"""The number of input values up to which a GPU processes several segments in one forward pass."""
PADDING_VALUE = 1e-6
"""The DCASE baselines fill the last segment with this value, after standardization."""


@dataclass
class Model:
    """Creating a model initializes `network` on the selected device, in evaluation mode."""

    stage: StageConfig
    classes: tuple[str, ...]
    format: AudioFormat
    label_range: LabelRange
    input_shape: tuple[int, int]
    """The numbers of bands and channels."""
    threshold: float
    """The probability above which a class is active."""
    training_seconds: float = 0
    """Added to the training time of every system that reuses the model."""

    def __post_init__(self) -> None:
        self.objective = create_objective(self.stage, len(self.classes), self.label_range)
        self.network = self._create_network().to(select_device()).eval()

    def save(self, path: Path) -> None:
        """Write the weights, the metadata and the stage's fingerprint to the archive `path`."""
        metadata = {
            "classes": self.classes,
            "format": self.format,
            "label_range": astuple(self.label_range),
            "input_shape": self.input_shape,
            "threshold": self.threshold,
            "training_seconds": self.training_seconds,
        }
        write_checkpoint(path, self.stage.fingerprint, metadata, {"network": self.network.state_dict()})

    @classmethod
    def load(cls, path: Path, stage: StageConfig) -> Model:
        """Read the archive `path`. Raise `DataError` if it is missing, corrupt, or not a model of `stage`."""
        metadata, state_dicts = read_checkpoint(path, stage.fingerprint)
        with attribute_load_errors(path):
            model = cls(
                stage,
                tuple(metadata["classes"]),
                metadata["format"],
                LabelRange(*metadata["label_range"]),
                tuple(metadata["input_shape"]),
                metadata["threshold"],
                metadata["training_seconds"],
            )
            model.network.load_state_dict(state_dicts["network"])
        return model

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the weights, which is equal for all copies of a trained model."""
        contents = (tensor.cpu().numpy().tobytes() for tensor in self.network.state_dict().values())
        return hashlib.sha256(b"".join(contents)).hexdigest()

    @torch.inference_mode()
    def compute_outputs(self, features: Sequence[Array], conditioning: Sequence[Samples] | None = None) -> list[Tensor]:
        """Return the network's outputs for each clip, as a CPU tensor of shape (output frames, values).

        Args:
            features: For each clip, shape (frames, bands, channels), not standardized.
            conditioning: For each clip, shape (frames, classes), for a stage with `conditioned_on`.
        """
        segment_frames = self.stage.segment_frames or MAX_SEGMENT_FRAMES
        starts_by_clip = [range(0, len(clip_features), segment_frames) for clip_features in features]
        segments_by_length = defaultdict(list)
        for index, starts in enumerate(starts_by_clip):
            for start in starts:
                segments_by_length[min(segment_frames, starts.stop - start)].append((index, start))

        outputs: dict[tuple[int, int], Tensor] = {}
        for frame_count, segments in segments_by_length.items():
            for batch in batched(segments, self._get_batch_size(frame_count), strict=False):
                inputs = self._stack_segments(features, batch, frame_count)
                probabilities = None if conditioning is None else self._stack_segments(conditioning, batch, frame_count)
                outputs.update(zip(batch, self._run_network(inputs, probabilities).cpu(), strict=True))
        return [torch.cat([outputs[index, start] for start in starts]) for index, starts in enumerate(starts_by_clip)]

    def compute_conditioning(self, outputs: Tensor, frame_count: int, frame_rate: float) -> Samples:
        """Return the class probabilities, of shape (`frame_count`, classes), at another stage's `frame_rate` in Hz."""
        assert isinstance(self.objective, ClasswiseObjective)
        output_frames = ((np.arange(frame_count) + 0.5) * self.stage.output_frame_rate / frame_rate).astype(int)
        return self.objective.compute_probabilities(outputs).numpy().take(output_frames, axis=0, mode="clip")

    def compute_position_columns(self, outputs: Tensor) -> dict[str, Array]:
        """Return `azimuth` and `elevation` in degrees, each of shape (output frames, classes)."""
        assert isinstance(self.objective, ClasswiseObjective)
        return self.objective.compute_position_columns(outputs)

    def create_prediction(self, outputs: Tensor) -> ClipPrediction:
        """Convert one clip's result of `compute_outputs` to a form that is decoded without the model."""
        frame_outputs = self.objective.convert_outputs(outputs)
        return ClipPrediction(frame_outputs, self.stage.output_frame_rate, self.threshold, self.label_range)

    def _create_network(self) -> Network:
        head_sizes = self.objective.head_sizes
        match config := self.stage.architecture:
            case CrnnConfig():
                conditioning_size = len(self.classes) if self.stage.conditioned_on else 0
                return Crnn(config, *self.input_shape, head_sizes, conditioning_size)
            case DcaseNetworkConfig():
                return DcaseNetwork(config, *self.input_shape, sum(head_sizes))
            case ConformerConfig():
                return ConformerNetwork(config, *self.input_shape, head_sizes)
            case AttentionMatcherConfig():
                return AttentionMatcher(config, *self.input_shape, len(self.classes))

    def _get_batch_size(self, frame_count: int) -> int:
        """A CPU gains nothing from a batch, and its outputs then do not depend on the other clips."""
        if self.network.mean.is_cpu:
            return 1
        padded_count = self.stage.segment_frames or frame_count
        return max(1, MAX_GPU_BATCH_VALUES // (padded_count * prod(self.input_shape)))

    def _stack_segments(self, arrays: Sequence[Array], segments: Sequence[tuple[int, int]], frame_count: int) -> Tensor:
        """Return `frame_count` frames from each (clip index, start frame) of `segments`, on the network's device."""
        tensors = [torch.from_numpy(arrays[index][start : start + frame_count]) for index, start in segments]
        return torch.stack([copy_to_device(tensor, self.network.mean.device) for tensor in tensors])

    def _run_network(self, features: Tensor, conditioning: Tensor | None) -> Tensor:
        frame_count = features.shape[1]
        inputs = self.network.standardize(features)
        if self.stage.pads_segments and self.stage.segment_frames:
            inputs = pad(inputs, (0, 0, 0, 0, 0, self.stage.segment_frames - frame_count), value=PADDING_VALUE)
        outputs: Tensor = self.network(inputs, conditioning)
        return outputs[:, : ceil(frame_count / self.network.time_stride)]
