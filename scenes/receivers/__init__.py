"""Receivers: the impulse responses and diffuse noise of a head or a microphone."""
