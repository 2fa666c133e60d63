"""The base class of all networks."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor, nn

from .devices import supports_bfloat16


class Network(nn.Module):
    """A network with its input statistics. The names of its buffers and submodules are keys in saved models.

    `forward` takes standardized features of shape (examples, frames, bands, channels), and optional conditioning of
    shape (examples, output frames, values). It returns the concatenated outputs of all heads in float32, of shape
    (examples, output frames, values). Weights are initialized from PyTorch's default generator.
    """

    mean: Tensor
    """The mean of the training features, of shape (bands, channels)."""
    deviation: Tensor
    """Their standard deviation, of the same shape."""

    def __init__(self, band_count: int, channel_count: int, time_stride: int) -> None:
        """Set the input shape, and the number of input frames per output frame."""
        super().__init__()
        self.time_stride = time_stride
        self.allows_bfloat16 = True
        self.register_buffer("mean", torch.zeros(band_count, channel_count))
        self.register_buffer("deviation", torch.ones(band_count, channel_count))

    def standardize(self, features: Tensor) -> Tensor:
        """Return a float32 copy of `features`, of shape (..., bands, channels), scaled by the training statistics."""
        return features.to(torch.float32, copy=True).sub_(self.mean).div_(self.deviation)

    def use_bfloat16(self, enabled: bool = True) -> AbstractContextManager[object]:
        """Return a context in which convolutions and matrix products are in bfloat16, if the device supports it."""
        device = self.mean.device
        enabled = enabled and self.allows_bfloat16 and supports_bfloat16(device)
        return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
