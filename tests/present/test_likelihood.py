"""Reports on runs that score text and write none: choices by likelihood, and perplexity."""

import csv
import io
import math

import pytest
from scipy.stats import ttest_rel

from harness import api
from harness.publish.bundle import unpublished
from harness.publish.overview import overview_of
from tests.support.commands import write_suite
from tests.support.scores import printed, printed_json, run_scorer

SUBJECTS = [f"high_school_subject_with_a_long_name_{n}" for n in range(14)]
QUESTIONS = [
    {"id": f"q{n}", "input": str(n), "choices": ["no", f"yes, surely {n}"], "expected": n % 2}
    | {"family": SUBJECTS[n // 2]}
    for n in range(28)
]
TEXTS = [{"id": f"t{n}", "input": f"ü{n} " + "abc " * 8 + "end"} for n in range(8)]  # 39 bytes
NATS = [20, 22, 19, 25, 21, 18, 23, 20]


@pytest.fixture
def choices(harness):
    toml = '[settings]\nmethod = "likelihood"\nchat = false\n[prompt]\ninstructions = false'
    suite = write_suite("choices", QUESTIONS, None, toml)

    def run(name, wrong, **shape):
        def score(request):
            n = int(request.messages[-1].content)
            return [(-2.0 if k == (n + (n in wrong)) % 2 else -3.0, 1 + k) for k in (0, 1)]

        return run_scorer(suite, f"runs/{name}", score, **shape).folder

    return run


@pytest.fixture
def texts(harness):
    suite = write_suite("texts", TEXTS, None, '[settings]\nmethod = "perplexity"\nchat = false')

    def run(name, nats=NATS, tokens=10, **shape):
        def score(request):
            return [(-nats[int(request.messages[-1].content[1])], tokens)]

        return run_scorer(suite, f"runs/{name}", score, **shape).folder

    return run


def test_a_likelihood_run_reports_both_accuracies(choices, harness):
    run = choices("m", {0, 1, 2})
    text = printed("report", run, "--details")
    assert "acc 25/28 89.3% needed for the score acc_norm 14/28 50.0%" in text
    assert "every choice led by at least 0.2" in text
    assert (
        'q0: wrong input: 0 expected "no", with 26.9% chosen "yes, surely 0", with 73.1%'
        in printed("show", run)
    )
    assert "0 no -3.000 1 26.9% expected 1 yes, surely 0 -2.000 2 73.1% chosen" in printed(
        "show", run, "q0"
    )
    row = next(csv.DictReader(io.StringIO(harness("show", run, "--format", "csv").stdout)))
    assert (row["chosen"], row["logprobs"]) == ("1", "[-3.0, -2.0]")
    harness("report", run, "--min-score", "acc_norm=0.6", status=1)


def test_likelihood_runs_are_compared_and_reviewed_by_their_choices(choices):
    runs = choices("a", {0}), choices("b", set(range(7)))
    found = api.compare(*runs)
    assert (found.verdict, found.p_value, len(found.flips.right_to_wrong)) == ("worse", 1 / 32, 6)
    assert "acc 27/28 21/28" in printed("compare", *runs)
    assert 'q0: 0 answer: expected "no", got "yes, surely 0" (2 of 2' in printed("review", *runs)


def test_many_subjects_are_one_table_for_all_runs(choices, harness):
    run = choices("a", {0})
    assert f"{SUBJECTS[0]} 1/2 50.0% 9.4% to 90.5%" in printed("report", run, "--by", "family")
    choices("b", {0, 1, 2})
    text = printed("report", "runs", "--by", "family")
    assert f"{SUBJECTS[0]} 2 50.0% 0% {SUBJECTS[1]} 2 100% 50.0%" in text
    assert text.count("By family") == 1


def test_a_sample_is_marked_in_every_form(choices, harness):
    whole, run = choices("whole", set()), choices("part", set(), sample=14, stratify="family")
    mark = "A subset (a random sample stratified by family, seed 42): 14 of 28 cases"
    for command in (["report"], ["show"], ["compare", whole], ["report", "--format", "markdown"]):
        assert mark in printed(*command, run)
    assert printed_json("report", run)["subset"]["sample"] == 14
    assert '""sample"": 14' in harness("report", run, "--format", "csv").stdout


def test_perplexity_is_given_per_token_word_and_byte(texts, harness):
    run = texts("m")
    summary = printed_json("report", run)
    found, total = summary["perplexity"], sum(NATS)
    assert (summary["score"], found["tokens"], found["words"], found["bytes"]) == (
        None,
        80,
        80,
        312,
    )
    assert found["token_perplexity"]["value"] == pytest.approx(math.exp(total / 80), rel=1e-5)
    bits = found["bits_per_byte"]
    assert bits["value"] == pytest.approx(total / 312 / math.log(2), rel=1e-5)
    assert bits["interval"][0] < bits["value"] < bits["interval"][1]
    assert "perplexity per token 8.1662 6.7" in printed("report", run)
    [row] = csv.DictReader(io.StringIO(harness("report", run, "--format", "csv").stdout))
    assert (row["rate"], float(row["bits_per_byte.high"])) == ("", bits["interval"][1])
    assert f"t3: measured input: ü3 {'abc ' * 8}end logprob -25, tokens 10" in printed(
        "show", run, "--all"
    )
    assert "logprob -25" in printed("show", run, "t3")
    assert "no score to gate on" in harness("report", run, "--min-score", 0.5, status=2).stderr
    harness("verify", run)


def test_perplexities_get_students_paired_test_and_a_ranking(texts, harness):
    higher = [nats + 1 + n / 10 for n, nats in enumerate(NATS)]
    runs = texts("a"), texts("b", higher)
    found = api.compare(*runs)
    assert (found.verdict, found.test) == ("worse", "t")
    assert found.p_value == pytest.approx(ttest_rel(NATS, higher).pvalue, rel=1e-4)
    assert found.difference == pytest.approx(1 - math.exp(0.135), abs=1e-6)
    assert "B's perplexity is 14.5% higher than A's" in printed("compare", *runs)
    harness("compare", *runs, "--fail-if-worse", "--format", "csv", status=1)
    assert [run["tier"] for run in printed_json("report", "runs")["runs"]] == [1, 2]
    assert "1 a 8.1662 0.77684" in printed("report", "runs")
    assert "All 8 0.77684" in printed("report", "runs", "--by", "id")
    assert "bits per byte; lower is better" in api.report("runs", by="id").svg()


def test_other_tokens_change_the_perplexity_and_not_the_verdict(texts):
    runs = texts("a"), texts("b", tokens=20)
    assert api.compare(*runs).verdict == "equivalent"
    assert "counted per token of A" in printed("compare", *runs)
    [column] = overview_of(unpublished(api.open_runs(runs), []))["columns"]
    assert (column["figure"], column["unit"]) == (-1, "bits per byte, lower is better")


def test_one_text_gives_no_interval_and_no_verdict(texts):
    runs = texts("a", limit=1), texts("b", [90], limit=1)
    assert "One text gives no interval" in printed("report", runs[0])
    assert "Inconclusive. B's perplexity is" in printed("compare", *runs)


def test_a_perplexity_is_not_compared_with_a_score_or_on_other_texts(texts, choices, harness):
    run = texts("a", limit=1)
    assert "two of one kind" in harness("compare", run, choices("b", ()), status=2).stderr
    other = texts("c", where={"id": ["t5"]})
    assert "only on the same texts" in harness("compare", run, other, status=2).stderr


def test_plain_runs_of_several_suites_make_one_card(choices, texts, harness):
    for name, wrong in (("a", set()), ("b", {0, 1})):
        choices(name, wrong).rename(f"runs/{name}-choices")
        texts(name)
    text = printed("report", "runs", "--card", "--format", "markdown")
    assert "| b | 92.9% | \\-7.1 (-22.7 to +9.8) | \\-2 +0 | not yet known | 8.1662 |" in text
    assert [row["name"] for row in printed_json("report", "runs", "--card")["levels"]] == ["a", "b"]
    rows = csv.DictReader(
        io.StringIO(harness("report", "runs", "--card", "--format", "csv").stdout)
    )
    assert [row["name"] for row in rows] == ["a", "a", "b", "b"]  # one for each suite
    harness("report", "runs", "--card", "--by", "family", status=2)
