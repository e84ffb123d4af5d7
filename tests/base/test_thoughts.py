import pytest

from harness.base.generation import Generation
from harness.base.thoughts import FAMILIES, thought_apart
from tests.support.commands import grade_answers, read_json, read_lines, write_suite


def apart(text, **options):
    found = thought_apart(Generation(text=text, finish="stop"), **options)
    return found.thinking, found.text


@pytest.mark.parametrize("marks", FAMILIES.values(), ids=FAMILIES)
def test_a_thought_is_taken_from_the_start_of_a_text(marks):
    whole = f"\n{marks.opens}Hm.{marks.closes}\n{marks.lead}42{marks.trail}"
    assert apart(whole) == ("Hm.", "42")
    assert apart(f"{marks.opens}Hm, and") == ("Hm, and", "")
    assert apart(f"Say {whole}") == (None, f"Say {whole}")


def test_a_lone_closing_mark_ends_a_thought_only_where_one_was_asked_for():
    assert apart("Hm.</think>42", opened=True) == ("Hm.", "42")
    assert apart('{"tag": "</think>"}') == (None, '{"tag": "</think>"}')


def test_a_draft_inside_a_thought_is_never_graded(harness):
    cases = [{"id": name, "input": "1 + 2", "expected": "3"} for name in "ab"]
    write_suite("suite", cases, None, "[grading]\nextract = 'Answer: (.+)'")
    texts = {"a": "<think>Answer: 3\nNo.</think>\nIt is 4.", "b": "<think>5?</think>Answer: 3"}
    grade_answers("suite", texts, "run")
    records = read_lines("run/records.jsonl")
    assert [record["grade"]["outcome"] == "correct" for record in records] == [False, True]
    assert records[0]["generation"]["thinking"] == "Answer: 3\nNo."
    assert "stop" not in read_json("run/run.json")["preflight"]["unconfirmed"]
    harness("verify", "run")
