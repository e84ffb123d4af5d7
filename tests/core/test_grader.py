import json

import pytest

from harness import api
from harness.base.generation import Generation
from harness.suite.rules import RulesError
from tests.support.commands import SCHEMA, write_suite

RIGHT = '{"total": 1, "even": false}'


def grade(text, expected, schema=SCHEMA, grading=None, finish="stop", **generation):
    case = {"id": "x", "input": "?", "expected": expected}
    suite = api.build_suite("s", "Answer.", [case], answer=schema, grading=grading)
    generations = [Generation(text=text, finish=finish, **generation)]
    return suite.grader.grade(suite.cases["x"], generations)


@pytest.mark.parametrize(
    ("text", "finish", "outcome", "labels"),
    [
        (RIGHT, "stop", "correct", []),
        (f"\n{RIGHT}   ", "length", "correct", []),
        ('{"even": false, "total": 1.0}', "stop", "correct", []),
        ('{"total": 2, "even": false}', "stop", "wrong", []),
        ('{"total": 1.00000000000000000001, "even": false}', "stop", "wrong", []),
        ('{"total": true, "even": false}', "stop", "malformed", ["schema_violation"]),
        ('{"total": "1", "even": false}', "stop", "malformed", ["schema_violation"]),
        (f"```json\n{RIGHT}\n```", "stop", "malformed", ["code_fence", "right_if_lenient"]),
        ('```\n{"total": 2, "even": true}\n```', "stop", "malformed", ["code_fence"]),
        (f"Sorry, I was slow: {RIGHT}", "stop", "malformed", ["extra_text", "right_if_lenient"]),
        ('{"total": 2, "total": 1, "even": false}', "stop", "malformed", ["duplicate_key"]),
        ('{"total": NaN, "even": false}', "stop", "malformed", ["invalid_number"]),
        ('{"total": 1e999999999, "even": false}', "stop", "malformed", ["invalid_number"]),
        ("[" * 5000, "stop", "malformed", ["over_limit"]),
        ("", "stop", "malformed", ["empty"]),
        ("It is one.", "stop", "malformed", ["not_json"]),
        ("I’m sorry, but I can’t help with that.", "stop", "refused", ["refusal"]),
        ('{"total": 1, "ev', "length", "truncated", ["cut_off"]),
        ('{"total": 1, "ev', "unknown", "truncated", ["cut_off"]),
        ('{"total": 1, "ev', "stop", "malformed", ["unclosed_json"]),
        ('{"total": 1000000', "repetition", "truncated", ["repetition"]),
    ],
)
def test_each_kind_of_reply_gets_its_outcome_and_diagnosis(text, finish, outcome, labels):
    result = grade(text, json.loads(RIGHT), finish=finish)
    assert (result.outcome, result.labels) == (outcome, labels)
    if outcome not in ("correct", "wrong"):
        assert result.checks == {"total": False, "even": False}


def test_thinking_that_used_up_the_cap_is_truncated_not_wrong():
    result = grade("", json.loads(RIGHT), finish="length", thinking="Let me see")
    assert (result.outcome, result.labels) == ("truncated", ["thinking_used_cap"])


def test_a_bare_number_at_the_cap_may_have_been_cut():
    assert grade("12", 12, {"type": "integer"}, finish="length").outcome == "truncated"


@pytest.mark.parametrize(
    ("rule", "expected", "answer", "same"),
    [
        ("exact", 1, True, False),
        ("exact", 1, "1", False),
        ("exact", [0], [False], False),
        ("exact", ["a", "b"], ["b", "a"], False),
        ("exact", 2**53, 2**53 + 1, False),
        ("set", ["a", "b"], ["b", "a", "a"], True),
        ("set", ["a", "b"], ["a"], False),
        ("set", [1], [True], False),
        ("number", 1250, "1,250", True),
        ("number", "1250.50", "1 250.5", True),
        ("number", 125, "1,25", False),
        ("number", 123, "0,123", False),
        ("number", 1, True, False),
        ("number", None, None, True),
        ({"compare": "number", "decimal_mark": ","}, 1250.5, "1.250,50", True),
        ({"compare": "number", "tolerance": 0.1}, 0.3, 0.4, True),
        ({"compare": "number", "tolerance": 0.1}, 0.3, 0.41, False),
        ({"compare": "number", "relative_tolerance": 0.01}, 200, 202, True),
        ("text", "São  Paulo", " SA\u0303O paulo\n", True),
        ("text", "São Paulo", "Sao Paulo", False),
        ("ignore", "a", "b", True),
    ],
)
def test_a_field_is_compared_by_its_rule(rule, expected, answer, same):
    result = grade(json.dumps({"x": answer}), {"x": expected}, {}, {"fields": {"x": rule}})
    assert result.outcome == ("correct" if same else "wrong")


def test_nested_rules_reach_into_objects_and_unordered_lists():
    expected = {
        "lines": [{"name": "Tea", "n": 1}, {"name": "Jam", "n": 2}],
        "sum": {"a": 3, "b": 1},
    }
    answer = {
        "lines": [{"name": "jam", "n": 2}, {"name": "TEA", "n": 1}],
        "sum": {"a": "3", "b": 2},
    }
    fields = {"lines": "set", "lines.name": "text", "sum": {"a": "number"}}
    result = grade(json.dumps(answer), expected, {}, {"fields": fields})
    assert result.checks == {"lines": True, "sum": False, "lines.name": True, "sum.a": True}


def test_a_field_that_nobody_asked_for_is_wrong_and_labelled():
    result = grade('{"x": 1, "y": 2}', {"x": 1}, {})
    assert (result.outcome, result.labels) == ("wrong", ["extra_field"])


@pytest.mark.parametrize(
    ("text", "expected", "finish", "outcome"),
    [
        ("A: 3\nNo, wait.\nA: 1,250.", 1250, "stop", "correct"),
        ("A: 25", "5", "stop", "wrong"),
        ("A: 5", 5, "length", "truncated"),
        ("Five", 5, "stop", "malformed"),
        ("I cannot do sums.", 5, "stop", "refused"),
    ],
)
def test_free_text_takes_the_last_match(text, expected, finish, outcome):
    grading = {"extract": "A: (.*)", "compare": "number"}
    assert grade(text, expected, None, grading, finish).outcome == outcome


@pytest.mark.parametrize("extract", ["(.*)", r"(\d*)"])
def test_a_match_of_nothing_is_not_the_last_match(extract):
    assert grade("Hmm.\n42\n", "42", None, {"extract": extract}).outcome == "correct"


RULES = """
CHECKS = ("coherent",)
LABELS = ("too_high",)
SCORE = ("coherent",)

def assess(case, answer):
    error = answer.pop("total") - case["expected"]["total"]
    coherent = answer["even"] == ((error + case["expected"]["total"]) % 2 == 0)
    labels = ["too_high"] if error > 0 else []
    return {"checks": {"coherent": coherent}, "labels": labels, "measures": {"error": error / 3}}
"""


def with_rules(folder, rules, text):
    suite = api.load_suite(write_suite(folder, rules=rules))
    return suite.grader.grade(suite.cases["a1"], [Generation(text=text, finish="stop")])


def test_rules_add_checks_labels_and_measures_and_choose_the_score(tmp_path):
    assert with_rules(tmp_path, RULES, '{"total": 6, "even": true}').plain() == {
        "outcome": "correct",
        "checks": {"total": False, "even": True, "coherent": True},
        "labels": ["too_high"],
        "measures": {"error": 0.666667},
    }
    assert with_rules(tmp_path, RULES, "?").checks["coherent"] is False


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('CHECKS = ("coherent",)', ""),
        ('SCORE = ("coherent",)', 'SCORE = ("coherant",)'),
        ("error / 3", "float('nan')"),
        ('"coherent": coherent', '"coherent": 1'),
        ("coherent", "total"),
    ],
)
def test_rules_that_return_something_unsound_are_refused(tmp_path, old, new):
    with pytest.raises(RulesError):
        with_rules(tmp_path, RULES.replace(old, new), '{"total": 6, "even": true}')
