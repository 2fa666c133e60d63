"""Compare the throughput of `load_dataset` with one and two PyTorch `DataLoader` workers, in wall time.

    python .ci/speed/data_loader.py [CLIP_COUNT]

It needs two idle cores. The clips are reverberant FOA soundscapes of 20 s. The CPU time of the main process, which
receives the batches, limits the speedup on two cores.
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from torch.utils.data import DataLoader

import seldbench

CATALOGUE = """
edition: 2024
timelines:
  random: {clips: CLIP_COUNT, seconds: 20, overlap: [2, 3], distances: [1, 2]}
  rooms: [{size: [8, 6, 3], rt60: 0.4}]
  snr_db: 30
splits: {development: [{train: [2, 3, 4], test: 1}]}
"""
ROUND_COUNT = 2


def measure_epoch(loader, epoch):
    """Return the wall seconds and this process's CPU seconds."""
    loader.dataset.set_epoch(epoch)
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    assert sum(len(batch.audio) for batch in loader) == len(loader.dataset)
    return time.perf_counter() - wall_start, time.process_time() - cpu_start


def main():
    with TemporaryDirectory() as directory:
        path = Path(directory, "catalogue.yaml")
        path.write_text(CATALOGUE.replace("CLIP_COUNT", sys.argv[1] if sys.argv[1:] else "64"))
        clips = seldbench.load_dataset({"catalogue": str(path)})
    loaders = {count: DataLoader(clips, batch_size=2, num_workers=count, persistent_workers=True) for count in (1, 2)}
    samples = {count: [] for count in loaders}
    for epoch in range(ROUND_COUNT + 1):
        for count, loader in loaders.items():
            samples[count].append(measure_epoch(loader, epoch))
    wall_times = {}
    print(f"{len(clips)} clips\nworkers  wall ms per clip  main process CPU ms per clip")
    for count, (_, *measurements) in samples.items():  # the first epoch starts the workers
        wall_times[count], cpu_time = (1000 * median(column) / len(clips) for column in zip(*measurements, strict=True))
        print(f"{count:7} {wall_times[count]:17.1f} {cpu_time:29.1f}")
    print(f"Two workers give {wall_times[1] / wall_times[2]:.2f} times one.")


if __name__ == "__main__":
    main()
