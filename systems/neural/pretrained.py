"""Read the official checkpoints of the DCASE baselines, and feature statistics. Neither executes code from the file."""

import pickle
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...scenes.common.errors import DataError
from ...scenes.common.hashing import hash_file
from .checkpoint import StateDict
from .network import Network

_WEIGHTS_KEY_2025 = "seld_model"
_PREFIXES_2025 = {
    "conv_blocks.0.": "conv_block_list.0.",
    "conv_blocks.1.": "conv_block_list.3.",
    "conv_blocks.2.": "conv_block_list.6.",
    "mhsa_layers.": "mhsa_block_list.",
    "layer_norms.": "layer_norm_list.",
}
_STATISTICS_NAMES = ("mean", "deviation")


@dataclass(frozen=True)
class PretrainedFiles:
    """The files that replace the random initial weights and the statistics of the training clips."""

    weights: Path | None = None
    scaler: Path | None = None

    def compute_digests(self) -> list[str | None]:
        """Identify the contents of both files."""
        return [None if path is None else hash_file(path) for path in (self.weights, self.scaler)]

    def load_into(self, network: Network) -> None:
        """Copy the files' values to `network`. Raise `DataError` if they do not fit it."""
        if self.weights:
            _load_weights(self.weights, network)
        if self.scaler:
            _load_scaler(self.scaler, network)


def _load_weights(path: Path, network: Network) -> None:
    tensors = _read_tensors(path)
    expected = {name: value for name, value in network.state_dict().items() if name not in _STATISTICS_NAMES}
    pattern = "|".join(map(re.escape, _PREFIXES_2025))
    file_names = {re.sub(pattern, lambda match: _PREFIXES_2025[match[0]], name): name for name in tensors}
    weights = {name: tensors[file_name] for name, file_name in file_names.items()}
    mismatches = [
        f"{file_names.get(name, name)} {_describe_shape(weights.get(name))} in the file "
        f"and {_describe_shape(expected.get(name))} in the network"
        for name in expected | weights
        if _describe_shape(weights.get(name)) != _describe_shape(expected.get(name))
    ]
    if mismatches:
        suffix = f" ({len(mismatches)} tensors differ)" if len(mismatches) > 1 else ""
        raise DataError(
            f"{path}: the tensor {mismatches[0]}{suffix}; the checkpoint must have the same `edition`, `features`, "
            "audio format and number of classes as the benchmark"
        )
    if invalid_name := next((name for name, tensor in tensors.items() if not tensor.isfinite().all()), None):
        raise DataError(f"{path}: the tensor {invalid_name} contains NaN or infinity")
    network.load_state_dict(weights, strict=False)


def _read_tensors(path: Path) -> StateDict:
    """Return the tensors by name, without the prefix that `torch.nn.DataParallel` adds."""
    try:
        with path.open("rb") as file:
            content = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise DataError(
            f"{path}: is no checkpoint of only tensors, and loading other objects could run code; "
            "write it with torch.save(model.state_dict(), path)"
        ) from error
    except Exception as error:  # PyTorch raises many exception types for a corrupt file
        raise DataError(f"{path}: is corrupt, or no file of torch.save") from error
    tensors = content.get(_WEIGHTS_KEY_2025, content) if isinstance(content, dict) else None
    if not isinstance(tensors, dict) or not all(isinstance(value, Tensor) for value in tensors.values()):
        raise DataError(f"{path}: expected a state dict, either alone or under the key {_WEIGHTS_KEY_2025!r}")
    return {str(name).removeprefix("module."): tensor for name, tensor in tensors.items()}


def _describe_shape(tensor: Tensor | None) -> str:
    return "is missing" if tensor is None else f"has the shape {tuple(tensor.shape)}"


def _load_scaler(path: Path, network: Network) -> None:
    """Read `mean` and `std`, each of shape (channels, bands), or flat in that order like the official scaler's."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            mean, deviation = (archive[name].astype(np.float32) for name in ("mean", "std"))
    except Exception as error:  # zipfile and NumPy raise many exception types for a corrupt file
        raise DataError(
            f"{path}: expected a NumPy archive with the arrays `mean` and `std`; convert an official scaler, which is "
            "a pickle, with numpy.savez(path, mean=scaler.mean_, std=scaler.scale_)"
        ) from error
    shape = tuple(network.mean.T.shape)
    for name, array in {"mean": mean, "std": deviation}.items():
        if array.shape not in (shape, (network.mean.numel(),)):
            raise DataError(f"{path}: `{name}` must have the shape {shape} (channels, bands); got {array.shape}")
    if not (np.isfinite(mean).all() and np.isfinite(deviation).all() and (deviation > 0).all()):
        raise DataError(f"{path}: all values must be finite, and those of `std` positive")
    network.mean.copy_(torch.from_numpy(mean.reshape(shape).T))
    network.deviation.copy_(torch.from_numpy(deviation.reshape(shape).T))
