"""The commands. Each imports its implementation when it is called, so that `--help` is fast."""
