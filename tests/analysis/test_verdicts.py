"""Where the data bear no verdict, none is given."""

import pytest

from harness import api
from tests.support.calls import call, write_calls
from tests.support.commands import grade_answers, write_lines, write_suite
from tests.support.scores import printed, printed_json, scored_run

CASES = [{"id": f"c{n}", "input": f"q{n}", "expected": f"a{n}"} for n in range(100)]
ANSWERS = {case["id"]: case["expected"] for case in CASES}


def relabelled(out, count, answers=ANSWERS, **change):
    cases = [case | change for case in CASES[:count]] + CASES[count:]
    return grade_answers(write_suite(f"{out}.suite", cases, None), answers, out)


@pytest.mark.parametrize("count", [1, 30])
def test_the_same_answers_under_other_labels_get_no_verdict(harness, count):
    runs = relabelled("a", 0), relabelled("b", count, expected="mended")
    found = printed_json("compare", *runs)
    assert (found["verdict"], found["no_verdict"]) == ("none", "same answers")
    assert (found["cases_needed"], len(found["relabelled"])) == (None, count)
    text = printed("compare", *runs, "--fail-if-worse")
    assert "The answers are the same" in text and 'case c0: "a0", then "mended"' in text
    assert "would settle" not in text


def test_the_same_answers_under_another_rule_get_no_verdict(harness):
    shouted = {case: answer.upper() for case, answer in ANSWERS.items()}
    lenient = write_suite("lenient", CASES, None, "[grading]\nextract = 'A(\\d+)'")
    found = api.compare(relabelled("a", 0), grade_answers(lenient, ANSWERS, "b"))
    assert (found.no_verdict, found.relabelled) == ("same answers", {})
    assert api.compare("a", grade_answers(lenient, shouted, "c")).verdict == "worse"


@pytest.mark.parametrize(
    "change",
    [{"tool_calls": [call("timer", minutes=600)]}, {"finish": "length"}],
    ids=["call", "end"],
)
def test_answers_that_differ_outside_their_text_are_not_the_same(harness, change):
    cases = [
        {"id": f"c{n}", "input": f"q{n}", "expected": [call("timer", minutes=10)]}
        for n in range(20)
    ]
    suite = write_calls("suite", cases)
    right = [{"case": case["id"], "tool_calls": case["expected"]} for case in cases]
    api.grade(suite, write_lines("a.jsonl", right), "m", out="a")
    (suite / "instructions.md").write_text("Help briefly.")
    api.grade(suite, write_lines("b.jsonl", [row | change for row in right]), "m", out="b")
    assert "Worse" in harness("compare", "a", "b", "--fail-if-worse", status=1).stdout


def test_other_answers_keep_their_verdict_and_the_label_is_still_named(harness):
    runs = relabelled("a", 0), relabelled("b", 1, dict.fromkeys(ANSWERS, "no"), accept=["b0"])
    text = printed("compare", *runs)
    assert "Worse." in text and 'case c0: "a0", then "a0" or "b0"' in text


def thinker(variant, thoughts):
    suite = write_suite("suite", CASES, None, "[variants.deep]\nsettings = { thinking = true }")
    rows = [
        {"case": case, "text": text, "thinking": thought}
        for (case, text), thought in zip(ANSWERS.items(), thoughts, strict=True)
    ]
    loaded = api.load_suite(suite, variant=variant)
    return api.grade(loaded, write_lines("rows.jsonl", rows), "m", out=f"runs/{variant}").folder


@pytest.mark.parametrize("thought", ["", "\n\n"])
def test_thinking_that_never_took_place_gets_no_verdict(harness, thought):
    runs = thinker("base", [None] * 100), thinker("deep", [thought] * 100)
    assert printed_json("report", "runs")["variants"][0]["comparisons"] == 0
    assert "no verdict: never thought" in printed("report", "runs")
    for pair in (runs, runs[::-1]):
        found = api.compare(*pair)
        assert (found.verdict, found.no_verdict) == ("none", "never thought")
    api.publish("runs", "site")
    harness("verify", "site")


@pytest.mark.parametrize("thoughts", [["Hm."] * 60 + [""] * 40, [None] * 100])
def test_thoughts_that_are_there_or_were_left_out_of_a_file_get_a_verdict(harness, thoughts):
    runs = thinker("base", [None] * 100), thinker("deep", thoughts)
    assert api.compare(*runs).verdict == "equivalent"
    assert ("is empty in 40 answers" in printed("report", runs[1])) == ("" in thoughts)


@pytest.mark.parametrize(("best", "ranks"), [(10, 1), (12, 2)])
def test_a_ranking_says_where_it_is_stricter_than_compare(harness, best, ranks):
    runs = [scored_run(f"m{n}", ("1" * n).ljust(12, "0")) for n in (1, 4, 5, 6, 7, 8, 9, best)]
    assert max(run["tier"] for run in printed_json("report", *runs)["runs"]) == ranks
    text = printed("report", *runs)
    assert "all 28 pairs at once, which is stricter" in text
    assert "shown to beat" not in text and "must differ" not in text
    if ranks == 1:
        assert "m10 above m1 (p = 0.0039)" in text
        assert api.compare("m1", "m10").verdict == "better"


def test_a_ranking_that_compare_agrees_with_needs_no_such_word(harness):
    text = printed("report", scored_run("a", "111100"), scored_run("b", "110000"))
    assert "no model is shown to beat another" in text and "stricter" not in text
