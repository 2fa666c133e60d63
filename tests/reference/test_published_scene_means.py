"""The aggregation gives the figures of Trowitzsch et al. (2019) from the authors' values of each scene."""

import numpy as np
import pandas as pd
import pytest
from scene_counts import create_scene_set

from seldbench import list_scenes
from seldbench.metrics.aggregation.nested import NestedMeanAggregation
from seldbench.scenes.metadata import create_catalogue_table


@pytest.fixture(scope="module")
def published_means(shared):
    """Aggregate counts that are constructed so that each scene has its published values."""
    table = pd.read_csv(shared / "reference/trowitzsch2019/published_per_scene.csv")
    scenes = table.query("azimuth_sigma == 0 and count_error == 0").sort_values("scene")
    clips = create_scene_set(create_catalogue_table(list_scenes("trowitzsch2019")), {"a1": "a"}, "a")
    assert scenes["scene"].tolist() == clips.scenes["scene"].tolist()

    def aggregate(detection_rate, specificity):
        counts = {
            **dict.fromkeys(("present", "absent", "npp"), np.ones(len(scenes))),
            "right_hits": scenes["sens_sw"],
            "pp": scenes["spec_pp"].notna(),
            "pp_alarms": 1 - scenes["spec_pp"],
            "npp_alarms": 1 - scenes["spec_npp"],
            "detected": detection_rate,
            "absent_alarms": 1 - specificity,
            "sole_hits": scenes["bapr"] * detection_rate,
            "excess": scenes["nep"] * detection_rate,
            "azimuth_error": scenes["azm_err"] * detection_rate,
        }
        statistics = {name: np.asarray(values, float)[:, None] for name, values in counts.items()}
        values = NestedMeanAggregation(clips).aggregate(statistics, "", np.ones((1, 1)))
        index = [("", ""), *((one.factor, one.level) for one in clips.slices)]
        return pd.DataFrame({name: array[:, 0] for name, array in values.items()}, pd.MultiIndex.from_tuples(index))

    fullstream = aggregate(scenes["dr_fs"], scenes["spec_fs"])
    return aggregate(scenes["dr_tw"], scenes["spec_tw"]).assign(
        dr_fs=fullstream["dr_tw"], spec_fs=fullstream["spec_tw"]
    )


def test_headline_matches_table_two_and_weighted_means(published_means):
    expected = {"bac_sw": 0.7771, "sens_sw": 0.7748, "spec_pp": 0.6491, "spec_npp": 0.8368, "dr_tw": 0.8168}
    expected |= {"spec_tw": 0.6381, "bapr": 0.4067, "nep": 0.6633, "dr_fs": 0.7442, "spec_fs": 0.7950}
    headline = published_means.iloc[0]
    assert headline[list(expected)].to_dict() == pytest.approx(expected, abs=5.1e-5)
    assert headline["azm_err"] == pytest.approx(22.63, abs=0.005)


@pytest.mark.parametrize(
    ("factor", "level", "expected"),
    [
        ("mode", "bisecting", (0.892, 0.620, 0.757, 0.646, 0.393, 15.30)),
        ("mode", "target@0", (0.868, 0.624, 0.758, 0.557, 0.488, 15.28)),
        ("mode", "front-left", (0.813, 0.578, 0.731, 0.217, 0.760, 28.13)),
        ("mode", "ear-centered", (0.695, 0.725, 0.728, 0.127, 1.126, 34.56)),
        ("snr_db", "-20", (0.596, 0.637, 0.385, 0.381, 0.504, 28.19)),
        ("snr_db", "0", (0.865, 0.615, 0.852, 0.413, 0.689, 21.81)),
        ("snr_db", "20", (0.950, 0.682, 0.938, 0.409, 0.785, 19.17)),
        ("n_sources", "2", (0.783, 0.798, 0.795, 0.540, 0.390, 13.14)),
        ("n_sources", "4", (0.851, 0.461, 0.700, 0.202, 1.137, 35.68)),
    ],
)
def test_slices_match_published_figures(published_means, factor, level, expected):
    values = published_means.loc[factor, level]
    assert values[["dr_tw", "spec_tw", "dr_fs", "bapr", "nep"]].tolist() == pytest.approx(expected[:5], abs=5.1e-4)
    assert values["azm_err"] == pytest.approx(expected[5], abs=6e-3)  # the paper rounds 35.6747 to 35.68
