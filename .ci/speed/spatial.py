"""Time the spectral features against librosa, and SS-hist's histograms against one call of `numpy.linalg.eigh`.

    python .ci/speed/spatial.py [--foa RECORDING.wav]

Without a recording, the input is synthetic sounds in a diffuse reverberant field. Times are CPU time on one thread.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import time

import numpy as np
import soundfile
import soxr
from plain_spatial import (
    N3D_GAINS,
    compute_plain_covariances,
    compute_plain_features,
    encode_plane_wave,
    generate_noise,
)
from scipy.signal import oaconvolve

from seldbench.scenes.sounds.bank import load_bank
from seldbench.systems.spatial.decode import decoded_head, to_ears
from seldbench.systems.spatial.features import Spectra
from seldbench.systems.spatial.histogram import compute_histograms

SAMPLE_RATE = 16_000
"""Of the default sound bank and of binaural audio, in Hz."""
PAPER_CONFIG = Spectra()
SMALL_CONFIG = Spectra(SAMPLE_RATE, 512, 320, 64, 512)
MAX_PLAIN_SECONDS = 10
"""The plain implementations keep all intermediate arrays in memory, so their input is truncated to this duration."""


def synthesize_scene(seconds=20):
    """Return FOA audio at `SAMPLE_RATE`, in which an event of up to 2 s starts every 1.5 s."""
    rng = np.random.default_rng(0)
    scene = np.zeros((seconds * SAMPLE_RATE, 4))
    bank = load_bank()
    decay = np.geomspace(1, 1e-3, SAMPLE_RATE // 2)[:, None]
    for start in range(0, len(scene), SAMPLE_RATE * 3 // 2):
        response = 0.02 * rng.standard_normal((len(decay), 4)) / N3D_GAINS * decay
        response[0] = encode_plane_wave(rng.uniform(-180, 180), rng.uniform(-40, 40))
        sound = bank.read_samples(bank.sounds[rng.integers(len(bank.sounds))])
        event = oaconvolve(sound[: 2 * SAMPLE_RATE, None], response, axes=0)
        scene[start : start + len(event)] += event[: len(scene) - start]
    return np.float32(scene + 0.03 * scene[:, 0].std() * rng.standard_normal(scene.shape) / N3D_GAINS)


def measure_cost(function, audio_seconds):
    """Return the CPU milliseconds per second of audio: the minimum of 2 to 20 calls."""
    durations = []
    while len(durations) < 2 or (sum(durations) < 0.5 and len(durations) < 20):
        start_time = time.process_time()
        function()
        durations.append(time.process_time() - start_time)
    return 1e3 * min(durations) / audio_seconds


def print_row(name, cost, plain_cost):
    print(f"  {name:<28}{cost:8.3f}{plain_cost:9.2f}{plain_cost / cost:8.1f}x", flush=True)


def benchmark_features(name, audio, config=PAPER_CONFIG):
    excerpt = audio[: MAX_PLAIN_SECONDS * config.rate]
    cost = measure_cost(lambda: config.of(audio), len(audio) / config.rate)
    print_row(name, cost, measure_cost(lambda: compute_plain_features(config, excerpt), len(excerpt) / config.rate))


def benchmark_histograms(name, audio, sample_rate=PAPER_CONFIG.rate, head=None):
    """Compare the whole computation, including the STFT, with the eigendecomposition alone."""
    excerpt = audio[: MAX_PLAIN_SECONDS * sample_rate]
    covariances = compute_plain_covariances(excerpt, sample_rate)[0]
    cost = measure_cost(lambda: compute_histograms(audio, sample_rate, head), len(audio) / sample_rate)
    print_row(name, cost, measure_cost(lambda: np.linalg.eigh(covariances), len(excerpt) / sample_rate))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--foa", help="four channels in N3D, as in DCASE 2019")
    options = parser.parse_args()
    if options.foa:
        scene, sample_rate = soundfile.read(options.foa, dtype="float32")
        scene /= N3D_GAINS
    else:
        scene, sample_rate = synthesize_scene(), SAMPLE_RATE
    audio_16k, audio_32k, audio_48k = (soxr.resample(scene, sample_rate, rate) for rate in (16_000, 32_000, 48_000))
    noise = generate_noise(10 * PAPER_CONFIG.rate, 4)
    modulated_noise = noise[:, :1] * np.sin(np.linspace(0, 90, len(noise), dtype=np.float32))[:, None] ** 2
    inputs = {
        "the paper's settings": audio_32k,
        "1 s": audio_32k[: PAPER_CONFIG.rate],
        "0.1 s": audio_32k[: PAPER_CONFIG.rate // 10],
        "10 minutes": np.resize(audio_32k, (600 * PAPER_CONFIG.rate, 4)),
        "silence": np.zeros_like(noise),
        "dense noise": noise,
        "one source in every bin": modulated_noise * encode_plane_wave(40, 10) + 0.01 * noise,
    }
    binaural = to_ears(audio_16k)

    print("ms per second of audio       seldbench  librosa")
    for name, audio in inputs.items():
        benchmark_features(name, audio)
    benchmark_features("48 kHz", audio_48k, Spectra(48_000, 1920, 960, 96, 2048))
    benchmark_features("16 kHz, one window", audio_16k, SMALL_CONFIG)
    benchmark_features("likewise, binaural, 3 s", binaural[: 3 * SAMPLE_RATE], SMALL_CONFIG)

    print("histograms                   seldbench     eigh")
    for name, audio in inputs.items():
        benchmark_histograms(name, audio)
    benchmark_histograms("48 kHz", audio_48k, 48_000)
    benchmark_histograms("16 kHz", audio_16k, SAMPLE_RATE)
    benchmark_histograms("binaural", binaural, SAMPLE_RATE, decoded_head())
    benchmark_histograms("binaural, 3 s", binaural[: 3 * SAMPLE_RATE], SAMPLE_RATE, decoded_head())
    benchmark_histograms("binaural, dense noise", noise[:, :2].copy(), SAMPLE_RATE, decoded_head())


if __name__ == "__main__":
    main()
