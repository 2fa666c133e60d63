"""Spectral and directional features of multichannel audio."""
