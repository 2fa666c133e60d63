"""The published values that the report plots are means of the per-scene results in the paper's supplement."""

import pandas as pd
import pytest

from seldbench.reports.published_results import load_trend


@pytest.fixture(scope="module")
def scenes(shared):
    """Each scene appears as often as the paper's figures count it."""
    directory = shared / "reference" / "trowitzsch2019"
    rows = pd.read_csv(directory / "published_per_scene.csv").merge(pd.read_csv(directory / "test_scenes.csv"))
    rows = rows.loc[rows.index.repeat(rows["design_modes"].str.split().str.len() * (1 + rows["mirrorable"]))]
    return rows.assign(azimuth_error=rows["azimuth_sigma"].replace(1000, -1))


@pytest.mark.parametrize("name", ["quantile", "snr_db", "n_sources", "mode", "azimuth_error", "count_error"])
def test_published_trend_matches_supplement(scenes, name):
    rows = scenes
    for perturbation in {"azimuth_error", "count_error"} - {name}:
        rows = rows[rows[perturbation] == 0]
    points = load_trend(name)
    assert len(points) >= 20
    for point in points.itertuples():
        metric = point.metric.replace("_tw", "_fs") if "fullstream" in point.system else point.metric
        level = point.level if name == "mode" else float(point.level.replace("random", "-1"))
        if name == "quantile":
            expected = rows.drop_duplicates("scene")[metric].quantile(level)
        else:
            expected = rows.loc[rows[name] == level, metric].mean()
        assert point.value == pytest.approx(expected, abs=0.0501 if metric == "azm_err" else 0.000501)
