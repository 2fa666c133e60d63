"""Receivers and synthetic response sets for tests, and estimators that are independent of the package."""

import h5py
import numpy as np
from scipy.signal import butter, correlate, resample, sosfilt

from seldbench.scenes.receivers.array_geometry import MicrophoneArray
from seldbench.scenes.receivers.factory import ReceiverFactory

SAMPLE_RATE = 24_000
OPEN_ARRAY = MicrophoneArray(positions=[[0.05, 0, 0], [-0.05, 0.01, 0], [0, 0.12, 0.03]])


def create_receiver(audio_format, room=None, sample_rate=SAMPLE_RATE, **settings):
    return ReceiverFactory(audio_format, sample_rate, **settings).create_receiver(room)


def to_vector(azimuth, elevation):
    azimuth, elevation = np.radians(azimuth), np.radians(elevation)
    return np.stack([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)], -1)


def measure_intensity_error(foa, azimuth, elevation):
    """Return the degrees between the mean intensity vector of `foa` (4 x samples) and a direction."""
    intensity = foa[[3, 1, 2]].astype(float) @ foa[0]
    return np.degrees(np.arccos(min(1, intensity @ to_vector(azimuth, elevation) / np.linalg.norm(intensity))))


def compute_transfer_function(response, frequencies, sample_rate):
    return response @ np.exp(-2j * np.pi * np.outer(np.arange(response.shape[-1]), frequencies) / sample_rate)


def measure_itd(response, sample_rate):
    """Return the microseconds by which the right ear lags, from the cross-correlation below 1.5 kHz."""
    left, right = sosfilt(butter(6, 1500, fs=sample_rate, output="sos"), np.pad(response, [(0, 0), (0, 64)]))
    correlation = correlate(right, left)
    return (resample(correlation, 32 * len(correlation)).argmax() / 32 - len(left) + 1) / sample_rate * 1e6


def write_sofa(path, responses, sources, sample_rate=SAMPLE_RATE, source_type="spherical", **variables):
    with h5py.File(path, "w") as file:
        file["Data.IR"], file["Data.SamplingRate"], file["SourcePosition"] = responses, [sample_rate], sources
        file["SourcePosition"].attrs["Type"] = source_type
        for name, values in variables.items():
            file[name] = values
    return path


def create_foa_responses(positions):
    """Return synthetic SN3D responses: the direct sound at tap 100, and half of it from above at tap 400 + index."""
    responses = np.zeros((len(positions), 4, 600))
    for index, (azimuth, elevation, _) in enumerate(positions):
        responses[index, :, 100] = [0.5, *0.5 * to_vector(azimuth, elevation)[[1, 2, 0]]]
        responses[index, :, 400 + index] = [0.25, 0, 0.25, 0]
    return responses
