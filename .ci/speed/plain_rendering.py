"""The plain float64 rendering of a moving source: an oracle for the tests, and the reference for speed."""

import time

import numpy as np
from scipy.signal import fftconvolve

SAMPLE_RATE = 24_000
HOP_SIZE = 2400
SIGNAL_DURATION = 5
"""Seconds."""
REPEAT_COUNT = 5


def render_moving_source(signal, responses, hop_size):
    """Return the sum over k of `responses[k]` (channels x taps) convolved with `signal` under a triangle at hop k."""
    padded = np.pad(np.asarray(signal, float), (hop_size, 2 * hop_size))
    triangle = 1 - np.abs(np.arange(-hop_size, hop_size)) / hop_size
    output = np.zeros((len(responses[0]), len(padded) + max(response.shape[1] for response in responses)))
    for index, response in enumerate(responses):
        start = index * hop_size
        segment = fftconvolve((triangle * padded[start : start + 2 * hop_size])[None], response, axes=1)
        output[:, start : start + segment.shape[1]] += segment
    return output[:, hop_size:]


def create_workload():
    """Return a signal of noise, and ten four-channel responses of 0.3 s for each of its seconds."""
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(SIGNAL_DURATION * SAMPLE_RATE, np.float32)
    return signal, rng.standard_normal((len(signal) // HOP_SIZE + 1, 4, round(0.3 * SAMPLE_RATE)))


def print_speed(title, render, duration):
    """Print the speed of `render`, which produces `duration` seconds of audio, and that of the plain sum."""

    def measure_speed(function, seconds, *arguments):
        start = time.process_time()
        function(*arguments)
        return seconds / (time.process_time() - start)

    plain = render_moving_source, SIGNAL_DURATION, *create_workload(), HOP_SIZE
    render()
    speeds = np.array([(measure_speed(*plain), measure_speed(render, duration)) for _ in range(REPEAT_COUNT)])
    (plain_speed, speed), ratio = np.median(speeds, axis=0), np.median(speeds[:, 1] / speeds[:, 0])
    print(f"{title:<52}{speed:5.0f} x real time, {ratio:5.2f} x the plain sum ({plain_speed:.0f})", flush=True)
