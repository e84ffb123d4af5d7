import json
from pathlib import Path

import pytest

from tests.support.commands import (
    grade_answers,
    read_lines,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.published import saved

STEPS = """
[[prompt.steps]]
prompt = "First the total."
fields = ["total"]
[[prompt.steps]]
prompt = "Is it even?"
fields = ["even"]
"""


def test_a_missing_case_makes_the_run_incomplete(harness):
    answers = right_answers()
    del answers["b1"]
    run = grade_answers(write_suite("suite"), answers, "run", status=3)
    summary = json.loads(harness("report", run, "--json", status=3).stdout)
    assert (summary["status"], summary["score"]) == ("incomplete", None)
    assert "case b1" in harness("report", run, status=3).stdout


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"case": "a3", "text": ""}, "line 2: the suite has no case 'a3'"),
        ({"case": "a1", "text": ""}, "line 2: case a1 was already answered in r.jsonl, line 1"),
        ({"case": "a2", "text": None}, "line 2: 'text' is null"),
        ({"case": "a2", "output": "x"}, "'text' is missing"),
        ({"case": "a2", "text": "", "repeat": 1}, "repeat must be below 1"),
    ],
)
def test_a_bad_row_is_bad_input_and_nothing_is_written(harness, row, message):
    write_lines("r.jsonl", [{"case": "a1", "text": ""}, row])
    result = harness("grade", write_suite("s"), "--responses", "r.jsonl", "--name", "m", status=2)
    assert message in result.stderr
    assert not Path("results").exists()


def test_raw_text_is_stored_as_given(harness):
    text = " \r\n\x00\u2028\x1b[2J{}\t"
    run = grade_answers(write_suite("suite"), dict.fromkeys(right_answers(), text), "run")
    assert {row["generation"]["text"] for row in read_lines(run / "records.jsonl")} == {text}
    harness("verify", run)


def test_both_turns_are_recorded_and_graded_as_one_answer(harness):
    write_lines("r.jsonl", [{"case": "c", "earlier": ['{"total": 0}'], "text": '{"even": true}'}])
    options = ("--where", "id=c", "--responses", "r.jsonl", "--name", "m", "--out", "run")
    harness("grade", write_suite("s", toml=STEPS), *options)
    (record,) = read_lines("run/records.jsonl")
    assert [message["content"] for message in record["request"]["messages"][1:]] == [
        "0 + 0\n\nFirst the total.",
        '{"total": 0}',
        "Is it even?",
    ]
    assert record["earlier"][0]["request"]["answer_schema"]["required"] == ["total"]
    assert record["grade"]["outcome"] == "correct"
    harness("verify", "run")


CHOICES = [{"id": "q", "input": "The sky is", "choices": ["green", "blue"], "expected": "blue"}]
LIKELIHOOD = '[settings]\nmethod = "likelihood"'
GREEN, BLUE = {"logprob": -7.5, "tokens": 1}, {"logprob": -1, "tokens": 1}


def test_log_probabilities_from_elsewhere_are_graded(harness):
    write_suite("s", CHOICES, None, LIKELIHOOD)
    write_lines("r.jsonl", [{"case": "q", "choices": [GREEN, BLUE]}])
    harness("grade", "s", "--responses", "r.jsonl", "--name", "m", "--out", "run")
    (record,) = read_lines("run/records.jsonl")
    assert (record["generation"]["choices"], record["grade"]["outcome"]) == (
        [GREEN, BLUE],
        "correct",
    )
    harness("verify", "run")


@pytest.mark.parametrize(
    ("toml", "row", "message"),
    [
        (LIKELIHOOD, {"text": "blue"}, "needs `choices`: a list of 2"),
        (LIKELIHOOD, {"choices": [BLUE]}, "needs `choices`: a list of 2"),
        (LIKELIHOOD, {"choices": [GREEN, BLUE], "text": "blue"}, "writes no text"),
        (LIKELIHOOD, {"choices": [GREEN, {"logprob": 0.9, "tokens": 1}]}, "logprob"),
        ("", {"choices": [GREEN, BLUE], "text": "B"}, "this one grades `text`"),
        ("", {}, "'text' is missing"),
    ],
)
def test_a_response_must_fit_the_method(harness, toml, row, message):
    write_suite("s", CHOICES, None, toml)
    write_lines("r.jsonl", [{"case": "q"} | row])
    assert (
        message in harness("grade", "s", "--responses", "r.jsonl", "--name", "m", status=2).stderr
    )


ROWS = [{"case": case, "text": json.dumps(answer)} for case, answer in right_answers().items()]


@pytest.mark.parametrize(
    ("kind", "more"),
    [
        ("json", {"output_tokens": 7}),
        ("jsonl", {"output_tokens": "7", "model": "m", "prompt": "p", "error": None}),
        ("csv", {"Output_Tokens": 7, "finish": "", "remarks": "fine"}),
        ("xlsx", {"output_tokens": 7}),
    ],
)
def test_responses_are_read_as_scripts_and_spreadsheets_save_them(harness, kind, more):
    path = saved(f"r.{kind}", [row | more for row in ROWS])
    harness("grade", write_suite("s"), "--responses", path, "--name", "m", "--out", "run")
    records = read_lines("run/records.jsonl")
    assert len(records) == len(ROWS)
    assert {(r["grade"]["outcome"], r["generation"]["output_tokens"]) for r in records} == {
        ("correct", 7)
    }


@pytest.mark.parametrize("key", ["error", "finish_reason", "thinkng"])
def test_a_key_that_may_change_a_grade_is_not_passed_over(harness, key):
    path = saved("r.jsonl", [row | {key: "length"} for row in ROWS])
    said = harness("grade", write_suite("s"), "--responses", path, "--name", "m", status=2).stderr
    assert f"unknown key '{key}'" in said
