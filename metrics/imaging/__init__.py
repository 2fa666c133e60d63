"""The metrics of DCASE 2026, which compare energy maps."""
