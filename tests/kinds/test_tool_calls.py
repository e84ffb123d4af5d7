"""Suites of tool calls: loading, checking, grading from elsewhere, showing and publishing."""

import json
import subprocess
import sys

import pytest

from harness import api
from harness.base.errors import BadInput
from harness.suite.load import load_suite
from harness.suite.manifest import freeze
from tests.support.calls import CASES, LOOK, TIMER, TOOLS, call, tagged, tool, write_calls
from tests.support.commands import read_json, read_lines, write_lines
from tests.support.forgery import checksum

BARE = [each["function"] for each in TOOLS]


def as_openai(each, **more):
    function = each | {"arguments": json.dumps(each["arguments"])}
    return {"type": "function", "function": function, **more}


def requests(folder):
    suite = api.load_suite(folder)
    return [(suite.request(case), case.expected) for case in suite.cases]


@pytest.mark.parametrize(
    "written",
    [
        {"tools": BARE},
        {"tools": {"tools": TOOLS}},
        {"tools": [{"name": f["name"], "input_schema": f["parameters"]} for f in BARE]},
        {"tools": None, "cases": [case | {"tools": TOOLS} for case in CASES]},
        {"cases": [c | {"expected": list(map(as_openai, c["expected"]))} for c in CASES]},
    ],
)
def test_each_way_to_write_tools_and_calls_is_the_same_suite(tmp_path, written):
    assert requests(write_calls(tmp_path / "a", **written)) == requests(write_calls(tmp_path / "b"))


def test_a_suite_in_memory_takes_tools(tmp_path):
    built = api.build_suite("s", "Work out the sum, and say if it is even.", CASES, tools=BARE)
    assert [(built.request(c), c.expected) for c in built.cases] == requests(write_calls(tmp_path))


def test_an_argument_that_is_copied_from_the_input_is_no_leak(tmp_path):
    cities = ["Oslo", "Lima", "Perth", "Quito", "Porto", "Seoul", "Leeds", "Cairo"]
    cases = [{"input": f"city: {c}", "expected": [call("sky.look", city=c)]} for c in cities]
    assert [
        each for each in api.check(write_calls(tmp_path, cases)) if "leak" in each.problem
    ] == []


def test_a_schema_beside_tools_is_refused(tmp_path):
    (write_calls(tmp_path) / "schema.json").write_text('{"type": "object"}')
    with pytest.raises(BadInput, match="Remove that to grade calls"):
        api.load_suite(tmp_path)


def test_an_old_manifest_still_passes_over_a_file_of_tools(tmp_path):
    folder = write_calls(tmp_path, [{"input": "Five minutes.", "expected": "timer"}], None)
    old = freeze(api.load_suite(folder)).but(grading_version=3)
    write_calls(folder, None)
    assert load_suite(folder, frozen=old).cases["1"].tools is None
    with pytest.raises(BadInput, match="should be a list of calls"):
        api.load_suite(folder)


def test_a_column_of_that_name_that_holds_no_tools_offers_none(tmp_path):
    cases = [{"input": "Fell a tree.", "expected": "axe", "tools": ["axe", "saw"]}]
    toml = '[cases]\ninput = ["input", "tools"]'
    assert api.load_suite(write_calls(tmp_path, cases, None, toml)).cases["1"].tools is None


def test_a_table_holds_calls_as_json_in_its_cells(tmp_path):
    folder = write_calls(tmp_path / "a", None)
    cells = [(c["id"], c["input"], json.dumps(c["expected"])) for c in CASES]
    lines = ["id\tinput\texpected", *map("\t".join, cells)]
    (folder / "cases.tsv").write_text("\n".join(lines), encoding="utf-8")
    assert requests(folder) == requests(write_calls(tmp_path / "b"))


def test_a_cases_own_tools_replace_the_shared_ones(tmp_path):
    cases = [CASES[0] | {"tools": TOOLS[:1]}, CASES[1], CASES[2] | {"tools": []}]
    offered = [request.tools for request, _ in requests(write_calls(tmp_path, cases))]
    assert offered == [TOOLS[:1], TOOLS, None]


@pytest.mark.parametrize("ids", [{}, {"id": "x"}])
def test_a_history_is_sent_as_turns_with_each_result_tied_to_its_call(tmp_path, ids):
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "The sky?"},
        {"role": "assistant", "content": None, "tool_calls": [as_openai(LOOK, **ids)]},
        {"role": "tool", "name": "sky.look", "content": {"rain": True}},
    ]
    toml = '[prompt]\ninstructions = false\n[grading]\ncalls = "any_order"'
    [(request, _)] = requests(write_calls(tmp_path, [CASES[0] | {"input": history}], toml=toml))
    system, _, called, result = request.messages
    assert (system.role, called.tool_calls[0].arguments) == ("system", LOOK["arguments"])
    assert (result.tool_call_id, result.content) == (called.tool_calls[0].id, '{"rain": true}')


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"expected": [call("timr", minutes=5)]}, "no such tool (did you mean 'timer'"),
        ({"expected": [call("timer", minutes=5, lable="x")]}, "no parameter 'lable'"),
        ({"expected": [call("timer", minutes=0)]}, "break the schema of timer"),
        ({"expected": "timer"}, "should be a list of calls"),
        ({"expected": [{"name": "timer", "args": {}}]}, "but no 'args'"),
        ({"accept": [[call("alarm")]]}, "no such tool"),
        ({"tools": [TOOLS[0], TOOLS[0]]}, "two tools are called timer"),
        ({"tools": [tool("timer", minutes={"type": "int"})]}, "schema of the tool timer"),
        ({"input": [{"role": "tool", "content": "5"}]}, "no call before it"),
        ({"input": "Hello."}, "has the same input"),
    ],
)
def test_check_names_a_case_that_no_model_could_pass(tmp_path, change, problem):
    found = api.check(write_calls(tmp_path, [CASES[0] | change, *CASES[1:]]))
    assert [each for each in found if each.severity == "error" and problem in each.problem]


def test_one_input_may_expect_other_calls_under_other_tools(tmp_path):
    cases = [CASES[0], CASES[0] | {"id": "b", "tools": TOOLS[1:], "expected": []}]
    assert not [
        each for each in api.check(write_calls(tmp_path, cases)) if each.severity == "error"
    ]


@pytest.mark.parametrize(
    ("toml", "problem"),
    [
        ('fields = {town = "text"}', "no tool has the parameter 'town'"),
        ('extract = "(.)"', "not for"),
    ],
)
def test_a_rule_that_would_be_ignored_is_an_error(tmp_path, toml, problem):
    found = api.check(write_calls(tmp_path, toml=f'[grading]\ncalls = "any_order"\n{toml}'))
    assert problem in found[0].problem


@pytest.mark.parametrize("settings", [{"chat": False}, {"method": "likelihood"}, {"shots": 1}])
def test_a_setting_that_would_lose_the_tools_is_refused(tmp_path, settings):
    with pytest.raises(BadInput, match="Tool calls"):
        api.load_suite(write_calls(tmp_path), settings=settings)


@pytest.fixture
def run(harness, tmp_path):
    rows = [
        {"case": "one", "text": tagged(TIMER)},
        {"case": "two", "text": tagged(TIMER, call("sky.look", city="Bergen"))},
        {"case": "none", "text": "<tool_call>{"},
    ]
    return api.grade(write_calls("s"), write_lines(tmp_path / "r.jsonl", rows), "m", out="run")


def test_each_check_is_over_the_cases_that_it_applies_to(harness, run):
    checks = read_json(run.folder / "summary.json")["checks"]
    counts = {name: (check["passed"], check["total"]) for name, check in checks.items()}
    assert counts == {"shape": (2, 3), "tool": (2, 3), "arguments": (1, 2)}
    assert 'sky.look[1].city: expected "Oslo", got "Bergen"' in harness("show", "run").stdout
    shown = harness("show", "run", "two").stdout
    assert '"sky.look"' in shown.partition("Prompt")[0] and "arguments  WRONG" in shown


@pytest.mark.parametrize(
    "said",
    [
        {"tool_calls": [LOOK, TIMER]},
        {"tool_calls": [as_openai(TIMER, id="a"), as_openai(LOOK, id="b")], "text": None},
        {"tool_calls": None, "text": tagged(TIMER, LOOK)},
    ],
)
def test_a_response_has_calls_in_either_shape_or_text(harness, tmp_path, said):
    rows = [{"case": "two"} | said, {"case": "none", "tool_calls": []}]
    suite = write_calls("s", CASES[1:])
    run = api.grade(suite, write_lines(tmp_path / "r.jsonl", rows), "m", out="run")
    assert run.rate == 1 and api.verify("run")[0].ok
    assert '"Oslo"' in harness("show", "run", "two").stdout.partition("Raw output")[2]


@pytest.fixture
def spans(harness, tmp_path):
    """By BFCL's rules, [1.0, 3.0] is right and [1, 3] is not."""
    floats = {"type": "array", "items": {"type": "float"}}
    tools = [{"name": "f", "parameters": {"type": "dict", "properties": {"span": floats}}}]
    right = {"expected": [call("f", span=[1.0, 3.0])]}
    right["accept"] = [[{"name": "f", "arguments": '{"span": [[1.0, 3.0]]}'}]]
    cases = [{"id": name, "input": name} | right for name in ("floats", "whole")]
    suite = write_calls("s", cases, tools, '[grading]\ncalls = "bfcl"')
    said = {"floats": [1.0, 3.0], "whole": [1, 3]}
    rows = [{"case": case, "tool_calls": [call("f", span=span)]} for case, span in said.items()]
    return api.grade(suite, write_lines(tmp_path / "r.jsonl", rows), "m", out="run")


@pytest.mark.parametrize("file", ["records.jsonl", "suite/cases.jsonl"])
def test_a_whole_number_and_its_float_stay_apart_when_stored(spans, file):
    assert [record.grade.outcome for record in spans.records()] == ["correct", "wrong"]
    assert api.verify("run")[0].ok
    path = spans.folder / file
    path.write_text(path.read_text("utf-8").replace("[1.0, 3.0]", "[1, 3]"), encoding="utf-8")
    checksum(spans.folder)
    problems = " ".join(each.problem for each in api.verify("run")[0].findings)
    assert "the output was edited" in problems or "accepted answers" in problems


@pytest.mark.parametrize("damage", [{"expected": "timer"}, {"tools": [{}]}, {"accept": [3]}])
def test_a_damaged_snapshot_is_a_finding(run, damage):
    path = run.folder / "suite/cases.jsonl"
    write_lines(path, [row | damage for row in read_lines(path)])
    checksum(run.folder)
    assert not api.verify("run")[0].ok


def bare_check(bundle):
    command = [sys.executable, "-I", "-S", "verify.py"]
    return subprocess.run(command, cwd=bundle, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("made", ["run", "spans"])
def test_a_bundle_regrades_calls_with_no_library(harness, request, made):
    request.getfixturevalue(made)
    harness("publish", "run", "-o", "site")
    harness("verify", "site")
    assert bare_check("site").returncode == 0


def test_an_edit_to_the_tools_is_drift(harness):
    harness("freeze", write_calls("s"), "-o", "m.json")
    write_calls("s", tools=TOOLS[::-1])
    assert "case one: its prompt has changed" in harness("verify", "m.json", status=1).output


@pytest.mark.parametrize(("to", "what"), [("inspect", "run"), ("eee", "run"), ("kaggle", "s")])
def test_a_format_that_has_no_place_for_tools_is_refused(harness, run, to, what):
    assert "cannot hold tools" in harness("export", what, "--to", to, "-o", "x.py", status=2).stderr


def test_the_bundled_suite_passes_its_own_answers(harness, tmp_path):
    suite = api.load_suite("everyday-tools")
    rows = [{"case": case.id, "text": tagged(*case.expected)} for case in suite.cases]
    graded = api.grade(suite, write_lines(tmp_path / "r.jsonl", rows), "m", out="run")
    assert {r["grade"]["outcome"] for r in read_lines(graded.folder / "records.jsonl")} == {
        "correct"
    }
    assert [each for each in api.check(suite) if each.severity != "note"] == []
