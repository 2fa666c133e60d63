"""Angular distance in degrees between rows of two frame tables: exact, and as each official script computes it.

Every function takes the tables and an array of row indices for each. The index arrays broadcast.
"""

from collections.abc import Callable

import numpy as np

from ...scenes.common.types import Array
from ...scenes.dcase.frames import FrameTable

AngleFunction = Callable[[FrameTable, FrameTable, Array, Array], Array]


def compute_great_circle_angle(
    reference: FrameTable, predictions: FrameTable, reference_rows: Array, predicted_rows: Array
) -> Array:
    """Compute the exact angle, also near 0° and 180°, where an arc cosine loses half of its digits."""
    axes = [
        (reference_axis[reference_rows], predicted_axis[predicted_rows])
        for reference_axis, predicted_axis in zip(reference.unit_vectors, predictions.unit_vectors, strict=True)
    ]
    difference_norm = np.sqrt(sum((u - v) ** 2 for u, v in axes))
    sum_norm = np.sqrt(sum((u + v) ** 2 for u, v in axes))
    angle: Array = np.arctan2(difference_norm, sum_norm) * (360 / np.pi)
    return angle


def compute_law_of_cosines_angle(
    reference: FrameTable, predictions: FrameTable, reference_rows: Array, predicted_rows: Array
) -> Array:
    """Compute the angle as in 2020 to 2023. The order of operations decides whether exactly 20° is a hit."""
    reference_azimuth = reference.azimuth[reference_rows] * np.pi / 180
    reference_elevation = reference.elevation[reference_rows] * np.pi / 180
    predicted_azimuth = predictions.azimuth[predicted_rows] * np.pi / 180
    predicted_elevation = predictions.elevation[predicted_rows] * np.pi / 180
    azimuth_difference = np.abs(reference_azimuth - predicted_azimuth)
    horizontal_term = np.cos(reference_elevation) * np.cos(predicted_elevation) * np.cos(azimuth_difference)
    return _convert_cosine_to_degrees(np.sin(reference_elevation) * np.sin(predicted_elevation) + horizontal_term)


def compute_dot_product_angle(
    reference: FrameTable, predictions: FrameTable, reference_rows: Array, predicted_rows: Array
) -> Array:
    """Compute the angle as in 2024, where an epsilon in the norm puts equal directions 0.0008° apart."""
    x, y, z = (
        reference_axis[reference_rows] * predicted_axis[predicted_rows]
        for reference_axis, predicted_axis in zip(reference.unit_vectors, predictions.unit_vectors, strict=True)
    )
    return _convert_cosine_to_degrees((x + y + z) / (1 + 1e-10))


def compute_folded_azimuth_angle(
    reference: FrameTable, predictions: FrameTable, reference_rows: Array, predicted_rows: Array
) -> Array:
    """Compute the angle as in 2025, between azimuths that are folded to the front."""
    reference_azimuth, predicted_azimuth = reference.azimuth[reference_rows], predictions.azimuth[predicted_rows]
    angle: Array = np.abs(_fold_to_front(reference_azimuth) - _fold_to_front(predicted_azimuth))
    return angle


def _convert_cosine_to_degrees(cosine: Array) -> Array:
    angle: Array = np.arccos(cosine.clip(-1, 1)) * 180 / np.pi
    return angle


def _fold_to_front(azimuth: Array) -> Array:
    azimuth = (azimuth + 180) % 360 - 180
    folded: Array = np.where(azimuth > 90, 180 - azimuth, np.where(azimuth < -90, -180 - azimuth, azimuth))
    return folded
