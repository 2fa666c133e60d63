"""Plain librosa and NumPy implementations of `seldbench.systems.spatial`: the tests' oracle and the speed baseline."""

from itertools import combinations

import librosa
import numpy as np

N3D_GAINS = np.sqrt([1, 3, 3, 3], dtype=np.float32)
"""The factors from SN3D to N3D."""
AZIMUTHS = np.arange(-180, 180, 10)
ELEVATIONS = np.arange(-40, 50, 10)
HEAD_SAMPLE_RATE = 16_000


def encode_plane_wave(azimuth, elevation=0):
    """Return the SN3D gains of W, Y, Z and X for a direction in degrees."""
    azimuth, elevation = np.radians([azimuth, elevation])
    return np.float32([1, np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)])


def generate_noise(sample_count, channel_count=1, seed=0):
    """Return Gaussian white noise of shape (samples, channels)."""
    return np.random.default_rng(seed).standard_normal((sample_count, channel_count), np.float32)


def compute_plain_features(config, audio):
    """Return `config.of(audio)` for a `Spectra`, with one STFT per channel and window length."""
    spectra = {
        size: librosa.stft(np.ascontiguousarray(audio.T), n_fft=size, hop_length=config.hop, pad_mode="reflect")
        for size in {config.window, config.gcc_window}
    }
    filterbank = librosa.filters.mel(sr=config.rate, n_fft=config.window, n_mels=config.bands, fmin=50)
    planes = list(librosa.power_to_db(filterbank @ np.abs(spectra[config.window]) ** 2, top_db=None))
    for first, second in combinations(spectra[config.gcc_window], 2):
        cross_spectrum = second * first.conj() + 0  # a negative zero would have an angle of 180°
        correlation = np.fft.irfft(np.exp(1j * np.angle(cross_spectrum)), axis=0)
        planes.append(correlation[np.arange(config.bands) - config.bands // 2])
    return np.swapaxes(planes, 1, 2)


def compute_plain_covariances(audio, sample_rate):
    """Return the covariances (frames, bins, channels, channels), the magnitude test's mask, and the bin indices."""
    is_foa = audio.shape[1] == 4
    window_length = round(0.032 * sample_rate)
    hop_length = sample_rate // 100
    scaled = audio / (np.abs(audio).max() or 1) * (N3D_GAINS if is_foa else 1)
    padded = np.pad(scaled, [(window_length // 2 + 3 * hop_length,) * 2, (0, 0)], "reflect")
    frequencies = np.fft.rfftfreq(window_length, 1 / sample_rate)
    nyquist_hz = (sample_rate if is_foa else HEAD_SAMPLE_RATE) / 2
    bins = np.flatnonzero((frequencies > 50) & (frequencies <= 9000) & (frequencies < nyquist_hz))
    spectra = librosa.stft(padded.T, n_fft=window_length, hop_length=hop_length, center=False).T[:, bins]

    power = np.mean(np.abs(spectra[..., : 1 if is_foa else 2]) ** 2, axis=2)
    levels = np.sqrt((power[1:-5] + power[2:-4] + power[3:-3]) / 3)
    floor = levels[:5].mean(axis=0) / 2
    frames_above = 0
    is_above_floor = []
    for level in levels:
        frames_above = np.where(level > floor, frames_above + 1, 0)
        floor = np.maximum(floor * np.select([frames_above > 3, frames_above > 0], [1.002, 1.02], 0.98), 1e-6)
        is_above_floor.append(level > 1.5 * floor)
    context = np.lib.stride_tricks.sliding_window_view(spectra, 7, axis=0)
    return context @ context.conj().swapaxes(2, 3), np.array(is_above_floor), bins


def compute_plain_histograms(audio, sample_rate, head=None):
    """Return the direction histograms (frames, 36, 9), with a full eigendecomposition of every covariance."""
    covariances, is_above_floor, bins = compute_plain_covariances(audio, sample_rate)
    eigenvalues, eigenvectors = np.linalg.eigh(covariances)
    frames, columns = np.nonzero(is_above_floor & (eigenvalues[..., -1] > 5 * eigenvalues[..., -2]))
    principal = eigenvectors[frames, columns, :, -1]
    if head:
        responses = np.float64([head.response(azimuth) for azimuth in AZIMUTHS])
        steering = np.fft.rfft(responses, 512)[..., bins[columns]]
        similarity = np.abs(np.einsum("dev,ve->dv", steering.conj(), principal)) / np.linalg.norm(steering, axis=1)
        cells = 9 * (similarity - 1e-12 * np.abs(AZIMUTHS)[:, None]).argmax(axis=0) + 4  # a tie goes to the front
    else:
        grid = np.array([encode_plane_wave(azimuth, elevation)[1:] for azimuth in AZIMUTHS for elevation in ELEVATIONS])
        cells = ((principal[:, 1:] / principal[:, :1]).real @ grid.T).argmax(axis=1)
    return np.bincount(324 * frames + cells, minlength=324 * len(is_above_floor)).reshape(-1, 36, 9)
