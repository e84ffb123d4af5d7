"""The errors that stop a freeze."""

import json

import pytest

from harness.api import check, load_suite
from harness.authoring.lint import suite_errors
from harness.suite.bundled import bundled_suites
from harness.suite.configure import written_config
from tests.support.commands import CASES, SCHEMA, grade_answers, read_json, write_lines, write_suite
from tests.support.grading import LIKELIHOOD, PERPLEXITY, QUESTIONS, TEXTS
from tests.support.tables import object_of

EXTRA = {"id": "d", "input": "1 + 1", "expected": {"total": 2, "even": True}}
TWIN = QUESTIONS[0] | {"id": "twin", "expected": 0}
RULES = """
def expected(case):
    if case["id"] == "c":
        return NotImplemented
    left, sign, right = case["input"].split()
    total = int(left) + int(sign + right)
    return {"total": total, "even": total % 2 == 0}
"""
ASSESS = """
CHECKS = ["small"]
SCORE = [{!r}]
def assess(case, answer):
    return {{"checks": {{"small": answer["total"] < 5}}}}
"""


def has_own_cases(folder):
    config = written_config(folder)
    return not config.dataset and config.settings.method != "perplexity"


def errors(folder, *cases, **parts):
    suite = load_suite(write_suite(folder, [*CASES, *cases], **parts))
    return [str(finding) for finding in suite_errors(suite)]


@pytest.mark.parametrize(
    ("change", "parts", "cause"),
    [
        ({"id": "a1"}, {}, "line 6: the id 'a1' is used twice, first in cases.jsonl, line 1"),
        ({"expected": {"total": "2", "even": True}}, {}, "(case d): the expected answer breaks"),
        ({"input": "2 + 2"}, {}, "total is 2 here, but case a1, which has the same input, has 4"),
        ({"pair": "a"}, {}, "(pair a): a pair needs exactly two cases, and this has 3"),
        ({"pair": "z"}, {}, "(pair z): a pair needs exactly two cases, and this has 1"),
        ({"input": "3 + 1"}, {"rules": RULES}, "total is 2 here, but expected() in rules.py has 4"),
        ({"input": "?"}, {"rules": RULES}, "(case d): rules.py, line 5 failed"),
        ({"input": {}}, {"prompt": "{{ input[0] }} {{ input }}"}, "cannot render case d"),
        ({}, {"toml": '[grading.fields]\ntotl = "number"'}, "did you mean 'total'"),
        ({}, {"toml": "[grading.fields]\ntotal = {tolerance = 1.0}"}, 'needs compare = "number"'),
        ({}, {"toml": "[grading]\nextract = '(.+)'"}, "extract reads free text"),
        ({}, {"toml": '[grading]\ncompare = "ignore"'}, "every answer would be correct"),
        ({"accept": [{"total": 2}]}, {}, "(case d): an accepted answer breaks the schema"),
        ({}, {"toml": "[grading]\nday_first = true"}, 'needs compare = "date"'),
        ({}, {"rules": ASSESS.format("smal")}, "SCORE names no check 'smal'"),
        ({}, {"rules": ASSESS.format("small")}, "(case a2): the expected answer itself fails"),
    ],
)
def test_one_fault_gives_one_error(tmp_path, change, parts, cause):
    [error] = errors(tmp_path, EXTRA | change, **parts)
    assert cause in error


@pytest.mark.parametrize(
    ("expected", "schema", "grading", "cause"),
    [
        ("about 4", None, 'compare = "number"', "not a number"),
        ("Paris ", None, "", "no reply can match"),
        ("", None, "", "is empty"),
        ("", None, 'compare = "contains"', "is empty"),
        ("a(", None, 'compare = "regex"', "not a regular expression (missing )"),
        ("3/4/2024", None, 'compare = "date"', "could be 2024-03-04 or 2024-04-03. Set day_first"),
        ("3/25/2024", None, 'compare = "date"\nday_first = true', "not a date with day_first"),
        ("a", None, 'absent = "null"', "there is no schema.json"),
        ({"x": 1}, object_of(x="integer"), 'fields.x = "regex"', "needs a pattern"),
        ({"x": "a"}, object_of(x="integer"), 'fields.x = "regex"', "breaks the schema"),
        ({"x": "a"}, object_of(x="string"), 'fields.x = "multiset"', "needs a list"),
        ({"x": None}, object_of(x="string"), 'absent = "null"', "breaks the schema"),
        ({}, object_of(x="string"), 'absent = "null"', "breaks the schema"),
        ({"x": "a"}, object_of(x="string"), 'fields.x = "set"', "needs a list"),
        ({"x": ["1", "a"]}, object_of(x="array"), 'fields.x = "number"', 'x is "a", not a number'),
    ],
)
def test_an_answer_that_its_own_rule_cannot_grade_is_an_error(
    tmp_path, expected, schema, grading, cause
):
    case = {"id": "a", "input": "q", "expected": expected}
    write_suite(tmp_path, [case], schema, f"[grading]\n{grading}")
    [error] = suite_errors(load_suite(tmp_path))
    assert cause in error.problem


@pytest.mark.parametrize(
    ("expected", "field", "required", "grading"),
    [
        ({"x": "^[A-Z]+$"}, {"maxLength": 3}, ["x"], 'fields.x = "regex"'),
        ({"x": "2024-03-05"}, {"pattern": "/"}, ["x"], 'fields.x = "date"'),
        ({"x": ["a"]}, {"minItems": 2}, ["x"], 'fields.x = "contains"'),
        ({"x": None}, {"type": "string"}, [], 'absent = "null"'),
        ({}, {"type": ["string", "null"]}, ["x"], 'absent = "null"'),
    ],
)
def test_what_only_stands_for_an_answer_need_not_fit_the_schema(
    tmp_path, expected, field, required, grading
):
    schema = {"properties": {"x": field}, "required": required}
    write_suite(tmp_path, [EXTRA | {"expected": expected}], schema, f"[grading]\n{grading}")
    assert list(suite_errors(load_suite(tmp_path))) == []


def test_a_shot_may_not_show_a_pattern_as_its_answer(tmp_path):
    cases = [{"id": "a", "input": "q", "expected": "a+"}]
    write_suite(tmp_path, cases, None, '[settings]\nshots = 1\n[grading]\ncompare = "regex"')
    write_lines(tmp_path / "shots.jsonl", [cases[0] | {"input": "r"}])
    [error] = suite_errors(load_suite(tmp_path))
    assert "a shot would show a pattern" in error.problem


def test_a_doubled_question_with_two_answers_is_an_error_until_it_is_allowed(harness):
    golds = dict(zip("1234567", ["Yes", "Yes", "No", "No", "No", "Yes", "No"], strict=True))
    cases = [{"id": n, "input": n.replace("5", "1"), "expected": gold} for n, gold in golds.items()]
    answers, allow = golds | {"5": "Yes"}, ("--set", "allow_duplicates=true")
    grade_answers(write_suite("s", cases, None), answers, "run", status=2)
    assert "set allow_duplicates = true" in " ".join(harness("check", "s", status=1).stdout.split())
    [found] = suite_errors(load_suite("s", settings={"allow_duplicates": True}))
    assert found.severity == "warning" and "case 1, which has the same input" in found.problem
    given = ("--responses", "run.responses.jsonl", "--name", "m", "--out", "run")
    done = harness("grade", "s", *given, *allow)
    assert "6/7" in done.stdout and "same input" in done.stderr
    assert read_json("run/manifest.json")["settings"]["allow_duplicates"] is True


@pytest.mark.parametrize(
    ("second", "compare", "count"),
    [
        ({"expected": "b", "accept": ["a+"]}, "exact", 0),
        ({"expected": "a+"}, "regex", 0),
        ({"expected": "b", "accept": ["c"]}, "exact", 1),
    ],
)
def test_doubled_questions_agree_if_one_answer_is_right_for_both(tmp_path, second, compare, count):
    cases = [{"id": "a", "input": "q", "expected": "a+"}, {"id": "b", "input": "q"} | second]
    write_suite(tmp_path, cases, None, f'[grading]\ncompare = "{compare}"')
    assert len(list(suite_errors(load_suite(tmp_path)))) == count


@pytest.mark.parametrize(
    ("cases", "toml", "parts", "cause"),
    [
        (QUESTIONS, LIKELIHOOD, {}, None),
        ([*QUESTIONS, TWIN | {"choices": ["cat", "cow"]}], LIKELIHOOD, {}, None),
        ([*QUESTIONS, TWIN], LIKELIHOOD, {}, "case pet, which has the same input"),
        (QUESTIONS, LIKELIHOOD + '[grading]\ncompare = "text"', {}, "compare is for written"),
        (QUESTIONS, LIKELIHOOD + '[grading]\nscore = ["acc", "acc_norm"]', {}, 'is ["acc"] or'),
        (QUESTIONS, LIKELIHOOD, {"rules": "def assess(case, answer): ..."}, "assess() is for"),
        (TEXTS, PERPLEXITY, {}, None),
        ([*TEXTS, {"id": "c", "input": " "}], PERPLEXITY, {}, "its text is empty"),
        (TEXTS, PERPLEXITY + '[grading]\nscore = ["acc"]', {}, "perplexity has no checks"),
    ],
)
def test_a_suite_that_scores_texts_takes_no_rule_that_it_would_ignore(
    tmp_path, cases, toml, parts, cause
):
    found = list(suite_errors(load_suite(write_suite(tmp_path, cases, None, toml, **parts))))
    assert [cause in finding.problem for finding in found] == ([True] if cause else [])


def test_a_suite_of_empty_inputs_is_an_error(tmp_path):
    write_suite(tmp_path, [EXTRA | {"input": {"text": " "}}])
    assert [e.problem for e in suite_errors(load_suite(tmp_path))] == ["every input is empty"]


def test_what_leaves_the_score_sound_is_no_error(tmp_path):
    schema = SCHEMA | {"properties": SCHEMA["properties"] | {"why": {"type": "string"}}}
    schema["required"] = ["why", *SCHEMA["required"]]
    twin = CASES[-1] | {"id": "twin"}
    parts = {"schema": schema, "toml": '[grading.fields]\nwhy = "ignore"', "rules": RULES}
    assert errors(tmp_path, twin, **parts) == []
    assert list(suite_errors(load_suite(tmp_path, limit=1))) == []


def test_an_ignored_field_excuses_no_other(tmp_path):
    case = EXTRA | {"expected": {}}
    found = errors(tmp_path, case, toml='[grading.fields]\neven = "ignore"')
    assert len(found) == 1
    assert "'total' is a required property" in found[0]


def test_inputs_are_identical_if_their_prompts_are(tmp_path):
    cases = [{"id": n, "input": {"q": "same", "unused": n}, "expected": n} for n in "ab"]
    write_suite(tmp_path, cases, None, prompt="{{ q }}")
    [error] = suite_errors(load_suite(tmp_path))
    assert "which has the same input" in error.problem


@pytest.mark.parametrize("command", [["freeze"], ["run", "-m", "absent.gguf"]])
def test_an_error_stops_a_command_before_it_writes(harness, tmp_path, command):
    write_suite("s", [*CASES, CASES[0]])
    assert "used twice" in harness(command[0], "s", *command[1:], status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["s"]


@pytest.mark.parametrize(
    "name", [name for name, folder in bundled_suites().items() if has_own_cases(folder)]
)
def test_a_bundled_suite_has_no_error_or_warning(name):
    assert [str(f) for f in check(name) if f.severity != "note"] == []


def test_check_lists_faulty_rows_and_the_errors_of_the_others_at_once(harness, sheets):
    table = "id,input,expected.n\na,q1,1\nb,q2,two\nc,q3,3,4\na,q4,4\ne,q1,5\n"
    folder = sheets.folder(table, schema=object_of(n="integer"))
    report = json.loads(harness("check", folder, "--json", status=1).stdout)
    places = [f["where"] for f in report["findings"] if f["severity"] == "error"]
    assert places == [f"cases.csv, line {n}" for n in (3, 4, 5, "6 (case e)")]
    assert (report["format"], report["ok"]) == (1, False)
    assert "4 errors" in harness("check", folder, status=1).stdout


def test_check_says_which_cases_the_interpreter_left_unchecked(harness):
    write_suite("s", rules=RULES)
    assert '4 were checked against expected() in rules.py; 1 not checked: ["c"]' in (
        harness("check", "s").stdout
    )
