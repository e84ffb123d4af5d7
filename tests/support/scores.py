"""Runs with a chosen pattern of right and wrong answers, on suites of any shape."""

import json
from pathlib import Path

from harness import api
from harness.api.suites import frozen
from harness.base.generation import Generation, Scored
from harness.runner.attempt import Attempt, run_attempt
from tests.support.commands import grade_answers, invoke, write_lines, write_suite
from tests.support.faults import FaultyBackend

RIGHT, WRONG, OTHER_WRONG = "1", "0", "2"


def sums(count, *, paired=False, prefix="c", start=0):
    """Independent cases, or pairs of neighbours."""
    return [
        {"id": f"{prefix}{n}", "input": f"{n} + 0", "expected": {"total": n, "even": n % 2 == 0}}
        | ({"pair": f"p{n // 2}"} if paired else {})
        for n in range(start, start + count)
    ]


def scored_run(out, *patterns, cases=None, name=None, status=0, **files):
    """A run from a pattern for each repeat, with a character for each case: "1101"."""
    cases = cases or sums(len(patterns[0]))
    suite = write_suite(f"{out}.suite", cases, **files)
    errors = {RIGHT: 0, WRONG: 1000, OTHER_WRONG: 2000}
    rows = [
        {
            "case": case["id"],
            "repeat": repeat,
            "text": json.dumps(
                case["expected"] | {"total": case["expected"]["total"] + errors[mark]}
            ),
        }
        for repeat, pattern in enumerate(patterns)
        for case, mark in zip(cases, pattern, strict=False)
    ]
    responses = write_lines(f"{out}.jsonl", rows)
    options = ("--name", name or out, "--out", out, "--set", f"repeats={len(patterns)}")
    invoke("grade", suite, "--responses", responses, *options, status=status)
    return out


def printed_json(*arguments, status=0):
    return json.loads(invoke(*arguments, "--json", status=status).stdout)


def printed(*arguments, status=0):
    """Standard output on one line, since prose is wrapped and tables are padded."""
    return " ".join(invoke(*arguments, status=status).stdout.split())


def label_run(out, expected, answers, labels=None, *options, suite=None, ids=None):
    """A run of a classifier. A case's input is its place, and None is an answer in prose."""
    ids = ids or [f"c{n}" for n in range(len(expected))]
    if suite is None:
        cases = [
            {"id": case, "input": f"text {n}", "expected": {"kind": label}}
            for n, (case, label) in enumerate(zip(ids, expected, strict=True))
        ]
        kind = {"enum": list(labels or sorted({*expected, *answers} - {None}))}
        schema = {"type": "object", "properties": {"kind": kind}, "required": ["kind"]}
        suite = write_suite(f"{out}.suite", cases, schema)
    texts = [{"kind": label} if label is not None else "Hard to say." for label in answers]
    return grade_answers(suite, dict(zip(ids, texts, strict=True)), out, *options, name=str(out))


class Scorer(FaultyBackend):
    """Stands in for an engine, with the (log-probability, tokens) that `score(request)` lists."""

    def __init__(self, name, score):
        super().__init__(model=name, weights=name)
        self.score = score

    def generate(self, requests):
        for position, request in enumerate(requests):
            choices = [Scored(logprob=float(p), tokens=n) for p, n in self.score(request)]
            yield position, Generation(text="", finish="stop", choices=choices)


def run_scorer(suite, out, score, **shape):
    loaded, manifest = frozen(api.load_suite(suite, **shape))
    Path(out).mkdir(parents=True)
    return run_attempt(Attempt(loaded, manifest, Path(out)), Scorer(Path(out).name, score))
