"""The array layouts of ACCDOA output, and their conversion to the axes (frames, tracks, classes, values)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scenes.common.errors import DataError
from ..scenes.common.types import Array
from ..scenes.dcase.formats import validate_choice

COMPONENTS = {
    "xyz": ("x", "y", "z"),
    "xyz+distance": ("x", "y", "z", "distance"),
    "xy": ("x", "y"),
    "xy+distance": ("x", "y", "distance"),
    "xy+distance+onscreen": ("x", "y", "distance", "onscreen"),
}
"""The values of one track and class, for each choice of the parameter `components`."""
DEFAULT_COMPONENTS = ("xyz", "xyz+distance")
_BASELINE_TRACK_COUNTS = (1, 3)


@dataclass(frozen=True)
class AccdoaArray:
    """ACCDOA output with explicit axes."""

    values: Array
    """Shape (..., frames, tracks, classes, values)."""
    value_names: tuple[str, ...]
    """The meaning of the last axis: a value of `COMPONENTS`."""

    @property
    def vector_size(self) -> int:
        """The number of leading values that form the direction vector."""
        return 3 if "z" in self.value_names else 2


def get_value_names(components: str) -> tuple[str, ...]:
    """Return the value names of `components`, or raise ConfigError."""
    return COMPONENTS[validate_choice("components", components, COMPONENTS)]


def convert_to_numpy(values: Any, name: str) -> Array:
    """Return a float32 or float64 array of an array-like or a PyTorch tensor of any device and real dtype.

    Raises:
        DataError: With `name`, if `values` is not a rectangular array of real numbers.
    """
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    try:
        array = np.asarray(values)
        return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be an array or a tensor of real numbers ({error})") from None


def parse_accdoa_array(
    output: Any,
    class_count: int,
    components: str | None = None,
    *,
    name: str = "ACCDOA output",
    leading_axes: tuple[str, ...] = ("frames",),
    default_components: tuple[str, ...] = DEFAULT_COMPONENTS,
) -> AccdoaArray:
    """Identify the layout of `output` by its shape, and return a view with the axes (..., tracks, classes, values).

    Args:
        output: After `leading_axes`: (classes, values), (tracks, classes, values), or one flat axis in the order of
            the DCASE baselines, which is (tracks, values, classes).
        class_count: The expected size of the class axis.
        components: A key of `COMPONENTS`, or None to select the one of `default_components` that fits the shape. A
            flat axis must then have 1 or 3 tracks, since 4 tracks of 3 values have the size of 3 tracks of 4.
        name: Identifies `output` in error messages.
        leading_axes: The names of the axes that may have any size.
        default_components: Keys of `COMPONENTS` with distinct numbers of values.

    Raises:
        DataError: With the expected and actual shapes.
    """
    array = convert_to_numpy(output, name)
    candidates = [get_value_names(choice) for choice in (default_components if components is None else [components])]
    leading_shape, shape = array.shape[: len(leading_axes)], array.shape[len(leading_axes) :]
    for value_names in candidates:
        value_count = len(value_names)
        if len(shape) in (2, 3) and shape[-2:] == (class_count, value_count) and shape[0]:
            return AccdoaArray(array if len(shape) == 3 else array[..., None, :, :], value_names)
        if len(shape) == 1:
            track_count, remainder = divmod(shape[0], value_count * class_count)
            if not remainder and (track_count in _BASELINE_TRACK_COUNTS or (components and track_count)):
                tracks = array.reshape(*leading_shape, track_count, value_count, class_count)
                return AccdoaArray(tracks.swapaxes(-1, -2), value_names)
    expected_shapes = _format_shapes(leading_axes, class_count, [len(value_names) for value_names in candidates])
    raise DataError(f"{name} must have the shape {expected_shapes}; got {array.shape}")


def _format_shapes(leading_axes: tuple[str, ...], class_count: int, value_counts: list[int]) -> str:
    prefix = ", ".join(leading_axes)
    suffix = f"{class_count} classes, {' or '.join(map(str, value_counts))}"
    flat_sizes = [tracks * values * class_count for tracks in _BASELINE_TRACK_COUNTS for values in value_counts]
    return f"({prefix}, {suffix}), ({prefix}, tracks, {suffix}) or ({prefix}, {' or '.join(map(str, flat_sizes))})"
