"""Writers of synthetic sound files."""

from zlib import crc32

import numpy as np
import soundfile


def write_noise(path, duration=0.3, sample_rate=16000, channel_count=1, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(crc32(str(path).encode())).normal(
        0, 0.1, (int(duration * sample_rate), channel_count)
    )
    soundfile.write(path, noise, sample_rate, **options)


def write_two_tones(path, high_frequency, high_fraction):
    """A 400 Hz tone and one at `high_frequency`, which has `high_fraction` of the energy."""
    phases = 2 * np.pi * np.arange(12000)[:, None] / 48000 * [400, high_frequency]
    soundfile.write(path, np.sin(phases) @ np.sqrt([1 - high_fraction, high_fraction]) / 2, 48000)
