import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.api import load_suite
from harness.base.cases import Case
from harness.core.fields import canonical, differences
from harness.core.places import Criteria
from harness.run import counting
from harness.run.folder import Run
from harness.run.rows import graded_rows
from harness.suite.relations import relate
from tests.support.commands import grade_answers, read_json, right_answers, write_suite
from tests.support.scores import printed_json, scored_run, sums

RULES = """
CHECKS = ["small"]
LABELS = ["too_high", "too_low"]

def assess(case, answer):
    error = answer["total"] - case["expected"]["total"]
    return {
        "checks": {"small": abs(error) < 2},
        "labels": ["too_high"] * (error > 0),
        "measures": {"error": error / 10},
    }
"""


def summarize(suite, info, records):
    return counting.summarize(suite, info, graded_rows(suite, records)).plain()


@pytest.fixture
def run(harness):
    answers = right_answers() | {"a1": {"total": 7, "even": True}, "c": "four"}
    return Run(grade_answers(write_suite("suite", rules=RULES), answers, "run"))


def test_a_summary_counts_every_case_in_every_denominator(run):
    summary = read_json("run/summary.json")
    assert summary == printed_json("report", "run")
    assert summary["cases"] == {"planned": 5, "answered": 5}
    assert summary["checks"] == {
        "total": {"passed": 3, "total": 5},
        "even": {"passed": 4, "total": 5},
        "small": {"passed": 3, "total": 5},
    }
    assert summary["pairs"] == {"passed": 1, "total": 2}
    assert summary["controls"] == {"passed": 0, "total": 1}
    assert summary["outcomes"] == {"correct": 3, "wrong": 1, "malformed": 1}
    assert summary["labels"] == {"too_high": 1, "too_low": 0, "not_json": 1}
    assert summary["measures"] == {"error": {"count": 4, "mean": 0.075, "min": 0, "max": 0.3}}


def test_a_summary_needs_no_rules_and_no_order(run):
    assert run.suite.rules is None
    records, written = list(run.records()), json.dumps(read_json("run/summary.json"))
    for seed in range(5):
        random.Random(seed).shuffle(records)
        assert json.dumps(summarize(run.suite, run.info, records)) == written


@pytest.mark.parametrize("status", ["running", "incomplete", "unavailable"])
def test_an_unfinished_run_is_read_to_the_end_and_gives_nothing_away(run, status):
    info, records = run.info.model_copy(update={"status": status}), run.records()
    summary = summarize(run.suite, info, records)
    assert next(records, None) is None
    flipped = [
        record.model_copy(update={"grade": record.grade.model_copy(update={"outcome": "refused"})})
        for record in run.records()
    ]
    assert summary == summarize(run.suite, info, flipped)
    assert not any(summary[key] for key in ("score", "checks", "pairs", "labels", "measures"))


def test_tampered_records_give_a_summary_that_can_be_stored(run):
    first, second, *_ = run.records()
    grade = first.grade.model_copy(update={"measures": {"error": 10**900, "other": -1.7e308}})
    huge = first.generation.model_copy(update={"seconds": 1.7e308, "output_tokens": 10**900})
    records = [
        first.model_copy(update={"grade": grade, "generation": huge}),
        first,
        first.model_copy(update={"case": "foreign"}),
        first.model_copy(update={"repeat": 10**30}),
        second.model_copy(update={"grade": None}),
    ]
    for some, answered in ((records, 1), ([], 0)):
        summary = json.loads(json.dumps(summarize(run.suite, run.info, some), allow_nan=False))
        assert summary["cases"] == {"planned": 5, "answered": answered}
        assert summary["score"]["total"] == 5


def test_usage_is_unknown_unless_every_generation_gives_it(run):
    spent = {"output_tokens": 7, "seconds": 0.1}
    records = [
        record.model_copy(update={"generation": record.generation.model_copy(update=spent)})
        for record in run.records()
    ]
    usage = summarize(run.suite, run.info, records)["usage"]
    assert usage == {"prompt_tokens": None, "output_tokens": 35, "seconds": 0.5}
    records[0] = next(run.records())
    assert summarize(run.suite, run.info, records)["usage"]["output_tokens"] is None


def test_half_a_pair_is_neither_a_pair_nor_a_control(harness):
    answers = dict(list(right_answers().items())[:3])
    summary = printed_json("report", grade_answers(write_suite("s"), answers, "r", "--limit", 3))
    assert summary["pairs"] == {"passed": 1, "total": 1}
    assert summary["controls"] == {"passed": 0, "total": 0}


def test_repeats_give_each_cases_stability_and_pairs_pass_repeat_by_repeat(harness):
    run = scored_run("run", "101000", "011020", cases=sums(6, paired=True))
    summary = printed_json("report", run)
    assert summary["stability"] == {"always": 1, "sometimes": 2, "never": 3, "same_answer": 3}
    assert summary["pairs"] == {"passed": 0, "total": 6}
    by_id = printed_json("report", run, "--by", "id")["by"]["id"]
    assert [group["score"]["passed"] for group in by_id] == [1, 1, 2, 0, 0, 0]


def test_pairs_that_share_an_input_are_one_cluster():
    inputs = [{"x": 1, "y": 2}, "b", {"y": 2, "x": 1}, "c", "d", "e"]
    cases = [Case(id=str(n), pair=f"p{n // 2}", input=i, expected=0) for n, i in enumerate(inputs)]
    relations = relate([*cases, Case(id="control", input="f", expected=0)])
    assert relations.cluster_count == 3
    assert len({relations.clusters[case] for case in "0123"}) == 1


def baselines(expected, toml="", schema=None, **files):
    cases = [{"id": str(n), "input": str(n), "expected": e} for n, e in enumerate(expected)]
    suite = load_suite(write_suite(Path("s"), cases, schema, toml, **files))
    return suite.kind.baselines(suite)


def test_the_best_constant_follows_each_fields_rule(harness):
    expected = [
        {"ids": [1, 2], "n": 1, "note": "a"},
        {"ids": [2, 1], "n": True, "note": "b"},
        {"ids": [3], "n": 1.0, "note": "c"},
        {"ids": [2, 1, 1], "n": True, "note": "d"},
        {"ids": [3], "n": 1, "note": "e"},
    ]
    toml = '[grading]\nfields = { ids = "set", note = "ignore" }'
    found = baselines(expected, toml, {"type": "object"})
    assert found["answer"] == {"passed": 2, "total": 5, "value": expected[1]}
    assert found["fields"] == {
        "ids": {"passed": 3, "total": 5, "value": [1, 2]},
        "n": {"passed": 3, "total": 5, "value": 1},
    }


def test_the_best_constant_uses_the_tolerance(harness):
    found = baselines(["50", "50", "9", "10", "11"], '[grading]\ncompare = "number"\ntolerance = 1')
    assert found["answer"] == {"passed": 3, "total": 5, "value": "10"}


def test_there_is_no_constant_for_the_whole_where_rules_give_the_score(harness):
    rules = RULES + "\nSCORE = ['small']"
    found = baselines([{"total": 1}, {"total": 1}], schema={"type": "object"}, rules=rules)
    assert found == {"answer": None, "fields": {"total": {"passed": 2, "total": 2, "value": 1}}}


VALUES = st.recursive(
    st.sampled_from([1, 1.0, True, None, "1", "a", " A"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)


@given(st.lists(VALUES, max_size=12), st.sampled_from(["exact", "set", "number", "text"]))
def test_answers_are_the_same_exactly_when_the_grader_says_so(values, compare):
    grading = Criteria(compare=compare)
    for one in values:
        for other in values:
            same = canonical(one, grading) == canonical(other, grading)
            assert same == (not differences(one, other, grading))
