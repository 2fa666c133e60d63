"""Clips and assertions for the tests of `systems.spatial` and SS-hist."""

from functools import cache

import numpy as np
from plain_spatial import AZIMUTHS, ELEVATIONS
from scipy.signal import fftconvolve

from seldbench.scenes.clip import Clip
from seldbench.scenes.receivers.hrtf import load_default_hrir_set

SAMPLE_RATE = 16_000

get_default_head = cache(load_default_hrir_set)


def render_binaural(head, azimuth, sound):
    """Convolve `sound`, of shape (samples, 1), with the response of `head` at `azimuth`."""
    return fftconvolve(sound, head.response(azimuth).T, axes=0)[: len(sound)]


def wrap_audio(audio, sample_rate=SAMPLE_RATE, head=None):
    """Return a binaural clip if `head` is given, and otherwise a FOA clip."""
    return Clip(
        classes=("a",),
        format="binaural" if head else "foa",
        head=head,
        name="",
        audio=audio,
        sample_rate=sample_rate,
        blocks=np.zeros((0, 2)),
    )


def find_peak_direction(counts):
    """Return the azimuth and elevation of the cell with the highest count over all frames."""
    azimuth_index, elevation_index = np.unravel_index(counts.sum(axis=0).argmax(), counts.shape[1:])
    return AZIMUTHS[azimuth_index], ELEVATIONS[elevation_index]


def assert_histograms_match(actual, expected):
    """Allow for the few bins at a decision boundary that float32 arithmetic classifies differently."""
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).sum() < 0.002 * expected.sum()
