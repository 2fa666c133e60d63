"""Share per-clip computations between systems, and attribute their time to every system that uses the result."""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ..scenes.clip import Clip
from ..scenes.common.types import Samples

_seconds_saved = 0.0
"""The sum of all calls of `add_attributed_time` in this process."""


class _CacheEntry[Result](NamedTuple):
    audio: Samples
    result: Result
    compute_seconds: float


class LastClipCache[Result]:
    """Memoize a function of a clip, keyed by the clip's audio.

    A worker passes each clip to all systems before it loads the next, so the cache has a single entry.
    """

    def __init__(self, function: Callable[[Clip], Result]) -> None:
        self._function = function
        self._entry: _CacheEntry[Result] | None = None

    def __call__(self, clip: Clip) -> Result:
        if self._entry is not None and np.array_equal(self._entry.audio, clip.audio):
            add_attributed_time(self._entry.compute_seconds)
        else:
            start_time = perf_counter()
            audio = clip.audio.copy(order="K")  # the system may modify clip.audio
            result = self._function(clip)
            self._entry = _CacheEntry(audio, result, perf_counter() - start_time)
        return self._entry.result


def add_attributed_time(seconds: float) -> None:
    """Advance the clock of `get_attributed_time` by the `seconds` that a reused result took to compute."""
    global _seconds_saved
    _seconds_saved += seconds


def get_attributed_time() -> float:
    """Return `perf_counter()` plus the time saved by reuse, in seconds.

    The difference of two readings is the time that a system would have taken if it had run alone.
    """
    return perf_counter() + _seconds_saved
