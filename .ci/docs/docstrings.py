"""Read the docstrings that Python discards or dedents, from the source."""

import ast
import inspect
from itertools import pairwise


def iter_own_classes(cls):
    """Yield `cls` and those of its base classes that seldbench defines, base classes first."""
    return (base for base in reversed(cls.__mro__) if base.__module__.startswith("seldbench"))


def parse_class(cls):
    return ast.parse(inspect.getsource(cls)).body[0]


def read_class_docstring(cls):
    """Return the docstring of `cls`, in which an example keeps its indentation. Empty if there is none."""
    return (ast.get_docstring(parse_class(cls), clean=False) or "").replace("\n    ", "\n").strip()


def read_attribute_docstrings(cls):
    """Return the string that follows each annotated attribute of `cls` or a base class, by name."""
    docstrings = {}
    for base in iter_own_classes(cls):
        for statements in pairwise(parse_class(base).body):
            match statements:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                    docstrings[name] = docstring
    return docstrings
