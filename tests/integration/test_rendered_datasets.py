"""Rendered soundscapes load as a recorded dataset."""

import numpy as np
import pytest
import soundfile
from recorded_clips import load_experiment

from seldbench.benchmark import InputError, render


@pytest.fixture
def sounds(project):
    rng = np.random.default_rng(0)
    for label in ("owl", "tap"):
        (directory := project.directory / "sounds" / label).mkdir(parents=True)
        for index in range(6):
            soundfile.write(directory / f"{index}.wav", rng.uniform(-0.5, 0.5, 8000), 16_000)


@pytest.mark.parametrize(("edition", "other_edition"), [(2019, 2020), (2020, 2019)])
def test_rendered_data_keeps_its_classes_and_clip_length(project, sounds, edition, other_edition):
    splits = "splits: {s: {train: 2, test: 1}}"
    project.write_file("random.yaml", f"edition: {edition}\ntimelines: {{random: {{clips: 6, seconds: 4}}}}\n{splits}")
    direct = load_experiment(project, "random.yaml", recordings=None, sounds="sounds")
    render("bench.yaml", "data", jobs=0, progress=False)
    project.write_file("custom.yaml", f"edition: {edition}\n{splits}")
    loaded = load_experiment(project, "custom.yaml")
    assert loaded.dataset_info.classes == ("owl", "tap")
    assert loaded.tasks[0].test.annotation_format.clip_seconds == 4
    assert sorted(loaded.tasks[0].test.annotations.rows.label) == sorted(direct.tasks[0].test.annotations.rows.label)

    project.write_file(
        "resynthesis.yaml", f"edition: {edition}\ntimelines: {{annotations: data/metadata_dev}}\n{splits}"
    )
    assert load_experiment(project, "resynthesis.yaml", recordings=None, sounds="sounds").dataset_info.classes == (
        "owl",
        "tap",
    )
    project.write_file("custom.yaml", f"edition: {other_edition}\n{splits}")
    with pytest.raises(InputError, match=f"was rendered for .*, not {other_edition}"):
        load_experiment(project, "custom.yaml")
