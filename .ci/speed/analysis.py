"""Time the error breakdown and the curves against `score`, in CPU seconds.

    python .ci/speed/analysis.py [REFERENCE PREDICTIONS]

REFERENCE and PREDICTIONS are DCASE files for the rules of 2023, with Cartesian predictions. Without them, synthetic
clips are timed, at the size of a DCASE test set and at ten times that size.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scoring import measure_cpu_seconds

from seldbench.benchmark import score
from seldbench.metrics.dcase.counting import count_annotations
from seldbench.metrics.dcase.counts import total
from seldbench.metrics.dcase.rates import rates
from seldbench.scenes.dcase.coordinates import convert_to_cartesian

THRESHOLD_COUNT = 100
TIMED_THRESHOLD_COUNT = 5
"""Rescoring is timed at so many evenly spaced thresholds, and scaled to `THRESHOLD_COUNT`."""


def write_synthetic_clips(directory: Path, clip_count: int) -> tuple[Path, Path]:
    """Write clips of two minutes, and predictions with misses, wrong classes and vectors of random length."""
    random = np.random.default_rng(0)
    paths = directory / "reference", directory / "predictions"
    for path in paths:
        path.mkdir(parents=True)
    for clip in range(clip_count):
        onsets, lengths = random.integers((0, 5), (1150, 50), (70, 2)).T
        frames = np.concatenate(
            [np.arange(onset, onset + length) for onset, length in zip(onsets, lengths, strict=True)]
        )
        labels, azimuths, elevations = random.integers((0, -180, -40), (13, 180, 40), (70, 3)).repeat(lengths, axis=0).T
        noise = random.normal(0, 14, (2, len(frames)))
        vectors = np.array(convert_to_cartesian(azimuths + noise[0], elevations + noise[1]))
        vectors *= random.uniform(0.5, 1, len(frames))
        predicted_labels = np.where(random.random(len(frames)) < 0.1, (labels + 1) % 13, labels)
        reference = np.column_stack([frames, labels, 0 * frames, azimuths, elevations])
        predictions = np.column_stack([frames, predicted_labels, 0 * frames, *vectors])
        predictions = predictions[random.random(len(frames)) < 0.7]
        for path, rows, formats in zip(
            paths, (reference, predictions), ("%d", ["%d"] * 3 + ["%.15f"] * 3), strict=True
        ):
            np.savetxt(path / f"fold4_room{clip % 5}_mix{clip:03}.csv", rows[rows[:, 0].argsort()], formats, ",")
    return paths


def report_ratios(title: str, reference: Path, predictions: Path, round_count: int) -> None:
    def run_score():
        scores = score(reference, predictions, edition=2023, vector_scores=True)
        assert scores.overall
        return scores

    analysis = run_score().analysis
    rows = analysis.predictions.rows

    def analyze_clips(name: str) -> None:
        result = getattr(replace(analysis), name)  # a copy has no cached result
        assert result.list_errors({})
        assert result.curves.compute_metrics()
        assert result.compute_tolerance_curve()

    def rescore() -> None:
        """Count again in memory, which is the fastest way to rescore."""
        for threshold in np.quantile(rows.score, (np.arange(TIMED_THRESHOLD_COUNT) + 0.5) / TIMED_THRESHOLD_COUNT):
            selected = replace(analysis.predictions, rows=rows[rows.score >= threshold])
            rates(total(count_annotations(analysis.reference, selected, analysis.edition).corrected), analysis.edition)

    jobs = [run_score, partial(analyze_clips, "overview"), partial(analyze_clips, "result"), rescore]
    score_seconds, analysis_seconds, full_seconds, rescore_seconds = measure_cpu_seconds(jobs, round_count)
    rescore_seconds *= THRESHOLD_COUNT / TIMED_THRESHOLD_COUNT
    print(f"{title}: {len(analysis.reference.rows):,} reference rows, {len(rows):,} predicted rows")
    print(f"  score() {score_seconds:.2f} s; breakdown and curves {analysis_seconds:.2f} s")
    print(f"  with them, score() takes {1 + analysis_seconds / score_seconds:.2f} times as long (goal: at most 2)")
    print(f"  with the event slices too, {1 + full_seconds / score_seconds:.2f} times")
    print(
        f"  rescoring at {THRESHOLD_COUNT} thresholds takes {rescore_seconds:.1f} s, "
        f"{rescore_seconds / analysis_seconds:.0f} times as long as breakdown and curves (goal: over 20)"
    )


def main() -> None:
    if len(sys.argv) == 3:
        report_ratios("Given files", Path(sys.argv[1]), Path(sys.argv[2]), 5)
        return
    for clip_count, round_count in ((54, 5), (540, 1)):
        with TemporaryDirectory() as directory:
            report_ratios(
                f"{clip_count} synthetic clips", *write_synthetic_clips(Path(directory), clip_count), round_count
            )


if __name__ == "__main__":
    main()
