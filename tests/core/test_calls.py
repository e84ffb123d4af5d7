"""Shape, tool and arguments are judged apart, alike in the harness and in verify.py."""

import json

import pytest

from tests.support.calls import LOOK, TIMER, call, graded, tagged

SIX = call("timer", minutes=6)
NEAR = {"minutes": {"compare": "number", "tolerance": 1}}


@pytest.mark.parametrize(
    ("text", "expected", "outcome", "failed", "labels"),
    [
        (tagged(TIMER), [TIMER], "correct", "", []),
        ("On it.\n" + tagged(LOOK, TIMER), [TIMER, LOOK], "correct", "", []),
        (tagged(call("timer", minutes=5.0)), [TIMER], "correct", "", []),
        ("I am sorry, but I cannot.", [], "correct", "", []),
        (tagged(SIX), [TIMER], "wrong", "arguments", ["wrong_argument"]),
        (tagged(call("timer", minutes="5")), [TIMER], "wrong", "arguments", ["wrong_argument"]),
        (tagged(call("timer")), [TIMER], "wrong", "arguments", ["missing_argument"]),
        (tagged(call("timer", minutes=5, a=1)), [TIMER], "wrong", "arguments", ["extra_argument"]),
        (tagged(TIMER, TIMER), [TIMER, SIX], "wrong", "arguments", ["wrong_argument"]),
        (tagged(LOOK), [TIMER], "wrong", "tool arguments", ["wrong_tool"]),
        (tagged(call("alarm")), [TIMER], "wrong", "tool arguments", ["unknown_tool"]),
        (tagged(TIMER, TIMER), [TIMER], "wrong", "tool arguments", ["extra_call"]),
        (tagged(TIMER), [TIMER, LOOK], "wrong", "tool arguments", ["missing_call"]),
        ("It is set.", [TIMER], "wrong", "tool arguments", ["no_call"]),
        (tagged(TIMER), [], "wrong", "tool", ["extra_call"]),
        ("<tool_call>{", [], "malformed", "shape tool", ["malformed_call"]),
        (tagged(TIMER) + "<tool_call>{", [TIMER], "malformed", "shape tool arguments", None),
    ],
)
def test_each_reply_fails_its_own_checks(text, expected, outcome, failed, labels):
    grade = graded(text, expected)
    assert (grade.outcome, labels or grade.labels) == (outcome, grade.labels)
    assert [name for name, passed in grade.checks.items() if not passed] == failed.split()
    assert ("arguments" in grade.checks) == bool(expected)


@pytest.mark.parametrize(("text", "expected"), [(tagged(TIMER), [TIMER]), ("Well,", [])])
def test_a_reply_that_the_cap_ended_might_have_gone_on_to_a_call(text, expected):
    assert graded(text, expected, finish="length").outcome == "truncated"


def test_order_counts_only_where_it_is_asked_for():
    assert graded(tagged(SIX, TIMER), [TIMER, SIX]).outcome == "correct"
    assert graded(tagged(SIX, TIMER), [TIMER, SIX], calls="in_order").outcome == "wrong"
    assert not graded(tagged(LOOK, TIMER), [TIMER, LOOK], calls="in_order").checks["tool"]


def test_calls_are_paired_at_their_best_under_a_tolerance():
    said = tagged(TIMER, call("timer", minutes=4))
    assert graded(said, [TIMER, SIX], fields=NEAR).outcome == "correct"


@pytest.mark.parametrize(
    ("field", "outcome"),
    [("city", "correct"), ("sky.look.city", "correct"), ("timer.city", "wrong")],
)
def test_a_rule_is_for_any_tool_or_for_the_one_that_it_names(field, outcome):
    said = tagged(call("sky.look", city="OSLO"))
    assert graded(said, [LOOK], fields={field: "text"}).outcome == outcome


def test_no_rule_passes_what_breaks_the_tools_schema():
    grade = graded(tagged(call("timer", minutes="5")), [TIMER], fields=NEAR)
    assert (grade.outcome, grade.labels) == ("wrong", ["schema_violation"])


@pytest.mark.parametrize("text", [tagged(SIX), "For how long?"])
def test_an_accepted_answer_is_right(text):
    assert graded(text, [TIMER], accept=[[SIX], []]).outcome == "correct"


def test_the_score_can_be_of_the_tool_alone():
    grade = graded(tagged(SIX), [TIMER], score=["tool"])
    assert (grade.outcome, grade.checks["arguments"]) == ("correct", False)


@pytest.mark.parametrize(
    ("arguments", "outcome"),
    [('{"minutes": 5}', "correct"), ("", "wrong"), ('{"minutes": 5}}', "malformed")],
)
def test_a_servers_parsed_calls_are_graded_as_they_came(arguments, outcome):
    reply = {"tool_calls": [{"name": "timer", "arguments": arguments}]}
    assert graded(reply, [TIMER]).outcome == outcome


FLOATS = {"type": "array", "items": {"type": "float"}}
SPAN = {"name": "f", "parameters": {"properties": {"span": FLOATS, "x": {"type": "float"}}}}


def by_bfcl(text, possible=None, **options):
    accept = possible and [[{"name": "f", "arguments": json.dumps(possible)}]]
    expected = [call("f")] if possible else []
    return graded(text, expected, tools=[SPAN], accept=accept, calls="bfcl", **options)


def test_for_bfcl_an_integer_passes_for_a_float_only_at_the_top():
    possible = {"span": [[1.0, 3.0]], "x": ["", 2.0]}
    assert by_bfcl(tagged(call("f", span=[1.0, 3.0], x=2)), possible).outcome == "correct"
    assert by_bfcl(tagged(call("f", span=[1, 3])), possible).outcome == "wrong"


def test_for_bfcl_a_faulty_call_passes_as_none_and_says_so():
    grade = by_bfcl("<tool_call>{</tool_call>")
    assert (grade.outcome, grade.labels) == ("correct", ["malformed_call"])
    assert grade.checks == {"shape": False, "tool": True}
    assert by_bfcl("Well,", finish="length").labels == ["cut_off"]
