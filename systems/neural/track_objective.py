"""The multi-ACCDOA outputs of the DCASE baselines. The shapes of `outputs` and `targets` are those of `objectives`."""

from dataclasses import dataclass
from math import cos, radians

import torch
from torch import Tensor

from ..accdoa_layout import AccdoaArray, get_value_names
from ..accdoa_loss import compute_adpit_loss
from ..accdoa_sources import DEFAULT_THRESHOLD
from .decoding import TrackOutputs
from .directions import convert_to_cartesian
from .targets import DISTANCE_COLUMN

TRACK_COUNT = 3
MAX_MATCH_DEGREES = 20
"""In validation, a prediction at a larger angle from the reference is no true positive."""


@dataclass(frozen=True)
class TrackObjective:
    """The outputs are flat in the order (tracks, values, classes)."""

    class_count: int
    components: str
    """The values: "xyz" (2022 and 2023), "xyz+distance" (2024) or "xy+distance" (2025)."""

    @property
    def head_sizes(self) -> tuple[int, ...]:
        return (TRACK_COUNT * len(get_value_names(self.components)) * self.class_count,)

    def convert_targets(self, targets: Tensor) -> Tensor:
        """Return shape (frames, tracks, classes, values), with the first three events of each class.

        Without z, the azimuth is folded to the front and the elevation is ignored.
        """
        distances = targets[..., DISTANCE_COLUMN:]
        if self.components == "xy+distance":
            azimuths = targets[..., 1:2].deg2rad()
            values = torch.cat([azimuths.cos().abs(), azimuths.sin(), distances], dim=2)
        else:
            values = torch.cat([convert_to_cartesian(targets[..., 1:3]), distances], dim=2)
            values = values[..., : len(get_value_names(self.components))]
        has_class = targets[..., :1] == torch.arange(self.class_count, device=targets.device)
        track_numbers = has_class * has_class.cumsum(1)  # (frames, slots, classes); 0 for the other classes
        is_source = track_numbers[:, :, None] == torch.arange(1, TRACK_COUNT + 1, device=targets.device)[:, None]
        return torch.einsum("fstc,fsv->ftcv", is_source.float(), values)

    def compute_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return the ADPIT loss."""
        return compute_adpit_loss(self._compute_tracks(outputs)[None], self.convert_targets(targets)[None])

    def evaluate(self, outputs: Tensor, targets: Tensor) -> tuple[float, float | None]:
        """Return the validation error, and None because the baselines do not select their threshold.

        The error is 1 - F, where a frame and class is a true positive if an active track is near one of its events.
        The loss is added, which ranks the checkpoints that detect nothing yet.
        """
        vector_size = 2 if self.components == "xy+distance" else 3
        predictions = self._compute_tracks(outputs)[..., :vector_size]
        references = self.convert_targets(targets)[..., :vector_size]
        lengths = predictions.norm(dim=3)
        is_active = lengths > DEFAULT_THRESHOLD
        max_projections = torch.einsum("ficv,fjcv->fijc", predictions, references).amax(dim=2)
        is_match = is_active & (max_projections > cos(radians(MAX_MATCH_DEGREES)) * lengths)
        event_count = int(is_active.any(1).sum() + references[:, 0].any(2).sum())
        f_score = 2 * int(is_match.any(1).sum()) / max(event_count, 1)
        return 1 - f_score + self.compute_loss(outputs, targets).item(), None

    def convert_outputs(self, outputs: Tensor) -> TrackOutputs:
        """Return the CPU tensor `outputs` in the form that is decoded."""
        return TrackOutputs(AccdoaArray(self._compute_tracks(outputs).numpy(), get_value_names(self.components)))

    def _compute_tracks(self, outputs: Tensor) -> Tensor:
        """Apply the edition's activation, and return shape (frames, tracks, classes, values)."""
        tracks = outputs.reshape(len(outputs), TRACK_COUNT, -1, self.class_count).mT
        if self.components == "xy+distance":
            return torch.cat([tracks[..., :2].tanh(), tracks[..., 2:].relu()], dim=3)
        return tracks.tanh() if self.components == "xyz" else tracks
