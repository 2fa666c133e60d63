"""The reference page of the command line."""

import inspect
import re

import typer
from markdown_tables import format_table
from typer.main import get_command

from seldbench.benchmark.cli import app

INTRODUCTION = """\
# Command line

The exit status is 0 for success, 1 for a regression or a failed system or metric, and 2 for bad input. `--help` after
any command prints its options. `seldbench --version` prints the version, and `--verbose` before any command
logs each step and shows an error's traceback."""


def iter_cli_blocks():
    """Yield the Markdown blocks of the page."""
    commands = dict(iter_commands(get_command(app)))
    yield INTRODUCTION
    yield format_table(
        ["Command", "Purpose"],
        [
            (f"[`{name}`](#{name.replace(' ', '-')})", inspect.cleandoc(command.help).partition("\n\n")[0])
            for name, command in commands.items()
        ],
    )
    for name, command in commands.items():
        parameters = [parameter for parameter in command.params if parameter.name != "verbose"]
        arguments = [format_argument(one) for one in parameters if one.param_type_name == "argument"]
        yield f"## {name}"
        yield f"`{' '.join(['seldbench', name, *arguments])}`"
        yield inspect.cleandoc(command.help)
        if parameters:
            context = typer.Context(command)
            yield format_table(["Parameter", "Meaning"], [format_parameter(one, context) for one in parameters])


def iter_commands(group, prefix=""):
    """Yield the full name and the command object of every command under `group`."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iter_commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def format_argument(argument):
    name = argument.name.upper()
    return (name if argument.required else f"[{name}]") + ("..." if argument.nargs == -1 else "")


def format_parameter(parameter, context):
    """Return the cells of a parameter's row, as `--help` has them."""
    usage, meaning = parameter.get_help_record(context)
    if parameter.param_type_name == "argument":
        return f"`{parameter.name.upper()}`", parameter.help
    usage = re.sub(r"<.*>", lambda match: {"<path>": "PATH"}.get(match[0], "VALUE"), usage)
    return f"`{usage}`", meaning
