"""The metrics of Trowitzsch et al. (2019), which count decisions on half-second blocks and their streams."""
