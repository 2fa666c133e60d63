"""The loss of auxiliary duplicating permutation invariant training (ADPIT; Shimada et al., 2022).

PyTorch is imported on the first call, so that the other ACCDOA tools work without it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..scenes.common.errors import DataError

if TYPE_CHECKING:
    from torch import Tensor

MAX_TRACK_COUNT = 5
"""The loss compares all assignments of sources to tracks, whose number is `tracks ** tracks`."""


def compute_adpit_loss(output: Tensor, targets: Tensor, lengths: Tensor | Sequence[int] | None = None) -> Tensor:
    """Return the mean squared error under the best assignment of sources to tracks, for each frame and class.

    Every source is assigned to at least one track, and spare tracks duplicate a source. Without a source, all values
    have the target 0. Distance is neither scaled nor masked. This is the loss of the DCASE baselines from 2022.

    Args:
        output: The shape of `targets`, or (batch, frames, tracks * values * classes), flat in that order.
        targets: A batch of results of `encode`: (batch, frames, tracks, classes, values), or without the track axis
            for plain ACCDOA, whose loss is the mean squared error.
        lengths: The number of frames of each clip in a padded batch. Later frames are ignored.

    Returns:
        A scalar on the device of `output`, in at least float32.

    Raises:
        InputError: With the expected and actual shapes.
    """
    import torch

    dtype = torch.promote_types(output.dtype, torch.float32)
    output, targets = _align_axes(output.to(dtype), torch.as_tensor(targets, dtype=dtype, device=output.device))
    if lengths is None:
        return (output - _assign_sources(output.detach(), targets)).square().mean()

    frame_counts = torch.as_tensor(lengths)
    batch_size, frame_count = output.shape[:2]
    if frame_counts.shape != (batch_size,) or ((frame_counts < 0) | (frame_counts > frame_count)).any():
        raise DataError(f"lengths must be {batch_size} frame counts from 0 to {frame_count}; got {lengths}")
    is_valid = torch.arange(frame_count, device=output.device) < frame_counts.to(output.device)[:, None]
    errors = (output - _assign_sources(output.detach(), targets)).where(is_valid[..., None, None, None], 0)
    return errors.square().sum() / (is_valid.sum().clamp(min=1) * output.shape[2:].numel())


def _align_axes(output: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return both with the axes (batch, frames, classes, tracks, values)."""
    target_shape = tuple(targets.shape)
    if targets.ndim not in (4, 5):
        raise DataError(
            "targets must have the shape (batch, frames, tracks, classes, values) or (batch, frames, classes, values); "
            f"got {target_shape}"
        )
    targets = targets if targets.ndim == 5 else targets[:, :, None]
    track_count, class_count, value_count = targets.shape[2:]
    if not 1 <= track_count <= MAX_TRACK_COUNT:
        raise DataError(f"targets must have 1 to {MAX_TRACK_COUNT} tracks on axis 2; got the shape {target_shape}")
    flat_shape = (*target_shape[:2], track_count * value_count * class_count)
    if output.shape == flat_shape:
        output = output.reshape(*target_shape[:2], track_count, value_count, class_count).transpose(-1, -2)
    elif output.shape != target_shape:
        raise DataError(f"output must have the shape {target_shape} or {flat_shape}; got {tuple(output.shape)}")
    return output.reshape(targets.shape).transpose(2, 3), targets.transpose(2, 3)


def _assign_sources(output: Tensor, targets: Tensor) -> Tensor:
    """Return the target of each track under the cheapest assignment. All shapes are (..., tracks, values)."""
    import torch

    track_count = targets.shape[-2]
    sources = torch.arange(track_count, device=targets.device)
    assignments = torch.cartesian_prod(*[sources] * track_count).reshape(-1, track_count)
    # Sets of sources are bit masks. An assignment is valid if it uses exactly the active sources, or else source 0.
    bits = torch.ones_like(sources) << sources
    assigned_sets = ((assignments[..., None] == sources).any(dim=1) * bits).sum(dim=-1)
    active_sets = (targets.ne(0).any(dim=-1) * bits).sum(dim=-1, keepdim=True).clamp(min=1)

    # The squared norm of the output is omitted from the costs, since it is equal for all assignments.
    pair_costs = (targets[..., None, :, :] * (targets[..., None, :, :] - 2 * output[..., None, :])).sum(dim=-1)
    costs = pair_costs[..., 0, :]
    for track in range(1, track_count):  # outer sums, in the order of `assignments`
        costs = (costs[..., None] + pair_costs[..., track, None, :]).flatten(-2)
    best_assignments = assignments[costs.masked_fill(assigned_sets != active_sets, torch.inf).argmin(dim=-1)]
    return targets.gather(-2, best_assignments[..., None].expand_as(targets))
