"""What a caller gets for a slip, from the api itself and from a type checker."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from harness import api
from harness.base.generation import RuntimeOptions
from tests.support.commands import CASES, grade_answers, right_answers, write_suite
from tests.support.faults import FaultyBackend


@pytest.fixture(autouse=True)
def opened(harness, monkeypatch):
    """The name of each model that is opened."""
    names = []

    def open_backend(spec, options):
        names.append(str(spec))
        return FaultyBackend(model=spec.shown)

    write_suite("sums")
    monkeypatch.setattr("harness.api.models.open_backend", open_backend)
    return names


@pytest.mark.parametrize("model", ["one.gguf", Path("one.gguf")])
@pytest.mark.parametrize("verb", [lambda *given: list(api.run_each(*given)), api.check, api.freeze])
def test_one_name_is_one_model(verb, model, opened):
    verb("sums", model)
    assert opened == ["one.gguf"]


def test_one_name_is_one_suite_run_or_key():
    run = api.open_run(grade_answers("sums", right_answers(), "run"))
    assert api.load_suites("sums") == ["sums"]
    assert len(api.freeze_each("sums")) == len(api.open_runs("run")) == len(api.verify(run)) == 1
    assert api.report(run, by="pair").data() == api.report(["run"], by=["pair"]).data()
    assert api.explorer(run, "run") == api.explorer([run], ["run"])
    with pytest.raises(api.BadInput, match="at least two models"):
        api.review(run)


def test_none_is_no_model_run_or_key(opened):
    assert api.check("sums", None) == api.check("sums")
    assert not opened
    run = api.run("sums", "m", reuse=None)
    assert api.report(iter([run]), by=None).data() == api.report(run).data()


def test_a_case_may_be_named_by_its_number():
    cases = [CASES[4] | {"id": "7"}]
    run = grade_answers(write_suite("numbered", cases), right_answers(cases), "run")
    assert api.show(run, 7).csv() == api.show(run, "7").csv()


def test_one_name_is_the_one_source_of_a_sweep_and_one_text_its_levels(monkeypatch):
    asked = []
    monkeypatch.setattr("harness.sweep.running.run_sweeps", lambda job, _: asked.append(job) or [])
    api.sweep(["payment-verification"], "hf:org/repo", "F16,Q8_0")
    [job] = asked
    assert ([str(m.spec) for m in job.models], job.levels) == (["hf:org/repo"], ["F16", "Q8_0"])


def test_several_models_for_one_run_are_refused(opened):
    with pytest.raises(api.BadInput, match="call `run_each`"):
        api.run("sums", ["a.gguf", "b.gguf"])
    assert not opened


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: api.run("sums", "m", thread=1), "'thread' (did you mean 'threads'?)"),
        (lambda: api.sweep("sums", "m", hots="h"), "'hots' (did you mean 'host'?)"),
        (lambda: api.load_suite("sums", limt=1), "'limt' (did you mean 'limit'?)"),
        (lambda: api.load_suites("sums", limt=None), "'limt'"),
        (lambda: api.check("sums", setings={}), "'setings' (did you mean 'settings'?)"),
        (lambda: api.export_suite("sums", "task.py", limt=1), "'limt'"),
        (lambda: api.export("sums", "kagle", "task.py"), "'kagle' (did you mean 'kaggle'?)"),
        (lambda: api.export_run("run", "csv", "out"), "'csv' (known: inspect, eee)"),
        (lambda: api.run("sums", "m", threads="2"), "threads is a whole number"),
        (lambda: api.run("sums", "m", concurrency=0), "concurrency is a whole number"),
        (lambda: api.run("sums", "m", timeout=0), "timeout is a number of seconds"),
        (lambda: api.check(api.load_suite("sums"), limit=1), "Give `limit=` to `load_suite`"),
        (lambda: api.verify("sums", sample=1), "Add `replay=True`"),
        (lambda: api.verify("sums", replay=True, sample=0), "at least 1, not 0"),
        (lambda: api.verify([]), "Name at least one manifest, run or bundle."),
        (lambda: api.sweep_report([]), "Name at least one sweep."),
    ],
)
def test_an_option_that_cannot_apply_is_named(call, said, opened):
    with pytest.raises(api.BadInput, match=re.escape(said)):
        call()
    assert not opened


def test_each_caller_reads_its_own_spelling_and_a_run_stores_one(harness, monkeypatch):
    fault = api.InfrastructureError("Raise `timeout=`.")
    monkeypatch.setattr("harness.api.models.open_backend", lambda *_: FaultyBackend(1, fault))
    with pytest.raises(api.InfrastructureError, match=r"(?s)`timeout=`.*with `resume=True`\."):
        api.run("sums", "m", out="python")
    said = harness("run", "sums", "-m", "m", "--out", "shell", status=3).stderr
    assert "Raise --timeout." in said and "with --resume." in said
    reasons = {run.info.interruptions[0].reason for run in api.open_runs(["python", "shell"])}
    assert reasons == {"Raise --timeout."}


def test_the_runtime_options_are_all_offered():
    assert set(api.Runtime.__annotations__) == {field.name for field in fields(RuntimeOptions)}


CALLER = """
from pathlib import Path
from typing import assert_type

from harness import api

runtime: api.Runtime = {"threads": 2, "arithmetic": "portable"}
suite = api.load_suite("sums", limit=2, settings={"seed": 1, "stop": ["."]}, where={"id": "a"})
run = api.run(suite, "m", progress=lambda at: print(at.done / at.total), **runtime)
for made, error in api.run_each(["a", "b"], ["m", "n"], reuse=run):
    assert_type(made, api.Run | None)
names = ["a", "b"]
assert_type(api.sweep(names, "m", "F16,Q8_0"), list[Path])
assert_type(api.sweep(suite, ["m", "n"], margin=0.1), Path)
assert_type(api.report([run], by="family").markdown(), str)
assert_type(api.list_models()[0]["bytes"], int)
assert_type(api.verify(run)[0].findings, list[api.Finding])

api.run(suite, "m", thread=1)  # wrong
api.run(suite, "m", threads="1")  # wrong
api.run(suite, "m", arithmetic="fast")  # wrong
api.run(suite, "m", progress=lambda at: at.finished)  # wrong
api.run_each(suite, "m", concurency=2)  # wrong
api.sweep(suite, "m", stop_erly=True)  # wrong
api.load_suites("sums", limt=1)  # wrong
api.check("sums", limit="1")  # wrong
api.export_suite("sums", "task.py", setings={})  # wrong
api.compare(run, run).verdikt  # wrong
api.list_suites()[0]["nmae"]  # wrong
"""


@pytest.mark.slow
def test_a_type_checker_finds_each_slip_and_nothing_else(pytestconfig):
    Path("caller.py").write_text(CALLER)
    cache = pytestconfig.rootpath / ".mypy_cache/caller"
    command = "-m", "mypy", "--strict", "--follow-imports=silent", f"--cache-dir={cache}"
    checked = subprocess.run(
        [sys.executable, *command, "caller.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"MYPYPATH": str(pytestconfig.rootpath)},
    )
    found = {int(line) for line in re.findall(r"caller\.py:(\d+): error", checked.stdout)}
    wrong = {n for n, line in enumerate(CALLER.split("\n"), 1) if line.endswith("# wrong")}
    assert found == wrong, checked.stdout
    assert Path(api.__file__).parent.with_name("py.typed").exists()
