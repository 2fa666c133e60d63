"""`systems new --format`, and the choice of format and the distance diagnosis of `systems check`."""

import runpy

import numpy as np
import pandas as pd
import pytest

from seldbench import InputError, check_system, load_dataset, new_system


@pytest.mark.parametrize("audio_format", ["binaural", "foa", "mic", "stereo"])
def test_template_localizes_its_format(project, audio_format):
    source_path, benchmark_path = new_system("owl", format=audio_format)
    system = runpy.run_path(str(source_path))["Owl"]()
    clip = load_dataset(benchmark_path, "test", overrides={"catalogue": "scenes.yaml"})[0]
    assert system.formats == (clip.format,) == (audio_format,)
    system.fit([clip])
    assert system.predict(clip)["azimuth"].median() == pytest.approx(45, abs=20 if audio_format == "binaural" else 5)


def test_unknown_format_is_rejected(project):
    with pytest.raises(InputError, match="did you mean 'stereo'"):
        new_system(format="stero")


class ConstantDistance:
    formats = ("foa",)

    def __init__(self, distance):
        self.distance = distance

    def predict(self, clip):
        assert clip.format == "foa"
        return pd.DataFrame({"onset": [0], "offset": [0.1], "label": clip.classes[0], "distance": self.distance})


@pytest.mark.parametrize(("distance", "expected"), [(2, None), (np.nan, None), (200, "centimeters"), (0, "too small")])
def test_check_selects_format_and_diagnoses_distance(project, distance, expected):
    (problems,) = check_system(ConstantDistance(distance), jobs=0).values()
    assert [expected in problem for problem in problems] == ([True] if expected else [])
