"""Measure how two busy processes slow down the training of a small network on the CPU. Use an idle machine.

    python .ci/speed/contention.py

Training runs in a worker process, as in a run, on synthetic clips. On Linux, everything is pinned to two cores. Two
training threads then keep half of the CPU, so a proportional slowdown is 2.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from seldbench.benchmark.execution.worker_process import WorkerProcess

CORE_COUNT = 2
MEASUREMENT_SECONDS = 5
ENVIRONMENTS = {
    "seldbench's defaults": {},
    "GNU OpenMP's defaults": {"GOMP_SPINCOUNT": "300000"},  # its value when OMP_WAIT_POLICY is unset
}


@contextmanager
def run_busy_processes(process_count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(process_count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(process.kill)
        yield


def measure_step_seconds(scratch_directory: Path) -> list[float]:
    """Return the mean wall time of a training step, alone and beside the busy processes. This runs in the worker."""
    sys.path.insert(0, str(Path.cwd()))
    from networks import SIZES, NoiseClips, create_trainer

    stage = SIZES["small"].create_detector(cutout=True)
    trainer = create_trainer(stage, NoiseClips(2, stage.extractor.sample_rate, scratch_directory, seconds=10))
    batches = trainer.iter_batches(range(sys.maxsize))
    for _ in range(3):  # warm-up
        trainer.train_step(next(batches), 0)
    results = []
    for process_count in (0, CORE_COUNT):
        with run_busy_processes(process_count):
            start_time = perf_counter()
            step_count = 0
            while (elapsed_seconds := perf_counter() - start_time) < MEASUREMENT_SECONDS:
                trainer.train_step(next(batches), 0)
                step_count += 1
        results.append(elapsed_seconds / step_count)
    return results


def main() -> None:
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORE_COUNT])
    for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "MKL_NUM_THREADS"):
        os.environ.pop(name, None)
    os.environ.update(OMP_NUM_THREADS=str(CORE_COUNT), SELDBENCH_DEVICE="cpu")
    print(f"{'ms per step':22} {'alone':>8} {'contended':>10} {'slowdown':>9}")
    for title, variables in ENVIRONMENTS.items():
        os.environ.update(variables)
        with (
            TemporaryDirectory() as directory,
            closing(WorkerProcess(Path(__file__).parent, one_thread=False)) as worker,
        ):
            alone, contended = worker.call(partial(measure_step_seconds, Path(directory)))
        print(f"{title:22} {alone * 1e3:8.1f} {contended * 1e3:10.1f} {contended / alone:9.1f}", flush=True)


if __name__ == "__main__":
    main()
