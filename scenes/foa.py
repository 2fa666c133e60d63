"""Create the first-order ambisonic (FOA) receiver that a `Room` describes."""

from pathlib import Path

from .audio import DEFAULT_SAMPLE_RATE
from .receivers.base import Receiver
from .receivers.factory import ReceiverFactory
from .rooms import Room


def microphone(room: Room | None, base: Path, seed: int, sample_rate: int = DEFAULT_SAMPLE_RATE) -> Receiver:
    """Return an FOA receiver, whose channels are W, Y, Z and X in SN3D.

    Args:
        room: A simulated or measured room, or None for free field.
        base: The directory to which `room.file` is relative.
        seed: Seeds the diffuse tail of a simulated room.
        sample_rate: The rate of the responses in Hz.

    Raises:
        DataError: If a measured response is missing, unreadable or inconsistent with `room`.
    """
    return ReceiverFactory("foa", sample_rate, seed).create_receiver(room, base)
