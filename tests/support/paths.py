"""Directories that tests read."""

from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared"
"""Third-party reference material, which is not part of the repository."""
STORED = REPOSITORY / "tests" / "stored"
"""Runs and baseline files of every released format."""
