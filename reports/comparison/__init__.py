"""Comparisons of runs: the regression gate, leaderboards and histories."""
