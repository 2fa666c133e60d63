"""The direction grid of the histograms, which is that of DCASE 2019."""

import numpy as np

GRID_DEGREES = 10
"""The spacing of the cells along both angles."""
AZIMUTHS = np.arange(-180, 180, GRID_DEGREES)
"""The cell centers in degrees; 0 is ahead and positive is left."""
ELEVATIONS = np.arange(-40, 50, GRID_DEGREES)
"""The cell centers in degrees; positive is up."""
AZIMUTH_COUNT = len(AZIMUTHS)
ELEVATION_COUNT = len(ELEVATIONS)
