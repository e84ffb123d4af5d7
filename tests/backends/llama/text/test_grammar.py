import json
import subprocess
import sys

import pytest
from llguidance import LLMatcher, LLTokenizer

from harness.backends.llama.text.grammar import grammar_for, unenforced_keywords

NUMBERS = {"type": "array", "items": {"type": "integer", "maximum": 9}}
PAIR = {
    "type": "object",
    "properties": {"b": {"$ref": "#/$defs/numbers"}, "a": {"type": "string", "pattern": r"^\d+$"}},
    "required": ["b", "a"],
    "additionalProperties": False,
    "$defs": {"numbers": NUMBERS},
}


def allows(schema, text):
    matcher = LLMatcher(LLTokenizer("byte"), grammar_for(schema).source(), log_level=0)
    return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()


@pytest.mark.parametrize(
    ("schema", "keywords"),
    [
        (PAIR, []),
        ({**NUMBERS, "title": "T", "colour": "red", "x-guidance": {"lenient": True}}, []),
        ({**NUMBERS, "uniqueItems": True}, ["uniqueItems"]),
        ({**NUMBERS, "uniqueItems": True, "x-guidance": {"lenient": True}}, ["uniqueItems"]),
        ({**PAIR, "if": {"required": ["a"]}, "then": {"required": ["b"]}}, ["if", "then"]),
        ({"type": "string", "pattern": "^(?!x)", "maxLength": 3}, ["pattern"]),
        ({"type": "string", "format": "postcode"}, ["format"]),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, ["oneOf"]),
        ({"oneOf": [{"type": "integer"}, {"type": "null"}]}, []),
        ({"properties": {"not": {"type": "integer"}}}, []),
    ],
)
def test_only_what_llguidance_rejects_is_left_unenforced(schema, keywords):
    assert unenforced_keywords(schema) == keywords


def test_the_rest_of_a_loosened_schema_is_still_enforced():
    schema = {**PAIR, "$defs": {"numbers": {**NUMBERS, "uniqueItems": True}}}
    assert allows(schema, '{"b": [1, 1], "a": "7"}')
    for wrong in ({"b": [10], "a": "7"}, {"b": [], "a": "x"}, {"a": "7", "b": []}, {"b": []}):
        assert not allows(schema, json.dumps(wrong))


def test_white_space_is_one_optional_blank_after_a_separator():
    assert allows(PAIR, '{"b":[1,2], "a": "7"}')
    assert not allows(PAIR, '{"b":  [], "a": "7"}')
    assert not allows(PAIR, ' {"b": [], "a": "7"}')


def test_checking_a_schema_does_not_load_llama_cpp():
    code = (
        "import sys; from harness.backends.llama.text.grammar import unenforced_keywords as check;"
        "check({'type': 'string'}); assert not {'llama_cpp', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
