"""The commands that list, create and check systems."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

import seldbench

from ..execution.fork_server import fork_server_from_command
from .options import SystemNames, Verbose

systems = Typer(name="systems", help="List, create and check systems.", rich_markup_mode=None)


@systems.callback(invoke_without_command=True)
def _run_default_command(context: Context) -> None:
    if not context.invoked_subcommand:
        print_systems()


@systems.command("list")
def print_systems(verbose: Verbose = False) -> None:
    """List the systems that a benchmark file can use by name."""
    installed = seldbench.list_systems()
    name_width = max(len(system.name) for system in installed)
    for system in installed:
        print(f"{system.name:{name_width}}  {system.note}  ({system.target})")


@systems.command("new")
def create_system(
    name: Annotated[str, Argument(help="The name of the system and of its two files.")] = "my_system",
    directory: Annotated[Path, Option("--folder", help="The directory to write them to.")] = Path(),
    audio_format: Annotated[str, Option("--format", help="Its audio: binaural, foa, mic or stereo.")] = "binaural",
    verbose: Verbose = False,
) -> None:
    """Write a working system and its benchmark file."""
    source_path, benchmark_path = seldbench.new_system(name, directory, format=audio_format)
    print(f"Wrote {source_path} and {benchmark_path}. Next:")
    print(f"  seldbench systems check {quote(str(benchmark_path))}\n  seldbench run {quote(str(benchmark_path))}")


@systems.command("check")
def check_systems(
    target: Annotated[str, Argument(help="A benchmark file, or one system: a name or file.py:Class.")],
    system_names: SystemNames = None,
    verbose: Verbose = False,
) -> None:
    """Run systems on a few clips, and explain any violation of the contract."""
    fork_server_from_command()
    problems_by_system = seldbench.check_system(target, systems=system_names or ())
    for name, problems in problems_by_system.items():
        print("\n".join(f"{name}: {problem}" for problem in problems or ["no problem found."]))
    if any(problems_by_system.values()):
        raise Exit(1)
