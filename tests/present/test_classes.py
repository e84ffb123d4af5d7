import csv
import io
import random

import pytest
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

from harness import api
from tests.support.commands import read_json
from tests.support.scores import label_run, printed, printed_json

LEVELS = ["low", "medium", "high", "urgent"]
EXPECTED = ["low"] * 5 + ["medium"] * 5 + ["high"] * 2
ANSWERS = ["low"] * 4 + ["medium"] * 4 + ["low", None, "medium", "medium"]
INTENTS = [f"card_payment_problem_of_kind_{n}" for n in range(77)]


@pytest.fixture
def run(harness):
    return label_run("run", EXPECTED, ANSWERS, LEVELS)


@pytest.fixture
def intents(harness):
    rng, expected = random.Random(0), INTENTS * 5
    answers = [rng.choices([e, rng.choice(INTENTS), None], [14, 5, 1])[0] for e in expected]
    return label_run("intents", expected, answers, INTENTS), expected, answers


def test_the_stored_figures_of_77_labels_are_scikit_learns(intents, harness):
    run, expected, answers = intents
    found = read_json(run / "summary.json")["classes"]["kind"]
    said, options = [a or "none" for a in answers], {"labels": INTENTS, "zero_division": 0}
    theirs = precision_recall_fscore_support(expected, said, **options)
    for key, column in zip(("precision", "recall", "f1", "expected"), theirs, strict=True):
        ours = [found["labels"][label][key] or 0 for label in INTENTS]
        assert ours == pytest.approx(column, abs=1e-6)
    macro = f1_score(expected, said, average="macro", **options)
    assert found["macro_f1"]["value"] == pytest.approx(macro, abs=1e-6)
    matrix = [
        [*(found["confusion"].get(e, {}).get(a, 0) for a in INTENTS), found["unanswered"].get(e, 0)]
        for e in INTENTS
    ]
    assert matrix == confusion_matrix(expected, said, labels=[*INTENTS, "none"])[:-1].tolist()
    harness("verify", run)


def test_a_few_labels_get_a_matrix_in_the_schemas_order(run):
    text = printed("report", run, "--details")
    assert "Expected low medium high (no label)" in text
    assert "low 4 1 0 0 medium 1 3 0 1 high 0 2 0 0" in text
    assert "low 5 5 80.0% 80.0% 80.0% medium 5 6 50.0% 60.0% 54.5% high 2 0 - 0% 0%" in text
    assert "kind 3 44.8%" in text
    assert "Of these 3 labels, 1 is expected in fewer than 5 cases." in text
    assert "urgent" not in text


def test_many_labels_get_their_worst_ones_and_all_on_request(intents, harness):
    lines = harness("report", "intents", "--details").stdout.splitlines()
    assert len(lines) < 80
    assert max(map(len, lines)) <= 80
    assert "kind: the 10 worst of 77 labels" in lines
    whole = harness("report", "intents", "--labels").stdout
    assert all(f"{label} " in whole for label in INTENTS)
    text = harness("report", "intents", "--labels", "--format", "csv").stdout
    assert sorted(row["label"] for row in csv.DictReader(io.StringIO(text))) == sorted(INTENTS)


def test_runs_side_by_side_show_their_macro_f1(run, harness):
    label_run("best", EXPECTED, EXPECTED, LEVELS)
    for command in (("report", "--details"), ("compare",)):
        text = printed(*command, "best", run)
        assert "kind 100% 44.8% 95% interval, from" in text
    [row] = csv.DictReader(io.StringIO(harness("report", run, "--format", "csv").stdout))
    assert float(row["kind.macro_f1.low"]) < float(row["kind.macro_f1"]) == 0.448485


def test_an_incomplete_run_has_no_confusion_matrix(run, harness):
    lines = (run.parent / "run.responses.jsonl").read_text().splitlines()
    (run.parent / "part.jsonl").write_text("\n".join(lines[:-1]))
    harness(
        "grade", "run.suite", "--responses", "part.jsonl", "--name", "m", "--out", "p", status=3
    )
    assert "classes" not in printed_json("report", "p", status=3)


def test_a_run_of_the_first_release_gets_a_matrix_and_keeps_its_json(request):
    samples = request.config.rootpath / "tests/samples/release-1"
    run = api.open_run(samples / "bundle/runs/payment-verification/bundled")
    assert "verification_complete" in run.totals.classes
    assert run.summary == read_json(run.folder / "summary.json")
