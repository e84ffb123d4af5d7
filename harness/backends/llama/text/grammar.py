"""An answer schema as an llguidance grammar. Needs no model, and does not load llama.cpp."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from harness.base.errors import import_extra
from harness.schema.loosening import without
from harness.schema.walk import ASSERTIONS, Schema, rewrite, subschemas

# llguidance 1.9's default allows endless white space, which a small model can fill its cap with.
# The options of a schema's own `x-guidance` are replaced: `lenient` would hide what is ignored.
_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ?", "key_separator": ": ?"}
# The white space that Ollama 0.24 and llama-server b9222 allow, for following their answers.
_SERVED = {"whitespace_pattern": r" |\n{1,2}[ \t]{0,20}"}

# When several choices would make a schema compile, these keywords are the last to be given up.
_ESSENTIAL = ("type", "properties", "required", "additionalProperties", "items", "enum", "const")


@dataclass(frozen=True)
class Grammar:
    schema: Schema  # as much of the schema as is enforced
    unenforced: list[str]

    def source(self, after_thinking: bool = False, served: bool = False) -> str:
        """In llguidance's Lark syntax. Models leave a blank line between thinking and answer."""
        gap = r"/[ \n]{1,4}/? " if after_thinking else ""
        return f"start: {gap}answer\nanswer: {self.rule(served)}"

    def rule(self, served: bool = False) -> str:
        return "%json " + json.dumps({**self.schema, "x-guidance": _SERVED if served else _OPTIONS})


def unenforced_keywords(schema: Schema) -> list[str]:
    """The keywords of `schema` that the in-process engine checks only after generation."""
    return list(grammar_for(schema).unenforced)


def grammar_for(schema: Schema) -> Grammar:
    return _loosen(json.dumps(schema))


@lru_cache(maxsize=64)
def _loosen(text: str) -> Grammar:
    schema = json.loads(text)
    if _compiles(schema):
        return Grammar(schema, [])
    # llguidance also refuses some keywords that assert nothing, and any that it does not know.
    schema = rewrite(schema, lambda node: {key: node[key] for key in node if _matters(key)})
    present = {keyword for node in subschemas(schema) for keyword in node}
    unwanted = set(present)
    for keyword in _by_importance(present):
        if _compiles(without(schema, unwanted - {keyword})[0]):
            unwanted.remove(keyword)
    looser, removed = without(schema, unwanted)
    return Grammar(looser, [keyword for keyword in removed if keyword in ASSERTIONS])


def _matters(keyword: str) -> bool:
    return keyword in ASSERTIONS or keyword in ("$defs", "definitions", "$id", "$anchor")


def _by_importance(keywords: set[str]) -> Iterator[str]:
    yield from sorted(keywords - ASSERTIONS)
    yield from (keyword for keyword in _ESSENTIAL if keyword in keywords)
    yield from sorted(keywords.intersection(ASSERTIONS).difference(_ESSENTIAL))


def _compiles(schema: Schema) -> bool:
    matcher = import_extra("llguidance", "llama").LLMatcher
    failed, warnings = matcher.validate_grammar_with_warnings(Grammar(schema, []).source())
    return not failed and not warnings
