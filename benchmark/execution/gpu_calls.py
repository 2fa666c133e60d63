"""Pass a call from a CPU worker, through the coordinator, to the inference process of a GPU.

The arrays of its arguments travel in a file that the GPU's process maps into memory. The coordinator sees only bytes,
since it imports no system's code.
"""

import mmap
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import cloudpickle

from ...scenes.common.filesystem import attribute_write_errors
from .worker_context import get_worker_context

_ALIGNMENT_BYTES = 64


@dataclass(frozen=True)
class TransferDirectoryRequest:
    """The response is the directory for `SharedValue` files, or None if the worker's pool has no GPU."""


@dataclass(frozen=True)
class GpuCallRequest:
    """The response is the result of `task` in a GPU's process, or the exception that it raised."""

    task: Callable[[], Any]


@dataclass(frozen=True)
class SharedValue:
    """A pickle whose arrays are in a file."""

    pickled: bytes
    path: str
    ranges: list[slice]
    """The bytes of each array in the file."""

    def load(self) -> Any:
        """Return the value. Its arrays are writable, and a write does not reach the file."""
        with Path(self.path).open("rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        return pickle.loads(self.pickled, buffers=[content[byte_range] for byte_range in self.ranges])


def get_transfer_directory() -> Path | None:
    """In a worker, return the response to a `TransferDirectoryRequest`."""
    context = get_worker_context()
    directory: Path | None = context.get_or_create(
        TransferDirectoryRequest, partial(_send_request, TransferDirectoryRequest())
    )
    return directory


def call_on_gpu[Result](
    function: Callable[[SharedValue], Result], pickled: bytes, buffers: list[pickle.PickleBuffer]
) -> Result:
    """In a worker, return the result of `function` in a GPU's process, for a result of `pickle_with_buffers`."""
    with NamedTemporaryFile(dir=get_transfer_directory()) as file:
        ranges = []
        with attribute_write_errors(Path(file.name)):
            for buffer in buffers:
                start = file.seek(-file.tell() % _ALIGNMENT_BYTES + file.tell())
                ranges.append(slice(start, start + file.write(buffer.raw())))
            file.write(b"\0")  # an empty file cannot be mapped
            file.flush()
        result: Result = _send_request(GpuCallRequest(partial(function, SharedValue(pickled, file.name, ranges))))
    return result


def pickle_with_buffers(value: object) -> tuple[bytes, list[pickle.PickleBuffer]]:
    """Return the pickle of `value` without the data of its contiguous arrays, and that data."""
    buffers: list[pickle.PickleBuffer] = []
    return cloudpickle.dumps(value, buffer_callback=buffers.append), buffers


def _send_request(request: TransferDirectoryRequest | GpuCallRequest) -> Any:
    response = get_worker_context().send_request(request)
    if isinstance(response, Exception):
        raise response
    return response
