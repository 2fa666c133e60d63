"""The splits of catalogues with folds."""

import pytest

from seldbench import InputError, list_scenes


def test_fold_with_two_roles_is_rejected(project):
    project.write_file("own.yaml", "edition: 2020\nsplits:\n  mine: {train: [1, 2], validation: 3, test: 3}")
    with pytest.raises(InputError, match=r"own.yaml, line 3: .*fold 3"):
        list_scenes("own.yaml")


def test_2019_folds_match_official_cross_validation():
    splits = [split for split in list_scenes("dcase2019") if split["split"] == "development"]
    assert [(split["train"], split["validation"], split["test"]) for split in splits] == [
        ([3, 4], [2], [1]),
        ([4, 1], [3], [2]),
        ([1, 2], [4], [3]),
        ([2, 3], [1], [4]),
    ]


@pytest.mark.parametrize("name", ["dcase2020", "dcase2021", "starss22", "starss23", "dcase2024", "dcase2025"])
def test_catalogue_has_development_and_evaluation_splits(name):
    development, evaluation = list_scenes(name)
    assert (development["split"], evaluation["split"]) == ("development", "evaluation")
    assert development["test"] != [0]
    assert evaluation["test"] == [0]
