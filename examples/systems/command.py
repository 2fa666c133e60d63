"""A standalone program, using only the standard library, that reads WAV files and writes DCASE CSV files.

It reports every 100 ms frame above a level threshold as class 0, at an azimuth proportional to the level difference.

    python command.py INPUT_DIRECTORY OUTPUT_DIRECTORY
"""

import math
import sys
import wave
from array import array
from pathlib import Path

FRAME_RATE = 10
SCENE_RMS = 128
"""The RMS of the louder ear in every scene, in 16-bit units."""


def detect_events(wav_path):
    """Return the CSV rows of one 16-bit binaural file: frame, class, source, azimuth, elevation."""
    with wave.open(str(wav_path)) as file:
        frame_length = file.getframerate() // FRAME_RATE
        samples = array("h", file.readframes(file.getnframes()))  # left and right are interleaved
    rows = []
    for frame_index in range(len(samples) // (2 * frame_length)):
        frame = samples[2 * frame_length * frame_index : 2 * frame_length * (frame_index + 1)]
        left_rms, right_rms = (math.hypot(*frame[ear::2]) / math.sqrt(frame_length) for ear in (0, 1))
        max_rms = max(left_rms, right_rms)
        if max_rms > SCENE_RMS / 4:
            azimuth = 90 * (left_rms - right_rms) / max_rms
            rows.append(f"{frame_index},0,0,{azimuth:.0f},0\n")
    return rows


if __name__ == "__main__":
    input_directory, output_directory = map(Path, sys.argv[1:])
    for path in input_directory.glob("*.wav"):
        (output_directory / f"{path.stem}.csv").write_text("".join(detect_events(path)))
