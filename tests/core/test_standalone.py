"""With no library, the grader gives the same grades wherever it knows the schema."""

import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from harness.base.cases import Case
from harness.core.assertions import unknown_keywords
from harness.legacy.quirks import Quirks
from harness.suite.config import SuiteConfig
from harness.suite.criteria import CompareAs
from harness.suite.model import Suite
from tests.support.grading import assert_alike

KEYS = st.sampled_from("abc")
WORDS = [
    "",
    "x",
    " X ",
    "ｘ",
    "1,250",
    "1.250",
    "1250.",
    "1 250,0",
    "a@b",
    "2024-02-30",
    "2024-02-29",
    "29 Feb 2024",
    "1/2/2024",
]
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.0, 1.05, -2, 1250, 2**53 + 1, *WORDS])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
RULES = st.fixed_dictionaries(
    {"compare": st.sampled_from(get_args(CompareAs))},
    optional={
        "tolerance": st.just(0.05),
        "relative_tolerance": st.just(0.5),
        "decimal_mark": st.just(","),
        "day_first": st.booleans(),
        "absent": st.just("null"),
    },
)
FINISHES = st.sampled_from(["stop", "stop", "unknown", "length", "repetition"])
ASSERTIONS = [
    *({"type": name} for name in ["object", "array", "string", "boolean", "integer", "number"]),
    *({key: 1} for key in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const"]),
    *({end + size: 1} for end in ("min", "max") for size in ("Length", "Items", "Properties")),
    *({"format": name} for name in ["date", "email", "hostname"]),
    {"type": ["null", "string"]},
    {"enum": [True, 0, "x", [1]]},
    {"pattern": "^[0-9]"},
    {"uniqueItems": True},
    {"required": ["a"]},
    {"additionalProperties": False, "properties": {"a": True}},
    {"prefixItems": [{"type": "integer"}], "items": False},
    {"$ref": "#/$defs/whole"},
]
SCHEMAS = st.recursive(
    st.sampled_from(ASSERTIONS),
    lambda inner: st.one_of(
        st.dictionaries(st.sampled_from(["items", "additionalProperties", "not"]), inner),
        st.dictionaries(
            st.sampled_from(["allOf", "anyOf", "oneOf", "prefixItems"]),
            st.lists(inner, min_size=1, max_size=2),
        ),
        st.fixed_dictionaries({"properties": st.dictionaries(KEYS, inner)}),
    ),
    max_leaves=4,
)
DEFINITIONS = {"$defs": {"whole": {"type": "integer"}}}


def assert_agree(schema, grading, expected, *turns, steps=(), accept=None):
    data = {"name": "x", "grading": grading, "prompt": {"steps": list(steps)}}
    config = SuiteConfig.parse(data, "the test")
    suite = Suite(config=config, instructions="", schema=schema, cases=[])
    case = Case(id="a", input="", expected=expected, accept=accept)
    return assert_alike(suite, case, turns)


def turn(text, finish="stop"):
    return {"text": text, "finish": finish}


def near(draw, value):
    """`value` with some parts swapped, shuffled or doubled, so that many answers almost pass."""
    if draw(st.integers(0, 5)) == 5:
        return draw(VALUES)
    if isinstance(value, dict):
        return {k: near(draw, item) for k, item in value.items() if draw(st.integers(0, 7)) < 7}
    if isinstance(value, list):
        items = [near(draw, item) for item in value]
        return draw(st.sampled_from([items, items[::-1], items + items[:1]]))
    return draw(st.just(value) | SCALARS)


@settings(max_examples=300)
@given(st.data(), VALUES, RULES, st.dictionaries(st.sampled_from(["a", "b", "a.a", "a.b"]), RULES))
def test_fields_are_compared_alike(data, expected, rule, fields):
    answer = json.dumps(near(data.draw, expected))
    accept = [near(data.draw, expected) for _ in range(data.draw(st.integers(0, 2)))]
    blank = data.draw(st.lists(st.sampled_from(["a", "a.b"]), max_size=1))
    grading = rule | {"fields": fields, "blank": blank, "partial_credit": True}
    grade = assert_agree({}, grading, expected, turn(answer, data.draw(FINISHES)), accept=accept)
    assert (grade.outcome == "correct") == (grade.measures["partial_credit"] == 1)


@settings(max_examples=200)
@given(SCHEMAS, VALUES)
def test_nested_schemas_accept_the_same_values(schema, value):
    assert not unknown_keywords(schema, Quirks())
    assert_agree(schema | DEFINITIONS, {}, value, turn(json.dumps(value)))


@pytest.mark.parametrize("schema", ASSERTIONS, ids=json.dumps)
def test_each_keyword_accepts_the_same_values(schema):
    containers = [[], [1], [1, 1.0], [1, True], {}, {"a": 1}, {"a": 1, "b": 2}]
    for value in [None, True, 0, 1, 1.0, 1.5, *WORDS, *containers]:
        assert_agree(schema | DEFINITIONS, {}, value, turn(json.dumps(value)))


@settings(max_examples=200)
@given(SCALARS, RULES, st.lists(st.sampled_from([*WORDS, "A: ", "\n", "I cannot"])), FINISHES)
def test_free_text_is_graded_alike(expected, rule, words, finish):
    for extract in (None, "A: (.*)"):
        for text in ("".join(words), *words[:1], f"A: 0\nA: {expected}"):
            assert_agree(None, rule | {"extract": extract}, expected, turn(text, finish))


@pytest.mark.parametrize(
    "text",
    [
        *("", " [1] ", "[1] x", "```json\n[1]\n```", "[NaN]", "[1e999]", "[1e-9999]", "[1.0]"),
        *("[1e0]", "[1.0000000000000000001]", '[{"a": 1, "a": 1}]', '["\\ud800"]', "\ufeff[1]"),
        *("[" * depth + "]" * depth for depth in (64, 65, 5000)),
        *(f"[{'1' * digits}]" for digits in (1000, 1001)),
    ],
    ids=lambda text: text[:24],
)
def test_strict_json_is_equally_strict(text):
    for compare in ("exact", "ignore"):
        assert_agree({}, {"compare": compare}, [1], turn(text))


@given(st.data(), st.sampled_from([[], ["b"]]))
def test_steps_and_named_scores_are_graded_alike(data, score):
    schema = {"properties": {"a": {"type": "integer"}, "b": {}}, "required": ["a", "b"]}
    steps = [{"prompt": "", "fields": [key]} for key in "ab"]
    turns = [turn(json.dumps(near(data.draw, {key: 1}))) for key in "ab"]
    assert_agree(schema, {"score": score}, {"a": 1, "b": 1}, *turns, steps=steps)


def test_every_keyword_that_the_harness_asserts_is_applied_or_reported():
    applied = {key for schema in ASSERTIONS for key in schema} | {"allOf", "anyOf", "oneOf", "not"}
    for keyword in Draft202012Validator.VALIDATORS.keys() - applied:
        assert unknown_keywords({"properties": {"a": {"anyOf": [{keyword: {}}]}}}, Quirks()) == {
            keyword
        }
    schema = {"format": "uuid", "$ref": "#/properties/a"}
    assert unknown_keywords(schema, Quirks()) == {"$ref"}
    assert unknown_keywords(schema, Quirks(loose_formats=True)) == {"format", "$ref"}
    assert not unknown_keywords({"properties": {"if": {"const": {"contains": 1}}}}, Quirks())
