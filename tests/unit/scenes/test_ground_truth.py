"""Block labels and streams. Each clip lasts 1.5 s, so its blocks start at 0, 1/3, 2/3 and 1 s."""

import numpy as np

from seldbench.scenes.events import EventTable
from seldbench.scenes.ground_truth import AnnotatedTruth, StaticSceneTruth

CLASSES = ("cat", "dog")


def create_static_truth(events, activity):
    return StaticSceneTruth(CLASSES, events, 1.5, (30, -60), np.array(activity, bool))


def test_partly_covered_block_is_excluded():
    labels = AnnotatedTruth(CLASSES, EventTable.from_columns([0], 0.75, 0, 30), 1.5).mixture_labels
    assert labels.is_present.T.tolist() == [[True, True, False, False], [False] * 4]
    assert labels.is_valid.T.tolist() == [[True, True, False, True], [True] * 4]


def test_annotated_streams_cluster_across_180_degrees():
    truth = AnnotatedTruth(CLASSES, EventTable.from_columns([0, 0, 0], 0.3, [0, 0, 1], [177, -179, 20]), 1.5)
    np.testing.assert_array_equal(truth.streams, [[20, 179], [0, np.nan], [0, np.nan], [0, np.nan]])
    assert truth.active_source_counts.tolist() == [2, 0, 0, 0]
    assert truth.target_azimuths[0].tolist() == [179, 20]
    assert truth.find_target_streams(truth.streams)[0].tolist() == [1, 0]


def test_class_in_two_streams_is_excluded_from_target_labels_only():
    truth = AnnotatedTruth(CLASSES, EventTable.from_columns([0, 0], [1.5, 0.3], 0, [30, -60]), 1.5)
    assert truth.target_labels.is_valid[:, 0].tolist() == [False, True, True, True]
    assert truth.mixture_labels.is_valid.all()


def test_static_scene_excludes_class_of_distractor_from_target_labels():
    events = EventTable.from_columns([0, 0], [1.5, 0.3], [0, 1], [30, -60], track=[0, 1])
    truth = create_static_truth(events, [[1, 1]] * 4)
    assert truth.target_labels.is_present.T.tolist() == [[True] * 4, [False] * 4]
    assert truth.target_labels.is_valid[:, 1].tolist() == [False, True, True, True]
    assert truth.mixture_labels.is_present[:, 1].tolist() == [True, False, False, False]


def test_static_scene_excludes_blocks_in_which_only_some_sources_are_active():
    truth = create_static_truth(EventTable.from_columns([0], 0.3, 0, 30, track=0), [[1, 1], [1, 0], [0, 1], [0, 0]])
    assert truth.mixture_labels.is_valid.T.tolist() == [[True, False, False, True]] * 2
    assert truth.active_source_counts.tolist() == [2, 1, 1, 0]
    assert truth.find_target_streams(truth.streams)[:, 0].tolist() == [1, 0, 0, 0]
