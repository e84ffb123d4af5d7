"""The files of a new suite."""

import re
from collections.abc import Iterator
from typing import Any

import tomlkit

from harness.base.generation import Settings
from harness.core.strict_json import dumps

_SETTINGS = {
    "temperature": "",
    "seed": "",
    "context": "tokens, for prompt and answer together",
    "max_tokens": "the cap on an answer",
    "constrain": "decode under schema.json",
    "repeats": "answers to each case",
}
_COMMENTS = {
    "": (
        "instructions.md is the system message, and schema.json the form of the answer.",
        "After a change, run `harness check` on this folder.",
    ),
    "cases": (
        "Only the input reaches the model. Two cases with the same `pair` are a contrast pair.",
    ),
    "grading": (
        "Every field must match exactly, unless it has a rule here: set, number, text or ignore.",
        'fields.tags = "set"',
        'fields.price = { compare = "number", tolerance = 0.01 }',
    ),
}
_INSTRUCTIONS = """\
You read one message from a shop's customer.

Reply with a JSON object that has two fields:
- "order": the order number as it is written, or null if the message has none
- "wants_refund": true only if the customer asks for money back
"""
_CASES = """\
id,pair,input,expected.order,expected.wants_refund
broken-1,broken,Order 00417 arrived broken. Please refund it.,00417,true
broken-2,broken,Order 00417 arrived broken. Please replace it.,00417,false
late-1,late,"Order 20388 is late, so I want my money back.",20388,true
late-2,late,"Order 20388 is late, but I do not want my money back.",20388,false
size-1,size,The boots in order 31960 are too small. Refund them.,31960,true
size-2,size,The boots you sent are too small. Refund them.,,true
hours,,Are you open on Sundays?,,false
thanks,,Order 77105 came today. Thank you!,77105,false
twice,,You charged me twice for order 05521. Return one payment.,05521,true
"""


def example_files(name: str) -> dict[str, str]:
    """A small suite that runs as it is."""
    fields = {"order": {"type": ["string", "null"]}, "wants_refund": {"type": "boolean"}}
    return {
        "suite.toml": suite_toml(name, {"file": "cases.csv"}),
        "instructions.md": _INSTRUCTIONS,
        "schema.json": schema_json(fields),
        "cases.csv": _CASES,
    }


def schema_json(fields: dict[str, Any]) -> str:
    return dumps(object_schema(fields), indent=2) + "\n"


def object_schema(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def suite_name(folder: str) -> str:
    return re.sub(r"[^\w .+-]+", "-", folder).lstrip(" .+-")[:100] or "suite"


def suite_toml(name: str, cases: dict[str, Any], **tables: dict[str, Any]) -> str:
    """`tables` are [prompt], [settings] and [grading]."""
    values = Settings().plain() | tables.get("settings", {})
    settings = {key: tomlkit.item(values[key]) for key in _SETTINGS}
    for key, comment in _SETTINGS.items():
        if comment:
            settings[key].comment(comment)
    document = _filled(tomlkit.document(), "", {"name": suite_name(name)})
    parts = {"cases": cases, "prompt": tables.get("prompt"), "settings": settings}
    for title, part in (parts | {"grading": tables.get("grading")}).items():
        if part or title in _COMMENTS:
            document.add(title, _filled(tomlkit.table(), title, part or {}))
    return tomlkit.dumps(document)


def _filled(table: Any, title: str, values: dict[str, Any]) -> Any:
    for line in _COMMENTS.get(title, ()):
        table.add(tomlkit.comment(line))
    for keys, value in _leaves(values):
        table.append(tomlkit.key(keys), value)
    return table


def _leaves(table: dict[str, Any], *above: str) -> Iterator[tuple[list[str], Any]]:
    """For dotted keys, so that a line can be added or removed by itself."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, *above, key)
        else:
            yield [*above, key], value
