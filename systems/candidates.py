"""Candidates are the detections below a system's threshold. Only the precision-recall curves include them."""

import pandas as pd

from ..scenes.common.errors import ConfigError

DEFAULT_THRESHOLD = 0.5


class ThresholdedSystem:
    """The base class of systems whose default threshold is fixed."""

    decoding_params = ("threshold", "min_score")

    def __init__(self, threshold: float | None = None, min_score: float | None = None) -> None:
        """Validate the parameters of decoding.

        Args:
            threshold: The score above which a detection is an event. None selects `DEFAULT_THRESHOLD`.
            min_score: If given, detections from this score up to the threshold are returned as candidates.
        """
        self.threshold = validate_threshold(threshold) or DEFAULT_THRESHOLD
        self.min_score = validate_min_score(min_score)


def validate_threshold(threshold: float | None) -> float | None:
    """Return the parameter `threshold`, or raise ConfigError unless it is None or between 0 and 1."""
    if threshold is not None and not (isinstance(threshold, float) and 0 < threshold < 1):
        raise ConfigError(f"threshold must be a number greater than 0 and less than 1; got {threshold!r}")
    return threshold


def validate_min_score(min_score: float | None) -> float | None:
    """Return the parameter `min_score`, or raise ConfigError unless it is None or from 0 to 1."""
    is_number = isinstance(min_score, int | float) and not isinstance(min_score, bool)
    if min_score is not None and not (is_number and 0 <= min_score <= 1):
        raise ConfigError(f"min_score must be a number from 0 to 1; got {min_score!r}")
    return min_score


def append_candidates(events: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of both, with the column `candidate`."""
    return pd.concat([events.assign(candidate=False), candidates.assign(candidate=True)], ignore_index=True)
