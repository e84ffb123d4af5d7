"""What grading version 4 decides otherwise, in the harness and in verify.py alike."""

import json
from dataclasses import replace
from functools import partial
from unicodedata import normalize

import pytest

from harness import api
from harness.base.errors import BadInput
from tests.support.grading import grade, graded_alike

nfd = partial(normalize, "NFD")


def then_and_now(answer, expected, schema=None, **grading):
    case = {"id": "x", "input": "?", "expected": expected}
    suite = api.build_suite("s", "Answer.", [case], answer=schema, grading=grading)
    text = answer if schema is None else json.dumps(answer)
    return [graded_alike(replace(suite, frozen_version=v), "x", text) for v in (3, 4)]


def passes(*given, **grading):
    return [each.outcome == "correct" for each in then_and_now(*given, **grading)]


@pytest.mark.parametrize(
    ("answer", "expected", "schema", "grading"),
    [
        ("São Paulo", nfd("São Paulo"), None, {}),
        (nfd("서울"), "서울", None, {}),
        (nfd("Réponse: été"), "été", None, {"extract": "Réponse: (.*)"}),
        (nfd("café"), r"\Acafé\Z", None, {"compare": "regex"}),
        (["é", "ü"], [nfd("ü"), "é"], {"type": "array"}, {"compare": "multiset"}),
        ({"a": "é"}, {"a": nfd("é")}, {"properties": {"a": {"enum": [nfd("é"), "e"]}}}, {}),
        ({nfd("é"): 1}, {"é": 1}, {"required": ["é"]}, {}),
        ({"é": "A"}, {"é": "a"}, {"properties": {nfd("é"): {}}}, {"fields": {nfd("é"): "text"}}),
        ('{"b":[1,2],\n"a":1.0}', {"a": 1, "b": [1, 2]}, None, {}),
    ],
)
def test_text_that_looks_the_same_is_the_same(answer, expected, schema, grading):
    assert passes(answer, expected, schema, **grading) == [False, True]


def test_text_that_only_looks_alike_is_not():
    assert passes("x2", "x²") == passes("Sao", "São") == passes("[2, 1]", [1, 2]) == [False, False]
    assert passes({nfd("é"): 2, "é": 1}, {"é": 1}, {"type": "object"}) == [False, False]


def test_a_key_has_one_check_however_its_accents_are_typed():
    schema = {"properties": {nfd("é"): {"properties": {"ü": {}}}}}
    graded = grade({"é": {"ü": 2}}, {nfd("é"): {nfd("ü"): 1}}, schema)
    assert graded.checks == {"é": False, "é.ü": False}


@pytest.mark.parametrize(
    ("part", "text"),
    [
        *(("18", text) for text in ("180", "-18", "0.18", "18.5", "18,000", "1/18", "A18")),
        ("5", "-0.53"),
        ("-5", "3-5"),
        ("valid", "invalid"),
        ("no", "I cannot tell"),
        ("can", "I can't"),
        ("male", "female"),
        ("да", "когда"),
        ("कम", "कमी"),
    ],
)
def test_contains_finds_no_piece_of_a_word_or_number(part, text):
    assert passes(text, part, compare="contains") == [True, False]


@pytest.mark.parametrize(
    ("part", "text"),
    [
        *(("18", text) for text in ("It is 18.", "$18.00", "18kg", "180, or 18", "答案是18个")),
        ("18", "pages 12-18"),
        ("paris", "**Paris**'s"),
        ("C++", "in C++17"),
        ("東京", "首都は東京です"),
        ("서울", "서울입니다"),
    ],
)
def test_contains_finds_a_whole_one(part, text):
    assert passes(text, part, compare="contains") == [True, True]


def test_a_field_is_checked_where_it_is_expected_or_made_up():
    schema = {"properties": {"a": {"properties": {"x": {}, "y": {}}}, "b": {}}}
    then, now = then_and_now({"a": {"x": 2}}, {"a": {"x": 1}}, schema)
    assert then.checks == {"a": False, "b": True, "a.x": False, "a.y": True}
    assert now.checks == {"a": False, "a.x": False}
    assert grade({"a": {}, "b": 1}, {"a": {}}, schema).checks == {"a": True, "b": False}
    assert grade({"a": 1}, {"a": 1}, schema, absent="null").checks == {"a": True, "b": True}


UUID = "5b0c1d2e-3f40-4a51-8b62-7c83d94ea5f6"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (
            "email",
            ["a.b+c@example.org", '"a b"@example.org', "a@[127.0.0.1]", "a@[IPv6:::1]"],
            ["@", "write to a@example.org", "a..b@example.org", "a@-b.org", "a@[1.2.3.400]"],
        ),
        ("uuid", [UUID, UUID.upper()], [UUID + "-", UUID.replace("-", ""), UUID + "\n"]),
        ("ipv4", ["10.0.0.1"], ["10.0.0", "010.0.0.1"]),
        ("ipv6", ["::1"], ["fe80::1%eth0"]),
        ("date", ["2024-02-29"], ["2023-02-29", "20240229"]),
    ],
)
def test_formats_are_as_their_standards_say(name, good, bad):
    outcomes = [grade(text, text, {"format": name}).outcome for text in good + bad]
    assert outcomes == ["correct"] * len(good) + ["malformed"] * len(bad)


def test_an_old_version_keeps_its_loose_formats():
    assert passes("@", "@", {"format": "email"}) == [True, False]


@pytest.mark.parametrize(
    "reference", ["https://example.org/size", "size", "size#/$defs/whole", "crate#/$defs/size"]
)
def test_a_reference_may_name_an_id_of_the_same_file(reference):
    size = {"$id": "size", "$ref": "#/$defs/whole", "$defs": {"whole": {"type": "integer"}}}
    schema = {"$id": "https://example.org/crate", "$defs": {"size": size}}
    suite = partial(api.build_suite, "s", "?", [{"id": "x", "input": "?", "expected": [3]}])
    grader = suite(answer=schema | {"items": {"$ref": reference}}).grader
    assert [grader.validators[0](answer) is None for answer in ([3], ["big"])] == [True, False]
    with pytest.raises(BadInput, match="not a schema in this file"):
        suite(answer=schema | {"items": {"$ref": "https://example.org/other"}})


@pytest.mark.parametrize("compare", ["text", "contains"])
def test_turkish_capitals_fold_to_their_own_small_letters(compare):
    pairs = [("İstanbul", "istanbul"), ("Isparta", "ısparta"), ("Ağrı Dağı", "AĞRI DAĞI")]
    for one, other in [*pairs, ("DİYARBAKIR", "Diyarbakır")]:
        assert passes(other, one, compare=compare) == [False, True]
    assert passes("kir", "kır", compare=compare) == [False, False]
    assert passes("INDIA", "india", compare=compare) == [True, True]
