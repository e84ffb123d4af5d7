"""The Python interface, from the names that it exports."""

import ast
import inspect
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import fields, is_dataclass
from typing import Any, is_typeddict

from docs.generate.descriptions import definition, docstring, field_docstring, names, table
from harness import api, pytest_plugin
from harness.api import extending


def page() -> Iterator[str]:
    public = [getattr(api, name) for name in api.__all__]
    yield "# harness.api"
    yield docstring(api)
    yield "## Functions"
    for function in filter(inspect.isfunction, public):
        yield from (f"### {function.__name__}", _signature(definition(function)))
        yield docstring(function)
    yield "## Types"
    for kind in filter(inspect.isclass, public):
        yield from (f"### {kind.__name__}", docstring(kind), *_members(kind))
    yield "## The pytest fixture"
    fixture = inspect.unwrap(pytest_plugin.evaluate)
    [call] = (node for node in definition(fixture).body if isinstance(node, ast.FunctionDef))
    yield from (_signature(call, fixture.__name__), docstring(fixture))
    yield "## harness.api.extending"
    yield docstring(extending)
    for kind in (getattr(extending, name) for name in extending.__all__):
        yield from (f"### {kind.__name__}", docstring(kind), *_members(kind))


def _signature(function: ast.FunctionDef, name: str | None = None) -> str:
    """Without the types of its arguments, most of which are private aliases."""
    arguments = deepcopy(function.args)
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"`{name or function.name}({ast.unparse(arguments)}){returns}`"


def _members(kind: Any) -> Iterator[str]:
    if is_typeddict(kind):
        keys = kind.__annotations__
        yield table(["key", "meaning"], ([f"`{k}`", field_docstring(kind, k)] for k in keys))
    elif issubclass(kind, api.HarnessError):
        yield f"A command that meets it exits with {kind.exit_status}."
    elif kind not in (api.Run, api.Suite):  # most of what these two have is not public
        held = [f.name for f in fields(kind)] if is_dataclass(kind) else []
        held += getattr(kind, "model_fields", ())
        if kind in (api.Report, extending.Backend):  # the others' methods are for our own use
            methods = (node for node in definition(kind).body if isinstance(node, ast.FunctionDef))
            held += [f"{method.name}()" for method in methods]
        if held := [name for name in held if not name.startswith("_")]:
            yield f"It has {names(held)}."
