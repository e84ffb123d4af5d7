"""A grammar that leaves prose free, and holds each call to its tool's name and schema."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from llguidance import LLMatcher

from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.text.grammar import Grammar, grammar_for
from harness.backends.llama.text.tools import PROBE, ToolTemplate
from harness.base.errors import BadInput
from harness.base.tools import Tool
from harness.core.call_formats import CALL_FORMATS, functions_of, schema_types
from harness.schema.walk import ASSERTIONS

_ANY = r"/(?s:.*)/"
_OBJECT = '{"name": "NAME", "arguments": JSON}'
_PARAMETERS = "<function=NAME>\nTAGS</function>"

# How each format writes one call. No grammar holds the others.
_CALLS = {
    **dict.fromkeys(("Hermes", "Granite 3", "Nemotron", "Apriel"), _OBJECT),
    "Mistral Nemo": _OBJECT.removesuffix("}") + "ID_KEY}",
    "Mistral": "NAME[CALL_ID][ARGS]JSON",
    "Llama 3": '{"name": "NAME", "parameters": JSON}',
    "Qwen3-Coder": _PARAMETERS,
    "Seed-OSS": _PARAMETERS,
}
_LISTED = ("Granite 3", "Nemotron", "Apriel", "Mistral Nemo")  # one mark leads a list of calls
_PIECES = re.compile(r"(NAME|JSON|TAGS|ID_KEY|\[CALL_ID\]|\[ARGS\]| )")
_ID = "/[A-Za-z0-9]{9}/"
_HELD_IN_TAGS = {"type", "enum", "properties", "required", "additionalProperties"}


def can_hold(format: str | None) -> bool:
    return format in _CALLS


def special_tokens(model: LlamaModel, template: ToolTemplate, name: str) -> dict[str, int]:
    """Those that no text of a grammar stands for: control tokens, and added ones like <tool_call>.

    A grammar that shut out the model's own way to call would leave it only prose, and a score that
    looks real. So it must take a call as the template writes it.
    """
    vocabulary, tokens = model.for_grammars, [*model.control_tokens, *model.added_tokens]
    special = {model.spelling(t): t for t in tokens if vocabulary.is_special_token(t)}
    source = calls_source(str(template.format), [PROBE], special)
    written = model.tokenize(template.written, special=True)
    taken = LLMatcher(vocabulary, source, log_level=0).try_consume_tokens(written)
    # SentencePiece adds spaces of its own, which a model need not write.
    if taken < len(written) and "".join(map(model.spelling, written)) == template.written:
        raise BadInput(
            f"No grammar can hold calls as {name} writes them. "
            "Use `settings={'constrain': False}`."
        )
    return special


def unenforced_of(format: str, tools: list[Tool]) -> set[str]:
    unenforced: set[str] = set()
    for grammar in map(_closed, functions_of(tools).values()):
        unenforced.update(grammar.unenforced)
        if "TAGS" in _CALLS[format]:
            texts = filter(_is_text, grammar.schema.get("properties", {}).values())
            keywords = {key for node in (grammar.schema, *texts) for key in node}
            unenforced |= keywords.intersection(ASSERTIONS) - _HELD_IN_TAGS
    return unenforced


def calls_source(format: str, tools: list[Tool], control: Mapping[str, int]) -> str:
    """In llguidance's Lark syntax. `control` has the tokens that no text can stand for."""
    form = CALL_FORMATS[format]

    def spelled(text: str) -> str:
        return f"<[{control[text]}]>" if text in control else _text(text)

    def call(name: str, schema: dict[str, Any]) -> Iterator[str]:
        for piece in filter(None, _PIECES.split(_CALLS[format])):
            if piece == "JSON":
                yield named(_closed(schema).rule())
            elif piece == "TAGS":
                yield from tags(_closed(schema).schema)
            elif piece == " ":
                yield '" "?'
            elif piece == "ID_KEY":
                yield rf'(", \"id\": \"" {_ID} "\"")?'
            elif piece == "[CALL_ID]":
                yield f"({spelled(piece)} {_ID})?"
            else:
                yield _text(name) if piece == "NAME" else spelled(piece)

    def tags(schema: dict[str, Any]) -> Iterator[str]:
        line = "\n" if format == "Qwen3-Coder" else ""
        closes = _text(f"{line}</parameter>")
        shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
        for key, part in schema.get("properties", {}).items():
            if not _is_text(part):
                own = shared | (part if isinstance(part, dict) else {})
                pythons = '"True" | "False" | ' if own.get("type") == "boolean" else ""
                value = f"({pythons}{named(grammar_for(own).rule())}) {closes}"
            elif "enum" in part:
                options = (
                    each if isinstance(each, str) else json.dumps(each) for each in part["enum"]
                )
                value = f"({' | '.join(map(_text, options))}) {closes}"
            else:
                value = "bare"
            optional = "" if key in schema.get("required", ()) else "?"
            yield rf'({_text(f"<parameter={key}>{line}")} {value} "\n"){optional}'

    def named(rule: str) -> str:
        rules.append(f"value{len(rules)}: {rule}")
        return rules[-1].partition(":")[0]

    rules = [r"gap: /[ \n]{1,2}/?", f'bare[lazy]: {_ANY} "</parameter>"']
    calls = " | ".join([" ".join(call(*each)) for each in functions_of(tools).items()])
    body = 'gap "[" call ("," gap call)* "]"' if format in _LISTED else "gap call"
    if form.closes:
        body += f" gap {spelled(form.closes)}"
    marks = {each.opens for each in CALL_FORMATS.values()}
    others = ",".join(str(token) for text, token in control.items() if text not in marks)
    rules.append(f"prose: PROSE? (<[{others}]> PROSE?)*" if others else "prose: PROSE?")
    if not form.opens:
        tag = f"{spelled('<|python_tag|>')}? " if "<|python_tag|>" in control else ""
        start = [f"start: {tag}call | prose"]
        start.append(r'PROSE: /(?s:.+)/ & ~/\s*\{\s*"(name|type)"(?s:.*)/')
    elif form.opens in control:
        # The reader would also take the mark's spelling for it, so prose cannot hold that.
        start = [f"start: (prose {spelled(form.opens)} {body})* prose"]
        start.append(f"PROSE: /(?s:.+)/ & ~({_ANY} {_text(form.opens)} {_ANY})")
    else:
        before = f"(PROSE? <[{others}]>)* " if others else ""
        start = [f"start: ({before}opened {body})* prose", "PROSE: /(?s:.+)/"]
        start.append(f"opened[lazy]: {_ANY} {spelled(form.opens)}")
    return "\n".join([*start, f"call: {calls}", *rules])


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _is_text(schema: Any) -> bool:
    return "string" in schema_types(schema)


def _closed(schema: dict[str, Any]) -> Grammar:
    """A function takes no argument that it does not name, unless it says so."""
    composed = schema.keys() & {"allOf", "anyOf", "oneOf", "$ref"}
    closed = {} if composed else {"additionalProperties": False}
    return grammar_for({"type": "object"} | closed | schema)
