"""A grammar that leaves prose free, and holds each call to its tool's name and schema."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness.backends.llama.text.grammar import Grammar, grammar_for
from harness.base.tools import Tool
from harness.core.call_formats import CALL_FORMATS, functions_of

_ANY = r"/(?s:.*)/"
_GAP = r"/[ \n]{1,2}/?"
_OBJECT = '{"name": "NAME", "arguments": ARGUMENTS}'
_LLAMA = '{"name": "NAME", "parameters": ARGUMENTS}'


@dataclass(frozen=True)
class _Spelling:
    call: str
    listed: bool = False  # one pair of marks holds a JSON list of calls


# The formats whose arguments are JSON. No grammar holds the others.
_SPELLINGS = {
    "Hermes": _Spelling(_OBJECT),
    "Granite 3": _Spelling(_OBJECT, listed=True),
    "Nemotron": _Spelling(_OBJECT, listed=True),
    "Apriel": _Spelling(_OBJECT, listed=True),
    "Mistral Nemo": _Spelling(_OBJECT.removesuffix("}") + "ID}", listed=True),
    "Mistral": _Spelling("NAMECALL[ARGS]ARGUMENTS"),
    "Llama 3": _Spelling(_LLAMA),
}


def can_hold(format: str | None) -> bool:
    return format in _SPELLINGS


def unenforced_of(tools: list[Tool]) -> set[str]:
    return {key for schema in functions_of(tools).values() for key in _closed(schema).unenforced}


def calls_source(format: str, tools: list[Tool], control: Mapping[str, int]) -> str:
    """In llguidance's Lark syntax. `control` has the tokens that no text can stand for."""
    form, spelling = CALL_FORMATS[format], _SPELLINGS[format]

    def spelled(text: str) -> str:
        return f"<[{control[text]}]>" if text in control else json.dumps(text, ensure_ascii=False)

    calls, rules = [], []
    for number, (name, schema) in enumerate(functions_of(tools).items()):
        parts = {
            "NAME": json.dumps(name, ensure_ascii=False),
            "ARGUMENTS": f"arguments{number}",
            "ID": '(", \\"id\\": \\"" /[A-Za-z0-9]{9}/ "\\"")?',
            "CALL": f"({spelled('[CALL_ID]')} /[A-Za-z0-9]{{9}}/)?",
        }
        pieces = re.split(r"(NAME|ARGUMENTS|ID|CALL|\[ARGS\])", spelling.call)
        calls.append(" ".join(parts.get(piece) or spelled(piece) for piece in pieces if piece))
        rules.append(f"arguments{number}: {_closed(schema).rule()}")
    rules.append(f"call: {' | '.join(calls)}")
    body = 'gap "[" call ("," gap call)* "]"' if spelling.listed else "gap call"
    if form.closes:
        body += f" gap {spelled(form.closes)}"
    if not form.opens:
        tag = f"{spelled('<|python_tag|>')}? " if "<|python_tag|>" in control else ""
        start = [f"start: {tag}call | PROSE?", rf"PROSE: {_ANY} & ~/\s*\{{\s*\"name\"(?s:.*)/"]
    elif form.opens in control:
        # The reader would also take the mark's spelling for it, so prose cannot hold that.
        start = [f"start: (PROSE? {spelled(form.opens)} {body})* PROSE?"]
        start.append(f"PROSE: /(?s:.+)/ & ~({_ANY} {json.dumps(form.opens)} {_ANY})")
    else:
        start = [f"start: (opened {body})* PROSE", f"PROSE: {_ANY}"]
        start.append(f"opened[lazy]: PROSE {spelled(form.opens)}")
    return "\n".join([*start, f"gap: {_GAP}", *rules])


def _closed(schema: dict[str, Any]) -> Grammar:
    """A function takes no argument that it does not name, unless it says so."""
    composed = schema.keys() & {"allOf", "anyOf", "oneOf", "$ref"}
    closed = {} if composed else {"additionalProperties": False}
    return grammar_for({"type": "object"} | closed | schema)
