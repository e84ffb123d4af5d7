"""A kind that the rest of the package has never heard of is run, counted, compared and shown."""

import pytest

from harness import api, kinds
from harness.core.answers import TextGrader
from harness.kinds.written import Written
from harness.run.counting import tally_by
from tests.support.commands import grade_answers, write_suite
from tests.support.scores import printed

CASES = [
    {"id": "rain", "input": "Will it rain in Faro?", "expected": "weather Faro today"},
    {"id": "time", "input": "What time is it?", "expected": "clock"},
    {"id": "trip", "input": "Take me to Braga.", "expected": "route Porto Braga train"},
]
RIGHT = {case["id"]: case["expected"] for case in CASES}
FLAWED = RIGHT | {"trip": "route Porto Braga bus"}


class CallGrader(TextGrader):
    """A call is a tool's name and then its arguments, of which some tools have none."""

    CHECKS = ("tool", "arguments")
    RATIOS = (("each_argument", "given", "wanted"),)

    def grade(self, case, replies):
        (tool, *wanted), (called, *given) = case.expected.split(), replies[-1].text.split()
        checks = {"tool": called == tool} | ({"arguments": given == wanted} if wanted else {})
        return self.new_grade(
            outcome="correct" if all(checks.values()) else "wrong",
            checks=checks,
            labels=[],
            measures={"given": len(set(given) & set(wanted)), "wanted": len(wanted)},
        )


class Calls(Written):
    grader = CallGrader


@pytest.fixture
def runs(harness, monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", [Calls(), *kinds.KINDS])
    suite = write_suite("calls", CASES, None)
    grade_answers(suite, RIGHT, "right", name="right")
    grade_answers(suite, FLAWED, "flawed", name="flawed")
    return api.open_run("right"), api.open_run("flawed")


def test_a_check_counts_only_the_cases_that_it_applies_to(runs):
    checks = runs[1].summary["checks"]
    assert checks["tool"] == {"passed": 3, "total": 3}
    assert checks["arguments"] == {"passed": 1, "total": 2}


def test_a_ratio_of_sums_is_not_the_mean_of_each_cases_ratio(runs):
    assert runs[1].summary["checks"]["each_argument"] == {"passed": 4, "total": 5}


def test_a_group_to_which_a_check_or_a_ratio_does_not_apply_shows_neither(runs):
    assert list(tally_by(runs[1].suite, runs[1].graded, "id")["time"].checks) == ["tool"]


def test_its_runs_verify_compare_and_report(runs):
    assert api.verify("flawed")[0].ok
    assert api.compare(*runs).flips.right_to_wrong == ["trip"]
    assert "arguments 1/2 50.0% each_argument 4/5 80.0%" in printed("report", "flawed", "--details")
