"""The wording of counts in messages and pages."""


def format_count(count: int, noun: str) -> str:
    """Return `1 clip` or `1,200 clips`. `noun` has a regular plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
