"""Extraction of the `seldbench ...` command lines from documentation, examples and YAML files."""

import re
import shlex
from typing import NamedTuple

from paths import REPOSITORY

SOURCE_PATTERNS = ["README.md", "docs/*.md", "examples/**/*", "benchmark/bundled/*", "scenes/**/*.yaml"]
TEXT_SUFFIXES = {".md", ".py", ".sh", ".yaml", ".yml"}

CODE_BLOCK = re.compile(r"^ *```.*?\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
CODE_SPAN = re.compile(r"`([^`]+)`")
# A command starts a line, or follows a comment sign, a prompt, a colon, a shell operator or a variable assignment.
COMMAND = re.compile(r"(?:^|[#$:&|;(]|\b[A-Z_]+=\S*) *(?:\S*/bin/)?seldbench +(?=([a-z-].*))", re.MULTILINE)
UNPREFIXED_COMMAND = re.compile(r"(data|systems) [a-z]+( |$)")


class DocumentedCommand(NamedTuple):
    arguments: list[str]
    is_fragment: bool
    """True for an inline mention or a synopsis, which may omit arguments and use placeholders."""


def list_source_paths():
    return sorted(
        path for pattern in SOURCE_PATTERNS for path in REPOSITORY.glob(pattern) if path.suffix in TEXT_SUFFIXES
    )


def extract_commands(text, is_markdown):
    """Return the commands in the code spans of `text`, and in its code blocks (Markdown) or lines (other files)."""
    code = "\n".join(CODE_BLOCK.findall(text)) if is_markdown else text
    prose = CODE_BLOCK.sub("", text) if is_markdown else ""
    spans = [" ".join(span.split()) for span in CODE_SPAN.findall(prose) + CODE_SPAN.findall(code)]
    spans = [f"seldbench {span}" if UNPREFIXED_COMMAND.match(span) else span for span in spans]
    lines = COMMAND.findall(CODE_SPAN.sub("", code).replace("\\\n", " "))
    return [DocumentedCommand(split_arguments(line), "[--" in line) for line in lines] + [
        DocumentedCommand(split_arguments(line), True) for line in COMMAND.findall("\n".join(spans))
    ]


def read_commands(path):
    return extract_commands(path.read_text(), path.suffix == ".md")


def split_arguments(line):
    """Split `line` up to the first shell operator or comment, without the brackets and ellipses of a synopsis."""
    lexer = shlex.shlex(re.sub(r"\[(--[^]]*|[A-Z]+)\]", r"\1", line).replace("...", ""), None, True, True)
    lexer.whitespace_split, arguments = True, []
    for token in lexer:
        if token and set(token) <= set(lexer.punctuation_chars):
            break
        arguments.append(token)
    return arguments
