"""Load the sounds and the receivers that a benchmark file names."""

from collections.abc import Sequence

from ...scenes.audio import DEFAULT_SAMPLE_RATE
from ...scenes.clip import AudioFormat
from ...scenes.receivers.base import Receiver
from ...scenes.receivers.factory import ReceiverFactory
from ...scenes.receivers.hrtf import HrirSet, load_default_hrir_set
from ...scenes.receivers.sofa import has_two_receivers, read_sofa
from ...scenes.rooms import Room
from ..config import ConfigLoader
from ..config_schema import SofaConfig


def select_audio_format(benchmark: ConfigLoader, formats: Sequence[AudioFormat], catalogue_name: str) -> AudioFormat:
    """Return the benchmark's `format`, which must be one of `formats`. The default is the first."""
    audio_format = benchmark.settings.format or formats[0]
    if audio_format not in formats:
        expected = " or ".join(formats)
        raise benchmark.create_error(["format"], f"must be {expected} for {catalogue_name}; got {audio_format}")
    return audio_format


def load_head(benchmark: ConfigLoader, sample_rate: int = DEFAULT_SAMPLE_RATE) -> HrirSet:
    """Load the benchmark's `hrir`, or else the default head."""
    if benchmark.settings.hrir:
        return _load_sofa(benchmark, benchmark.settings.hrir, sample_rate, "hrir")
    return load_default_hrir_set(sample_rate)


def load_receiver_factory(benchmark: ConfigLoader, audio_format: AudioFormat, sample_rate: int) -> ReceiverFactory:
    """Return the factory for the benchmark's `hrir`, `array` and `seed`. Reject the keys of other formats."""
    if audio_format != "binaural":
        benchmark.reject_keys(("hrir",), f"the format is {audio_format}; use `room`")
    if audio_format != "mic":
        benchmark.reject_keys(("array",), f"the format is {audio_format}; set `format: mic`")
    head = load_head(benchmark, sample_rate) if audio_format == "binaural" else None
    return ReceiverFactory(audio_format, sample_rate, benchmark.settings.seed, head, benchmark.settings.array)


def load_condition_room(benchmark: ConfigLoader, name: str, audio_format: AudioFormat, sample_rate: int) -> Receiver:
    """Load the receiver of the entry `name` in `conditions.rooms`."""
    location = ("conditions", "rooms", name)
    room = benchmark.settings.conditions.rooms[name]
    if isinstance(room, SofaConfig):
        if audio_format == "binaural" and _is_binaural_file(benchmark, room, *location):
            return _load_sofa(benchmark, room, sample_rate, *location)
        if room != SofaConfig(file=room.file):
            raise benchmark.create_error(
                location, f"clockwise and loudspeaker describe binaural responses, but the format is {audio_format}"
            )
        room = Room(file=room.file)
    factory = load_receiver_factory(benchmark, audio_format, sample_rate)
    with benchmark.locate_errors(location):
        return factory.create_receiver(room, benchmark.get_base_directory(*location))


def describe_sample_rate(sample_rate: int) -> str:
    """Return a suffix for a run's description, which is empty for the default rate."""
    return "" if sample_rate == DEFAULT_SAMPLE_RATE else f", at {sample_rate / 1000:g} kHz"


def get_sample_rate_fingerprints(sample_rate: int | None) -> dict[str, str]:
    """Return the entry of a run's `fingerprints`. Stored runs at the default rate, and recordings, have none."""
    return {} if sample_rate in (None, DEFAULT_SAMPLE_RATE) else {"sample_rate": str(sample_rate)}


def _is_binaural_file(benchmark: ConfigLoader, config: SofaConfig, *location: str) -> bool:
    """Return whether `config` replaces the head, as opposed to being a room for it."""
    return config != SofaConfig(file=config.file) or has_two_receivers(
        benchmark.resolve_data_path(config.file, *location)
    )


def _load_sofa(benchmark: ConfigLoader, config: SofaConfig, sample_rate: int, *location: str) -> HrirSet:
    path = benchmark.resolve_data_path(config.file, *location)
    return read_sofa(path, config.clockwise, config.loudspeaker, sample_rate)
