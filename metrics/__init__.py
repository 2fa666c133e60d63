"""Counting per clip and reducing counts to rates."""
