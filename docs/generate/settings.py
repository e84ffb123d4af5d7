"""All that a suite's author can write, from the models that read it."""

import inspect
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from docs.generate.descriptions import Undescribed, docstring, field_docstring, names, table
from harness.base.cases import Case
from harness.base.grade import Grade
from harness.core.instructions import INSTRUCTIONS, RELATIONS
from harness.ingest import cells
from harness.runner.responses import Response
from harness.suite.config import SuiteConfig
from harness.suite.criteria import FieldRule, Grading
from harness.suite.rules import Rules

_OF_A_SNAPSHOT = {"resolved", "subset", "variant", "origin", "stopping"}  # formats.md has them
_NOT_WRITTEN = "Set by the harness"
_NO_DEFAULT = {"max_tokens", "conversation"}  # leaving them out is not the same as their default


def page() -> Iterator[str]:
    yield "# A suite's files and keys"
    yield from _section(SuiteConfig, "")
    yield "## A case"
    yield from _section(Case, "")
    yield "## A cell of a table"
    yield docstring(cells)
    yield "## Instructions to follow"
    yield (
        'With `compare = "instructions"`, a case expects a list of these checks, which are those '
        "of IFEval (Zhou et al., 2023). Write each as its name, a colon and its values, as in "
        "`number_words: less than 8`, or with IFEval's own `name` and `arguments`. A relation is "
        f"{' or '.join(f'`{relation}`' for relation in RELATIONS)}."
    )
    yield table(["instruction", "values", "the reply"], map(_instruction, INSTRUCTIONS))
    yield "## rules.py"
    yield docstring(Rules)
    yield "## A grade"
    yield from _section(Grade, "")
    yield "## A response from elsewhere"
    yield from _section(Response, "")


def _section(model: type[BaseModel], path: str) -> Iterator[str]:
    """A table of its keys, the rest of their descriptions, and then the tables within it."""
    rows, details, inner = [], [], []
    for name, field in model.model_fields.items():
        if model is SuiteConfig and name in _OF_A_SNAPSHOT:
            continue
        within = _model_in(field.annotation) if path or model is SuiteConfig else None
        if within and not path:
            inner.append((name, within, field.annotation))
            continue
        if _is_a_fields_rule(model, name):
            continue
        text = field_docstring(model, name)
        if text.startswith(_NOT_WRITTEN):
            continue
        if within:
            inner.append((name, within, field.annotation))
        elif (model, name) != (Grading, "compare"):  # its rules are listed with a field's
            _require_values(text, field.annotation, f"{model.__name__}.{name}")
        first, _, rest = text.partition("\n\n")
        has_default = isinstance(field.default, str | int | float) and name not in _NO_DEFAULT
        shown = f"`{json.dumps(field.default)}`" if has_default else ""
        rows.append([f"`{name}`", shown, first + (f" [More](#{name})" if rest else "")])
        details += [f"### {name}", rest] if rest else []
    yield docstring(model)
    if any(default for _, default, _ in rows):
        yield table(["key", "default", "meaning"], rows)
    else:
        yield table(["key", "meaning"], (row[::2] for row in rows))
    yield from details
    for name, within, annotation in inner:
        heading = {list: "[[{}]]", dict: "[{}.NAME]"}.get(get_origin(annotation), "[{}]")
        yield f"## `{heading.format(path + name)}`"
        yield from _section(within, f"{path}{name}.")


def _is_a_fields_rule(model: type[BaseModel], name: str) -> bool:
    """[grading] inherits these keys, which are described once."""
    inherits = issubclass(model, FieldRule) and name in FieldRule.model_fields
    return inherits and name not in inspect.get_annotations(model)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _values(annotation: Any) -> Iterator[str]:
    for each in get_args(annotation):
        if get_origin(annotation) is not Literal:
            yield from _values(each)
        elif isinstance(each, str):
            yield each


def _require_values(text: str, annotation: Any, what: str) -> None:
    if unsaid := [value for value in _values(annotation) if f"`{value}`" not in text]:
        raise Undescribed(f"The description of {what} does not name {names(unsaid)}.")


def _instruction(published: str) -> list[str]:
    check = INSTRUCTIONS[published]
    _, *parameters = inspect.signature(check).parameters.values()
    values = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    return [f"`{published.partition(':')[2]}`", names(values), docstring(check)]
