"""Name the classes that a mean over classes omits, because they have nothing to count."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..scenes.common.types import Floats
from .base import MetricSpec, compute_nanmean

_MAX_NAME_COUNT = 20


def describe_omitted_classes(
    specs: Sequence[MetricSpec], classes: Sequence[str], values: Mapping[str, float], by_class: Mapping[str, Floats]
) -> list[str]:
    """Return one note for each set of omitted classes.

    Args:
        specs: The metrics to consider. One counts as a mean over classes if its value equals that mean.
        classes: The class names.
        values: The headline value by metric name.
        by_class: Each class's value by metric name, NaN where it has nothing to count.
    """
    titles_by_classes: dict[tuple[str, ...], list[str]] = {}
    for spec in specs:
        if spec.name in by_class and not spec.is_always_pooled:
            omitted = tuple(classes[index] for index in np.flatnonzero(np.isnan(by_class[spec.name])).tolist())
            if omitted and np.isclose(compute_nanmean(by_class[spec.name]), values[spec.name]):
                titles_by_classes.setdefault(omitted, []).append(spec.title)
    return [
        f"The macro mean of {', '.join(titles)} leaves out {len(omitted)} of {len(classes)} classes, which have "
        f"nothing to count: {', '.join(omitted[:_MAX_NAME_COUNT])}{', ...' * (len(omitted) > _MAX_NAME_COUNT)}."
        for omitted, titles in titles_by_classes.items()
    ]
