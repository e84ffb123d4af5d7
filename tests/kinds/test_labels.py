"""A row says which label each closed field expects, and which it was given."""

import pytest

from harness import api
from tests.support.commands import grade_answers, right_answers, write_suite
from tests.support.grading import LIKELIHOOD, scored_run

MOOD = {"enum": ["glad", "sad"]}


def classes(run):
    return {case: rows[0].classes for case, rows in api.Run(run).graded.items()}


@pytest.mark.parametrize(
    ("field", "labels"),
    [
        (MOOD, ["glad", "sad"]),
        ({"type": "boolean"}, ["true", "false"]),
        ({"anyOf": [{"$ref": "#/$defs/mood"}, {"type": "null"}]}, ["glad", "sad", "null"]),
        ({"oneOf": [{"const": 1}, {"const": 2.5}]}, ["1", "2.5"]),
        ({"allOf": [{"type": "string"}, MOOD]}, ["glad", "sad"]),
        ({"enum": [True, "true"]}, ["true", '"true"']),
        ({"anyOf": [MOOD, {"type": "string"}]}, None),
        ({"type": "array", "items": MOOD}, None),
        ({"const": "only"}, None),
        ({"$ref": "#/properties/x"}, None),
    ],
)
def test_a_field_is_closed_if_the_schema_lists_all_its_values(field, labels):
    schema = {"$defs": {"mood": MOOD}, "properties": {"x": field}}
    suite = api.build_suite("s", "?", [{"id": "a", "input": "", "expected": {}}], answer=schema)
    assert suite.label_sets == ({"x": labels} if labels else {})


def test_an_answer_that_cannot_be_read_gives_no_label(harness):
    answers = right_answers() | {"a2": {"total": 5, "even": True}, "b1": {"even": False}}
    found = classes(grade_answers(write_suite("s"), answers, "run"))
    assert found["a1"] == (("even", "true", "true"),)
    assert found["a2"] == (("even", "false", "true"),)
    assert found["b1"] == (("even", "false", None),)


def test_nested_absent_accepted_and_ignored_fields(harness):
    schema = {"properties": {"who": {"properties": {"mood": MOOD}}, "aside": MOOD}}
    glad, sad, silent = ({"who": {"mood": m} if m else {}} for m in ("glad", "sad", None))
    cases = [
        {"id": "accepted", "input": "1", "expected": glad, "accept": [sad]},
        {"id": "missed", "input": "2", "expected": sad},
        {"id": "invented", "input": "3", "expected": silent},
    ]
    suite = write_suite("s", cases, schema, '[grading]\nabsent = "null"\nfields.aside = "ignore"')
    run = grade_answers(suite, {"accepted": sad, "missed": silent, "invented": glad}, "run")
    assert classes(run) == {
        "accepted": (("who.mood", "glad", "glad"),),
        "missed": (("who.mood", "sad", "null"),),
        "invented": (("who.mood", "null", "glad"),),
    }


@pytest.mark.parametrize(
    ("last", "names"), [(["no", "yes"], ["no", "yes"]), (["in", "out", "up"], ["A", "B", "C"])]
)
def test_lettered_choices_are_named_by_their_text_if_all_cases_share_it(harness, last, names):
    lists = {"a": ["no", "yes"], "b": ["no", "yes"], "c": last}
    cases = [{"id": n, "input": n, "choices": c, "expected": 1} for n, c in lists.items()]
    suite = write_suite("s", cases, None, '[grading]\ncompare = "text"')
    run = grade_answers(suite, {"a": "b", "b": "A", "c": "Perhaps"}, "run")
    assert api.Run(run).suite.label_sets == {"answer": names}
    given = [found[0][1:] for found in classes(run).values()]
    assert given == [(names[1], names[1]), (names[1], names[0]), (names[1], None)]


def test_scored_choices_have_labels_only_if_all_cases_share_them(tmp_path):
    assert set(classes(scored_run(tmp_path / "other").folder).values()) == {()}
    cases = [
        {"id": e, "input": e, "choices": ["tin", "dog"], "expected": e} for e in ("tin", "dog")
    ]
    assert classes(scored_run(tmp_path / "same", cases, LIKELIHOOD).folder) == {
        "tin": (("answer", "tin", "dog"),),
        "dog": (("answer", "dog", "dog"),),
    }
