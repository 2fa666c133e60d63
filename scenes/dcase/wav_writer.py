"""Write clips as WAV files."""

from io import BytesIO
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ..common.filesystem import attribute_write_errors
from ..common.types import Samples

N3D_GAINS = np.sqrt([1, 3, 3, 3], dtype=np.float32)
"""The gains from SN3D to N3D, for W, Y, Z and X."""
RENDERED_COMMENT = "Rendered by seldbench"
"""The comment in each written file, which distinguishes it from a recording."""
SCENE_GAIN = 1 / 256
"""The `wav_gain` of static scenes. Their RMS is 1, and with real impulsive sounds their peaks exceed 140."""
_INT16_FULL_SCALE = 2**15
_MIN_PCM_SNR_DB = 40


def write_wav_file(path: Path, audio: Samples, sample_rate: int, gain: float = 1.0) -> None:
    """Write `audio`, shaped (samples, channels), multiplied by `gain`.

    The encoding is 16-bit PCM, which every program reads, unless that would distort the audio; then it is 32-bit float.
    """
    audio = audio if gain == 1 else audio * np.float32(gain)
    pcm = _quantize_to_int16(audio)
    subtype = "FLOAT" if pcm is None else "PCM_16"
    buffer = BytesIO()  # libsndfile reports a full disk as "System error", so it encodes into memory
    with soundfile.SoundFile(buffer, "w", sample_rate, audio.shape[1], subtype, format="WAV") as file:
        file.comment = RENDERED_COMMENT
        file.write(audio if pcm is None else pcm)
    with attribute_write_errors(path):
        path.write_bytes(buffer.getbuffer())


def _quantize_to_int16(audio: Samples) -> NDArray[np.int16] | None:
    """Return None if a sample would clip, or the rounding error is less than `_MIN_PCM_SNR_DB` below the signal."""
    scaled = audio * np.float32(_INT16_FULL_SCALE)
    rounded = np.rint(scaled)
    if not -_INT16_FULL_SCALE <= rounded.min(initial=0) <= rounded.max(initial=0) < _INT16_FULL_SCALE:
        return None
    signal_energy, error_energy = (np.square(samples).sum(dtype=float) for samples in (scaled, scaled - rounded))
    return rounded.astype(np.int16) if error_energy * 10 ** (_MIN_PCM_SNR_DB / 10) <= signal_energy else None
