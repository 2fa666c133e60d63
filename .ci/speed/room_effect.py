"""Measure how much rooms matter to the intervals of real predictions, by the rules of 2023 on fold 4.

    python .ci/speed/room_effect.py REFERENCE PREDICTIONS...

For each metric it prints the standard error from resampling rooms over that from resampling recordings, and the width
of the one interval over the other's. The last column is the share of random assignments of the clips to rooms whose
standard error is as large.
"""

import sys
from functools import partial

import numpy as np

from seldbench import score
from seldbench.metrics.dcase.rates import rates
from seldbench.metrics.uncertainty.pooled import estimate_pooled
from seldbench.metrics.uncertainty.units import ResamplingUnits

METRICS = ("er", "f", "le", "lr")
PERMUTATION_COUNT = 40


def estimate_metrics(scores, labels):
    """Return the standard errors of `METRICS` and the half widths of their intervals, with `labels` as units."""
    units = ResamplingUnits.from_labels(labels)
    estimates = estimate_pooled(scores.counts.corrected, partial(rates, edition=scores.edition), units)
    return np.array([[estimates[name].standard_error[0], estimates[name].half_width[0]] for name in METRICS]).T


if __name__ == "__main__":
    reference, *all_predictions = sys.argv[1:]
    for predictions in all_predictions:
        scores = score(reference, predictions, edition=2023, fold=4)
        rooms, rng = scores.factors["room"], np.random.default_rng(0)
        by_recording, by_room = estimate_metrics(scores, scores.clip_names), estimate_metrics(scores, rooms)
        shuffled = np.array([estimate_metrics(scores, rng.permutation(rooms))[0] for _ in range(PERMUTATION_COUNT)])
        print(predictions)
        for name, *ratios in zip(METRICS, *by_room / by_recording, (shuffled >= by_room[0]).mean(axis=0), strict=True):
            print(f"  {name:<4}", *(f"{ratio:6.2f}" for ratio in ratios))
