"""The command line. The exit status is 0 for success, 1 for a regression or a failed plugin, and 2 for bad input."""

import atexit
import gc
import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

import seldbench

from ..scenes.common.errors import SeldbenchError
from ..scenes.common.kernel_cache import is_writable
from .commands import clips, results, run, score
from .commands.data import data
from .commands.options import Verbose
from .commands.systems import systems

_COMMANDS = {
    "run": run.run_benchmark,
    "rescore": run.rescore_run,
    "score": score.score_predictions,
    "scenes": clips.print_scenes,
    "render": clips.render_clips,
    "show": clips.show_clip,
    "report": results.write_report,
    "leaderboard": results.print_leaderboard,
    "compare": results.compare_with_baseline,
    "baseline": results.write_baseline,
    "history": results.write_history,
}
_CACHE_ADVICE = "; set SELDBENCH_CACHE to a writable directory with free space"

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in _COMMANDS.items():
    app.command(name)(command)  # type: ignore[type-var]
for group in (systems, data):
    app.add_typer(group)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"seldbench {seldbench.__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Benchmarks and evaluation for sound event localization and detection."""


def main() -> None:
    """Run the command in `sys.argv`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a UnicodeEncodeError would exit with 1, like a regression
    gc.set_threshold(100_000)  # by default, collections during imports take a tenth of a short command
    atexit.register(gc.freeze)  # collecting the objects of pandas and SciPy at exit takes 0.2 s
    try:
        app()
    except (SeldbenchError, OSError) as error:
        logging.getLogger(__name__).debug("The command failed", exc_info=True)
        print(f"error: {error}{_get_cache_advice(error)}", file=sys.stderr)
        sys.exit(2)
    except RuntimeError as error:
        if "no locator available" not in str(error):  # numba's error when even the temporary directory is read-only
            raise
        print(f"error: no directory can store the compiled kernels{_CACHE_ADVICE}", file=sys.stderr)
        sys.exit(2)


def _get_cache_advice(error: Exception) -> str:
    """Return advice if `error` is about a path in the cache directory, or about creating that directory."""
    from ..scenes.common.filesystem import get_cache_directory

    if not isinstance(error, OSError) or not isinstance(error.filename, str | Path):
        return ""
    path, cache = Path(error.filename), get_cache_directory()
    is_cache_error = path.is_relative_to(cache) or (path in cache.parents and not is_writable(cache))
    return _CACHE_ADVICE if is_cache_error else ""
