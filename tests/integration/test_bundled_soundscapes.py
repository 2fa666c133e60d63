"""The catalogues `robustness` and `dcase2024-synthetic`, from their names to files and scores."""

import numpy as np
import pandas as pd
import pytest
from experiment_cases import write_tone_bank
from scipy.io import wavfile

from seldbench import load_dataset, render, run
from seldbench.reports.terminal import print_summary

SIZE = {"size.train_clips": 1, "size.test_clips": 1}


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    return write_tone_bank(tmp_path_factory.mktemp("tones"))


def test_synthetic_set_has_layout_and_units_of_official_baseline(tmp_path, sounds):
    render("dcase2024-synthetic", tmp_path, overrides={"sounds": sounds, **SIZE}, jobs=0, progress=False)
    paths = sorted(tmp_path.glob("foa_dev/*/*.wav"))
    assert [path.name for path in paths] == ["fold1_room0_mix001.wav", "fold2_room6_mix001.wav"]
    sample_rate, audio = wavfile.read(paths[0])
    assert (sample_rate, audio.shape, audio.dtype) == (24_000, (1_440_000, 4), np.int16)

    rows = np.loadtxt(tmp_path / "metadata_dev" / "dev-train-synthetic" / "fold1_room0_mix001.csv", int, delimiter=",")
    labels = pd.DataFrame(rows, columns=["frame", "label", "track", "azimuth", "elevation", "distance"])
    assert set(labels["label"]) == {3, 12}  # telephone and knock in STARSS
    assert labels["frame"].value_counts().max() == 2
    assert labels["distance"].between(50, 300).all()
    tracks = labels.groupby("track")
    assert (tracks["frame"].diff().dropna() == 1).all()
    assert 0.25 < (tracks["azimuth"].nunique() > 1).mean() < 0.75


@pytest.mark.parametrize(("audio_format", "directory"), [("foa", "events_dev"), ("stereo", "metadata_dev")])
def test_rendered_labels_of_robustness_score_perfectly(tmp_path, sounds, audio_format, directory):
    overrides = {"sounds": sounds, "format": audio_format, "sample_rate": 8000, **SIZE}
    overrides["conditions"] = {"speed": 40, "same_class": 1}
    render("robustness", tmp_path / "clips", overrides=overrides, jobs=0, progress=False)
    overrides["systems"] = [{"predictions": str(tmp_path / "clips" / directory)}]
    result = run("robustness", tmp_path / "run", overrides=overrides, jobs=0, report=False, progress=False)
    values = result.table("summary").pivot(index="condition", columns="metric", values="value")
    assert list(values.index) == ["baseline", "same_class=1", "speed=40"]
    assert values["f"].tolist() == [1, 1, 1]
    assert values[["doae", "rde"]].to_numpy() == pytest.approx(0, abs=1e-4)
    assert "version 1" in result.info.data


@pytest.mark.parametrize(
    ("audio_format", "expected"),
    [
        ("foa", [0.00966493, -0.00896737, 0.00546737, -0.00660439]),
        ("mic", [0.00028379, 0.00197921, -0.00299406, -0.00292791]),
    ],
)
def test_audio_of_robustness_version_1_is_unchanged(audio_format, expected):
    """A snapshot. Cited scores depend on this audio, so a change needs a new version of the catalogue."""
    clip = load_dataset({"catalogue": "robustness", "format": audio_format}, split="test")[0]
    assert clip.audio.shape == (240_000, 4)
    np.testing.assert_allclose(clip.audio[100_000], expected, atol=1e-6)


def test_system_that_asks_for_a_higher_rate_is_marked(tmp_path, sounds, capsys):
    class Wideband:
        formats, sample_rate = ("foa",), 48_000

        def predict(self, clip):
            return pd.DataFrame({"onset": [0], "offset": 1, "label": clip.classes[0], "azimuth": 0})

    benchmark = {"catalogue": "robustness", "sounds": sounds, "size": {"train_clips": 1, "test_clips": 1}}
    result = run(benchmark, tmp_path, systems=[Wideband], jobs=0, progress=False)
    print_summary(result)
    note = "It asks for 48 kHz, but the clips were rendered at 24 kHz"
    assert note in capsys.readouterr().out
    assert note in (tmp_path / "report.html").read_text()
