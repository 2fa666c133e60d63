"""Reduce per-clip statistics to metric values. Point estimates and resamples go through the same code."""
