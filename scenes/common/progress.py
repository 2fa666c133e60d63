"""Report progress on standard error: as bars on a terminal, and otherwise as an occasional line."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_LINE_INTERVAL_SECONDS = 30


class ProgressReporter:
    """A context manager that shows progress.

    Args:
        is_enabled: If False, nothing is printed.
        allow_bars: If False, lines are printed on a terminal too. Redrawn bars would overwrite a debugger's prompt.
    """

    def __init__(self, is_enabled: bool, *, allow_bars: bool = True) -> None:
        console = Console(stderr=True)
        self._is_enabled = is_enabled
        self._shows_bars = is_enabled and allow_bars and console.is_terminal
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=console,
            disable=not self._shows_bars,
            speed_estimate_period=600,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        if self._shows_bars:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._shows_bars:
            self._bars.stop()

    def print_message(self, text: str) -> None:
        if self._is_enabled:
            print(text, file=sys.stderr, flush=True)

    def track[Item](self, items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
        """Yield the `total` items of `items`, and count each as complete when the next is requested."""
        if not total:
            return
        bar = self._bars.add_task(title, total=total)
        start_time = last_line_time = monotonic()
        for completed_count, item in enumerate(items, 1):
            yield item
            self._bars.advance(bar)
            is_line_due = completed_count == total or monotonic() - last_line_time > _LINE_INTERVAL_SECONDS
            if is_line_due and not self._shows_bars:
                last_line_time = monotonic()
                self.print_message(_format_progress(title, completed_count / total, last_line_time - start_time))

    @contextmanager
    def show_activity(self, title: str) -> Iterator[None]:
        """Show an indeterminate bar during the block."""
        bar = self._bars.add_task(title, total=None)
        try:
            yield
        finally:
            self._bars.remove_task(bar)


def format_duration(seconds: float) -> str:
    """Return `seconds` as H:MM:SS."""
    return str(timedelta(seconds=round(seconds)))


def _format_progress(title: str, fraction: float, elapsed_seconds: float) -> str:
    line = f"{title}: {fraction:.0%} in {format_duration(elapsed_seconds)}"
    if fraction < 1:
        line += f", about {format_duration(elapsed_seconds * (1 / fraction - 1))} left"
    return line
