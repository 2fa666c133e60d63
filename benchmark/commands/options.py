"""Arguments and options that several commands share."""

import logging
from typing import Annotated

from typer import Argument, Option


def _configure_logging(is_verbose: bool) -> bool:
    if is_verbose:
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        logging.getLogger("seldbench").setLevel(logging.DEBUG)
    return is_verbose


Verbose = Annotated[
    bool, Option("--verbose", "-v", callback=_configure_logging, help="Log each step, and show an error's traceback.")
]
BenchmarkName = Annotated[str, Argument(help="A benchmark file, or a bundled name such as demo.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replace a value of the file. Repeatable.")
]
SystemNames = Annotated[list[str] | None, Option("--system", help="Only this system. Repeatable.")]
JobCount = Annotated[
    int | None,
    Option(min=0, help="Local workers; 0 runs everything in this process, for debugging. [default: one for each core]"),
]
