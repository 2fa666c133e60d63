"""A system whose predictions depend on every seed, and which logs a signature of all audio that it receives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd


def log_audio_signature(clip):
    """Project the audio on fixed random vectors. Unlike a digest, that tolerates another processor's rounding."""
    samples = clip.audio.ravel().astype(float)
    vectors = np.random.default_rng(0).standard_normal((3, len(samples))) / np.sqrt(len(samples))
    signature = [*clip.audio.shape, clip.sample_rate, *(vectors @ samples)]
    Path("signatures", f"{clip.name}.json").write_text(json.dumps(signature))


class RandomSystem:
    formats = ("binaural", "foa")
    needs_directions = True

    def fit(self, clips):
        for clip in clips:
            log_audio_signature(clip)

    def predict(self, clip):
        log_audio_signature(clip)
        rng = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002 - the runner seeds the global generator
        block, stream = np.nonzero(np.isfinite(clip.streams) & (rng.random(clip.streams.shape) < 0.8))
        return pd.DataFrame(
            {
                "onset": clip.blocks[block, 0],
                "offset": clip.blocks[block, 1],
                "label": rng.choice(clip.classes[:3], len(block)),
                "azimuth": clip.streams[block, stream] + rng.normal(0, 12, len(block)),
                "elevation": rng.normal(0, 5, len(block)),
                "distance": rng.uniform(0.5, 4, len(block)),
                "score": rng.random(len(block)),
            }
        )
