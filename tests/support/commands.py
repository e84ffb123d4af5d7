"""Run the `harness` command in process, and make small suites and runs for it."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.api.suites import frozen
from harness.cli import main
from harness.runner.responses import record_unavailable

SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "integer"}, "even": {"type": "boolean"}},
    "required": ["total", "even"],
    "additionalProperties": False,
}
CASES = [
    {"id": "a1", "pair": "a", "input": "2 + 2", "expected": {"total": 4, "even": True}},
    {"id": "a2", "pair": "a", "input": "2 + 3", "expected": {"total": 5, "even": False}},
    {"id": "b1", "pair": "b", "input": "7 - 6", "expected": {"total": 1, "even": False}},
    {"id": "b2", "pair": "b", "input": "7 - 5", "expected": {"total": 2, "even": True}},
    {"id": "c", "input": "0 + 0", "expected": {"total": 0, "even": True}},
]
# Lets a suite run under a cap that its answers do not fit, which keeps a test of a runtime quick.
CUT_SHORT = "[grading]\nas_written = true"


def invoke(*arguments, status=0):
    """The command's result (.stdout, .stderr, .output). A traceback fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    if status is not None:
        assert result.exit_code == status, result.output
    return result


@pytest.fixture
def harness(tmp_path, monkeypatch):
    """`harness("run", suite, status=0)`, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return invoke


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return Path(path)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def read_json(path):
    return json.loads(Path(path).read_bytes())


def write_suite(folder, cases=CASES, schema=SCHEMA, toml="", **files):
    """A suite called `sums`. `rules="..."` writes rules.py, and `prompt="..."` prompt.j2.

    One whose `toml` has a cap below 100 is CUT_SHORT.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if re.search(r"max_tokens = \d\d?\b", toml) and "as_written" not in toml:
        head, _, rest = toml.partition("[grading]\n")
        toml = f"{head}\n{CUT_SHORT}\n{rest}"
    texts = {
        "suite.toml": f'name = "sums"\n{toml}\n',
        "instructions.md": files.get("instructions", "Work out the sum, and say if it is even.\n"),
        "schema.json": schema and json.dumps(schema),
        "rules.py": files.get("rules"),
        "prompt.j2": files.get("prompt"),
    }
    for name, text in texts.items():
        if text is not None:
            (folder / name).write_text(text, encoding="utf-8")
    if cases is not None:
        write_lines(folder / "cases.jsonl", cases)
    return folder


def grade_answers(suite, answers, out, *options, name="model", status=0):
    """`harness grade` on {case id: raw text, or JSON data}. Returns the run's folder."""
    rows = [
        {"case": case, "text": answer if isinstance(answer, str) else json.dumps(answer)}
        for case, answer in answers.items()
    ]
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    responses = write_lines(f"{out}.responses.jsonl", rows)
    arguments = ("--responses", responses, "--name", name, "--out", out, *options)
    invoke("grade", suite, *arguments, status=status)
    return Path(out)


def right_answers(cases=CASES):
    return {case["id"]: case["expected"] for case in cases}


def never_started(suite, model, out):
    """The run of a model that did not load beside one that did."""
    return record_unavailable(*frozen(suite), model, Path(out), "There is no such model.")


# Python's arguments for a `harness` that can be stopped midway. Its records arrive a quarter at a
# time, as they do when a run is long.
IN_QUARTERS = (
    "-c",
    "import runpy; from harness.backends.llama.schedule import stake; stake.SPARE_SECONDS = 0; "
    "runpy.run_module('harness', run_name='__main__')",
)
