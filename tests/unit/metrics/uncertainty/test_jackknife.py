"""Jackknife intervals of the official column, against rescoring."""

import numpy as np
import pytest
from dcase_cases import approximate, create_random_clips
from scipy import stats

from seldbench.benchmark import score


@pytest.mark.parametrize("year", [2019, 2022, 2025])
def test_jackknife_equals_rescoring_without_each_clip(year):
    reference, predictions = create_random_clips(year, 0, clip_count=4)
    scores = score(reference, predictions, edition=year)
    subsets = [[name for name in reference if name != omitted_name] for omitted_name in reference]
    rescored = [
        score(*({n: side[n] for n in names} for side in (reference, predictions)), edition=year) for names in subsets
    ]
    for name, estimate in scores.official.items():
        values = np.array([subset.official[name] for subset in rescored])
        centre = estimate - 3 * (values.mean() - estimate)
        half_width = stats.t.ppf(0.975, 3) * np.sqrt(3 * np.mean((values - values.mean()) ** 2))
        actual = scores.overall.intervals["official"][name][0].tolist()
        assert actual == approximate([centre - half_width, centre + half_width])
