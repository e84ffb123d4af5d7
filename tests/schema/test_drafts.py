"""A schema means what its declared draft says. jsonschema's own validators are the reference."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema.validators import validator_for

from harness import api
from harness.base.errors import BadInput
from harness.core.assertions import unknown_keywords, valid
from harness.legacy.quirks import Quirks
from harness.schema.validation import AnswerSchema, usable_schema
from tests.support.commands import grade_answers, read_lines, write_suite

DRAFTS = {n: f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 6, 7)}
DRAFTS[2019] = "https://json-schema.org/draft/2019-09/schema"
WHOLE, TEXT = {"type": "integer"}, {"type": "string"}
PARTS = [
    WHOLE,
    {"items": [WHOLE, TEXT]},
    {"items": [WHOLE], "additionalItems": False},
    {"items": [WHOLE], "additionalItems": TEXT},
    {"items": WHOLE, "additionalItems": False},
    {"prefixItems": [TEXT], "items": WHOLE},
    {"const": 1},
    {"contains": TEXT, "minContains": 2},
    {"propertyNames": {"enum": ["a"]}},
    {"if": WHOLE, "then": {"minimum": 1}, "else": TEXT},
    {"dependencies": {"a": ["b"], "b": {"properties": {"a": {"items": [TEXT]}}}}},
    {"dependentRequired": {"a": ["b"]}},
    {"properties": {"a": {}}, "unevaluatedProperties": False},
    {"$ref": "#/definitions/pair", "maxItems": 1},
    {"$ref": "#/definitions/pair/items/1"},
    {"$ref": "#/definitions/pair/additionalItems"},
    {"$ref": "#/elsewhere/items"},
    {"properties": {"items": {"items": [WHOLE]}, "const": TEXT}},
]
OWN_PARTS = {
    4: [
        {"minimum": 0, "exclusiveMinimum": True},
        {"maximum": 1, "exclusiveMaximum": False},
        {"definitions": {"n": {"id": "#named", **WHOLE}}, "items": {"$ref": "#named"}},
    ],
    6: [{"exclusiveMinimum": 0}],
    7: [{"definitions": {"n": {"$id": "#named", **WHOLE}}, "items": {"$ref": "#named"}}],
    2019: [{"type": ["array", "integer"], "items": {"$recursiveRef": "#"}}],
}
SHARED = {
    "definitions": {"pair": {"items": [WHOLE, TEXT], "additionalItems": WHOLE}},
    "elsewhere": {"items": {"items": [TEXT]}},
}
VALUES = [
    0,
    1,
    1.0,
    1.5,
    "x",
    [],
    [1],
    ["x"],
    [1, "x"],
    [1, 2],
    [1, "x", "x"],
    [1, "x", 2],
    [["x"]],
]
VALUES += [{}, {"a": 1}, {"b": 1}, {"a": [1], "b": 1}, {"a": ["x"], "b": 1}, {"items": ["x"]}]
VALUES += [{"const": 1}]


def assert_same_meaning(part, draft):
    schema = json.loads(json.dumps({"$schema": DRAFTS[draft], **SHARED, "allOf": [part]}))
    reference, usable = validator_for(schema)(schema), usable_schema(schema, "schema.json")
    assert usable_schema(usable, "schema.json") == usable
    ours = AnswerSchema(usable, Quirks())
    for value in VALUES:
        assert (not ours.violations(value)) == reference.is_valid(value), value
        if not unknown_keywords(usable, Quirks()):
            assert valid(value, usable, usable, Quirks()) == reference.is_valid(value), value


@pytest.mark.parametrize("draft", DRAFTS)
def test_each_keyword_means_what_its_draft_says(draft):
    for part in PARTS + OWN_PARTS[draft]:
        assert_same_meaning(part, draft)


@settings(max_examples=40)
@given(
    st.sampled_from(list(DRAFTS)),
    st.sampled_from(["allOf", "anyOf", "oneOf", "items"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=2),
    st.booleans(),
)
def test_so_do_keywords_within_others(draft, keyword, parts, negated):
    assert_same_meaning({"not": {keyword: parts}} if negated else {keyword: parts}, draft)


@pytest.mark.parametrize(
    ("draft", "field", "right", "broken"),
    [
        (7, {"items": [WHOLE, WHOLE], "additionalItems": False}, [0, 1], [0, 1, 2]),
        (4, {"type": "number", "minimum": 0, "exclusiveMinimum": True}, 1, 0),
    ],
)
def test_such_a_suite_is_checked_frozen_graded_and_verified(harness, draft, field, right, broken):
    schema = {"$schema": DRAFTS[draft], "properties": {"x": field}}
    write_suite("s", [{"id": n, "input": n, "expected": {"x": right}} for n in "ab"], schema)
    harness("check", "s")
    harness("freeze", "s", "-o", "m.json")
    run = grade_answers("m.json", {"a": {"x": right}, "b": {"x": broken}}, "run")
    outcomes = [record["grade"]["outcome"] for record in read_lines(run / "records.jsonl")]
    assert outcomes == ["correct", "malformed"]
    harness("verify", "m.json", run)


def test_a_keyword_that_its_draft_ignores_is_a_warning(tmp_path):
    schema = {"$schema": DRAFTS[4], "properties": {"x": {"const": 1}}}
    write_suite(tmp_path, [{"id": "a", "input": "?", "expected": {"x": 2}}], schema)
    [found] = [found for found in api.check(tmp_path) if found.where == "schema.json"]
    assert found.severity == "warning" and "no meaning to const" in found.problem


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"items": [WHOLE]}, "If it is of an older draft, say which"),
        ({"$schema": DRAFTS[7], "items": [7], "dependencies": 3}, "not a valid JSON Schema"),
        ({"$schema": DRAFTS[7], "$ref": "#/items/4", "items": []}, "not a schema in this file"),
        ({"$schema": DRAFTS[4].replace("04", "03"), "extends": {}}, "draft 3"),
    ],
)
def test_a_schema_that_cannot_be_read_is_refused(schema, cause):
    with pytest.raises(BadInput, match=cause):
        usable_schema(schema, "schema.json")
