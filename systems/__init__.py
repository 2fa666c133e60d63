"""The system protocol, the system registry and the built-in systems."""

import lazy_loader

from ..scenes.common.kernel_cache import configure_kernel_cache

configure_kernel_cache()
__getattr__, _, _ = lazy_loader.attach(__name__, submodules=["accdoa"])  # for `seldbench.accdoa`
