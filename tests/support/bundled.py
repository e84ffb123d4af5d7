"""Load a suite with params, and grade made-up answers to it through the command line."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.base.generation import Generation
from harness.suite.bundled import find_suite
from harness.suite.config import Selection
from harness.suite.load import load_suite
from tests.support.commands import grade_answers, invoke, read_lines


@dataclass
class Graded:
    folder: Path
    summary: dict  # as `harness report --json` prints it
    grades: dict  # by case id

    def rate(self, name):
        """(passed, total) of `score`, `pairs`, `controls` or a check."""
        entry = (self.summary | self.summary["checks"])[name]
        return entry["passed"], entry["total"]

    def by(self, key):
        """The figures of each group, as `harness report --by KEY --json` prints them."""
        report = json.loads(invoke("report", self.folder, "--by", key, "--json").stdout)
        return {group["group"]: group for group in report["by"][key]}

    @property
    def labels(self):
        return {label: count for label, count in self.summary["labels"].items() if count}


def load(name, **params):
    return load_suite(find_suite(name), Selection(params=params))


def as_options(params):
    return [word for key, value in params.items() for word in ("--param", f"{key}={value}")]


def read_graded(folder):
    summary = json.loads(invoke("report", folder, "--json").stdout)
    records = read_lines(Path(folder) / "records.jsonl")
    return Graded(Path(folder), summary, {record["case"]: record["grade"] for record in records})


def graded(name, answer, out, **params):
    """The run of a model that replies `answer(case)`: raw text, or JSON data."""
    answers = {case.id: answer(case) for case in load(name, **params).cases}
    return read_graded(grade_answers(name, answers, out, *as_options(params)))


def grade_one(suite, case, answer):
    return suite.grader.grade(case, [Generation(text=json.dumps(answer), finish="stop")])


def interpret(suite, case):
    """What the suite's interpreter makes of a case, given as a dict."""
    return suite.rules.call("expected", "a test case", case)


def pairs(suite):
    halves = {}
    for case in suite.cases:
        if case.pair:
            halves.setdefault(case.pair, []).append(case)
    return halves
