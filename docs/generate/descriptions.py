"""Read what the code says of itself. It is read from the source, so no model carries it."""

import ast
import inspect
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any


class Undescribed(Exception):
    pass


def described(text: str | None, what: str, remedy: str) -> str:
    if not (text and text.strip()):
        raise Undescribed(f"{what} has no description. Give it {remedy}.")
    return inspect.cleandoc(text).strip()


@cache
def _tree(file: str) -> ast.Module:
    return ast.parse(Path(file).read_bytes())


def definition(thing: Any) -> Any:
    """The syntax of a module, a class or a function; of overloads, the last."""
    tree = _tree(inspect.getfile(thing))
    if inspect.ismodule(thing):
        return tree
    return [node for node in tree.body if getattr(node, "name", None) == thing.__name__][-1]


def docstring(thing: Any) -> str:
    """Its own: neither one that it inherits nor the one that a dataclass makes up."""
    return described(ast.get_docstring(definition(thing)), thing.__name__, "a docstring")


def field_docstring(owner: type, name: str) -> str:
    text = _field_docstrings(owner).get(name)
    return described(text, f"{owner.__name__}.{name}", "a string on the line after it")


def _field_docstrings(owner: type) -> dict[str, str]:
    """With those that it inherits. A TypedDict forgets its bases, so they are read here too."""
    found: dict[str, str] = {}
    source = definition(owner)
    for base in source.bases:
        parent = getattr(inspect.getmodule(owner), ast.unparse(base))
        if parent.__module__.startswith("harness."):
            found |= _field_docstrings(parent)
    for pair in pairwise(source.body):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        "| "
        + " | ".join(re.sub(r"\s+", " ", cell.strip()).replace("|", r"\|") for cell in row)
        + " |"
        for row in (headings, *rows)
    ]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def names(items: Iterable[object]) -> str:
    return ", ".join(f"`{item}`" for item in items)
