import pytest

from harness.base.generation import Generation
from harness.base.thoughts import FAMILIES, thought_apart
from harness.core.replies import as_reply
from harness.core.standalone import as_question, standalone_grader
from harness.core.unthought import without_thoughts
from harness.legacy.quirks import quirks_of
from tests.support.commands import grade_answers, read_json, read_lines, write_suite


def apart(text, **options):
    found = thought_apart(Generation(text=text, finish="stop"), **options)
    return found.thinking, found.text


@pytest.mark.parametrize("marks", FAMILIES.values(), ids=FAMILIES)
def test_a_thought_is_taken_from_the_start_of_a_text(marks):
    whole = f"\n{marks.opens}Hm.{marks.closes}\n{marks.lead}42{marks.trail}"
    assert apart(whole) == ("Hm.", "42")
    cut, in_words = f"{marks.opens}Hm, and", marks is FAMILIES["Apriel"]
    assert apart(cut) == ((None, cut) if in_words else ("Hm, and", ""))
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


@pytest.mark.parametrize("name", FAMILIES)
def test_the_grader_sees_no_thought_of_any_family_wherever_it_stands(name):
    marks = FAMILIES[name]
    thought = f"{marks.opens}DRAFT{marks.closes}"
    texts = [f"{thought}kept", f"Well.{thought}{thought}kept", f"{marks.opens}{thought}kept"]
    texts += [] if name == "Apriel" else [f"kept{thought}", f"kept{marks.opens}DRAFT"]
    for text in texts:
        left = without_thoughts(text, "")
        assert "kept" in left and "DRAFT" not in left


def test_marks_that_the_expected_answer_holds_are_no_thought():
    assert without_thoughts("DRAFT</think>kept", "kept") == "kept"
    assert without_thoughts("It is </think>.", "</think>") == "It is </think>."
    assert without_thoughts("kept<|end|>", "kept") == "kept<|end|>"


@pytest.mark.parametrize(("version", "outcome"), [(3, "correct"), (4, "malformed")])
def test_a_later_thought_is_graded_only_under_the_versions_that_did(version, outcome):
    config = {"grading": {"extract": r"Answer: (\d)"}}
    grader = standalone_grader(config, None, quirks_of(grading_version=version))
    for text in ("Let me see.\n<think>Answer: 7</think>Nine.", "Answer: 7</think>Nine."):
        grade = grader.grade(as_question({"expected": "7"}), [as_reply({"text": text})])
        assert grade["outcome"] == outcome
