"""A file with data that all tasks of a pool need, and that is too large to send with each."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...scenes.common.filesystem import attribute_write_errors
from .worker_context import get_worker_context


@contextmanager
def write_task_payload(content: object, directory: Path) -> Iterator[Path]:
    """Yield the path of a pickle of `content` in `directory`, which is deleted when the block ends."""
    payload_path = directory / "task-payload.pickle"
    try:
        with attribute_write_errors(payload_path):
            payload_path.write_bytes(pickle.dumps(content))
        yield payload_path
    finally:
        payload_path.unlink(missing_ok=True)


def load_task_payload(payload_path: Path) -> Any:
    """In a worker, return the content of the payload. Each worker reads it once."""
    return get_worker_context().get_or_create(payload_path, lambda: pickle.loads(payload_path.read_bytes()))
