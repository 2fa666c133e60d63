"""Collect the matches of many clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...scenes.dcase.acoustic_images import ImageItems
from ..average_precision import ScoredItems
from ..base import ClipStatistics
from .matching import match_images


@dataclass(frozen=True)
class ImageCounts:
    """All that the metrics need of one or more clips. `ImageAggregation` describes the fields."""

    items: dict[str, ScoredItems]
    statistics: ClipStatistics

    @classmethod
    def from_clip(cls, clip: int, references: ImageItems, predictions: ImageItems, class_count: int) -> ImageCounts:
        """Match the items of the clip with the index `clip`."""
        items, by_variant = {}, {}
        ones = np.ones(len(predictions), np.int64)
        for variant, matches in match_images(references, predictions).items():
            items[variant] = ScoredItems(clip * ones, predictions.label, predictions.score, matches.is_hit, ones)
            is_defined = ~np.isnan(matches.correlation)
            labels, correlations = predictions.label[is_defined], matches.correlation[is_defined]
            by_variant[variant] = {
                "references": np.bincount(references.label, minlength=class_count)[None],
                "correlation_sum": np.bincount(labels, correlations, class_count)[None],
                "correlation_count": np.bincount(labels, minlength=class_count)[None],
            }
        return cls(items, ClipStatistics(by_variant))

    @classmethod
    def concatenate(cls, clips: Sequence[ImageCounts]) -> ImageCounts:
        """Join the counts of single clips, whose indices are their positions in `clips`."""
        items = {variant: ScoredItems.concatenate([one.items[variant] for one in clips]) for variant in clips[0].items}
        clip_indices = list(np.arange(len(clips))[:, None])
        return cls(items, ClipStatistics.concatenate([one.statistics for one in clips], clip_indices))
