"""Render sounds through a receiver into static scenes and soundscapes."""
