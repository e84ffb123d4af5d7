"""The files of a new suite."""

import re
from collections import defaultdict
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
    "constrain": "decode under the schema of the answer or of a tool, if any",
    "repeats": "answers to each case",
}
_COMMENTS = {
    "": ("After a change, run `harness check` on this folder.",),
    "cases": (
        "Only the input reaches the model. Two cases with the same `pair` are a contrast pair.",
    ),
}
_SCHEMA_COMMENTS = {
    "": ("schema.json is the form of the answer.",),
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
    config = {"name": suite_name(name), "cases": {"file": "cases.csv"}}
    return suite_files(config, _INSTRUCTIONS, object_schema(fields)) | {"cases.csv": _CASES}


def suite_files(
    config: dict[str, Any], instructions: str | None, schema: dict[str, Any] | None
) -> dict[str, str]:
    files = {"suite.toml": _toml(config, bool(instructions), bool(schema))}
    if instructions:
        files["instructions.md"] = instructions
    if schema:
        files["schema.json"] = dumps(schema, indent=2) + "\n"
    return files


def object_schema(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def suite_name(folder: str) -> str:
    return re.sub(r"[^\w .+-]+", "-", folder).lstrip(" .+-")[:100] or "suite"


def _toml(config: dict[str, Any], has_instructions: bool, has_schema: bool) -> str:
    """It speaks only of the files that the suite has."""
    comments = defaultdict[str, list[str]](list)
    if has_instructions:
        comments[""].append("instructions.md is the system message.")
    for title, lines in (*(_SCHEMA_COMMENTS.items() if has_schema else ()), *_COMMENTS.items()):
        comments[title] += lines
    values = Settings().plain({"max_tokens"}) | config.get("settings", {})
    settings = {key: tomlkit.item(values[key]) for key in _SETTINGS if key in values}
    for key, comment in _SETTINGS.items():
        if comment and key in settings:
            settings[key].comment(comment)
    document = _filled(tomlkit.document(), comments[""], {"name": config["name"]})
    for title in ("cases", "prompt", "settings", "grading"):
        part = settings if title == "settings" else config.get(title, {})
        if part or comments[title]:
            document.add(title, _filled(tomlkit.table(), comments[title], part))
    return tomlkit.dumps(document)


def _filled(table: Any, comments: list[str], values: dict[str, Any]) -> Any:
    for line in comments:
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
