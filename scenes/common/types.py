"""Aliases of the array types that all packages use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Samples = NDArray[np.float32]
"""Audio samples."""
