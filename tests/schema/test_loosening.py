import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from harness.schema.loosening import portable, without
from harness.schema.walk import ASSERTIONS, subschemas

NAMES = st.sampled_from(["a", "b", "pattern"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 100, -3, 2.5, "", "a", "ab", "7"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)
TYPES = st.sampled_from(["object", "array", "string", "integer", "number", "null"])
BOUNDS = st.sampled_from([-3, 0, 0.5, 1, 100])


def nest(inner):
    branches = st.lists(inner, min_size=1, max_size=2)
    keywords = {
        "type": TYPES | st.lists(TYPES, min_size=1, max_size=2, unique=True),
        "enum": st.lists(VALUES, min_size=1, max_size=2),
        "required": st.lists(NAMES, max_size=2, unique=True),
        "pattern": st.sampled_from(["^a+$", "a", r"^\d$", "^(?!a)"]),
        "uniqueItems": st.just(True),
        "properties": st.dictionaries(NAMES, inner, max_size=2),
        "patternProperties": st.dictionaries(st.just("^a"), inner),
        **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], BOUNDS),
        **dict.fromkeys(["minItems", "maxItems", "maxLength", "maxContains"], st.integers(0, 2)),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], branches),
        **dict.fromkeys(["items", "additionalProperties", "not", "if", "else", "contains"], inner),
        "unevaluatedProperties": inner,
    }
    chosen = st.lists(st.sampled_from(list(keywords)), max_size=4, unique=True)
    return chosen.flatmap(lambda names: st.fixed_dictionaries({n: keywords[n] for n in names}))


SCHEMAS = nest(st.booleans() | nest(st.booleans() | st.fixed_dictionaries({"type": TYPES})))


def valid(schema, value):
    return Draft202012Validator(schema).is_valid(value)


@settings(max_examples=200)
@given(SCHEMAS, st.lists(VALUES, min_size=8, max_size=8))
def test_a_portable_schema_hides_no_valid_answer_and_names_what_it_lets_through(schema, values):
    sent, unenforced = portable(schema)
    for value in values:
        if valid(schema, value):
            assert valid(sent, value)
        elif valid(sent, value):
            assert unenforced or any({"enum", "type"} <= set(node) for node in subschemas(schema))


@settings(max_examples=200)
@given(SCHEMAS, st.sets(st.sampled_from(sorted(ASSERTIONS)), max_size=12), st.lists(VALUES))
def test_removing_keywords_hides_no_valid_answer(schema, keywords, values):
    looser, _ = without(schema, keywords)
    assert not any(keywords & set(node) for node in subschemas(looser))
    assert all(valid(looser, value) for value in values if valid(schema, value))


def test_a_property_is_not_mistaken_for_a_keyword_and_keeps_its_place():
    properties = {"z": {"type": "array", "uniqueItems": True}, "uniqueItems": {"type": "null"}}
    schema = {"type": "object", "properties": properties}
    for sent, removed in (without(schema, ["uniqueItems"]), portable(schema)):
        assert list(sent["properties"]) == ["z", "uniqueItems"]
        assert removed == ["uniqueItems"]


def test_the_usual_kind_of_schema_is_sent_as_it_is():
    line = {
        "type": "object",
        "properties": {"n": {"type": "integer", "minimum": 0}, "kind": {"enum": ["a", None]}},
        "required": ["n", "kind"],
        "additionalProperties": False,
    }
    schema = {
        "type": "array",
        "items": {"anyOf": [{"$ref": "#/$defs/Line"}, {"type": "null"}]},
        "maxItems": 5,
        "$defs": {"Line": line},
    }
    sent, unenforced = portable(schema | {"title": "Lines"})
    assert (json.dumps(sent), unenforced) == (json.dumps(schema), [])


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [
        (r"^TCK-\d{4}$", "^TCK-[0-9]{4}$"),
        (r"^-?[0-9]+(?:\.[0-9]{2})?$", "^-?[0-9]+([.][0-9]{2})?$"),
        ("^(ab|c)$", "^(ab|c)$"),
        *((unsafe, None) for unsafe in ("abc", "^a|b$", "^(?!a)b$", r"^\!$", "^.*$", r"^[\d]$")),
        *((unsafe, None) for unsafe in ("^(a*)*$", "^a{3000}$", "^[^a]$", r"^\\d$", "^a$\n")),
    ],
)
def test_only_plain_patterns_are_sent(pattern, sent):
    schema, unenforced = portable({"type": "string", "pattern": pattern})
    assert (schema.get("pattern"), unenforced) == (sent, [] if sent else ["pattern"])
