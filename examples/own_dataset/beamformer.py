"""A system for any open microphone array: delay-and-sum directions, and the class with the nearest mean spectrum."""

import numpy as np
import pandas as pd

FRAME_SECONDS = 0.1
SPEED_OF_SOUND = 343
AZIMUTHS = np.arange(-180, 180, 5)


class Beamformer:
    formats = ("mic",)

    def fit(self, clips):
        sums = {}
        for clip in clips:
            power = compute_power(compute_spectra(clip))
            for event in clip.events.itertuples():
                frames = slice(round(event.onset / FRAME_SECONDS), round(event.offset / FRAME_SECONDS))
                sums[event.label] = sums.get(event.label, 0) + power[frames].sum(axis=0)
        self.labels = np.array(list(sums))
        self.templates = np.array([spectrum / np.linalg.norm(spectrum) for spectrum in sums.values()])

    def predict(self, clip):
        spectra = compute_spectra(clip)
        power = compute_power(spectra)
        frames = np.flatnonzero(power.sum(axis=1) > 0.01 * power.sum(axis=1).max())
        directions = np.stack([np.cos(np.radians(AZIMUTHS)), np.sin(np.radians(AZIMUTHS)), 0 * AZIMUTHS])
        leads = clip.array.coordinates @ directions / SPEED_OF_SOUND  # seconds, shaped channels x azimuths
        frequencies = np.arange(spectra.shape[1]) / FRAME_SECONDS
        steering = np.exp(-2j * np.pi * frequencies[:, None, None] * leads)
        beam_power = (np.abs(spectra[frames].swapaxes(0, 1) @ steering) ** 2).sum(axis=0)
        return pd.DataFrame(
            {
                "onset": frames * FRAME_SECONDS,
                "offset": (frames + 1) * FRAME_SECONDS,
                "label": self.labels[(power[frames] @ self.templates.T).argmax(axis=1)],
                "azimuth": AZIMUTHS[beam_power.argmax(axis=1)],
            }
        )


def compute_spectra(clip):
    """Return complex spectra, shaped frames x frequencies x channels."""
    frame_length = round(FRAME_SECONDS * clip.sample_rate)
    frame_count = len(clip.audio) // frame_length
    return np.fft.rfft(clip.audio[: frame_count * frame_length].reshape(frame_count, frame_length, -1), axis=1)


def compute_power(spectra):
    return (np.abs(spectra) ** 2).sum(axis=2)
