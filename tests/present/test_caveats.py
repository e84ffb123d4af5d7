"""What a report must not let its reader miss."""

import csv
import io

import pytest

from harness import api
from harness.present import words
from harness.suite.config import Origin
from tests.support.commands import CASES, grade_answers, right_answers, write_lines, write_suite
from tests.support.scores import printed, printed_json
from tests.support.servers import chat_reply, scripted_server

FIVE = {"total": 5, "even": False}


def its_name(call):
    return chat_reply(call.body["model"]) if call.path.endswith("/chat/completions") else (404, {})


@pytest.mark.parametrize(
    ("cases", "said"),
    [
        ([*CASES[:4], CASES[4] | {"expected": FIVE}], "the rules changed for 1 answer."),
        (CASES[:4], "the suite dropped or reworded 1 answered case."),
    ],
)
def test_a_run_that_was_mended_after_the_answers_says_so_everywhere(harness, cases, said):
    grade_answers(write_suite("suite"), right_answers() | {"c": FIVE}, "first")
    harness("grade", write_suite("suite", cases), "--responses", "first", "--out", "mended")
    assert "Not frozen first: after the model had answered" in printed("report", "mended")
    assert said in printed("report", "mended")
    for command in (["report"], ["show"], ["compare", "first"]):
        assert "model (elsewhere, not frozen first)" in printed(*command, "mended")
    assert "Not frozen first: after" in printed("report", "first", "mended")
    assert printed_json("report", "mended")["frozen_first"] is False
    assert "not frozen" not in printed("report", "first")
    text = harness("report", "first", "mended", "--details", "--format", "csv").stdout
    assert [row["frozen_first"] for row in csv.DictReader(io.StringIO(text))] == ["false", "true"]


def test_rows_of_a_public_benchmark_come_with_their_licence_and_their_number(harness):
    rows = [
        {"question": f"What is {n} + 1?", "answer": f"Add one.\n#### {n + 1}"} for n in range(2)
    ]
    suite = api.load_suite("gsm8k", cases=write_lines("rows.jsonl", rows), settings={"shots": 0})
    answers = [{"case": case, "text": "#### 1"} for case in suite.cases.ids]
    api.grade(suite, write_lines("answers.jsonl", answers), "m", out="run")
    text = printed("report", "run")
    assert "It has 2 rows where 1,319 were published" in printed("report", "run", "--card")
    assert "The rows came from a local file, given in place of openai/gsm8k. Credit: " in text
    assert "Licence: MIT. It has 2 rows where 1,319 were published, so its figures are not" in text


def test_rows_from_the_hub_are_named_by_their_revision():
    origin = Origin(hub="org/set", rows=9, licence="MIT", credit="Its authors", revision="ab" * 20)
    [sentence] = words.origin_sentences(origin, 9)
    assert sentence.startswith("The rows are those of org/set at revision abababababab.")


def test_a_level_that_was_stopped_early_shows_no_score_in_any_form(harness):
    cases = [{"id": f"c{n}", "input": f"q{n}", "expected": "yes"} for n in range(200)]
    suite = write_suite("suite", cases, None)
    with scripted_server(its_name) as url:
        harness(
            "sweep",
            suite,
            "-m",
            "openai:yes",
            "-m",
            "openai:no",
            "--stop-early",
            "--set",
            "constrain=false",
            "--host",
            url,
            "--out",
            "sweep",
        )
    stopped = [run for run in api.open_runs(["sweep"]) if run.info.status == "stopped"]
    assert stopped
    for run in stopped:
        assert (run.summary["score"], run.summary["outcomes"]) == (None, {})
        assert {row["outcome"] for row in run.rows()} == {None}
        for command in (["report"], ["report", "--by", "id"], ["show"], ["show", "--all"]):
            text = printed(*command, run.folder)
            assert "Those cases give no score for the whole suite." in text
            assert "%" not in text
        harness("report", run.folder, "--min-score", 0.1, status=3)
        harness("compare", run.folder, run.folder, status=3)
    assert "stopped after" in printed("report", "sweep", "--card")
