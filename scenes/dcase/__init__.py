"""The DCASE annotation formats: readers, writers, and the conversion between events and frames."""
