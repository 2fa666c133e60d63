"""Device selection, with PyTorch's availability queries patched."""

from unittest.mock import Mock

import pytest
import torch

from seldbench.scenes.common.errors import ConfigError
from seldbench.systems.neural.devices import copy_to_device, select_device, supports_bfloat16


def patch_devices(monkeypatch, available, requested=""):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in available)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in available)
    monkeypatch.setenv("SELDBENCH_DEVICE", requested)


@pytest.mark.parametrize(
    ("available", "requested", "expected_type"),
    [([], "", "cpu"), (["mps"], "", "mps"), (["cuda", "mps"], "", "cuda"), (["mps"], "CPU", "cpu")],
)
def test_device_selection(monkeypatch, available, requested, expected_type):
    patch_devices(monkeypatch, available, requested)
    assert select_device().type == expected_type


def test_unavailable_device_is_rejected(monkeypatch):
    patch_devices(monkeypatch, ["mps"], "cuda")
    with pytest.raises(ConfigError, match="SELDBENCH_DEVICE must be one of mps, cpu"):
        select_device()


def test_mps_uses_float32_and_blocking_copies(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    mps = torch.device("mps")
    tensor = Mock()
    copy_to_device(tensor, mps)
    tensor.to.assert_called_once_with(mps, non_blocking=False)
    assert not supports_bfloat16(mps)
