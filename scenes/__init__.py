"""The event table, annotation formats, catalogues, sound banks and rendering."""

from .common.kernel_cache import configure_kernel_cache

configure_kernel_cache()
