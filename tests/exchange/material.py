"""Suites and runs that the tests of several formats share."""

import json

from harness import api
from tests.support.commands import CASES, read_json, read_lines, write_lines, write_suite

INSTRUCTIONS = "Work out the sum, and say if it is even."
# One answer for each outcome, in the order of CASES.
MIXED = {
    "a1": '{"total": 4, "even": true}',
    "a2": '{"total": 6, "even": false}',
    "b1": '```json\n{"total": 1, "even": false}\n```',
    "b2": "I'm sorry, I can't do that. </script> é\u2028",
    "c": '{"total": 0, "ev',
}
OUTCOMES = ["correct", "wrong", "malformed", "refused", "truncated"]
_RULES = """
[grading]
absent = "null"
partial_credit = true

[grading.fields]
bag = "multiset"
note = "contains"
code = "regex"
due = { compare = "date", day_first = true }
"""
_RIGHT = {"bag": ["b", "a", "a"], "note": "Too LATE.", "code": "R2", "due": "5/3/2024"}
_RIGHT |= {"town": "Łódź", "site": {"zip": "01"}}
_CHANGES = {
    "right": {},
    "accepted": {"town": "Lodz"},
    "multiset": {"bag": ["a", "b"]},
    "contains": {"note": "Early."},
    "regex": {"code": "R22"},
    "date": {"due": "3/5/2024"},
    "absent": {"site": {"zip": "01", "floor": 0}},
    "pattern": {"town": "R2"},
    "draft": {"bag": [1]},
}
RULED_ANSWERS = {case: json.dumps(_RIGHT | change) for case, change in _CHANGES.items()}
RULED_OUTCOMES = ["correct"] * 2 + ["wrong"] * 5 + ["malformed"] * 2
TWINS = [*CASES[:2], {**CASES[0], "id": "twin", "pair": None}]


def mixed_run(folder, name="lab/model"):
    """A complete run of the `sums` suite, with MIXED as its answers."""
    rows = [
        {"case": case, "text": text, "finish": "stop", "prompt_tokens": 20, "output_tokens": 5}
        for case, text in MIXED.items()
    ]
    rows[0]["thinking"], rows[-1]["finish"] = "Two and two.", "length"
    return graded(write_suite(folder / "sums"), rows, folder / "mixed", name)


def shaped_suites():
    """The bundled suites in the shapes that a format could get wrong."""
    tools = {"params": {"delivery": "tool"}, "settings": {"repeats": 2}, "limit": 2}
    steps = {"params": {"strategy": "two-step", "sizes": "10", "seeds": "2"}}
    return {
        "tools": api.load_suite("payment-verification", **tools),
        "steps": api.load_suite("ticket-conservation", **steps),
    }


def ruled_suite(folder):
    """It uses every rule that needs no code. RULED_ANSWERS get RULED_OUTCOMES."""
    text = {"type": "string"}
    fields = {"bag": {"type": "array", "items": [text]}, "note": text, "code": text, "due": text}
    fields |= {"town": {"pattern": r"^\p{L}+$"}, "site": {"properties": {"zip": {}, "floor": {}}}}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": fields}
    expected = {"bag": ["a", "a", "b"], "note": "late", "code": r"^R\d$", "due": "2024-03-05"}
    expected |= {"town": "Łódź", "site": {"zip": "01", "floor": None}}
    accept = [expected | {"town": "Lodz"}]
    cases = [{"id": n, "input": n, "expected": expected, "accept": accept} for n in RULED_ANSWERS]
    return write_suite(folder, cases, schema, _RULES)


def ruled_run(folder):
    rows = [{"case": case, "text": text} for case, text in RULED_ANSWERS.items()]
    return graded(ruled_suite(folder / "ruled"), rows, folder / "ruled-run")


def lettered_run(folder):
    """Choices that are answered by their letter, after a worked example."""
    shot, *cases = [
        {"id": word, "input": f"Which is {word}?", "choices": ["ice", "fire"], "expected": n % 2}
        for n, word in enumerate(["cold", "hot", "solid"])
    ]
    suite = write_suite(folder / "lettered", cases, None, "[settings]\nshots = 1")
    write_lines(suite / "shots.jsonl", [shot])
    return graded(suite, [{"case": c["id"], "text": "B"} for c in cases], folder / "lettered-run")


def right_turns(suite, case):
    steps = suite.config.prompt.steps
    parts = [{field: case.expected[field] for field in step.fields} for step in steps]
    return [json.dumps(part) for part in parts or [case.expected]]


def right_run(suite, out):
    rows = [
        {"case": case.id, "repeat": repeat, "earlier": turns[:-1], "text": turns[-1]}
        for case in suite.cases
        for turns in [right_turns(suite, case)]
        for repeat in range(suite.settings.repeats)
    ]
    return graded(suite, rows, out)


def graded(suite, rows, out, name="lab/model"):
    return api.grade(suite, write_lines(f"{out}.jsonl", rows), name, out=out).folder


def records(run):
    return {(r["case"], r["repeat"]): r for r in read_lines(f"{run}/records.jsonl")}


def texts(run):
    return {case: record["generation"]["text"] for (case, _), record in records(run).items()}


def grades(run):
    return {job: record["grade"] for job, record in records(run).items()}


def warnings(run):
    return " ".join(read_json(f"{run}/run.json")["preflight"]["warnings"])
