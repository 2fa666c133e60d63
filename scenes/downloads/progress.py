"""Progress reporting in bytes: a progress bar on a terminal, otherwise one log line per task."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from rich import progress
from rich.console import Console

ProgressCallback = Callable[[int], None]
"""Receives the number of bytes processed since the previous call."""


@dataclass(frozen=True)
class ProgressReporter:
    """Writes messages and progress bars to stderr if `enabled`."""

    enabled: bool

    def log(self, message: str) -> None:
        """Print `message` as one line."""
        if self.enabled:
            print(message, file=sys.stderr, flush=True)

    @contextmanager
    def track(self, description: str, total_bytes: int | None, completed_bytes: int = 0) -> Iterator[ProgressCallback]:
        """Yield the callback of a task that starts at `completed_bytes` of `total_bytes` (None if unknown)."""
        console = Console(stderr=True)
        if not (self.enabled and console.is_terminal):
            self.log(description)
            yield lambda _: None
            return
        columns = progress.DownloadColumn(), progress.TransferSpeedColumn(), progress.TimeRemainingColumn()
        label = progress.TextColumn("{task.description}", markup=False)
        with progress.Progress(label, progress.BarColumn(), *columns, console=console) as bars:
            yield partial(bars.advance, bars.add_task(description, total=total_bytes, completed=completed_bytes))
