"""The reference page of the Python API."""

import inspect
import re
import textwrap
from annotationlib import Format
from functools import cached_property

from docstrings import iter_own_classes, read_attribute_docstrings, read_class_docstring
from markdown_tables import format_table

import seldbench
from seldbench.metrics.dcase.scores import BaseScores

INTRODUCTION = """\
# Python API

Every name below is an attribute of `seldbench`, except the result of `score`. Importing needs no PyTorch.
Times are in seconds, distances in metres, and angles in degrees: 0 is ahead, and positive is left and up. A function
that takes a run takes its directory or a `Run`. Invalid input raises `InputError`."""
SECTION = re.compile(r"^(Args|Returns|Raises):\n((?:    .*\n?)+)", re.MULTILINE)


def iter_api_blocks():
    """Yield the Markdown blocks of the page."""
    names = sorted(seldbench.__all__, key=str.lower)
    yield INTRODUCTION
    yield ", ".join(f"[`{name}`](#{name.lower()})" for name in names)
    for name in names:
        yield from iter_object_blocks(name, getattr(seldbench, name), 2)
    yield "## The result of `score`"
    yield from iter_class_blocks(BaseScores)


def iter_object_blocks(name, value, heading_level):
    """Yield the section on a module, a class or a function."""
    yield f"{'#' * heading_level} {name}"
    if inspect.ismodule(value):
        yield inspect.getdoc(value)
        for member_name in value.__all__:
            yield from iter_object_blocks(f"{name}.{member_name}", getattr(value, member_name), heading_level + 1)
    elif inspect.isclass(value):
        yield from iter_class_blocks(value)
    else:
        yield from iter_function_blocks(name, value)


def iter_class_blocks(cls):
    """Yield the docstring of `cls`, and its public attributes and methods that have one."""
    members = {name: member for base in iter_own_classes(cls) for name, member in vars(base).items()}
    attributes = read_attribute_docstrings(cls) | {
        name: member.__doc__ for name, member in members.items() if isinstance(member, property | cached_property)
    }
    yield format_docstring(read_class_docstring(cls))
    if rows := [(f"`{name}`", text) for name, text in attributes.items() if text and not name.startswith("_")]:
        yield format_table(["Attribute", "Meaning"], rows)
    for name, member in members.items():
        if inspect.isfunction(member) and member.__doc__ and (name == "__init__" or not name.startswith("_")):
            yield from iter_function_blocks(cls.__name__ + ("" if name == "__init__" else f".{name}"), member)


def iter_function_blocks(name, function):
    """Yield the signature of `function`, without the types of its parameters, and its docstring."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    text = name + signature.replace(parameters=parameters).format(quote_annotation_strings=False)
    text = text.removesuffix(" -> None")
    yield f"```text\n{textwrap.fill(text, 110, subsequent_indent='    ', break_on_hyphens=False)}\n```"
    yield format_docstring(inspect.getdoc(function))


def format_docstring(docstring):
    """Convert the sections Args, Returns and Raises of a docstring to Markdown."""

    def format_section(match):
        title, body = match[1], textwrap.dedent(match[2]).strip()
        if title == "Args":
            items = (item.split(": ", 1) for item in re.split(r"\n(?! )", body))
            return format_table(["Parameter", "Meaning"], [(f"`{name}`", text) for name, text in items]) + "\n"
        return f"**{title}** {' '.join(body.split())}\n"

    return SECTION.sub(format_section, docstring).strip()
