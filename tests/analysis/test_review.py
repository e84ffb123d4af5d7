import csv
import io
import shutil

import pytest

from harness import api
from tests.support.commands import (
    grade_answers,
    read_lines,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.scores import label_run, printed, printed_json

EXPECTED = "abcabcab"
MODELS = {"good": "abcabbaa", "fair": "abcacbbc", "poor": "acbbcbaa"}


@pytest.fixture
def runs(harness):
    return [label_run(name, EXPECTED, answers, "abc") for name, answers in MODELS.items()]


def test_cases_are_sorted_by_what_the_models_did_with_them(runs):
    [suite] = api.review(runs).suites
    assert suite.models == {"good": 0.75, "fair": 0.5, "poor": 0.25}
    assert [(s.case, len(s.models), s.of) for s in suite.suspect] == [
        ("c5", 3, 3),
        ("c4", 2, 3),
        ("c7", 2, 3),
    ]
    assert suite.suspect[0].differences == [{"path": "kind", "expected": "c", "observed": "b"}]
    assert (suite.all_pass, suite.all_fail) == (["c0"], ["c5", "c7"])
    assert [each.case for each in suite.telling] == ["c1", "c2", "c3", "c4", "c6"]
    assert suite.telling[0].rates == {"good": 1, "fair": 1, "poor": 0}
    assert suite.telling[-1].gap < 0 < suite.telling[0].gap


def test_every_format_has_the_cases_and_says_how_little_they_prove(runs, harness):
    text = printed("review", ".")
    assert 'c5: text 5 kind: expected "c", got "b" (3 of 3: A, B, C).' in text
    assert "fails: 2 cases c5: text 5 c7: text 7 Every model passes: 1 case c0: text 0" in text
    assert "c1: text 1 pass pass fail" in text
    assert "The weaker models do better on c6." in text
    assert "These are hints, not proof. This rests on only 3 models" in text
    found = printed_json("review", *runs)
    [suite] = found["suites"]
    assert "only 3 models" in suite.pop("caution")
    assert suite.pop("inputs")["c5"] == "text 5"
    assert suite == api.review(runs).suites[0].model_dump()
    assert found["folders"][suite["suspect"][0]["run"]] == "good"
    rows = csv.DictReader(io.StringIO(harness("review", ".", "--format", "csv").stdout))
    assert [row["kind"] for row in rows if row["input"] == "text 5"] == ["suspect", "all_fail"]


def test_a_model_has_one_vote_however_often_it_ran(harness):
    label_run("right", "aab", "aab", "abc")
    label_run("wrong", "aab", "cab", "abc")
    options = ("--responses", "wrong.responses.jsonl", "--name", "wrong")
    for seed in (1, 2):
        harness("grade", "wrong.suite", *options, "--out", f"again{seed}", "--set", f"seed={seed}")
    [suite] = api.review(".").suites
    assert (len(suite.runs), len(suite.models), suite.suspect) == (4, 2, [])


def test_answers_that_were_not_parsed_agree_on_nothing(harness):
    runs = [label_run(name, "ab", [None, "b"]) for name in ("one", "two")]
    [suite] = api.review(runs).suites
    assert (suite.all_fail, suite.suspect) == (["c0"], [])


def test_models_can_agree_on_one_field_of_otherwise_different_answers(harness):
    suite = write_suite("suite")
    for total in (4, 8, 9):
        answers = right_answers() | {"a1": {"total": total, "even": False}}
        grade_answers(suite, answers, f"m{total}", name=f"m{total}")
    [suspect] = api.review(".").suites[0].suspect
    assert (suspect.case, suspect.whole, len(suspect.models)) == ("a1", False, 3)
    assert suspect.differences == [{"path": "even", "expected": True, "observed": False}]


def test_an_answer_that_models_give_to_everything_comes_last_and_is_marked(harness):
    runs = [label_run(name, "baaaaaaaab", "aaaaaaaaac", "abc") for name in ("one", "two")]
    found = api.review(runs).suites[0].suspect
    assert [(each.case, each.habit) for each in found] == [("c9", False), ("c0", True)]
    assert "They say this to nearly every case." in printed("review", *runs)


def test_a_mended_case_is_judged_only_by_runs_that_know_of_it(runs):
    for name in ("good", "fair"):
        label_run(f"{name}2", "abcabbab", MODELS[name], "abc")
    [suite] = api.review(".").suites
    assert "c5" in suite.all_pass
    assert suite.outdated == 3
    assert "3 answers of other runs had to be left out" in printed("review", ".")


def test_a_run_without_a_score_is_left_out_and_one_model_is_not_enough(runs, harness):
    write_lines("part.jsonl", read_lines("good.responses.jsonl")[:3])
    options = ("--responses", "part.jsonl", "--name", "part", "--out", "part")
    harness("grade", "good.suite", *options, status=3)
    assert printed("review", ".").endswith("Left out part: it has no score")
    shutil.copytree("good", "copy")
    assert "at least two models" in harness("review", "good", "copy", "part", status=2).stderr


def test_long_lists_are_cut_unless_all_are_asked_for(harness):
    runs = [label_run(name, "ab" * 15, "ba" * 15) for name in ("one", "two")]
    assert "c29" not in printed("review", *runs)
    assert 'c29: text 29 kind: expected "b", got "a"' in printed("review", *runs, "--all")


def test_free_text_and_numbers_agree_as_the_grader_reads_them(harness):
    cases = [{"id": f"c{n}", "input": f"q{n}", "expected": n} for n in range(3)]
    suite = write_suite("suite", cases, None, '[grading]\ncompare = "number"')
    for name, text in (("one", "2.5"), ("two", "2.50")):
        grade_answers(suite, {"c0": "0", "c1": "1", "c2": text}, name, name=name)
    [suspect] = printed_json("review", ".")["suites"][0]["suspect"]
    assert (suspect["case"], suspect["whole"]) == ("c2", True)
