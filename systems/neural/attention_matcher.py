"""A sequence matching network that selects, for each class, one azimuth of the direction histograms.

A GRU over flattened histograms must learn each combination of class and direction separately, and under overlap it
regresses to a direction between the sources. Here all classes and azimuths share their weights, and the output is a
distribution over the azimuths.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...scenes.geometry import compute_azimuth_distance
from ..spatial.grid import AZIMUTHS
from .architectures import AttentionMatcherConfig
from .network import Network

EXCLUSION_ROUND_COUNT = 2
"""How often each class's azimuth logits are lowered where the other active classes are located."""
CLASS_KERNEL_FRAMES = 5
MIN_PROBABILITY = 1e-4
LOGIT_SCALE = 0.25
"""Scales the detector's logits to about unit variance."""
INITIAL_DECAY_LOGIT = -2
"""At first, the weight of another frame falls by a factor of e in about 8 frames."""


class AttentionMatcher(Network):
    """Matches an embedding of each class's activity with one of each azimuth's counts, and sums over the event."""

    mirror_indices: Tensor
    """For each azimuth, that on the other side of the interaural axis, which binaural cues confuse with it."""
    laterality: Tensor
    """The absolute sine of each azimuth, on which the binaural resolution depends."""

    def __init__(
        self, config: AttentionMatcherConfig, azimuth_count: int, channel_count: int, class_count: int
    ) -> None:
        super().__init__(azimuth_count, channel_count, config.time_stride)
        mirror_indices = compute_azimuth_distance(180 - AZIMUTHS[:, None], AZIMUTHS).argmin(axis=1)
        self.register_buffer("mirror_indices", torch.from_numpy(mirror_indices), persistent=False)
        laterality = torch.tensor(np.abs(np.sin(np.radians(AZIMUTHS))), dtype=torch.float32)
        self.register_buffer("laterality", laterality, persistent=False)

        width = config.width
        self.convolution_count = config.convolution_count
        self.azimuth_encoder = nn.Sequential()
        for input_count in [2 * channel_count + 1] + [width] * (config.convolution_count - 1):
            convolution = nn.Conv2d(input_count, width, 3, padding=(1, 0), bias=False)
            self.azimuth_encoder.extend([convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
        self.azimuth_encoder.to(memory_format=torch.channels_last)
        self.elevation_head = nn.Linear(width, 2)

        self.class_input = _create_class_convolution(3, width)
        self.class_embedding = nn.Parameter(torch.zeros(class_count, width))
        self.class_encoder = nn.Sequential(nn.ReLU(), _create_class_convolution(width, width), nn.ReLU())
        self.query_head = nn.Linear(width, width)
        self.decay_head = nn.Linear(width, 1)
        self.exclusion_weights = nn.Parameter(torch.ones(EXCLUSION_ROUND_COUNT))
        self.activity_head = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, inputs: Tensor, conditioning: Tensor) -> Tensor:
        """Return the outputs of `AzimuthCellObjective`, for histograms and the detector's class probabilities."""
        keys = self._encode_azimuths(inputs)  # (examples, frames, azimuths, width)
        detector_logits = conditioning.logit(MIN_PROBABILITY)
        states = self._encode_classes(conditioning, detector_logits)  # (examples, frames, classes, width)
        event_weights = self._compute_event_weights(states)

        def sum_over_event(values: Tensor) -> Tensor:
            return (event_weights @ values.transpose(1, 2)).transpose(1, 2)

        # All of these are (examples, frames, classes, azimuths).
        evidence = self.query_head(states) @ keys.mT / keys.shape[3]
        azimuth_logits = sum_over_event(evidence)
        probabilities = conditioning[..., None]
        for weight in self.exclusion_weights:
            occupancy = probabilities * azimuth_logits.softmax(3)
            conflicts = probabilities * (occupancy.sum(2, keepdim=True) - occupancy)
            azimuth_logits = sum_over_event(evidence - weight * conflicts)

        selected_keys = azimuth_logits.softmax(3) @ keys
        frame_elevations, confidence_logits = self.elevation_head(selected_keys).chunk(2, dim=3)
        confidences = confidence_logits.sigmoid() + MIN_PROBABILITY
        sums = sum_over_event(torch.cat([confidences * frame_elevations, confidences], dim=3))
        directions = torch.cat([azimuth_logits, sums[..., :1] / sums[..., 1:]], dim=3)
        activity_logits = detector_logits + self.activity_head(torch.cat([states, selected_keys], dim=3))[..., 0]
        return torch.cat([activity_logits, directions.flatten(2)], dim=2)

    def _encode_azimuths(self, histograms: Tensor) -> Tensor:
        laterality = self.laterality[:, None].expand(*histograms.shape[:3], 1)
        inputs = torch.cat([histograms, histograms[:, :, self.mirror_indices], laterality], dim=3)
        padding = self.convolution_count
        cyclic_inputs = torch.cat([inputs[:, :, -padding:], inputs, inputs[:, :, :padding]], dim=2)
        with self.use_bfloat16():
            feature_maps: Tensor = self.azimuth_encoder(cyclic_inputs.permute(0, 3, 1, 2))
        return feature_maps.permute(0, 2, 3, 1).float()

    def _encode_classes(self, probabilities: Tensor, logits: Tensor) -> Tensor:
        other_activity = probabilities.sum(2, keepdim=True) - probabilities
        inputs = torch.stack([probabilities, LOGIT_SCALE * logits, other_activity], dim=3).permute(0, 3, 1, 2)
        states: Tensor = self.class_encoder(self.class_input(inputs) + self.class_embedding.T[:, None])
        return states.permute(0, 2, 3, 1)

    def _compute_event_weights(self, states: Tensor) -> Tensor:
        """Return how far two frames belong to one event, from 0 to 1, of shape (examples, classes, frames, frames)."""
        positions = softplus(self.decay_head(states)[..., 0] + INITIAL_DECAY_LOGIT).cumsum(1).mT
        return (positions[..., :, None] - positions[..., None, :]).abs().clamp(max=30).neg().exp()


def _create_class_convolution(input_count: int, filter_count: int) -> nn.Conv2d:
    """Return a convolution along time, for inputs of shape (examples, channels, frames, classes)."""
    return nn.Conv2d(input_count, filter_count, (CLASS_KERNEL_FRAMES, 1), padding=(CLASS_KERNEL_FRAMES // 2, 0))
