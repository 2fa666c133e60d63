"""Format the mean of a system's repeats."""

from math import isnan

from ...metrics.base import MetricSpec
from .formatting import format_number


def format_mean_and_sd(
    value: float, sd: float, spec: MetricSpec, *, with_unit: bool = True, decimals: int | None = None
) -> str:
    """Return `value ± sd`, or only the value if `sd` is NaN. See `format_number`."""
    text = format_number(value, spec, with_unit=with_unit, decimals=decimals)
    return text if isnan(sd) else f"{text} ± {format_number(sd, spec, with_unit=False, decimals=decimals)}"
