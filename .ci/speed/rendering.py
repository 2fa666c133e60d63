"""Time a moving source and whole `robustness` clips against the plain float64 sum of windowed convolutions.

    python .ci/speed/rendering.py [--torchrir PYTHON] [--memory-clips 40]

PYTHON is the interpreter of an environment with torchrir and SciPy. The audio has four channels at 24 kHz. Times are
CPU time on one thread. Each run follows one of the plain sum, and the median ratio is printed.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import soundfile
from plain_rendering import SAMPLE_RATE, SIGNAL_DURATION, create_workload, print_speed

from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder import build_experiment
from seldbench.scenes.receivers.factory import ReceiverFactory
from seldbench.scenes.rooms import Room
from seldbench.scenes.synthesis.spatializer import Source, Spatializer, compute_position_times

ROOM = Room(size=(8, 6, 3), rt60=0.25)
"""Its responses last 0.3 s."""
CLIP_COUNT = 3


def write_response_set(directory, receiver, positions):
    """Return a measured room that has a synthetic response for each of `positions`."""
    lines = ["file,azimuth,elevation,distance"]
    for index, position in enumerate(positions):
        soundfile.write(directory / f"{index}.wav", receiver.response(*position).T, SAMPLE_RATE, "FLOAT")
        lines.append(",".join([f"{index}.wav", *map(str, position)]))
    (directory / "positions.csv").write_text("\n".join(lines))
    return Room(file=str(directory))


def time_moving_source(directory):
    signal, _ = create_workload()
    times = compute_position_times(len(signal), SAMPLE_RATE)
    positions = np.column_stack(np.broadcast_arrays(40 * times, 10, 1.5))
    for audio_format in ("foa", "mic"):
        factory = ReceiverFactory(audio_format, SAMPLE_RATE)
        simulated = factory.create_receiver(ROOM)
        measured = factory.create_receiver(write_response_set(directory, simulated, positions))
        for title, receiver in [("given responses, cached spectra", measured), ("simulating the room", simulated)]:

            def render(receiver=receiver):
                Spatializer(receiver).mix([Source(0, signal, positions)], len(signal) + round(0.3 * SAMPLE_RATE))

            print_speed(f"One source, {audio_format}, {title}", render, SIGNAL_DURATION)


def time_clips(audio_format, memory_clip_count):
    settings = {"format": audio_format, "conditions": {"speed": 40}, "size.train_clips": memory_clip_count}
    tasks = {task.condition: task for task in build_experiment(load_benchmark("robustness", settings)).tasks}
    train = tasks["baseline"].train
    for title, clips in [("training", train), ("test", tasks["baseline"].test), ("speed=40", tasks["speed=40"].test)]:

        def render(clips=clips):
            return sum(clips.load_clip(index).rendering.duration for index in range(CLIP_COUNT))

        print_speed(f"Whole robustness clips, {audio_format}, {title}", render, render())
    sizes = []
    for index in [*range(memory_clip_count)] * 2:
        train.load_clip(index)
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    counts = memory_clip_count // 2, memory_clip_count, 2 * memory_clip_count
    print("Resident memory:", ", ".join(f"{sizes[count - 1]:.0f} MB after {count} clips" for count in counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torchrir", metavar="PYTHON")
    parser.add_argument("--memory-clips", type=int, default=40)
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        time_moving_source(Path(temporary_directory))
    if arguments.torchrir:
        subprocess.run([arguments.torchrir, Path(__file__).with_name("rendering_torchrir.py")], check=True)
    for audio_format in ("foa", "mic"):
        time_clips(audio_format, arguments.memory_clips)
