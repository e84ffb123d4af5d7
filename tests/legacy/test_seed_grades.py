"""The newest grading version leaves the bundled suites and the standard benchmarks as they were."""

from dataclasses import replace
from pathlib import Path

import pytest

from harness import api
from harness.base.generation import Generation
from harness.run.upgrades import Regrading
from harness.suite.load import load_suite
from harness.suite.manifest import freeze
from tests.support.commands import write_lines

ROOT = Path(__file__).parents[2]
SEEDS = ["payment-verification", "ticket-conservation", "field-normalization"]
TWICE = [" Oslo", "SÃ£o Paulo", "#N/A", " Oslo"]
LABELLED = {"text": TWICE, "label": list("ABCD")}
# With every flaw that a suite of one's own would have mended or refused.
ROWS = {
    "gsm8k": {"question": "Two and 16?", "answer": "2 + 16 = 18\n#### 18"},
    "mmlu": {"question": "Which?", "subject": "maps", "choices": TWICE, "answer": 3},
    "arc-easy": {"id": "a", "question": "Which?", "choices": LABELLED, "answerKey": "D"},
    "arc-challenge": {"id": "a", "question": "Which?", "choices": LABELLED, "answerKey": "D"},
    "openbookqa": {"id": "a", "question_stem": "Which?", "choices": LABELLED, "answerKey": "D"},
    "piqa": {"goal": "Go", "sol1": " walk", "sol2": " walk", "label": 1},
    "winogrande": {"sentence": "It is _'s.", "option1": "Al", "option2": "Bo", "answer": "1"},
    "hellaswag": {
        "activity_label": "A",
        "ctx_a": "B",
        "ctx_b": "c",
        "endings": TWICE,
        "label": "3",
    },
}


@pytest.mark.parametrize("name", SEEDS)
def test_the_stored_runs_of_the_seed_suites_get_the_same_grades(name):
    runs = [api.Run(path.parent) for path in (ROOT / "results" / name).glob("*/records.jsonl")]
    graded = [(Regrading(run, 4), record) for run in runs for record in run.records()]
    assert graded and not [record.name for newer, record in graded if newer.changes(record)]


@pytest.mark.parametrize("name", [*SEEDS, *ROWS])
def test_a_bundled_suite_asks_and_expects_the_same(tmp_path, name):
    shape = {"params": {"sizes": [10]}} if name == "ticket-conservation" else {}
    if name in ROWS:
        shape = {"cases": write_lines(tmp_path / "r.jsonl", [ROWS[name]]), "settings": {"shots": 0}}
    now = api.load_suite(name, **shape)
    manifest = freeze(now).but(grading_version=3)
    then = load_suite(now.folder, now.selection, frozen=manifest)
    assert freeze(then).digest == manifest.content_digest()
    assert not [found for found in api.check(now) if found.severity == "error"]


def test_gsm8k_reads_answers_as_it_did(tmp_path):
    rows = write_lines(tmp_path / "rows.jsonl", [ROWS["gsm8k"]])
    now = api.load_suite("gsm8k", cases=rows, settings={"shots": 0})
    [case], texts = now.cases, ["#### 18", "#### 180", "So $18.", "#### 18.0", ""]
    said = [[Generation(text=text, finish=end)] for text in texts for end in ("stop", "length")]
    old, new = (suite.grader for suite in (replace(now, frozen_version=3), now))
    assert [old.grade(case, each) for each in said] == [new.grade(case, each) for each in said]
    assert {new.grade(case, each).outcome for each in said} >= {"correct", "wrong"}
