"""Whole runs with conditions on cross-validated recordings and soundscapes."""

import pytest
from experiment_cases import write_benchmark, write_recordings, write_tone_bank

from seldbench.benchmark import render, run

ORACLE_SYSTEM = """
import pandas as pd

class Oracle:
    formats = ("foa",)
    needs_directions = True

    def predict(self, clip):
        event = {"onset": 0.5, "offset": 1.5, "label": clip.classes[0], "azimuth": clip.directions[0]}
        return pd.DataFrame([event] if clip.audio[:1000].std() < 0.01 else [], columns=list(event))
"""


def test_conditions_are_scored_on_all_folds_of_recordings(tmp_path):
    write_recordings(tmp_path)
    (tmp_path / "oracle.py").write_text(ORACLE_SYSTEM)
    conditions = {"azimuth_error": 10, "count_error": 2, "diffuse_noise": [60, 0]}
    path = write_benchmark(tmp_path, "recordings", conditions=conditions, systems=["oracle.py:Oracle"])
    result = run(path, tmp_path / "run", jobs=0, report=False, progress=False)
    assert result.failures == {}
    assert result.read_predictions("Oracle").groupby("condition", observed=True).size().to_dict() == {
        "baseline": 2,
        "azimuth_error=10": 2,
        "count_error=+2": 2,
        "diffuse_noise=60": 2,
    }
    values = result.summary.pivot_table("value", "condition", "metric")
    assert values.loc["baseline", "er"] == 0
    assert values.loc["diffuse_noise=60", "er"] == 0
    assert values.loc["diffuse_noise=0", "er"] == 1
    assert values.loc["baseline", "azm_err"] == 0
    assert values.loc["azimuth_error=10", "azm_err"] > 1


def test_rendered_soundscape_conditions_are_scored_from_their_own_files(tmp_path):
    (tmp_path / "sounds").mkdir()
    settings = {"sounds": write_tone_bank(tmp_path / "sounds"), "sample_rate": 24_000}
    settings["conditions"] = {"diffuse_noise": 0}
    clips = render(write_benchmark(tmp_path, "soundscapes", **settings), tmp_path / "clips", jobs=0, progress=False)
    assert clips["condition"].value_counts().to_dict() == {"baseline": 8, "diffuse_noise=0": 4}
    for name in clips.query("condition != 'baseline'")["clip"]:
        (tmp_path / "clips" / "events_dev" / f"{name}.csv").write_text("")

    path = write_benchmark(tmp_path, "soundscapes", **settings, systems=[{"predictions": "clips/events_dev"}])
    result = run(path, tmp_path / "run", jobs=0, report=False, progress=False)
    error_rates = result.summary.query("metric == 'er'").set_index("condition")["value"]
    assert error_rates.to_dict() == pytest.approx({"baseline": 0, "diffuse_noise=0": 1})
