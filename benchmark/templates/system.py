"""A small seldbench system in NumPy: a nearest-mean classifier of spectra, with one direction for each frame."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

FRAME_SECONDS = 0.1


class MySystem:
    formats = ("binaural",)

    def __init__(self, floor_db: float = -25) -> None:
        """Receive the `params` of the benchmark file. A frame below `floor_db`, relative to the loudest, is silent."""
        self.floor_db = floor_db

    def fit(self, clips: Iterable[Any]) -> None:
        """Learn each class's mean features. This method is optional. Unlike test clips, these clips have `.events`."""
        features_by_label: dict[str, list[np.ndarray]] = {}
        for clip in clips:
            features = compute_band_features(compute_spectra(clip))
            frame_times = (np.arange(len(features)) + 0.5) * FRAME_SECONDS
            for event in clip.events.itertuples():
                is_active = (frame_times >= event.onset) & (frame_times < event.offset)
                features_by_label.setdefault(event.label, []).extend(features[is_active])
        self.labels = np.array([label for label, features in features_by_label.items() if features])
        self.means = np.array([np.mean(features_by_label[label], axis=0) for label in self.labels])

    def predict(self, clip: Any) -> pd.DataFrame:
        """Return events with labels from `clip.classes`. `clip.audio` is samples x channels, at `clip.sample_rate`."""
        spectra = compute_spectra(clip)
        power = (np.abs(spectra) ** 2).sum(axis=(1, 2))
        active_frames = np.flatnonzero(power > power.max() * 10 ** (self.floor_db / 10))
        distances = np.linalg.norm(compute_band_features(spectra[active_frames])[:, None] - self.means, axis=2)
        return pd.DataFrame(
            {
                "onset": active_frames * FRAME_SECONDS,
                "offset": (active_frames + 1) * FRAME_SECONDS,
                "label": self.labels[distances.argmin(axis=1)],
                **estimate_directions(spectra[active_frames], clip),  # you may add "distance" in meters, and "score"
            }
        )


def compute_spectra(clip: Any) -> np.ndarray:
    """Return complex spectra, shaped frames x channels x frequencies."""
    frame_length = round(FRAME_SECONDS * clip.sample_rate)
    frame_count = len(clip.audio) // frame_length
    frames = clip.audio[: frame_count * frame_length].reshape(frame_count, frame_length, -1).swapaxes(1, 2)
    return np.fft.rfft(frames * np.hanning(frame_length))


def compute_band_features(spectra: np.ndarray) -> np.ndarray:
    """Return log band energies minus each frame's mean, shaped frames x bands."""
    band_edges = np.unique(np.geomspace(5, spectra.shape[2] - 1, 24).astype(int))
    log_energies = np.log(np.add.reduceat((np.abs(spectra) ** 2).sum(axis=1), band_edges, axis=1) + 1e-6)
    return np.asarray(log_energies - log_energies.mean(axis=1, keepdims=True))


def estimate_directions(spectra: np.ndarray, clip: Any) -> dict[str, np.ndarray]:
    """Return each frame's azimuth by GCC-PHAT, in degrees: 0 is ahead, and positive is left."""
    correlation = np.fft.irfft(np.exp(1j * np.angle(spectra[:, 1] * spectra[:, 0].conj())))
    max_lag = round(0.00075 * clip.sample_rate)  # the interaural delay of a source at 90°
    lags = np.arange(-max_lag, max_lag + 1)
    return {"azimuth": np.degrees(np.arcsin(lags[correlation[:, lags].argmax(axis=1)] / max_lag))}
