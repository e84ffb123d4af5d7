import asyncio
import sys
from functools import partial
from pathlib import Path

import pytest

from harness import api
from harness.backends import open_backend
from harness.base.generation import Message, ParsedCall, RuntimeOptions
from harness.weights import ModelSpec
from tests.support.asking import answers, ask
from tests.support.commands import read_json, write_suite

CASES = [{"id": f"c{n}", "input": f"{n} + 2", "expected": {"total": n + 2}} for n in (1, 2)]
SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


@pytest.fixture
def suite(harness):
    return write_suite("suite", CASES, SCHEMA)


def add(text, more=0):
    return {"total": sum(map(int, text.split("+"))) + more}


async def add_later(messages, schema, seed):
    await asyncio.sleep(0)
    assert [m["role"] for m in messages] == ["system", "user"] and seed and schema["required"]
    return f'{{"total": {add(messages[-1]["content"])["total"]}}}'


@pytest.mark.parametrize("function", [add, add_later])
def test_a_function_is_scored_and_its_run_confirms_nothing(suite, function, evaluate):
    run = evaluate(suite, function, min_score=1.0, concurrency=2)
    identity = run.info.identity
    assert identity.model == f"python:{__name__}:{function.__name__}" and not identity.weights
    assert {"weights", "prompt", "seed"} <= set(run.info.preflight.unconfirmed)
    assert all(result.ok for result in api.verify(run.folder))


def test_code_runs_when_the_user_names_it_and_never_when_a_run_does(suite, harness, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_app.py").write_text("def three(text):\n    return {'total': 3}\n")
    harness("run", suite, "-m", "python:my_app:three", "--out", "run")
    assert read_json("run/summary.json")["score"]["passed"] == 1
    del sys.modules["my_app"]
    for command in (("verify", "run", "--replay"), ("run", suite, "--reuse", "run")):
        assert "is code" in harness(*command, status=2).stderr
    assert "my_app" not in sys.modules
    assert "python:app:answer" in harness("run", suite, "-m", "python:absent:f", status=2).stderr


@pytest.mark.parametrize("fault", [lambda text: {}["s3cret"], lambda text: None, lambda text: sys])
def test_a_functions_failure_is_no_wrong_answer_and_its_words_are_not_stored(suite, fault):
    with pytest.raises(api.InfrastructureError):
        api.run(suite, fault, out="run")
    assert read_json("run/summary.json")["score"] is None
    assert "s3cret" not in Path("run/run.json").read_text()


def test_a_function_with_other_values_bound_to_it_is_another_model(suite):
    one, other = (api.run(suite, partial(add, more=n), out=f"run-{n}") for n in (0, 1))
    assert one.info.identity != other.info.identity


APP = """
import importlib, pathlib, my_helper

def answer(text):
    more = importlib.reload(my_helper).MORE + len(pathlib.Path("prompt.txt").read_text())
    if text == "2 + 2" and not more:
        raise ConnectionError
    return {"total": 3 + more}
"""


@pytest.mark.parametrize(("file", "edit"), [("my_helper.py", "MORE = 1"), ("prompt.txt", "!")])
def test_answers_from_before_and_after_an_edit_are_never_in_one_run(
    suite, harness, monkeypatch, file, edit
):
    monkeypatch.syspath_prepend(Path.cwd())
    for name in ("my_app", "my_helper"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    for name, text in {"my_app.py": APP, "my_helper.py": "MORE = 0\n", "prompt.txt": ""}.items():
        Path(name).write_text(text)
    run = "run", suite, "-m", "python:my_app:answer", "--out"
    assert "--resume" not in harness(*run, "first", status=3).stderr
    Path(file).write_text(edit)
    assert "Start a new run" in harness(*run, "first", "--resume", status=2).stderr
    assert "Nothing is reused" in harness(*run, "second", "--reuse", "first").stderr
    assert {record.generation.text for record in api.Run("second").records()} == {'{"total": 4}'}
    harness("grade", suite, "--responses", "second", "--out", "again")
    harness("verify", "again", "second")
    for name in ("my_app", "my_helper"):
        del sys.modules[name]


@pytest.mark.parametrize(
    "returned",
    [
        [{"name": "look", "arguments": {"n": 1.0}}],
        {
            "content": None,
            "tool_calls": [{"function": {"name": "look", "arguments": '{"n": 1.0}'}}],
        },
    ],
)
def test_a_function_may_call_tools_and_one_of_a_text_gets_no_conversation(returned):
    backend = open_backend(ModelSpec.of(lambda text, tools: tools and returned), RuntimeOptions())
    request = ask("Hi", tools=[{"name": "look"}])
    assert answers(backend, request)[0].tool_calls == [
        ParsedCall(name="look", arguments='{"n": 1.0}')
    ]
    with pytest.raises(api.BadInput, match="`messages`"):
        backend.measure(
            request.but(messages=[*request.messages, Message(role="user", content="b")])
        )
