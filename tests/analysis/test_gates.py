import pytest

from tests.support.commands import grade_answers, right_answers, write_suite
from tests.support.scores import label_run

RULES = """
CHECKS = ["a=b"]

def assess(case, answer):
    miss = abs(answer["total"] - case["expected"]["total"])
    return {"checks": {"a=b": miss < 5}, "measures": {"closeness": 10 - miss}}
"""


@pytest.fixture
def run(harness):
    answers = right_answers() | {"a1": {"total": 7, "even": True}, "c": "Sorry, I cannot."}
    return grade_answers(write_suite("suite", rules=RULES), answers, "run")


@pytest.mark.parametrize(
    ("name", "reached", "missed", "shown"),
    [
        ("score", 0.6, 0.61, "3/5 (60.0%)"),
        ("even", 0.8, 0.81, "4/5 (80.0%)"),
        ("checks.total", 0.6, 0.61, "3/5 (60.0%)"),
        ("a=b", 0.8, 1, "4/5 (80.0%)"),
        ("pairs", 0.5, 0.6, "1/2 (50.0%)"),
        ("closeness", 9.25, 9.3, "a mean of 9.25"),
    ],
)
def test_a_gate_can_name_any_check_or_measure(run, harness, name, reached, missed, shown):
    harness("report", run, "--min-score", f"{name}={reached}")
    failed = harness("report", run, "--min-score", f"{name}={missed}", status=1)
    assert f"scored {shown} in {name}, which is below --min-score {name}={missed}." in failed.stderr


def test_every_gate_that_fails_is_named(run, harness):
    gates = [part for gate in ("0.5", "even=0.9", "total=1") for part in ("--min-score", gate)]
    options = ("--responses", "run.responses.jsonl", "--name", "m", "--out", "again")
    assert harness("grade", "suite", *options, *gates, status=1).stderr.count("Failed:") == 2


def test_macro_f1_fails_a_classifier_whose_accuracy_passes(harness):
    run = label_run("run", ["fine"] * 18 + ["fraud"] * 2, ["fine"] * 20)
    harness("report", run, "--min-score", 0.9, "--min-score", "recall.fine=1")
    for gate in ("macro_f1", "kind.macro_f1", "recall.fraud", "kind.precision.fraud"):
        harness("report", run, "--min-score", f"{gate}=0.5", status=1)
    harness("report", run, "--min-score", "macro_f1=0.47")


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ("evn=0.5", "did you mean 'even'?"),
        ("even=80", "even is a rate from 0 to 1"),
        ("even=", "not a valid float"),
        ("even", "not a valid float"),
        ("80", "not in the range"),
        ("nan", "not a finite number"),
        ("closeness=inf", "not a finite number"),
    ],
)
def test_a_gate_that_means_nothing_is_bad_input(run, harness, gate, message):
    assert message in harness("report", run, "--min-score", gate, status=2).stderr


def test_a_run_with_no_parsed_answer_fails_a_gate_on_a_measure(run, harness):
    silent = grade_answers("suite", dict.fromkeys(right_answers(), ""), "silent", name="silent")
    for runs in ([silent], [run, silent]):
        failed = harness("report", *runs, "--min-score", "closeness=1", status=1)
        assert "silent has no closeness" in failed.stderr
