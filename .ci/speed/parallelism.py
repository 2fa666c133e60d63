"""Measure how testing scales with the number of cores, or how busy it keeps an NVIDIA GPU, on the 468 scenes.

    python .ci/speed/parallelism.py cores [--sounds DIR]
    python .ci/speed/parallelism.py gpu [--sounds DIR] [--system seldnet]...

The models train briefly, since their accuracy does not affect the measurement. Linux only.
"""

import argparse
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from threading import Thread
from time import perf_counter
from unittest.mock import patch

import seldbench
from seldbench.benchmark.execution import scheduler
from seldbench.benchmark.execution.worker_pool import ExecutionBackend
from seldbench.scenes.common.filesystem import get_cache_directory


def run_benchmark(benchmark, jobs=None):
    with TemporaryDirectory() as directory:
        run = seldbench.run(benchmark, Path(directory, "run"), jobs=jobs, report=False, progress=False)
    if run.failures:
        raise SystemExit(run.failures)
    return run.info


def remove_cached_results():
    """Keep only the sounds and the models."""
    cache = get_cache_directory()
    for directory in (cache / "references", cache / "statistics", *cache.glob("systems/*/predictions")):
        shutil.rmtree(directory, ignore_errors=True)


def measure_core_scaling(benchmark):
    benchmark = benchmark | {"systems": ["segregated", "fullstream"]}
    cores = os.sched_getaffinity(0)
    run_benchmark(benchmark)  # trains, and compiles the kernels
    timings = []
    for allowed_cores in (cores, {min(cores)}):
        remove_cached_results()
        os.sched_setaffinity(0, allowed_cores)
        with ExecutionBackend(1).open_worker(Path.cwd()):
            pass  # starts the fork server for these cores, as the command does before it tests
        info = run_benchmark(benchmark, len(allowed_cores))
        timings.append(info.timings)
        print(f"{len(allowed_cores)} core(s), {info.audio_seconds / 3600:.1f} hours of audio: {info.timings}")
    for phase in ("testing", "total"):
        print(f"{phase}: {len(cores)} cores are {timings[1][phase] / timings[0][phase]:.1f} times as fast as one")


@contextmanager
def sample_gpu_utilization():
    """Yield a list that receives the utilization of the first GPU in percent, ten times a second."""
    samples = []
    command = ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        reader = Thread(target=lambda: [samples.append(int(line)) for line in process.stdout])
        reader.start()
        try:
            yield samples
        finally:
            process.terminate()
            reader.join()


def measure_gpu_utilization(benchmark, system_name):
    run_inference = scheduler.run_inference

    def run_sampled_inference(systems, resources, references):
        start_time = perf_counter()
        with sample_gpu_utilization() as samples:
            run_inference(systems, resources, references)
        busy_indices = [index for index, sample in enumerate(samples) if sample]
        print(
            f"{system_name}: {resources.tasks[0].test.duration / 3600:.1f} hours of audio in "
            f"{perf_counter() - start_time:.1f} s; the GPU was {mean(samples):.0f}% busy, and "
            f"{mean(samples[busy_indices[0] : busy_indices[-1] + 1]):.0f}% from its first batch to its last"
        )
        print("Each second:", *(round(mean(samples[index : index + 10])) for index in range(0, len(samples), 10)))

    entry = {"use": system_name, "params": {"steps": 10, "threshold": 0.99}}
    with patch.object(scheduler, "run_inference", run_sampled_inference):
        run_benchmark(benchmark | {"systems": [entry]})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measurement", choices=["cores", "gpu"])
    parser.add_argument("--sounds", help="a sound bank; by default the synthetic one")
    parser.add_argument("--system", action="append", help="a built-in network, at its published size")
    parser.add_argument("--test-files", type=int, default=1, help="for each class")
    parser.add_argument("--seconds", type=float, default=10, help="the minimum duration of a clip")
    arguments = parser.parse_args()
    size = {"train_files_per_class": 3, "test_files_per_class": arguments.test_files, "min_seconds": arguments.seconds}
    benchmark = {"catalogue": "trowitzsch2019", "sounds": arguments.sounds, "size": size, "metrics": "blockwise"}
    with TemporaryDirectory() as cache_directory:
        os.environ["SELDBENCH_CACHE"] = cache_directory
        if arguments.measurement == "cores":
            measure_core_scaling(benchmark)
        else:
            for system_name in arguments.system or ["seldnet"]:
                measure_gpu_utilization(benchmark, system_name)


if __name__ == "__main__":
    main()
