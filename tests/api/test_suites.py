from datetime import date

import pytest
from pydantic import BaseModel

from harness import api
from harness.base.errors import BadInput
from harness.suite.manifest import freeze
from tests.support.commands import (
    CASES,
    SCHEMA,
    grade_answers,
    right_answers,
    write_lines,
    write_suite,
)


class Due(BaseModel):
    day: date


def test_a_suite_built_in_memory_has_the_digest_of_the_same_suite_in_files(tmp_path):
    built = api.build_suite("sums", "One.\r\nTwo.", CASES, answer=SCHEMA)
    stored = api.load_suite(write_suite(tmp_path, instructions="One.\nTwo.\n"))
    assert freeze(built).digest == freeze(stored).digest


def test_a_pydantic_model_gives_the_schema_and_the_expected_answers(tmp_path):
    cases = [{"id": n, "input": n, "expected": Due(day=date(2024, 2, 29))} for n in "ab"]
    suite = api.build_suite("due", "When?", cases, answer=Due)
    texts = {"a": '{"day": "2024-02-29"}', "b": '{"day": "2024-02-30"}'}
    responses = write_lines(tmp_path / "r", [{"case": c, "text": t} for c, t in texts.items()])
    run = api.grade(suite, responses, "model", out=tmp_path / "run")
    assert run.summary["outcomes"] == {"correct": 1, "malformed": 1}
    assert api.verify(run.folder)[0].ok


@pytest.mark.parametrize("value", [float("nan"), object()])
def test_a_case_that_is_not_json_data_is_named(value):
    with pytest.raises(api.BadInput, match=r"cases\[0\]"):
        api.build_suite("s", "Answer.", [{"id": "x", "input": value, "expected": "y"}])


def with_shots(shots, toml=""):
    write_suite("suite", toml=f"[settings]\nshots = {len(shots)}\n{toml}")
    write_lines(
        "suite/shots.jsonl", [{"input": s["input"], "expected": s["expected"]} for s in shots]
    )


SHOTS = [{"input": f"{n} + 1", "expected": {"total": n + 1, "even": n % 2 == 1}} for n in range(9)]


def test_a_shot_that_is_also_a_scored_case_stops_freeze_and_fails_check(harness):
    with_shots([SHOTS[0], CASES[4]])
    assert "also the scored case c" in harness("freeze", "suite", status=2).stderr
    assert harness("check", "suite", status=1).stdout.count("also the scored case c") == 1


def test_allowed_duplicates_are_warnings_of_which_only_the_first_are_shown(harness):
    with_shots([*SHOTS, *CASES], "allow_duplicates = true")
    said = harness("freeze", "suite").stderr
    assert (said.count("Warning: "), "lists 3 more" in said) == (2, True)
    assert harness("check", "suite").stdout.count("also the scored case") == 5


def test_a_run_with_shots_verifies_and_a_changed_shot_is_named(harness):
    with_shots(SHOTS[:2])
    harness("freeze", "suite", "-o", "m.json")
    harness("verify", grade_answers("m.json", right_answers(), "run"))
    with_shots(SHOTS[1:3])
    assert [finding.where for finding in api.verify("m.json")[0].findings] == ["the shots"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"settings": {"shots": 1}}, "need a suite folder"),
        ({"settings": {"method": "likelihood"}, "answer": {"type": "object"}}, "writes no answer"),
        ({"settings": {"method": "perplexity", "chat": False}}, "the text alone"),
    ],
)
def test_what_a_built_suite_could_not_apply_is_refused(options, words):
    with pytest.raises(BadInput, match=words):
        api.build_suite("s", "Say it.", [{"id": "a", "input": "q", "expected": "x"}], **options)


def test_of_several_suites_a_param_goes_to_those_that_have_it(tmp_path):
    (text := tmp_path / "mine.txt").write_text("The ferry leaves at seven.", "utf-8")
    params = {"lengths": [500], "seeds": 1}
    kept, shaped = api.load_suites(["message-routing", "long-context"], params=params)
    assert (kept, shaped.config.params["lengths"]) == ("message-routing", [500])
    texts, shaped = api.load_suites(["perplexity", "long-context"], params=params, cases=text)
    assert (len(texts.cases), shaped.config.params["seeds"]) == (1, 1)
    with pytest.raises(api.BadInput, match="no param 'length'"):
        api.load_suites(["message-routing", "long-context"], params={"length": 1})
