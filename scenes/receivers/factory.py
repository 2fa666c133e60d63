"""Create the receiver of any format in any room."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..audio import DEFAULT_SAMPLE_RATE
from ..common.errors import ConfigError, DataError
from ..common.hashing import compute_fingerprint, hash_file
from ..rooms import Room, ShoeboxRoom
from . import ambisonics
from .ambisonics import FreeFieldFoa
from .array_geometry import DCASE_ARRAY, MicrophoneArray
from .arrays import create_array_microphone
from .base import Receiver
from .decoded_room import DecodedRoom
from .direct_sound import validate_response_set
from .foa_formats import detect_normalisation
from .hrtf import HrirSet, load_default_hrir_set
from .measured_response import MeasuredRoomFoa, load_frontal_response
from .measured_room import FOA_TOLERANCE, NATIVE_TOLERANCE, MeasuredRoom
from .microphone import Microphone
from .response_sets import open_response_directory, open_sofa_responses
from .simulated_room import SimulatedRoom, SimulatedRoomFoa
from .sofa_variables import is_sofa_file
from .stereo import Stereo

if TYPE_CHECKING:
    from ..clip import AudioFormat

VERSION = "1"
"""Part of the fingerprint of every room that `ambisonics.VERSION` does not cover. Change it with their responses."""


@dataclass(frozen=True)
class ReceiverFactory:
    """Everything that determines a receiver except its room."""

    audio_format: AudioFormat
    sample_rate: int = DEFAULT_SAMPLE_RATE
    seed: int = 0
    """Seeds the late reverberation of a simulated room."""
    head: HrirSet | None = None
    """For the format `binaural`, at `sample_rate`. The default is the MIT KEMAR."""
    array: MicrophoneArray | None = None
    """For the format `mic`. The default is the DCASE tetrahedron."""

    def create_receiver(self, room: Room | None = None, base_directory: Path = Path()) -> Receiver:
        """Return the receiver in `room`, whose `file` is relative to `base_directory`, or in free field for None.

        Raises:
            ConfigError: If the microphone does not fit the simulated room.
            DataError: If measured responses are missing, unreadable or inconsistent with their positions.
        """
        receiver: Receiver
        microphone = self._create_microphone()
        if room is None:
            receiver = microphone
        elif room.file:
            receiver = _load_measured_room(microphone, room, (base_directory / Path(room.file).expanduser()).absolute())
        else:
            receiver = _create_simulated_room(microphone, room, self.seed)
        return Stereo(receiver) if self.audio_format == "stereo" else receiver

    def _create_microphone(self) -> Microphone:
        match self.audio_format:
            case "binaural":
                return self.head or load_default_hrir_set(self.sample_rate)
            case "mic":
                return create_array_microphone(self.array or DCASE_ARRAY, self.sample_rate)
            case "foa" | "stereo":
                return FreeFieldFoa(self.sample_rate)


def _create_simulated_room(microphone: Microphone, room: Room, seed: int) -> Receiver:
    assert room.size
    assert room.rt60
    shoebox = ShoeboxRoom.from_dimensions(room.size, room.rt60, room.position)
    name = shoebox.describe()
    if (array := microphone.clip_array) and not (is_inside := shoebox.is_inside(array.coordinates)).all():
        raise ConfigError(f"the microphone at {list(array.positions[is_inside.argmin()])} m is outside {name}")
    _validate_anechoic(microphone, name)
    geometry = shoebox.size, *shoebox.rt60s, shoebox.position, room.distance
    if microphone.audio_format == "foa" and len(shoebox.rt60s) == 1:
        fingerprint = compute_fingerprint(ambisonics.VERSION, *geometry, seed)
        return SimulatedRoomFoa(name, fingerprint, microphone, room.distance, shoebox)
    fingerprint = compute_fingerprint(VERSION, microphone.fingerprint, geometry, shoebox.band_frequencies, seed)
    return SimulatedRoom(_prefix_microphone(microphone, name), fingerprint, microphone, room.distance, shoebox)


def _validate_anechoic(microphone: Microphone, room_name: str) -> None:
    if (head := microphone.clip_head) and head.is_reverberant:
        raise ConfigError(
            f"the responses of hrir ({head.name}) already include a room, and cannot be put in {room_name}"
        )


def _prefix_microphone(microphone: Microphone, room_name: str) -> str:
    return room_name if microphone.audio_format == "foa" else f"{microphone.name} in {room_name}"


def _load_measured_room(microphone: Microphone, room: Room, path: Path) -> Receiver:
    if not path.exists():
        raise DataError(f"{path}: no such file or directory")
    is_set = path.is_dir() or is_sofa_file(path)
    applicable_keys = {"table": path.is_dir(), "tolerance": is_set, "azimuth": not is_set, "elevation": not is_set}
    for key, is_applicable in applicable_keys.items():
        if getattr(room, key) and not is_applicable:
            kind = "a set of responses with their own positions" if is_set else "a single response"
            raise ConfigError(f"{key} does not apply to {path}, which is {kind}; got {getattr(room, key)}")
    receiver = _load_response_set(microphone, room, path) if is_set else _load_response(microphone, room, path)
    if receiver.audio_format == microphone.audio_format:
        return receiver
    _validate_anechoic(microphone, receiver.name)
    fingerprint = compute_fingerprint(VERSION, microphone.fingerprint, receiver.fingerprint)
    return DecodedRoom(_prefix_microphone(microphone, receiver.name), fingerprint, microphone, room.distance, receiver)


def _load_response_set(microphone: Microphone, room: Room, path: Path) -> Receiver:
    responses = open_response_directory(path, room) if path.is_dir() else open_sofa_responses(path, room)
    positions, normalisation = validate_response_set(responses, microphone)
    if normalisation:
        microphone = FreeFieldFoa(microphone.sample_rate)
    tolerance = float(room.tolerance or (FOA_TOLERANCE if normalisation else NATIVE_TOLERANCE))
    parameters = positions.tolist(), normalisation, tolerance, room.distance
    fingerprint = compute_fingerprint(VERSION, microphone.fingerprint, responses.fingerprint, parameters)
    name = f"the room of {responses.path.name}"
    return MeasuredRoom(name, fingerprint, microphone, room.distance, responses, positions, normalisation, tolerance)


def _load_response(microphone: Microphone, room: Room, path: Path) -> Receiver:
    normalisation = (room.normalisation or detect_normalisation(path)).lower()
    direction = float(room.azimuth), float(room.elevation)
    fingerprint = compute_fingerprint(ambisonics.VERSION, hash_file(path), [*direction, room.distance, normalisation])
    foa = FreeFieldFoa(microphone.sample_rate)
    name = f"the room of {path.name}"
    receiver = MeasuredRoomFoa(name, fingerprint, foa, room.distance, path, direction, normalisation)
    load_frontal_response(receiver)  # an invalid file is reported now, and not during a run
    return receiver
