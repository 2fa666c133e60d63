"""Datasets: static scenes, soundscapes and recordings behind one protocol."""
