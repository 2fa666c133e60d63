"""Find the GPUs of this machine, without loading a GPU library into the calling process."""

import logging
import os
import platform
import subprocess
import sys
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

logger = logging.getLogger(__name__)

_QUERY_TIMEOUT_SECONDS = 60


class Gpu(NamedTuple):
    cuda_id: str | None
    """Its entry in CUDA_VISIBLE_DEVICES. None for Apple's GPU."""
    memory_gb: float | None
    """None if it is unknown."""

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which a process sees only this GPU."""
        return {"CUDA_VISIBLE_DEVICES": self.cuda_id} if self.cuda_id else {}


def find_gpus() -> list[Gpu]:
    """Return the GPUs that CUDA_VISIBLE_DEVICES allows, or Apple's. With SELDBENCH_DEVICE=cpu there is none."""
    if os.environ.get("SELDBENCH_DEVICE", "").lower() == "cpu":
        return []
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return [Gpu(None, None)]
    if not (sizes := _query_memory_sizes()):
        return []
    # CUDA may number the GPUs in another order than nvidia-smi, so each is assumed to be the smallest.
    memory_gb = min(map(int, sizes)) / 1024 if all(map(str.isdecimal, sizes)) else None
    visible_ids = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(sizes)))))

    def is_valid(cuda_id: str) -> bool:
        return cuda_id.startswith(("GPU-", "MIG-")) or cuda_id.isdecimal()

    # Like CUDA, ignore the first invalid entry, such as -1, and all after it.
    cuda_ids = takewhile(is_valid, map(str.strip, visible_ids.split(",")))
    return [Gpu(cuda_id, None if cuda_id.startswith("MIG-") else memory_gb) for cuda_id in dict.fromkeys(cuda_ids)]


def is_torch_built_for_gpu() -> bool:
    """Return whether the installed PyTorch supports CUDA or MPS. It is not imported."""
    spec = find_spec("torch")
    if not spec or not spec.origin:
        return False
    return sys.platform == "darwin" or Path(spec.origin).with_name("lib").joinpath("libtorch_cuda.so").exists()


def _query_memory_sizes() -> list[str]:
    """Return the memory of each NVIDIA GPU in MiB, or a text such as `[N/A]`."""
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=_QUERY_TIMEOUT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        logger.info("Found no NVIDIA GPU: %s", error)
        return []
    return [line.strip() for line in output.stdout.splitlines() if line.strip()]
