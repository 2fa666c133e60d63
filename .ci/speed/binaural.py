"""Measure the speed of the binaural benchmark, on synthetic sounds unless --sounds names a directory.

python .ci/speed/binaural.py [pipeline] [perturbations] [workers] [solver] [--sounds DIRECTORY] [--seconds 30]
"""

import argparse
import os
import resource
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cloudpickle
import numpy as np
import plain_auditory

from seldbench.benchmark import run
from seldbench.benchmark.evaluation import stage
from seldbench.benchmark.execution.inference_tasks import InferenceJob, predict_shard
from seldbench.benchmark.execution.system_cache import remove_directory
from seldbench.benchmark.execution.system_loader import load_instance
from seldbench.benchmark.execution.task_payload import write_task_payload
from seldbench.benchmark.execution.worker_pool import ExecutionBackend
from seldbench.benchmark.plan import create_plan
from seldbench.metrics.registry import create_evaluator
from seldbench.scenes.catalogue import CATALOGUE_DIRECTORY
from seldbench.scenes.clip import LabeledClip, create_training_clip
from seldbench.scenes.common.filesystem import get_cache_directory
from seldbench.scenes.references import decode_references
from seldbench.scenes.serialization import decode_events
from seldbench.systems.registry import DEFAULT_SYSTEMS
from seldbench.systems.segregation.baseline import SAMPLES_PER_POSITIVE_CLIP, Segregated
from seldbench.systems.segregation.detector_training import RELATIVE_PENALTIES
from seldbench.systems.segregation.elastic_net import LogisticPath
from seldbench.systems.segregation.sampling import UNUSED, compute_sample_weights, is_positive

PERTURBATIONS = {"azimuth_error": [5, 10, 20, 45, "random"], "count_error": [-2, -1, 1, 2]}
FEATURE_COUNT = 1091

cloudpickle.register_pickle_by_value(plain_auditory)  # this directory is not on the path of a worker


def call_in_worker(function, *arguments):
    """Call `function` in a new worker process, which uses one thread as in a run."""
    with ExecutionBackend(1).open_worker(Path.cwd()) as worker:
        return worker.call(partial(function, *arguments))


def write_catalogue(test_entries=None):
    """Return the path of a catalogue with 8 training scenes. The default test scenes are the paper's 468."""
    if test_entries:
        test_section = f"test:\n{test_entries}"
    else:
        test_section = (CATALOGUE_DIRECTORY / "trowitzsch2019.yaml").read_text().partition("\ntrain:")[0]
    path = get_cache_directory() / "scenes.yaml"
    path.write_text(test_section + "\ntrain: [{random: {count: 8}}]\n")
    return str(path)


def run_demo(overrides, **options):
    """Run the demo without keeping its output, and return its `RunInfo`."""
    with tempfile.TemporaryDirectory() as directory:
        return run("demo", directory, overrides=overrides, progress=False, report=False, **options).info


def create_trained_plan(overrides):
    """Train the systems briefly. Return their plan, and its tasks reduced to the 468 scenes with one target sound."""
    run_demo(overrides | {"catalogue": write_catalogue("- layouts: [[0]]"), "conditions": {}})
    plan = create_plan("demo", (), overrides | {"catalogue": write_catalogue()})
    dataset = plan.experiment.tasks[0].test
    dataset = replace(dataset, targets=dataset.targets[3:4])
    return plan, [replace(task, test=dataset) for task in plan.experiment.tasks]


def process_shard(payload_path, tasks, requests, evaluator_specs, shard):
    """Render, predict and count one shard as a run does, but without writing the results to the cache."""
    result = predict_shard(payload_path, InferenceJob(0, shard, requests, reference_path=Path("unwritten")))
    references = decode_references(result.references.table, tasks[0].test.info.classes)
    for (_, task_index), (predictions, _) in zip(requests, result.predictions, strict=True):
        perturbation = tasks[task_index].perturbation
        task_references = [one.with_perturbation(perturbation) for one in references] if perturbation else references
        events = decode_events(predictions.table)
        for spec in evaluator_specs:
            if not (perturbation and spec.skips_perturbations):
                create_evaluator(spec).compute_statistics(task_references, events)


def time_pipeline(tasks, systems, evaluator_specs):
    """In a worker, return the CPU seconds per second of audio from rendering to counts."""
    dataset = tasks[0].test
    requests = [(system, index) for index, task in enumerate(tasks) for system in systems if system.supports_task(task)]
    with tempfile.TemporaryDirectory() as directory, write_task_payload(tasks, Path(directory)) as payload_path:
        process = partial(process_shard, payload_path, tasks, requests, evaluator_specs)
        process(range(1))  # loads the models and the compiled kernels
        start_time = time.process_time()
        for shard in dataset.shards:
            process(shard)
        return (time.process_time() - start_time) / dataset.duration


def time_plain_pipeline(dataset, systems):
    """In a worker, return the same for plain_auditory.py, on every 39th scene."""
    instances = [load_instance(system, is_trained=True) for system in systems]
    scenes = dataset.scenes[5::39]
    start_time = time.process_time()
    for scene in scenes:
        plain_auditory.evaluate_clip(dataset.mixer, scene, dataset.targets[0], *instances)
    return (time.process_time() - start_time) / (dataset.duration * len(scenes) / len(dataset.scenes))


def measure_pipeline(overrides):
    plan, tasks = create_trained_plan(overrides)
    seconds = call_in_worker(time_pipeline, tasks, plan.systems, plan.experiment.evaluators)
    plain_seconds = call_in_worker(time_plain_pipeline, tasks[0].test, plan.systems)
    print(
        f"pipeline: {seconds * 1e3:.2f} ms of CPU for a second of audio; plain {plain_seconds * 1e3:.1f} ms; "
        f"{plain_seconds / seconds:.1f}x"
    )


def measure_perturbations(overrides):
    plan, tasks = create_trained_plan(overrides | {"conditions": PERTURBATIONS})
    baseline_seconds = call_in_worker(time_pipeline, tasks[:1], plan.systems, plan.experiment.evaluators)
    total_seconds = call_in_worker(time_pipeline, tasks, plan.systems, plan.experiment.evaluators)
    print(
        f"perturbations: the nine add {total_seconds / baseline_seconds - 1:.2f} times "
        f"the baseline's {baseline_seconds * 1e3:.2f} ms"
    )


def time_testing(overrides, jobs):
    """Return the wall time of inference and counting in a whole run, and the duration of its audio, in seconds."""
    compute_statistics = stage._fill_cache
    counting_times = []

    def time_counting(*arguments):
        start_time = time.perf_counter()
        compute_statistics(*arguments)
        counting_times.append(time.perf_counter() - start_time)

    remove_directory(get_cache_directory() / "statistics")
    with patch.object(stage, "_fill_cache", time_counting):  # a run does not record this stage's time
        info = run_demo(overrides | {"catalogue": write_catalogue()}, jobs=jobs, fresh=True)
    return info.timings["testing"] + sum(counting_times), info.audio_seconds


def measure_workers(overrides):
    one_worker_seconds, audio_seconds = time_testing(overrides, jobs=1)
    two_worker_seconds, _ = time_testing(overrides, jobs=2)
    peak_megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(
        f"workers: {audio_seconds:,.0f} s of audio tested in {one_worker_seconds:.1f} s by one, "
        f"{two_worker_seconds:.1f} s by two;"
    )
    print(f"         {one_worker_seconds / two_worker_seconds:.2f}x; largest process {peak_megabytes:.0f} MB")


def extract_training_samples(overrides, sample_count):
    """Return the features and groups of the first class's detector. Half the clips have a target of that class."""
    dataset = create_plan("demo", (), overrides | {"size.train_files_per_class": None}).experiment.tasks[0].train
    class_targets = [sound for sound in dataset.targets if sound.label == dataset.info.classes[0]]
    system = Segregated()
    rng = np.random.default_rng(0)
    features = np.empty((sample_count + SAMPLES_PER_POSITIVE_CLIP, FEATURE_COUNT), np.float32)
    groups = []
    while len(groups) < sample_count:
        scene = dataset.scenes[rng.integers(len(dataset.scenes))]
        targets = class_targets if rng.random() < 0.5 else dataset.targets
        mixer = replace(dataset.mixer, seed=len(groups), min_seconds=6)
        rendering = mixer.render_sources(scene.azimuths, targets[rng.integers(len(targets))]).mix(scene.snrs_db)
        arrays = system.extract_for_fit(create_training_clip(LabeledClip(0, "", "", "", 0, rendering), dataset.info))
        is_used = arrays["groups"][:, 0] != UNUSED
        features[len(groups) : len(groups) + is_used.sum()] = arrays["features"][is_used]
        groups += arrays["groups"][is_used, 0].tolist()
    return features[:sample_count], np.array(groups[:sample_count], np.int8)


def time_solver(overrides, sample_count):
    """In a worker, return the CPU seconds of one detector's whole path, and its final number of nonzero weights."""
    features, groups = extract_training_samples(overrides, sample_count)
    LogisticPath(features, np.arange(1000), is_positive(groups[:1000]), np.ones(1000)).solve(0.01)  # loads the kernels
    start_time = time.process_time()
    path = LogisticPath(features, np.arange(sample_count), is_positive(groups), compute_sample_weights(groups))
    for relative_penalty in RELATIVE_PENALTIES:
        coefficients, _ = path.solve(relative_penalty * path.max_penalty)
    return time.process_time() - start_time, np.count_nonzero(coefficients)


def measure_solver(overrides, sample_count=200_000):
    seconds, nonzero_count = call_in_worker(time_solver, overrides, sample_count)
    print(
        f"solver: {len(RELATIVE_PENALTIES)} penalties on {sample_count:,} x {FEATURE_COUNT:,} "
        f"in {seconds:.1f} s of CPU; {nonzero_count} features at the last"
    )


MEASUREMENTS = {
    "pipeline": measure_pipeline,
    "perturbations": measure_perturbations,
    "workers": measure_workers,
    "solver": measure_solver,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurements", nargs="*", choices=MEASUREMENTS, help="by default, all")
    parser.add_argument("--sounds", help="the directory of a sound bank")
    parser.add_argument("--seconds", type=float, default=6, help="the minimum duration of a clip")
    options = parser.parse_args()
    size = {"train_files_per_class": 3, "test_files_per_class": 1, "min_seconds": options.seconds}
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["SELDBENCH_CACHE"] = cache_directory
        for name in options.measurements or MEASUREMENTS:
            MEASUREMENTS[name]({"sounds": options.sounds, "size": dict(size), "systems": list(DEFAULT_SYSTEMS)})


if __name__ == "__main__":
    main()
