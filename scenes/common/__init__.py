"""Utilities that every package uses: errors, files, hashing, YAML and progress."""
