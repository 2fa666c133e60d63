"""The exception types, and helpers that format their messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class SeldbenchError(Exception):
    """The base class of all exceptions that seldbench raises on purpose."""


class InputError(SeldbenchError, ValueError):
    """Something that the user can correct. The message names the file and the cause; a command exits with 2."""


class ConfigError(InputError):
    """An invalid benchmark file, catalogue, gate or option."""


class DataError(InputError):
    """Unreadable, ambiguous or inconsistent sounds, responses, recordings, annotations or prediction files."""


class DownloadError(InputError):
    """A dataset could not be downloaded, verified or extracted."""


class OutputPathError(InputError):
    """An output path is in use, or writing to it would destroy something."""


class CorruptRunError(InputError):
    """A run directory or a baseline file is damaged, unfinished or of a newer format."""


class IncomparableRunsError(InputError):
    """Runs differ in their test data or their scoring rules."""


class PluginError(InputError):
    """A system breaks the plugin contract, or its command fails."""


class MetricError(InputError):
    """A metric plugin cannot be loaded, or breaks its contract."""


def format_suggestion(name: object, valid_names: Iterable[str], max_count: int = 20) -> str:
    """Return the end of a message: the valid name that is closest to `name`, or else up to `max_count` choices."""
    by_lower_case = {choice.lower(): choice for choice in valid_names}
    if closest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[closest[0]]}'?"
    choices = list(by_lower_case.values())
    return "choose from " + ", ".join(choices[:max_count]) + (", ..." if len(choices) > max_count else "")


def raise_if_errors(messages: Sequence[str], error_type: type[InputError] = InputError, *, max_count: int = 20) -> None:
    """Raise one `error_type` with up to `max_count` of `messages`, if there are any."""
    if messages:
        remainder = [f"... and {len(messages) - max_count} more"] if len(messages) > max_count else []
        raise error_type("\n".join([*messages[:max_count], *remainder]))
