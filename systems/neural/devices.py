"""Select the CPU or GPU that the networks run on, and copy tensors to it."""

import os
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ...scenes.common.errors import ConfigError
from ...scenes.common.types import Array


def select_device() -> torch.device:
    """Return the device that SELDBENCH_DEVICE names, or else the first available of CUDA, MPS and the CPU."""
    availability = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [name for name, is_available in availability.items() if is_available]
    name = os.environ.get("SELDBENCH_DEVICE", "").lower() or available[0]
    if name not in available:
        raise ConfigError(f"SELDBENCH_DEVICE must be one of {', '.join(available)} on this machine; got {name!r}")
    return torch.device(name)


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has bfloat16 instructions. Emulated bfloat16 is much slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    has_cpu_support = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)  # a private function of PyTorch
    return device.type == "cpu" and bool(has_cpu_support())


def copy_to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy `tensor`. Only CUDA copies asynchronously, as only it allows the source to be freed during the copy."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def create_host_tensor(array: Array, device: torch.device) -> Tensor:
    """Return `array` as a CPU tensor. If `device` is CUDA, it is in pinned memory, which allows asynchronous copies."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory() if device.type == "cuda" else tensor


@cache
def get_device_constant(values: tuple[Any, ...], device: torch.device) -> Tensor:
    """Return a shared constant tensor. A copy from the host in each step would wait for the GPU's queue."""
    with torch.inference_mode(False):
        return torch.tensor(values, device=device)
