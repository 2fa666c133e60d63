"""The kernel of the nested mean: over the files of a file class, then over file classes, then over classes."""

from collections import defaultdict

import numpy as np

from ...scenes.common.types import Floats, Ints

_SMALLEST_FLOAT = np.finfo(float).tiny


class NestedMean:
    """Computes the nested mean under many weightings of the files at once. NaN cells are skipped at every step."""

    def __init__(self, file_weights: Floats, file_classes: Ints) -> None:
        """`file_weights` is shaped (files, weightings). `file_classes` are the files' class indices, ascending."""
        self._weights, self._file_classes = file_weights, file_classes
        self._file_counts = np.bincount(file_classes)
        self._starts = np.cumsum(self._file_counts) - self._file_counts
        self._normalized_weights = file_weights / np.add.reduceat(file_weights, self._starts)[file_classes]

    @property
    def weighting_count(self) -> int:
        return int(self._weights.shape[1])

    def compute(self, cells: dict[str, Floats]) -> dict[str, Floats]:
        """Reduce arrays shaped (scenes, classes, files) to (scenes, weightings)."""
        names_by_nan_pattern = defaultdict(list)  # arrays with NaN in the same cells share their denominators
        for name, array in cells.items():
            names_by_nan_pattern[np.isnan(array).tobytes()].append(name)
        return {
            name: mean
            for names in names_by_nan_pattern.values()
            for name, mean in zip(names, self._compute_means(np.array([cells[name] for name in names])), strict=True)
        }

    @np.errstate(invalid="ignore")
    def _compute_means(self, cells: Floats) -> Floats:
        """Reduce (arrays, scenes, classes, files) with equal NaN patterns to (arrays, scenes, weightings)."""
        array_count, scene_count, class_count, _ = cells.shape
        is_known = ~np.isnan(cells[0].reshape(scene_count * class_count, -1))  # a row is one class of one scene
        values = np.where(is_known, cells.reshape(array_count, *is_known.shape), 0)
        known_counts = np.add.reduceat(is_known, self._starts, axis=1)
        is_complete = known_counts == self._file_counts
        is_partial = (known_counts > 0) & ~is_complete

        # A file class without NaN cells is in every resample, so one product averages all rows that have only those.
        is_regular = is_complete.any(axis=1) & ~is_partial.any(axis=1)
        shares = is_complete * is_regular[:, None] / np.maximum((known_counts > 0).sum(axis=1, keepdims=True), 1)
        by_file = (values * shares[:, self._file_classes]).reshape(cells.shape).sum(axis=2)
        total: Floats = by_file @ self._normalized_weights
        row_counts = is_regular.reshape(scene_count, class_count).sum(axis=1, keepdims=True)
        if not len(rows := np.flatnonzero(is_partial.any(axis=1))):
            total /= row_counts
            return total

        # A partial file class drops out of a resample that draws none of its known files.
        values, is_known, is_complete, is_partial = values[:, rows], is_known[rows], is_complete[rows], is_partial[rows]
        sums = (values * is_complete[:, self._file_classes]) @ self._normalized_weights
        file_class_counts = is_complete.sum(axis=1, keepdims=True, dtype=np.int16).repeat(sums.shape[2], axis=1)
        for file_class in np.flatnonzero(is_partial.any(axis=0)):
            partial_rows = np.flatnonzero(is_partial[:, file_class])
            files = slice(self._starts[file_class], self._starts[file_class] + self._file_counts[file_class])
            drawn_weight = is_known[partial_rows, files] @ self._weights[files]
            file_class_counts[partial_rows] += drawn_weight > 0
            drawn_weight += _SMALLEST_FLOAT
            for index in range(array_count):
                sums[index, partial_rows] += values[index, partial_rows, files] @ self._weights[files] / drawn_weight
        sums /= np.maximum(file_class_counts, 1)
        scene_membership = (rows // class_count == np.arange(scene_count)[:, None]).astype(float)
        total += scene_membership @ sums
        total /= row_counts + scene_membership @ (file_class_counts > 0)
        return total
