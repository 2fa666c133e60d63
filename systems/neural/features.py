"""The networks' inputs. Each extractor returns (frames, bands, channels), which is PyTorch's channels-last order.

Its method `swap_channels` converts such a chunk, in place, to the features of the swapped audio.

The field values of an extractor identify it in cache keys and saved models; see `StageConfig.fingerprint`.
"""

from dataclasses import dataclass, field
from math import isqrt
from typing import ClassVar, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from ...scenes.clip import Clip
from ...scenes.common.types import Samples
from ...scenes.receivers.channel_swaps import ChannelSwap
from ..simd import flush_denormals
from ..spatial import dcase_features
from ..spatial.band_cues import compute_mel_coherence, compute_mel_intensity
from ..spatial.features import Spectra, compute_mel_power, convert_to_decibels, create_mel_filterbank
from ..spatial.histogram import HISTOGRAM_FRAME_RATE, histograms
from ..spatial.stft import compute_stft, iter_frame_batches
from . import feature_swaps
from .feature_swaps import Float16Array, permute_chunk

MEL_INTENSITY_CHANNEL_COUNT = 7
"""No microphone array has this number of mel channels and spatial cues, so it identifies the features of FOA."""


@dataclass(frozen=True)
class MelGccExtractor:
    """The paper's log-mel and GCC-PHAT channels."""

    name: str = field(default="mel-gcc", init=False)
    spectra: Spectra
    needs_standardization: ClassVar[bool] = True

    @property
    def sample_rate(self) -> int:
        return self.spectra.rate

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.spectra.hop

    def compute_features(self, clip: Clip) -> Samples:
        """Return shape (frames, bands, audio channels + channel pairs), for a clip at `sample_rate`."""
        return np.ascontiguousarray(self.spectra.of(clip.audio).transpose(1, 2, 0))

    def swap_channels(self, chunk: Float16Array, swap: ChannelSwap) -> None:
        permute_chunk(chunk, feature_swaps.swap_mel_gcc, swap)

    @staticmethod
    def count_shiftable_channels(channel_count: int) -> int:
        """Return the number n of log-mel channels. The band axis of the other n(n - 1)/2 contains time lags."""
        return isqrt(2 * channel_count)


@dataclass(frozen=True)
class MelCueExtractor:
    """Log-mel channels, and spatial cues in the same bands, so that a convolution sees a sound beside its direction."""

    name: str = field(default="mel-cues", init=False)
    sample_rate: int
    window_samples: int
    hop_samples: int
    band_count: int
    needs_standardization: ClassVar[bool] = True

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop_samples

    def compute_features(self, clip: Clip) -> Samples:
        """Return shape (frames, bands, audio channels + cues).

        The cues of FOA are the intensity vector. Those of other formats are the complex coherence of each channel
        pair and, for two channels, their level difference in dB.
        """
        audio = np.asarray(clip.audio, np.float32)
        centers = np.arange(0, len(audio) + 1, self.hop_samples)
        filterbank = create_mel_filterbank(self.sample_rate, self.window_samples, self.band_count)
        batches = []
        with flush_denormals():
            for frames in iter_frame_batches(len(centers), audio.shape[1] * self.window_samples):
                spectra = compute_stft(audio, centers[frames], self.window_samples)
                mel_power = compute_mel_power(spectra, filterbank)
                channels = [levels := convert_to_decibels(mel_power)]
                if clip.format == "foa":
                    channels.append(compute_mel_intensity(spectra, filterbank))
                elif len(levels) > 1:
                    channels.append(compute_mel_coherence(spectra, mel_power, filterbank))
                if len(levels) == 2:
                    channels.append(levels[:1] - levels[1:])
                batches.append(np.concatenate(channels).transpose(1, 2, 0))
        return np.ascontiguousarray(np.concatenate(batches))

    def swap_channels(self, chunk: Float16Array, swap: ChannelSwap) -> None:
        is_foa = chunk.shape[2] == MEL_INTENSITY_CHANNEL_COUNT
        permute_chunk(chunk, feature_swaps.swap_mel_intensity if is_foa else feature_swaps.swap_mel_coherence, swap)

    @staticmethod
    def count_shiftable_channels(channel_count: int) -> int:
        """Return the number of leading channels that may be shifted along the bands without changing a direction."""
        return channel_count if channel_count == MEL_INTENSITY_CHANNEL_COUNT else isqrt(channel_count)


@dataclass(frozen=True)
class DcaseExtractor:
    """The features of the DCASE baselines from 2022 on."""

    name: str = field(default="dcase", init=False)
    spatial_features: Literal["default", "salsa-lite", "none"] = "default"
    """The default is the intensity vector for FOA, and otherwise GCC-PHAT. The baseline of 2025 has none."""
    sample_rate: ClassVar[int] = dcase_features.SAMPLE_RATE
    frame_rate: ClassVar[float] = dcase_features.SAMPLE_RATE / dcase_features.HOP_SAMPLES

    @property
    def needs_standardization(self) -> bool:
        return self.spatial_features != "none"

    def compute_features(self, clip: Clip) -> Samples:
        """Return shape (frames, bands, channels), for a clip at `sample_rate`."""
        if self.spatial_features == "salsa-lite":
            features = dcase_features.compute_salsa_lite(clip.audio)
        elif self.spatial_features == "none":
            features = dcase_features.compute_mel_features(clip.audio, None)
        else:
            features = dcase_features.compute_mel_features(clip.audio, "intensity" if clip.format == "foa" else "gcc")
        return np.ascontiguousarray(features.transpose(1, 2, 0))

    def swap_channels(self, chunk: Float16Array, swap: ChannelSwap) -> None:
        if self.spatial_features == "salsa-lite":
            chunk[:] = feature_swaps.swap_salsa_lite(chunk, swap)
        elif self.spatial_features == "none":
            permute_chunk(chunk, feature_swaps.swap_spectra, swap)
        else:
            is_foa = chunk.shape[2] == MEL_INTENSITY_CHANNEL_COUNT
            permute_chunk(chunk, feature_swaps.swap_mel_intensity if is_foa else feature_swaps.swap_mel_gcc, swap)


@dataclass(frozen=True)
class MagnitudePhaseExtractor:
    """The spectra of the official DCASE 2019 network, without the bin at 0 Hz. The window is two hops long."""

    name: str = field(default="magnitude-phase", init=False)
    sample_rate: int = 48_000
    hop_samples: int = 960
    fft_size: int = 2048
    needs_standardization: ClassVar[bool] = True

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop_samples

    def compute_features(self, clip: Clip) -> Samples:
        """Return shape (frames, `fft_size` / 2, 2 * audio channels): all magnitudes, then all phases in radians."""
        window = np.hanning(2 * self.hop_samples).astype(np.float32)
        padded_audio = np.pad(clip.audio, ((0, len(window)), (0, 0)))
        frames = sliding_window_view(padded_audio, len(window), axis=0)[:: self.hop_samples]
        spectra = rfft(frames * window, self.fft_size)[..., 1:].transpose(0, 2, 1)
        return np.concatenate([np.abs(spectra), np.angle(spectra)], axis=2, dtype=np.float32)

    def swap_channels(self, chunk: Float16Array, swap: ChannelSwap) -> None:
        chunk[:] = feature_swaps.swap_magnitude_phase(chunk, swap)


@dataclass(frozen=True)
class HistogramExtractor:
    """Direction histograms, with the azimuths on the band axis and the elevations on the channel axis."""

    name: str = field(default="histogram", init=False)
    sample_rate: int
    pool_frames: int = 1
    """The number of 10 ms histogram frames that are summed into one frame."""
    by_band: bool = field(default=False, kw_only=True)
    """Whether binaural audio has frequency bands on the channel axis; see `histograms`."""
    needs_standardization: ClassVar[bool] = False
    """Standardization would amplify the directions that are rare in the training clips."""

    @property
    def frame_rate(self) -> float:
        return HISTOGRAM_FRAME_RATE / self.pool_frames

    def compute_features(self, clip: Clip) -> Samples:
        """Return log(1 + count), of shape (frames, 36 azimuths, 9 elevations)."""
        counts = histograms(clip, self.by_band)
        padded_counts = np.pad(counts, ((0, -len(counts) % self.pool_frames), (0, 0), (0, 0)))
        pooled_counts = padded_counts.reshape(-1, self.pool_frames, *counts.shape[1:]).sum(axis=1, dtype=np.float32)
        return np.asarray(np.log1p(pooled_counts))

    def swap_channels(self, chunk: Float16Array, swap: ChannelSwap) -> None:
        permute_chunk(chunk, feature_swaps.swap_histograms, swap)


FeatureExtractor = MelGccExtractor | MelCueExtractor | DcaseExtractor | MagnitudePhaseExtractor | HistogramExtractor
