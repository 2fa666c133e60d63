"""Convert directions on any device. Directions are azimuth and elevation in degrees, on the last axis."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..spatial.grid import AZIMUTH_COUNT, GRID_DEGREES


def convert_to_cartesian(directions: Tensor) -> Tensor:
    """Convert (..., 2) directions to (..., 3) unit vectors: x is ahead, y is left and z is up."""
    azimuth, elevation = directions.deg2rad().unbind(-1)
    return torch.stack([azimuth.cos() * elevation.cos(), azimuth.sin() * elevation.cos(), elevation.sin()], dim=-1)


def convert_to_spherical(vectors: Tensor) -> Tensor:
    """Invert `convert_to_cartesian`, for vectors of any length."""
    x, y, z = normalize(vectors, dim=-1).unbind(-1)
    return torch.stack([torch.atan2(y, x), z.clamp(-1, 1).asin()], dim=-1).rad2deg()


def find_peak_azimuths(probabilities: Tensor) -> Tensor:
    """Return the centroid in degrees of the most probable of (..., azimuth cells) and its two neighbors."""
    cells = probabilities.argmax(-1, keepdim=True)
    neighborhood = (cells + torch.arange(-1, 2, device=cells.device)) % AZIMUTH_COUNT
    previous, peak, following = probabilities.gather(-1, neighborhood).unbind(-1)
    return GRID_DEGREES * (cells[..., 0] + (following - previous) / (previous + peak + following) - AZIMUTH_COUNT // 2)
