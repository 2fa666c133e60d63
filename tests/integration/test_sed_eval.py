"""The sed_eval adapter, whose import is slow."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from dcase_cases import approximate, create_events

from seldbench.benchmark import score


@pytest.mark.parametrize("seed", range(3))
def test_segment_counts_equal_sed_eval(seed):
    random = np.random.default_rng(seed)

    def sample_events():
        onset = random.uniform(0, 65, 40)
        labels = random.choice(["knock", "phone", "cough"], 40)
        return pd.DataFrame(
            {"onset": onset, "offset": onset + random.uniform(0.1, 3, 40), "label": labels, "azimuth": 0}
        )

    scores = score(
        {"a": sample_events(), "b": sample_events()},
        {"a": sample_events(), "b": sample_events()},
        edition=2019,
        sed_eval=True,
    )
    assert scores.corrected["er"] == approximate(scores.sed_eval["segment_er"])
    assert scores.corrected["f"] == approximate(scores.sed_eval["segment_f"])


def test_runs_of_frames_are_sample_events():
    reference = pd.DataFrame({"onset": [1.0, 5.0], "offset": [2.0, 6.0], "label": "bell", "azimuth": 0})
    frames = [*range(11, 20), *range(54, 60)]  # 100 ms late is inside the collar, 400 ms is not
    predictions = pd.DataFrame({"frame": frames, "class": 11, "azimuth": 0, "elevation": 0})
    actual = score(reference, predictions, edition=2022, sed_eval=True).sed_eval
    assert (actual["event_f"], actual["segment_f"]) == (0.5, 1)


def test_rates_with_silent_reference_or_system():
    events = create_events()
    silent_reference = score(events[:0], events, edition=2022, sed_eval=True).to_dict()["sed_eval"]
    silent_system = score(events, events[:0], edition=2022, sed_eval=True).to_dict()["sed_eval"]
    for kind in ("segment", "event"):
        names = [f"{kind}_{name}" for name in ("er", "f", "precision", "recall")]
        assert [silent_reference[name] for name in names] == [None, 0, 0, None]
        assert [silent_system[name] for name in names] == [1, 0, None, 0]


def test_sed_eval_imports_without_pkg_resources():
    program = """
import sys
from importlib.machinery import PathFinder

class WithoutSetuptools(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name == "pkg_resources" else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutSetuptools
from seldbench.metrics.dcase.sed_eval_adapter import import_sed_eval
assert import_sed_eval().sound_event.SegmentBasedMetrics
assert "pkg_resources" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
