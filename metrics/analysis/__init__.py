"""Explain a score, frame by frame: error types, curves over thresholds, and slices by each reference event."""
