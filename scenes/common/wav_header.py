"""Check the RIFF header of a WAV file. libsndfile reads a truncated file as a shorter signal, without an error."""

from pathlib import Path

_UNKNOWN_RIFF_SIZE = 0xFFFFFFFF
"""Written by encoders that cannot seek in their output."""


def read_riff_size(path: Path) -> int | None:
    """Return the size in bytes that the header declares, or None if `path` is not a RIFF WAV file."""
    with path.open("rb") as file:
        header = file.read(12)
    return int.from_bytes(header[4:8], "little") if (header[:4], header[8:]) == (b"RIFF", b"WAVE") else None


def find_truncation_error(path: Path) -> str | None:
    """Return the end of an error message if `path` is a WAV file that is shorter than its header declares."""
    riff_size = read_riff_size(path)
    file_size = path.stat().st_size
    # The RIFF size should exclude the first 8 bytes, but some encoders include them.
    if riff_size is None or riff_size == _UNKNOWN_RIFF_SIZE or file_size >= riff_size:
        return None
    return f"is truncated ({file_size:,} of {riff_size + 8:,} bytes)"
