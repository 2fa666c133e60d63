"""The figures of a report. A page shows each panel as a chart, so that panels reflow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...metrics.base import MetricSpec
from .charts import Chart, Series


class Panel(NamedTuple):
    """One chart with its title. `plots` has the functions that create panels."""

    title: str
    chart: Chart
    definition: str = ""
    metric: MetricSpec | None = None
    """That of the vertical axis."""


@dataclass
class Figure:
    """Panels that share a legend and a caption. It is false if it has no panel."""

    name: str
    """Its HTML id, and the stem of its exported files."""
    title: str
    caption: str
    legend: Sequence[Series]
    panels: list[Panel]
    is_collapsed: bool = False
    attribution: str = ""
    """What an exported file must say without the caption, such as the source of its published values."""

    def __bool__(self) -> bool:
        return bool(self.panels)
