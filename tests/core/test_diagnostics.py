"""Labels and checks that say more about a wrong answer, and change no outcome."""

from dataclasses import replace

import pytest

from harness import api
from tests.support.commands import grade_answers, read_json, write_suite
from tests.support.grading import grade, graded_alike
from tests.support.tables import object_of

ADDRESS = {"type": "object", "properties": {"address": object_of(city="string", zip="string")}}
OSLO = {"address": {"city": "Oslo", "zip": "0150"}}


def forgiven(result):
    assert result.outcome != "correct"
    return "right_if_lenient" in result.labels


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        *((text, 18) for text in ("$18", "**18**", r"\boxed{18}", "18 dollars", "18%", "`18`")),
        *((text, 18) for text in (r"$\boxed{\text{18}}$", "18 €", "9 * 2 = 18", "about 18.0 kg")),
        *((text, 1250) for text in ("$1,250", r"\$1{,}250.00", "1 250 people")),
        ("-$30.00", -30),
    ],
)
def test_a_decorated_number_is_labelled_and_earns_nothing(found, expected):
    result = grade(f"A: {found}", expected, extract="A: (.*)", compare="number")
    assert (result.outcome, result.labels) == ("wrong", ["right_if_lenient"])


@pytest.mark.parametrize(
    "found",
    ["19", "$180", "18 or 19", "1/18", "-18", "18.5 kg", "B18", "1*8", "18 = 17", r"\frac{1}{8}"],
)
def test_a_wrong_number_is_not_labelled(found):
    assert not forgiven(grade(f"A: {found}", 18, extract="A: (.*)", compare="number"))


@pytest.mark.parametrize("extract", ["Answer: (.*)", r"Answer: ([\d,.]+)$", r"Answer:\s*(\S+)"])
@pytest.mark.parametrize("line", ["Answer: $64.00", "**Answer:** 64", "**Answer: 64**"])
def test_decoration_that_leads_extract_astray_is_labelled(extract, line):
    options = {"extract": extract, "compare": "number"}
    assert forgiven(grade(f"Take 8 * 8.\n{line}", "64", **options))
    assert not forgiven(grade(f"Take 8 * 8.\n{line}", "8", **options))


@pytest.mark.parametrize(
    ("reply", "expected", "compare", "label"),
    [
        ("**Yes.**", "Yes", "exact", True),
        ('"yes"', "Yes", "text", True),
        ("Yes and no", "Yes", "text", False),
        ("18.00", "18", "exact", True),
        ("...", "?", "exact", False),
        ("**5 March 2024**", "2024-03-05", "date", True),
        ("5/3/2024", "2024-03-05", "date", True),
        ("6/3/2024", "2024-03-05", "date", False),
        ("**42**", r"^\d+$", "regex", True),
    ],
)
def test_other_kinds_of_decorated_answer_are_labelled(reply, expected, compare, label):
    assert forgiven(grade(reply, expected, compare=compare)) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [("(B)", True), ("B. Oslo", True), ("oslo", True), ("A. Rome", False), ("Bergen", False)],
)
def test_a_choice_named_otherwise_than_by_its_bare_letter_is_labelled(reply, label):
    assert forgiven(grade(reply, 1, case={"choices": ["Rome", "Oslo"]})) == label


def test_in_json_only_numbers_and_dates_are_forgiven_and_only_all_together():
    expected, fields = {"n": 5, "name": "Ada"}, {"n": "number"}
    assert forgiven(grade({"n": "$5", "name": "Ada"}, expected, {}, fields=fields))
    assert not forgiven(grade({"n": "$5", "name": "ada"}, expected, {}, fields=fields))


def test_a_reply_that_was_cut_off_is_not_labelled():
    assert not forgiven(grade("$18", 18, finish="length", compare="number"))


def test_a_report_has_a_check_for_each_nested_field(harness):
    suite = write_suite("s", [{"id": "a", "input": "0150 Oslo", "expected": OSLO}], ADDRESS)
    run = grade_answers(suite, {"a": {"address": {"city": "Oslo", "zip": "150"}}}, "run")
    checks = read_json(run / "summary.json")["checks"]
    assert {name: (c["passed"], c["total"]) for name, c in checks.items()} == {
        "address": (0, 1),
        "address.city": (1, 1),
        "address.zip": (0, 1),
    }
    assert "address.city" in harness("report", run, "--details").stdout
    assert api.verify(run)[0].ok


def test_an_answer_that_cannot_be_read_fails_the_nested_checks_too():
    checks = grade({"address": 7}, OSLO, ADDRESS).checks
    assert checks == {"address": False, "address.city": False, "address.zip": False}


def test_nested_checks_pass_through_lists_and_references_but_not_sets_or_free_keys():
    line = {"$ref": "#/$defs/line"}
    schema = {
        "$defs": {"line": {"properties": {"n": {}, "why": {}, "next": line}}},
        "properties": {"lines": {"items": line}, "bag": {"items": line}, "counts": {}},
    }
    expected = {"lines": [{"n": 1}, {"n": 2}], "bag": [{"n": 1}], "counts": {"fig": 1}}
    answer = expected | {"lines": [{"n": 1}, {"n": 3}]}
    checks = grade(answer, expected, schema, fields={"bag": "set", "lines.why": "ignore"}).checks
    assert checks == {
        "lines": False,
        "bag": True,
        "counts": True,
        "lines.n": False,
    }


def test_the_score_can_be_a_nested_field():
    answer = {"address": {"city": "Oslo", "zip": "1"}}
    assert grade(answer, OSLO, ADDRESS, score=["address.city"]).outcome == "correct"
    assert grade(answer, OSLO, ADDRESS, score=["address.zip"]).outcome == "wrong"


def test_under_the_first_version_neither_is_given():
    def first_version(expected, schema, text):
        case = {"id": "x", "input": "?", "expected": expected}
        suite = api.build_suite("s", "Answer.", [case], answer=schema)
        assert suite.diagnostics == 2
        return graded_alike(replace(suite, frozen_diagnostics=1), "x", text)

    assert first_version("18", None, "**18**").labels == []
    assert first_version(OSLO, ADDRESS, "{}").checks == {"address": False}
