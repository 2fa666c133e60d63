"""The auditory model: representations of ear signals, spatial masks, and the block features computed from them."""

from .frontend import SAMPLE_RATE, Analysis, analyse

__all__ = ["SAMPLE_RATE", "Analysis", "analyse"]
