"""Public datasets: registry, local storage, download and verification."""

from .registry import is_dataset_name, locate

__all__ = ["is_dataset_name", "locate"]
