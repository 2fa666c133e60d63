"""Alignment and selection of clips, and the scores of predictions."""

import numpy as np
import pandas as pd
import pytest
from dcase_cases import CLEAN_ROWS, create_events, create_random_clips

from seldbench.benchmark import InputError, score
from seldbench.scenes.dcase.formats import FORMATS
from seldbench.scenes.dcase.reader import read_annotations


def test_single_files_are_paired_regardless_of_name(tmp_path):
    (tmp_path / "labels.csv").write_text(CLEAN_ROWS)
    assert (
        score(tmp_path / "labels.csv", pd.read_csv(tmp_path / "labels.csv", header=None), edition=2022).corrected["f"]
        == 1
    )


def test_missing_and_unmatched_clips_are_rejected():
    reference, predictions = create_random_clips(2022, 0)
    name, table = predictions.popitem()
    with pytest.raises(InputError, match=rf"no predictions for 1 clip\(s\): {name}"):
        score(reference, predictions, edition=2022)
    with pytest.raises(InputError, match=r"no reference for 1 clip\(s\): other"):
        score(reference, predictions | {"other": table}, edition=2022, missing="silence")
    silent = score(reference, predictions, edition=2022, missing="silence")
    assert silent.official == score(reference, predictions | {name: table[:0]}, edition=2022).official
    assert silent.missing == [name]


def test_fold_selects_clips():
    reference = {f"fold{fold}_mix1": create_events(azimuth=40 * fold) for fold in (1, 2, 3)}
    predictions = {name: reference[name] for name in ("fold2_mix1", "fold3_mix1")}
    with pytest.raises(InputError, match=r"use --fold 2 --fold 3\.$"):
        score(reference, predictions, edition=2022)
    for fold, expected in ((3, ("fold3_mix1",)), ([2, 3], tuple(predictions))):
        scores = score(reference, predictions, edition=2022, fold=fold)
        assert (scores.counts.names, scores.corrected["f"]) == (expected, 1)
    with pytest.raises(InputError, match=r"folds \(1, 2, 3\); got 6"):
        score(reference, predictions, edition=2022, fold=6)


def test_scores_are_kept_without_changing_fingerprint_or_counts():
    reference, predictions = create_random_clips(2024, 0)
    first_name = min(predictions)
    scores = np.linspace(0, 1, len(predictions[first_name]))
    with_scores = predictions | {first_name: predictions[first_name].assign(confidence=scores)}
    plain, annotations = (read_annotations(one, FORMATS[2024], "predictions") for one in (predictions, with_scores))
    assert plain.rows.score is None
    np.testing.assert_array_equal(annotations.rows.score[: len(scores)], scores)
    assert np.isnan(annotations.rows.score[len(scores) :]).all()
    assert annotations.compute_fingerprint() == plain.compute_fingerprint()
    expected = score(reference, predictions, edition=2024).counts.official
    np.testing.assert_equal(score(reference, with_scores, edition=2024).counts.official, expected)


def test_references_have_no_scores():
    assert read_annotations(create_events(score=0.5), FORMATS[2022], "reference").rows.score is None
