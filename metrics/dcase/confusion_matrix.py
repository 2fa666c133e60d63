"""Count which class a system predicts while each reference class is active."""

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.formats import AnnotationFormat
from ...scenes.dcase.frames import FrameTable, pack_frame_key


def count_confusions(
    reference: FrameTable, predictions: FrameTable, annotation_format: AnnotationFormat
) -> tuple[Array, Array]:
    """Return the number of seconds with both classes, and with the reference class.

    Both are shaped (reference classes, predicted classes). Off the diagonal, a second counts only if its reference
    lacks the predicted class.
    """
    tables = reference[~reference.is_padding], predictions
    keys = [pack_frame_key(rows.clip, rows.frame // annotation_format.frame_rate) for rows in tables]
    second_keys = np.unique(np.concatenate(keys))
    activities = np.zeros((2, len(second_keys), len(annotation_format.classes)))
    for activity, rows, row_keys in zip(activities, tables, keys, strict=True):
        activity[np.searchsorted(second_keys, row_keys), rows.label] = 1
    is_active, is_predicted = activities
    joint_counts = is_active.T @ (is_predicted * (1 - is_active))
    reference_counts = is_active.T @ (1 - is_active)
    np.fill_diagonal(joint_counts, (is_active * is_predicted).sum(axis=0))
    np.fill_diagonal(reference_counts, is_active.sum(axis=0))
    return joint_counts, reference_counts
