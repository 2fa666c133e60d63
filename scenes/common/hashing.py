"""Digests of values, files and source code. Fingerprints are stored in runs and used as random seeds."""

import hashlib
import json
from functools import cache
from pathlib import Path


def compute_fingerprint(*values: object) -> str:
    """Return 20 hexadecimal digits that identify `values`, which must be JSON-serializable."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def hash_file(path: Path) -> str:
    """Return 20 hexadecimal digits that identify the content of the file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


@cache
def hash_source_code(*paths: Path) -> str:
    """Return a digest of the Python files `paths`, and of all those under the directories among them."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return compute_fingerprint(list(map(hash_file, files)))
