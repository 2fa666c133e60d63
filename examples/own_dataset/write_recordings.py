"""Write synthetic six-channel recordings and their event tables into train/ and test/, beside this file."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import yaml

DIRECTORY = Path(__file__).parent
SAMPLE_RATE = 16000
SPEED_OF_SOUND = 343
BANDS = {"hum": (200, 900), "whistle": (1200, 2000), "hiss": (2400, 4000)}


def synthesize_event(band, azimuth, positions, rng):
    """Return one second of band-limited noise from `azimuth` degrees, shaped samples x channels."""
    frequencies = np.fft.rfftfreq(SAMPLE_RATE, 1 / SAMPLE_RATE)
    spectrum = np.fft.rfft(rng.normal(0, 0.2, SAMPLE_RATE)) * (frequencies > band[0]) * (frequencies < band[1])
    leads = positions @ [np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth)), 0] / SPEED_OF_SOUND
    return np.fft.irfft(spectrum * np.exp(2j * np.pi * np.outer(leads, frequencies))).T


def main():
    positions = np.array(yaml.safe_load((DIRECTORY / "catalogue.yaml").read_text())["array"]["positions"])
    rng = np.random.default_rng(0)
    for split, clip_count in {"train": 4, "test": 12}.items():
        (DIRECTORY / split).mkdir(exist_ok=True)
        for index in range(clip_count):
            audio = rng.normal(0, 0.002, (6 * SAMPLE_RATE, len(positions)))
            events = []
            for onset, label in zip((0, 2, 4), rng.permutation(list(BANDS)), strict=True):
                azimuth = rng.integers(-180, 180)
                samples = slice(onset * SAMPLE_RATE, (onset + 1) * SAMPLE_RATE)
                audio[samples] += synthesize_event(BANDS[label], azimuth, positions, rng)
                events.append({"onset": onset, "offset": onset + 1, "label": label, "azimuth": azimuth})
            soundfile.write(DIRECTORY / split / f"{index:03}.wav", audio, SAMPLE_RATE)
            pd.DataFrame(events).to_csv(DIRECTORY / split / f"{index:03}.csv", index=False)


if __name__ == "__main__":
    main()
