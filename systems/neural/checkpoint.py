"""Files of models and training checkpoints.

They are NumPy archives without pickles, so reading one executes no code and verifies its CRCs.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...scenes.common.errors import DataError
from ...scenes.common.filesystem import write_atomically

StateDict = dict[str, Tensor]


def write_checkpoint(path: Path, fingerprint: str, metadata: dict[str, Any], state_dicts: dict[str, StateDict]) -> None:
    """Write an archive atomically.

    Args:
        path: The archive, with the suffix `.npz`.
        fingerprint: Identifies the configuration. `read_checkpoint` requires the same value.
        metadata: JSON-serializable values.
        state_dicts: Groups of tensors by name. No name may contain a slash.
    """
    arrays: dict[str, Any] = {
        f"{group}/{name}": tensor.cpu().numpy()
        for group, state_dict in state_dicts.items()
        for name, tensor in state_dict.items()
    }
    with write_atomically(path) as temporary_path:
        np.savez(temporary_path, header=json.dumps([fingerprint, metadata]), **arrays)


def read_checkpoint(path: Path, expected_fingerprint: str) -> tuple[dict[str, Any], dict[str, StateDict]]:
    """Return the metadata and the state dicts that `write_checkpoint` wrote. Empty state dicts are omitted."""
    state_dicts: dict[str, StateDict] = {}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            fingerprint, metadata = json.loads(archive["header"].item())
            for key in set(archive) - {"header"}:
                group, name = key.split("/")
                state_dicts.setdefault(group, {})[name] = torch.from_numpy(archive[key])
    except FileNotFoundError as error:
        raise _create_error(path, "is missing") from error
    except Exception as error:  # zipfile and NumPy raise many exception types for a corrupt file
        raise _create_error(path, "is corrupt") from error
    if fingerprint != expected_fingerprint:
        raise _create_error(path, f"has another configuration (expected {expected_fingerprint}; got {fingerprint})")
    return metadata, state_dicts


@contextmanager
def attribute_load_errors(path: Path) -> Iterator[None]:
    """Report `path` as corrupt if its metadata or tensors do not match the network that they are loaded into."""
    try:
        yield
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise _create_error(path, "is corrupt") from error


def _create_error(path: Path, cause: str) -> DataError:
    return DataError(f"{path}: the weights file {cause}; delete {path.parent} to train again")
