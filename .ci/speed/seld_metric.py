"""Time a validation epoch of `SeldMetric`, from multi-ACCDOA tensors to values, in CPU seconds.

    python .ci/speed/seld_metric.py REFERENCE_DIRECTORY PREDICTIONS_ZIP

The zip holds the CSV files of a DCASE 2024 system (frame, class, 0, x, y, z, metres), and the directory the STARSS22
annotations of those clips. The rows become padded tensors, with noise below the threshold in inactive tracks.
"""

import csv
import math
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
import pandas as pd
import torch
from plain_accdoa import create_output, decode_in_loops
from plain_dcase2023 import score_files

import seldbench

CLASS_COUNT = 13
BATCH_SIZES = (1, 7, 54)
ROUND_COUNT = 7
REFERENCE_COLUMNS = ["frame", "class", "track", "azimuth", "elevation"]


def load_clips(reference_directory, archive_path):
    """Return the reference paths, the reference tables and the output tensors."""
    paths, references, outputs, random = [], [], [], np.random.default_rng(0)
    with ZipFile(archive_path) as archive:
        for name in sorted(archive.namelist()):
            paths.append(next(reference_directory.rglob(name)))
            references.append(pd.read_csv(paths[-1], names=REFERENCE_COLUMNS))
            rows = np.delete(np.loadtxt(archive.open(name), delimiter=",", ndmin=2), 2, axis=1)
            output = create_output(rows, int(max(rows[:, 0].max(), references[-1]["frame"].max())) + 1, CLASS_COUNT)
            outputs.append(torch.tensor(np.where(output, output, random.uniform(0, 0.1, output.shape))).float())
    return paths, references, outputs


def create_batches(outputs, references, batch_size):
    batches = [slice(start, start + batch_size) for start in range(0, len(outputs), batch_size)]
    return [
        (torch.nn.utils.rnn.pad_sequence(outputs[batch], True), references[batch], list(map(len, outputs[batch])))
        for batch in batches
    ]


def validate_with_metric(batches):
    metric = seldbench.SeldMetric(2023)
    for batch in batches:
        metric.update(*batch)
    return metric.compute()["official"]


def validate_in_loops(outputs, reference_paths, directory):
    paths = [directory / path.name for path in reference_paths]
    for output, path in zip(outputs, paths, strict=True):
        with path.open("w", newline="") as file:
            rows = decode_in_loops(output.numpy(), CLASS_COUNT)
            csv.writer(file).writerows((frame, label, 0, *values) for frame, label, *values in rows)
    return score_files(reference_paths, paths, CLASS_COUNT)


def score_rows(reference, predictions):
    scores = seldbench.score(reference, predictions, edition=2023)
    return scores.corrected and scores.official


def measure_cpu_seconds(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main():
    torch.set_num_threads(1)
    paths, references, outputs = load_clips(Path(sys.argv[1]), Path(sys.argv[2]))
    with TemporaryDirectory() as name:
        directory = Path(name)
        expected, loop_seconds = measure_cpu_seconds(validate_in_loops, outputs, paths, directory)
        columns = ["frame", "class", "track", "x", "y", "z", "distance"]
        reference_tables = {path.stem: table for path, table in zip(paths, references, strict=True)}
        predicted_tables = {path.stem: pd.read_csv(directory / path.name, names=columns) for path in paths}
        jobs = {
            "score, files": (score_rows, paths, directory),
            "score, DataFrames": (score_rows, reference_tables, predicted_tables),
            **{
                f"SeldMetric, batch {size}": (validate_with_metric, create_batches(outputs, references, size))
                for size in BATCH_SIZES
            },
        }
        samples = {title: [] for title in jobs}
        for _ in range(ROUND_COUNT):
            for title, job in jobs.items():
                values, seconds = measure_cpu_seconds(*job)
                assert all(math.isclose(values[key], value, rel_tol=1e-6) for key, value in expected.items()), title
                samples[title].append(seconds)
    times = {title: median(seconds) for title, seconds in samples.items()}
    print(f"{len(paths)} clips, {sum(map(len, outputs)):,} frames; loops, CSV and plain scorer: {loop_seconds:.2f} s")
    print(f"{'':22} CPU s  / score, files  / score, DataFrames  speedup over loops")
    for title, seconds in times.items():
        ratios = seconds / times["score, files"], seconds / times["score, DataFrames"], loop_seconds / seconds
        print(f"{title:22} {seconds:5.3f} {ratios[0]:15.2f} {ratios[1]:20.2f} {ratios[2]:19.1f}")


if __name__ == "__main__":
    main()
