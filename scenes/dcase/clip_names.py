"""Derive the source recording of a clip from the clip's name."""

import re

_DERIVED_CLIP_NAME = re.compile(
    # A DCASE recording with any suffix: a cut, a rotation or an augmented copy. `_ovN` is part of the recording's name.
    r"(.*?fold\d+_room\d+_mix\d++(?:_ov\d+)?+)[_-].+"
    # A cut of any other recording, named as in DCASE 2025.
    r"|(.+?)(?:_deg[-+]?[\d.]+)?_start[\d.]+(?:_.*)?",
    re.IGNORECASE,
)


def get_recording_name(clip_name: str) -> str:
    """Return the name of the source recording from which the clip was cut, or else `clip_name`."""
    match = _DERIVED_CLIP_NAME.fullmatch(clip_name)
    return match[1] or match[2] if match else clip_name
