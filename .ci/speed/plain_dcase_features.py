"""The features of the DCASE baselines with librosa, computed as the official code does: in double precision."""

from itertools import combinations

import librosa
import numpy as np


def compute_spectra(audio: np.ndarray, offset: float = 1e-8) -> np.ndarray:
    """Return shape (channels, frames, 513) for `audio` of shape (samples, channels) at 24 kHz."""
    channels = audio.T.astype(float) + offset
    spectra = [librosa.stft(channel, n_fft=1024, hop_length=480, win_length=960).T for channel in channels]
    return np.array(spectra)[:, : len(audio) // 480]


def compute_mel_features(audio: np.ndarray, spatial_cue: str | None) -> np.ndarray:
    """Return shape (feature channels, frames, 64). `spatial_cue` is "intensity", "gcc", or None for 2025."""
    spectra = compute_spectra(audio, 1e-8 if spatial_cue else 0)
    filterbank = librosa.filters.mel(sr=24_000, n_fft=1024, n_mels=64).T
    if spatial_cue is None:
        levels = librosa.power_to_db(np.abs(spectra) ** 2 @ filterbank, top_db=None)
        return np.maximum(levels, levels.max() - 80)
    channels = [librosa.power_to_db(np.abs(spectrum) ** 2 @ filterbank) for spectrum in spectra]
    if spatial_cue == "intensity":
        energy = 1e-8 + np.abs(spectra[0]) ** 2 + (np.abs(spectra[1:]) ** 2).sum(axis=0) / 3
        channels += list(np.real(spectra[0].conj() * spectra[1:]) / energy @ filterbank)
    else:
        for first, second in combinations(spectra, 2):
            correlation = np.fft.irfft(np.exp(1j * np.angle(first.conj() * second)))
            channels.append(np.concatenate([correlation[:, -32:], correlation[:, :32]], axis=1))
    return np.array(channels)


def compute_salsa_lite(audio: np.ndarray) -> np.ndarray:
    """Return shape (2 * channels - 1, frames, 382)."""
    spectra = compute_spectra(audio)[..., 2:384]
    frequencies = np.arange(2, 384) * 24_000 / 1024
    path_differences = np.angle(spectra[1:] * spectra[0].conj()) * 343 / (2 * np.pi * frequencies)
    path_differences[..., 85:] = 0
    return np.concatenate([librosa.power_to_db(np.abs(spectra) ** 2, top_db=None), path_differences])
