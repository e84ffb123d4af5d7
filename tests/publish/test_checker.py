"""A bundle's verify.py: it stands alone, and agrees with `harness verify` on what both check."""

import json
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import api
from harness.publish import checker
from harness.run.record import Record
from tests.publish.material import edit, rewrite_checksums, run_script
from tests.support.commands import (
    SCHEMA,
    grade_answers,
    read_lines,
    right_answers,
    write_lines,
    write_suite,
)

WEAK = "runs/sums/weak"
ANSWERS = [
    *('{"total": 4, "even": true}', '{"even": true, "total": 4.0}', '{"total": 3, "even": true}'),
    *('{"total": 2, "even": true}', '{"total": 4}', "I cannot help with that."),
]
# (file of the run, old, new): some are harmless, and some are edits that both must find.
REPLACEMENTS = [
    ("records.jsonl", '"wrong"', '"correct"'),
    ("records.jsonl", '"correct"', '"refused"'),
    ("records.jsonl", '"total": true', '"total": false'),
    ("records.jsonl", '\\"total\\": 3', '\\"total\\": 9'),
    ("records.jsonl", "7 - 5", "7 - 4"),
    ("records.jsonl", '"seed": 42', '"seed": 7'),
    ("records.jsonl", '"case": "c"', '"case": "z"'),
    ("records.jsonl", '"case": "c"', '"case":   "c"'),
    ("summary.json", '"passed": 3', '"passed": 4'),
    ("summary.json", '"passed": 1', '"passed": 2'),
    ("summary.json", '"refused": 1', '"refused": 0'),
    ("summary.json", '"repeats": 1', '"repeats":1'),
    ("run.json", '"model": "weak"', '"model": "strong"'),
    ("manifest.json", '"seed": 42', '"seed": 7'),
    ("suite/cases.jsonl", '"total": 2', '"total": 3'),
    ("suite/cases.jsonl", '"pair": "b"', '"pair": "a"'),
    ("suite/instructions.md", "sum", "total"),
    ("suite/schema.json", '"integer"', '"number"'),
    ("suite/suite.toml", "seed = 42", "seed = 7"),
    ("suite/suite.toml", "[settings]", '[grading]\ncompare = "ignore"\n[settings]'),
    ("suite/suite.toml", "[settings]", "# a comment\n[settings]"),
]
POSITIONS = st.integers(0, 4)
CHANGES = st.one_of(
    st.tuples(st.just("replace"), st.sampled_from(REPLACEMENTS)),
    st.tuples(st.just("forge"), st.tuples(POSITIONS, st.sampled_from(ANSWERS))),
    st.tuples(st.just("reorder"), st.permutations(range(5)) | st.lists(POSITIONS, max_size=6)),
)


def apply(run, kind, detail):
    if kind == "replace":
        edit(run / detail[0], *detail[1:])
        return
    records = read_lines(run / "records.jsonl")
    if kind == "reorder":
        records = [records[position] for position in detail]
    else:  # new text with a matching digest, so that only regrading can tell
        record = records[detail[0]]
        record["generation"]["text"] = detail[1]
        record["digest"] = Record.parse(record, "the test").content_digest()
    write_lines(run / "records.jsonl", records)


def verdicts(published, change):
    """Whether verify.py finds fault with the changed run, and whether `harness verify` does."""
    script = runpy.run_path(str(published / "bundle" / "verify.py"))
    with tempfile.TemporaryDirectory() as scratch:
        bundle = shutil.copytree(published / "bundle", Path(scratch, "bundle"))
        apply(bundle / WEAK, *change)
        rewrite_checksums(bundle)
        [result] = api.verify(bundle / WEAK)
        return script["main"](bundle) == 1, result.findings


def test_it_passes_on_a_fresh_bundle_and_says_what_it_left(bundle):
    before = sorted(bundle.rglob("*"))
    done = run_script(bundle)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Left to `harness verify`:\n  - intervals" in done.stdout
    assert sorted(bundle.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        (f"{WEAK}/records.jsonl", '"wrong"', '"correct"', "case b2: whether it is correct"),
        (f"{WEAK}/records.jsonl", '{"case": "c"', '{"case": "\\u001b[2J"', "KeyError"),
        (f"{WEAK}/run.json", "{", "[", "cannot be checked"),
        (f"{WEAK}/records.jsonl", '["refusal"]', '["empty"]', "case c: its grade: its labels"),
        ("README.md", "| 3/5 |", "| 4/5 |", "README.md does not show"),
        ("index.html", '"score": {"passed": 3', '"score": {"passed": 4', "in index.html"),
    ],
)
def test_it_fails_on_an_edit_with_or_without_the_checksums(bundle, name, old, new, named):
    edit(bundle / name, old, new)
    assert f"the hash of {name}" in run_script(bundle).stdout
    rewrite_checksums(bundle)
    done = run_script(bundle)
    assert (done.returncode, done.stderr) == (1, "")
    assert named in done.stdout
    assert "\x1b" not in done.stdout


def test_it_fails_on_an_added_file(bundle):
    (bundle / "extra.html").write_text("x")
    assert run_script(bundle).returncode == 1


@pytest.mark.parametrize("replacement", REPLACEMENTS, ids=lambda change: change[2][:30])
def test_it_agrees_with_harness_verify_on_each_edit(published, replacement):
    failed, findings = verdicts(published, ("replace", replacement))
    assert failed == bool(findings)


@settings(max_examples=50)
@given(CHANGES)
def test_it_agrees_with_harness_verify_on_any_change(published, change):
    failed, findings = verdicts(published, change)
    # How a failure is worded, verify.py leaves to the harness.
    assert failed == any(not finding.problem.endswith(": reason") for finding in findings)


@pytest.mark.parametrize(
    ("suite", "options"),
    [
        ("payment-verification", {"params": {"delivery": "tool"}, "limit": 3}),
        ("field-normalization", {"settings": {"repeats": 2, "temperature": 0.7}}),
        ("ticket-conservation", {"params": {"sizes": "10", "strategy": "two-step"}}),
    ],
)
def test_it_passes_on_the_bundled_suites(harness, suite, options):
    loaded = api.load_suite(suite, **options)
    steps = [step.fields for step in loaded.config.prompt.steps]
    rows = []
    for number, case in enumerate(loaded.cases):
        answer = loaded.cases[loaded.cases.ids[number - number % 2]].expected
        turns = [json.dumps({key: answer[key] for key in fields}) for fields in steps or [answer]]
        row = {"case": case.id, "earlier": turns[:-1], "text": turns[-1]}
        rows += [row | {"repeat": repeat} for repeat in range(loaded.settings.repeats)]
    run = api.grade(loaded, write_lines("responses.jsonl", rows), "half right")
    assert 0 < run.summary["score"]["passed"] < len(rows)
    assert checker.main(api.publish(run, "site")) == 0


def test_it_passes_on_free_text_with_a_template(harness):
    cases = [{"id": f"é{n}", "input": {"n": n}, "expected": 1250 * n} for n in range(3)]
    toml = "[grading]\nextract = 'A: (.*)'\ncompare = 'number'"
    suite = write_suite("suite", cases, None, toml, prompt="Say\u2028{{ n }}\r\n")
    run = grade_answers(suite, {"é0": "I cannot.", "é1": "A: 1,250", "é2": "A:\u2028 5"}, "run")
    assert checker.main(api.publish(run, "site")) == 0


def test_a_keyword_that_it_does_not_know_is_left_to_the_harness(harness, capsys):
    schema = SCHEMA | {"if": {"properties": {"total": {"const": 9}}}, "then": False}
    answers = right_answers() | {"c": {"total": 9, "even": True}}
    run = grade_answers(write_suite("suite", schema=schema), answers, "run")
    assert checker.main(api.publish(run, "site")) == 0
    assert "breaks the schema's if" in capsys.readouterr().out


@pytest.mark.parametrize(
    "more",
    [
        {"properties": {}, "patternProperties": {"^[te]": {}}, "additionalProperties": False},
        {"not": {"properties": {"total": {"multipleOf": 99, "minimum": 1}}}},
        {"oneOf": [{}, {"properties": {"total": {"multipleOf": 99, "minimum": 1}}}]},
        {"allOf": [{"$ref": "#any"}], "$defs": {"any": {"$anchor": "any"}}},
    ],
)
def test_such_a_keyword_does_not_fail_an_honest_run(harness, more):
    run = grade_answers(write_suite("suite", schema=SCHEMA | more), right_answers(), "run")
    assert api.Run(run).summary["score"]["passed"]
    assert checker.main(api.publish(run, "site")) == 0


@pytest.mark.slow
def test_the_composed_file_is_typed(bundle, tmp_path):
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        "cache",
        bundle / "verify.py",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
