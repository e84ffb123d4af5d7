"""A bundle's verify.py on each kind of run: it passes an honest one, and finds a forged one."""

import ast
import pkgutil
import re
import shutil
import sys
from collections import defaultdict

import pytest

from harness import api, core
from harness.base.joining import joined
from harness.exchange import kaggle_task
from harness.publish import checker
from harness.publish.script import verify_script
from harness.run.record import Record
from tests.exchange.material import (
    MIXED,
    graded,
    lettered_run,
    mixed_run,
    right_run,
    ruled_run,
    shaped_suites,
)
from tests.publish.material import edit, rewrite_checksums, run_script
from tests.support.commands import CASES, read_json, read_lines, write_lines, write_suite
from tests.support.grading import LIKELIHOOD, PERPLEXITY, QUESTIONS, TEXTS, scored_run
from tests.support.servers import chat_reply, scripted_server
from tests.support.weights import SMALL_MODEL

NORMALIZED = LIKELIHOOD + '[grading]\nscore = ["acc_norm"]\n'
BLANKS = [question | {"input": f"{question['input']} _ then."} for question in QUESTIONS]


def with_shots(folder):
    (folder / "suite").mkdir(parents=True)
    write_lines(folder / "suite" / "shots.jsonl", QUESTIONS[:1])
    return scored_run(folder, QUESTIONS[1:], LIKELIHOOD + "shots = 1\nallow_duplicates = true")


def sealed_sample(folder):
    api.freeze(write_suite(folder / "suite"), out=folder / "m.json", seal=True)
    suite = api.load_suite(folder / "suite", sample=4)
    return graded(suite, [{"case": c, "text": MIXED[c]} for c in suite.cases.ids], folder / "run")


def reused(folder):
    earlier = mixed_run(folder)
    mended = [CASES[0] | {"expected": {"total": 6, "even": True}}, *CASES[1:]]
    return api.grade(write_suite(folder / "sums", mended), earlier, out=folder / "run")


def blank_cells(folder):
    schema = {"$schema": "http://json-schema.org/draft-04/schema#"}
    schema["properties"] = {"n": {"type": "integer"}, "note": {"type": "string"}}
    suite = write_suite(folder / "suite", None, schema)
    (suite / "cases.csv").write_text("id,input,expected.n,expected.note\na,one,1,\nb,two,2,\n")
    rows = [{"case": "a", "text": '{"n": 1}'}, {"case": "b", "text": '{"n": 2.0}'}]
    return graded(suite, rows, folder / "run")


def worked_sums(folder):
    """The bundled suite whose code reads every reply, also one that was cut off."""
    rows = [{"question": f"{n} + 1?", "answer": f"Add one.\n#### {n + 1}"} for n in range(2)]
    cases = write_lines(folder / "rows.jsonl", rows)
    suite = api.load_suite("gsm8k", cases=cases, settings={"shots": 0})
    rows = [{"case": "1", "text": "#### 1 and", "finish": "length"}, {"case": "2", "text": "2"}]
    return graded(suite, rows, folder / "run")


KINDS = {
    "likelihood": lambda folder: scored_run(folder, QUESTIONS, NORMALIZED),
    "blank": lambda folder: scored_run(folder, BLANKS, NORMALIZED + '[prompt]\nblank = "_"'),
    "shots": with_shots,
    "perplexity": lambda folder: scored_run(folder, TEXTS, PERPLEXITY),
    "lettered": lettered_run,
    "rules": ruled_run,
    "cells": blank_cells,
    "steps": lambda folder: right_run(shaped_suites()["steps"], folder / "run"),
    "unfinished": worked_sums,
    "sealed": sealed_sample,
    "reused": reused,
}


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in KINDS}
    return {kind: api.publish([KINDS[kind](at)], at / "site") for kind, at in folders.items()}


def run_in(bundle):
    return max(bundle.rglob("run.json"), key=lambda path: "reuse" in path.read_text()).parent


def findings(bundle):
    rewrite_checksums(bundle)
    done = run_script(bundle)
    assert (done.returncode, done.stderr) == (1, "")
    return done.stdout


@pytest.mark.parametrize("kind", KINDS)
def test_an_honest_run_passes(bundles, kind):
    done = run_script(bundles[kind])
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.parametrize(
    ("kind", "name", "old", "new", "named"),
    [
        ("likelihood", "records.jsonl", '"acc": false', '"acc": true', "case pet: its grade"),
        ("likelihood", "records.jsonl", '"wrong"', '"correct"', "case two: its grade"),
        ("likelihood", "records.jsonl", "-5.5", "-5.4", "the digest of its output"),
        ("likelihood", "records.jsonl", '" dog"', '" fog"', "case pet: its prompt"),
        ("likelihood", "suite/cases.jsonl", '"dog"', '"a dog"', "case pet"),
        ("likelihood", "suite/suite.toml", "acc_norm", "acc", "the suite's grading"),
        ("likelihood", "summary.json", '"passed": 1', '"passed": 3', "the checks passed"),
        ("blank", "records.jsonl", '" then."', '" now."', "its prompt"),
        ("shots", "suite/shots.jsonl", "purrs", "barks", "the suite's shots"),
        ("perplexity", "records.jsonl", '"bytes": 18', '"bytes": 81', "case a: its grade"),
        ("perplexity", "summary.json", '"bytes": 26', '"bytes": 62', "the sum of bytes"),
        ("perplexity", "summary.json", '"value": 0.66', '"value": 0.65', "bits_per_byte"),
        ("rules", "records.jsonl", '"site.floor": false', '"site.floor": true', "its checks"),
        ("rules", "suite/cases.jsonl", "Lodz", "Leeds", "case right"),
        ("cells", "records.jsonl", '"malformed"', '"correct"', "whether it is correct"),
        ("sealed", "suite/cases.jsonl", '"even": true', '"even": false', "'s answer"),
        ("sealed", "manifest.json", '"sample": 4', '"sample": 5', "the manifest's digest"),
        ("reused", "run.json", '"dropped": 0', '"dropped": 1', "the run's id"),
    ],
)
def test_an_edit_is_found_by_both_verifiers(bundles, tmp_path, kind, name, old, new, named):
    bundle = shutil.copytree(bundles[kind], tmp_path / "site")
    edit(run_in(bundle) / name, old, new)
    assert named in findings(bundle)
    assert api.verify(run_in(bundle))[0].findings


@pytest.mark.parametrize(
    ("kind", "change", "named"),
    [
        (
            "likelihood",
            {"choices": [{"logprob": -n, "tokens": 1} for n in (9.0, 1.0)]},
            "its grade",
        ),
        ("perplexity", {"choices": [{"logprob": -1.0, "tokens": 5}]}, "its grade"),
        ("reused", {"thinking": "Hm."}, "the output that it reuses"),
    ],
)
def test_other_output_under_a_fresh_digest_is_found(bundles, tmp_path, kind, change, named):
    bundle = shutil.copytree(bundles[kind], tmp_path / "site")
    first, *others = read_lines(path := run_in(bundle) / "records.jsonl")
    first["generation"] |= change
    first["digest"] = Record.parse(first, "the test").content_digest()
    write_lines(path, [first, *others])
    assert named in findings(bundle)


def test_a_real_models_scores_pass(gguf, tmp_path):
    gguf("Q8_0")
    suites = [(QUESTIONS, NORMALIZED), (TEXTS, PERPLEXITY)]
    runs = [
        api.run(
            write_suite(tmp_path / f"suite-{n}", cases, None, toml),
            f"{SMALL_MODEL}:Q8_0",
            out=tmp_path / f"run-{n}",
            threads=1,
        )
        for n, (cases, toml) in enumerate(suites)
    ]
    assert "scores of 2 run(s)" in run_script(api.publish(runs, tmp_path / "site")).stdout


def test_a_run_that_a_sweep_stopped_is_regraded_and_has_no_score(tmp_path):
    def reply(call):
        if not call.path.endswith("/chat/completions"):
            return 404, {}
        return chat_reply("yes" if call.body["model"] == "full" else "no")

    cases = [{"id": str(n), "input": str(n), "expected": "yes"} for n in range(70)]
    suite, levels = write_suite(tmp_path / "suite", cases, None), ["openai:full", "openai:small"]
    with scripted_server(reply) as url:
        sweep = api.sweep(suite, levels, host=url, stop_early=True, out=tmp_path / "sweep")
    bundle = api.publish([sweep], tmp_path / "site")
    [stopped] = [
        path for path in bundle.rglob("run.json") if read_json(path)["status"] == "stopped"
    ]
    assert run_script(bundle).returncode == 0
    edit(stopped.with_name("records.jsonl"), '"wrong"', '"correct"')
    assert "whether it is correct" in findings(bundle)


def test_every_bundle_has_the_same_script(bundles):
    assert len({(bundle / "verify.py").read_bytes() for bundle in bundles.values()}) == 1


def test_the_script_holds_all_of_core_and_imports_only_the_standard_library():
    script = verify_script()
    for module in pkgutil.iter_modules(core.__path__):
        assert f"# ---- harness/core/{module.name}.py ----" in script
    imported = re.findall(r"^ *(?:from (\w+)\S* )?import (\w+)", script, re.MULTILINE)
    assert {package or name for package, name in imported} <= sys.stdlib_module_names


@pytest.mark.parametrize("module", [checker, kaggle_task])
def test_joined_modules_do_not_take_each_others_names(module):
    meanings = defaultdict(set)
    for node in ast.parse(joined(module.__name__)).body:
        match node:
            case ast.Import(names) | ast.ImportFrom(_, names):
                for alias in names:
                    meanings[alias.name].add(getattr(node, "module", None))
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                meanings[name].add(node.lineno)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                meanings[name].add(node.lineno)
    assert [name for name in meanings if len(meanings[name]) > 1] == []
