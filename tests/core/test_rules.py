"""What a suite can ask of an answer without any code."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import api
from harness.base import limits
from harness.base.deadline import TooSlow
from harness.core.fields import canonical
from harness.core.places import Criteria
from harness.core.values import UNORDERED
from harness.legacy.quirks import Quirks
from harness.suite.criteria import Grading
from tests.support.commands import grade_answers, read_json, write_suite
from tests.support.grading import grade, graded_alike

DAY_FIRST, MONTH_FIRST = ({"compare": "date", "day_first": first} for first in (True, False))
NEAR = {"compare": "number", "tolerance": 1.0}
SHOP = {
    "type": "object",
    "required": ["name"],
    "properties": {
        "name": {"type": "string"},
        "email": {"type": "string", "format": "email"},
        "tags": {"type": "array"},
        "qty": {"type": "integer"},
        "note": {"type": ["string", "null"]},
        "site": {
            "type": "object",
            "required": ["city"],
            "properties": {"city": {"type": "string"}, "zip": {"type": "string"}},
        },
    },
}
BLANKS = (
    "id,input,expected.name,expected.email,expected.tags,expected.qty,expected.note,"
    "expected.site.city,expected.site.zip\nblank,1,Ada,,,,,,\nfull,2,Bo,b@c.de,[1],2,n,Oslo,01\n"
)


@pytest.mark.parametrize(
    ("rule", "expected", "answer", "same"),
    [
        ("multiset", ["a", "b", "a"], ["b", "a", "a"], True),
        ("multiset", ["a", "b", "a"], ["b", "a", "b"], False),
        ("multiset", ["a", "b"], ["b", "a", "a"], False),
        ("multiset", [1], [True], False),
        ("multiset", [], [], True),
        ("contains", "São Paulo", "It is SA\u0303O\n paulo, I think.", True),
        ("contains", "São Paulo", "Paulo", False),
        ("contains", ["salt", "Flour"], "Flour, water and salt", True),
        ("contains", ["salt", "yeast"], "Flour, water and salt", False),
        ("contains", ["a", "b"], ["c", "b", "a"], True),
        ("contains", ["a", "b"], ["a", "bb"], False),
        ("contains", "", "anything", False),
        ("contains", [], ["anything"], False),
        ("contains", 4, "4 legs", False),
        ("regex", r"colou?r \d+", "In color 12.", True),
        ("regex", r"^\d+$", "12 or so", False),
        ("regex", "(?i)yes", "YES", True),
        ("regex", "a+b", "a+b", False),
        ("regex", r"\d", 4, False),
        ("regex", "", "anything", False),
        *(
            ("date", "2024-03-05", spelling, True)
            for spelling in (
                *("2024/3/5", "5 March 2024", "March 5th, 2024", "05-Mar-2024", "Mar. 5 2024."),
                *("Tuesday, the 5th of March, 2024", "2024-03-05T00:00:00Z", "2024 Mar 5"),
            )
        ),
        *(
            ("date", "2024-03-05", spelling, False)
            for spelling in (
                *("5/3/2024", "3/5/2024", "2024-05-03", "5 March 24", "5 Ma 2024", "March 2024"),
                *("2024-03-05 14:00", "5 Marzipan 2024", "5 March 2024 or later", None, 20240305),
            )
        ),
        ("date", "2024-09-25", "9/25/2024", True),
        ("date", "25.9.2024", "Sept 25, 2024", True),
        ("date", "2024-04-04", "4/4/2024", True),
        ("date", "2023-03-01", "2023-02-29", False),
        ("date", None, None, True),
        (DAY_FIRST, "2024-03-05", "5/3/2024", True),
        (DAY_FIRST, "2024-03-05", "3/5/2024", False),
        (DAY_FIRST, "2024-03-25", "3/25/2024", False),
        (DAY_FIRST, "05.03.2024", "March 5, 2024", True),
        (MONTH_FIRST, "2024-03-05", "3/5/2024", True),
        (MONTH_FIRST, "2024-03-05", "5 March 2024", True),
    ],
)
def test_a_field_is_compared_by_its_rule(rule, expected, answer, same):
    result = grade({"x": answer}, {"x": expected}, {}, fields={"x": rule})
    assert result.outcome == ("correct" if same else "wrong")


@pytest.mark.parametrize(
    ("compare", "expected", "reply"),
    [
        ("contains", 4, "A dog has 4 legs."),
        ("contains", ["dog", 4], "A Dog has 4 legs."),
        ("regex", r"\b4\b", "A dog has 4 legs."),
        ("date", "2024-03-05", "5 March 2024\n"),
    ],
)
def test_the_rules_hold_for_free_text(compare, expected, reply):
    assert grade(reply, expected, compare=compare).outcome == "correct"
    assert grade("A bird has 2.", expected, compare=compare).outcome == "wrong"


def test_a_multiset_pairs_its_members_well_under_a_tolerance():
    expected, fields = {"x": [{"n": 2}, {"n": 0}]}, {"x": "multiset", "x.n": NEAR}
    assert grade({"x": [{"n": 1}, {"n": 3}]}, expected, {}, fields=fields).outcome == "correct"
    assert grade({"x": [{"n": 1}, {"n": 9}]}, expected, {}, fields=fields).outcome == "wrong"


@given(st.lists(st.lists(st.integers(0, 4), unique=True), max_size=5))
def test_no_other_pairing_has_more_pairs(fits):
    orders = itertools.permutations(range(5))
    best = max(sum(n in row for n, row in zip(order, fits, strict=False)) for order in orders)
    assert UNORDERED["multiset"](fits, 5) == (best, len(fits) + 5 - best)


def test_an_expected_pattern_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "MATCH_SECONDS", 0.1)
    with pytest.raises(TooSlow, match="expected pattern"):
        grade("a" * 60 + "!", "^(a+)+$", compare="regex")


@pytest.mark.parametrize(
    ("grading", "one", "equal", "other"),
    [
        ({"compare": "multiset"}, [1, 2, 1], [1, 1, 2], [1, 2]),
        ({"compare": "date"}, "2024-03-05", "5 March 2024", "3 May 2024"),
        ({"absent": "null"}, {"a": 1}, {"a": 1, "b": None}, {"a": 1, "b": ""}),
    ],
)
def test_answers_are_the_same_answer_where_the_rule_cannot_tell(grading, one, equal, other):
    spelled = [
        canonical(value, Criteria.of(Grading(**grading).plain(), Quirks()))
        for value in (one, equal, other)
    ]
    assert spelled[0] == spelled[1] != spelled[2]


@pytest.mark.parametrize(("reply", "right"), [("Eight", True), ("8", True), ("six", False)])
def test_any_accepted_answer_is_right(reply, right):
    result = grade(reply, "eight", case={"accept": [8]}, compare="text")
    assert (result.outcome == "correct", result.checks) == (right, {"answer": right})


def test_accepted_answers_are_not_mixed_and_the_nearest_gives_the_checks():
    first, second = {"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 2, "c": 2}
    mixed = {"a": 1, "b": 2, "c": 2}
    result = grade(mixed, first, {}, case={"accept": [second]})
    assert (result.outcome, result.checks) == ("wrong", {"a": False, "b": True, "c": True})
    assert grade(mixed, first, {}, case={"accept": [second]}, score=["a"]).outcome == "correct"


def test_a_constant_answer_gets_every_case_that_accepts_or_lies_within_it():
    rights = [("a", ["z"]), ("b", ["z", "Z"]), ("c", ["z"]), ("a", None)]
    cases = [
        {"input": n, "id": str(n), "expected": e, "accept": a} for n, (e, a) in enumerate(rights)
    ]
    suite = api.build_suite("s", "?", cases, grading={"compare": "text"})
    assert suite.kind.baselines(suite)["answer"] == {"passed": 3, "total": 4, "value": "z"}
    cases = [{"input": e, "id": e, "expected": e} for e in ("no way", "no", "yes")]
    suite = api.build_suite("s", "?", cases, grading={"compare": "contains"})
    assert suite.kind.baselines(suite)["answer"]["passed"] == 2
    suite = api.build_suite("s", "?", cases, grading={"compare": "regex"})
    assert "value" not in suite.kind.baselines(suite)["answer"]  # a pattern is no answer


@pytest.mark.parametrize(
    ("expected", "answer", "right"),
    [
        ({"a": None}, {}, True),
        ({}, {"a": None}, True),
        ({"a": None}, {"a": ""}, False),
        ({"a": 0}, {}, False),
        ({"n": None}, {}, True),
        ({"o": {"a": None}}, {"o": {}}, True),
        ({"s": [{"a": 1, "b": None}, {"a": 2}]}, {"s": [{"a": 2}, {"a": 1}]}, True),
        ({"a": [None]}, {"a": []}, False),
    ],
)
def test_a_field_left_out_can_count_as_null_also_within_other_rules(expected, answer, right):
    fields = {"n": "number", "o": "text", "s": "set"}
    assert (grade(answer, expected, {}, absent="null", fields=fields).outcome == "correct") == right
    assert grade(answer, expected, {}, fields=fields).outcome == "wrong"


def test_absent_can_be_one_fields_option_or_one_fields_name():
    fields = {"a": {"absent": "null"}, "pupils": {"absent": "number"}}
    expected = {"a": None, "b": None, "pupils": {"absent": 2}}
    checks = grade({"pupils": {"absent": "2"}}, expected, {}, fields=fields).checks
    assert checks == {"a": True, "b": False, "pupils": True, "pupils.absent": True}


@pytest.mark.parametrize(
    ("case", "more", "outcome"),
    [
        ("blank", {}, "correct"),
        ("blank", {"tags": [], "note": None, "site": {"city": ""}}, "correct"),
        ("blank", {"note": ""}, "correct"),
        ("blank", {"qty": 0}, "wrong"),
        ("blank", {"tags": [""]}, "wrong"),
        ("blank", {"site": {"city": "Oslo"}}, "wrong"),
        ("full", {"name": "Bo"}, "wrong"),
    ],
)
def test_an_optional_field_with_a_blank_cell_may_be_left_out(sheets, case, more, outcome):
    folder = sheets.folder(BLANKS, schema=SHOP)
    assert [found for found in api.check(folder) if found.severity == "error"] == []
    text = json.dumps({"name": "Ada"} | more)
    assert graded_alike(api.load_suite(folder), case, text).outcome == outcome


@pytest.mark.parametrize(
    ("rule", "expected", "answer", "share"),
    [
        ("exact", {"a": 1, "b": 2, "c": 3, "d": 4}, {"a": 1, "b": 2, "c": 3, "d": 0}, 0.75),
        ("exact", {"a": 1, "b": {"c": 1, "d": 2}}, {"a": 1, "b": {"c": 1}}, 0.75),
        ("exact", {"a": 1}, {"a": 1, "surplus": 2}, 0.5),
        ("exact", [1, 2, 3], [1, 0, 3, 4], 0.5),
        ("exact", [[1, 2]], [[1], [2]], 0.25),
        ("exact", {"a": 1}, [1], 0),
        ("exact", [], [], 1),
        ("set", [1, 2, 3], [3, 3, 2, 9], 0.5),
        ("multiset", [1, 1, 2], [1, 2, 2], 0.5),
        ("contains", [1, 2], [2, 7, 8, 9], 0.5),
        ("contains", ["salt", "yeast"], "Add salt.", 0.5),
        ("number", [1, 2], ["1.0", 2], 1),
    ],
)
def test_partial_credit_is_the_share_that_is_right(rule, expected, answer, share):
    result = grade(answer, expected, {}, compare=rule, partial_credit=True)
    assert result.measures == {"partial_credit": share}
    assert (result.outcome == "correct") == (share == 1)


def test_partial_credit_takes_the_best_accepted_answer_and_skips_what_is_ignored():
    options = {"case": {"accept": [{"a": 2, "b": 2}]}, "fields": {"why": "ignore"}}
    result = grade(
        {"a": 2, "b": 0, "why": ""}, {"a": 1, "b": 1}, {}, partial_credit=True, **options
    )
    assert result.measures == {"partial_credit": 0.5}


def test_partial_credit_counts_every_record_and_is_verified_without_the_suites_code(harness):
    suite = write_suite("s", toml="[grading]\npartial_credit = true", rules="# nothing\n")
    answers = dict.fromkeys(["a1", "a2", "b1", "b2"], '{"total": 4, "even": true}') | {"c": "?"}
    run = grade_answers(suite, answers, "run")
    summary = read_json(run / "summary.json")
    assert summary["score"]["passed"] == 1
    assert summary["measures"] == {"partial_credit": {"count": 5, "mean": 0.3, "min": 0, "max": 1}}
    assert not api.verify(run)[0].findings
    records = run / "records.jsonl"
    records.write_text(
        records.read_text().replace('"partial_credit": 0.5', '"partial_credit": 0.9')
    )
    assert any("measures.partial_credit" in f.problem for f in api.verify(run)[0].findings)
