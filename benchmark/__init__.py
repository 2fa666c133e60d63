"""Configuration, execution, evaluation and the command line. It exports the same functions as `seldbench` itself."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .. import *  # noqa: F403
else:
    from .. import __all__, __getattr__  # noqa: F401
