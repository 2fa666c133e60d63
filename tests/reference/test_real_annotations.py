"""The real STARSS22 and SpatialScaper annotations, with stand-in audio."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from recorded_clips import load_experiment

from seldbench.scenes.datasets.recording_labels import inspect_label_files
from seldbench.scenes.dcase.formats import FORMATS


@pytest.fixture
def root(project):
    return project.directory / "data"


def test_real_annotations_with_stand_in_audio(project, shared, root):
    shutil.copytree(shared / "data/starss22/metadata_dev", root / "metadata_dev", copy_function=shutil.copyfile)
    for directory in ("foa_dev", "metadata_dev"):
        (root / directory).mkdir(exist_ok=True)
        (root / directory).chmod(0o755)
    shutil.copyfile(shared / "data/spatialscaper/bomb_shelter_seed001.csv", root / "metadata_dev/fold5_room1_mix1.csv")
    rng = np.random.default_rng(0)
    for path in (root / "metadata_dev").rglob("*.csv"):
        soundfile.write(root / "foa_dev" / f"{path.stem}.wav", rng.uniform(-1, 1, (600, 4)), 1)
    experiment = load_experiment(project, "starss22")
    assert (len(experiment.tasks[0].train), len(experiment.tasks[0].test)) == (68, 54)
    assert experiment.description.endswith("the recordings in 'data', 1 extra training clip in fold 5")
    (synthetic,) = inspect_label_files({"mix": root / "metadata_dev/fold5_room1_mix1.csv"}, FORMATS[2024]).values()
    assert replace(experiment.tasks[0].train.sources[-1], labels=synthetic).load_events().distance[0] == 2.676
