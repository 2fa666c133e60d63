"""Recordings with added diffuse noise."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..common.hashing import compute_fingerprint
from ..common.types import Samples
from ..events import EventTable
from ..receivers.base import DiffuseNoiseModel
from ..synthesis.noise import add_diffuse_noise, measure_event_power
from .clip_list import ClipSource

VERSION = "1"
"""Part of the fingerprint. Change it with any change to the noise or its level."""


@dataclass(frozen=True)
class NoisyRecording:
    """A `ClipSource` with the labels of `recording`, and with noise added to its audio."""

    recording: ClipSource
    noise_model: DiffuseNoiseModel
    """At the recording's sample rate."""
    snr_db: float
    """The recording's mean power during its events, or overall if it has none, relative to the noise."""
    seed: int

    @property
    def name(self) -> str:
        return self.recording.name

    @property
    def fold(self) -> int:
        return self.recording.fold

    @property
    def seconds(self) -> float:
        return self.recording.seconds

    @property
    def annotation(self) -> Path | None:
        return self.recording.annotation

    @cached_property
    def fingerprint(self) -> str:
        inputs = (self.recording.fingerprint, self.noise_model.fingerprint)
        return compute_fingerprint(VERSION, inputs, float(self.snr_db), self.seed)

    def load_events(self) -> EventTable:
        return self.recording.load_events()

    def load_audio(self) -> tuple[Samples, int]:
        audio, sample_rate = self.recording.load_audio()
        events = self.load_events()
        is_active = np.zeros(len(audio), bool)
        for onset, offset in zip(events.onset.tolist(), events.offset.tolist(), strict=True):
            is_active[round(onset * sample_rate) : round(offset * sample_rate)] = True
        level_signal = audio.T[self.noise_model.level_channels]
        signal_power = measure_event_power(level_signal, is_active if is_active.any() else ~is_active)
        # All SNRs share the noise, so that their results differ by its level alone.
        noise_seed = int(compute_fingerprint(self.seed, self.name), 16)
        add_diffuse_noise(audio.T, self.noise_model, signal_power, self.snr_db, noise_seed)
        return audio, sample_rate
