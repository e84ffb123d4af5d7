"""--sample and --stratify."""

from collections import Counter

import pytest

from harness import api
from tests.support.commands import grade_answers, read_json, right_answers, write_suite

KINDS = ["common"] * 70 + ["usual"] * 28 + ["rare"] * 2
CASES = [
    {"id": f"c{n}", "input": f"text {n}", "expected": kind, "family": kind, "meta": {"kind": kind}}
    for n, kind in enumerate(KINDS)
]
PAIRED = [case | ({"pair": f"p{n // 2}"} if n < 60 else {}) for n, case in enumerate(CASES)]


@pytest.fixture(autouse=True)
def suite(harness):
    return write_suite("suite", CASES, None)


def drawn(sample, seed=42, **shape):
    return list(api.load_suite("suite", sample=sample, settings={"seed": seed}, **shape).cases)


def ids(*arguments, **shape):
    return [case.id for case in drawn(*arguments, **shape)]


def test_a_sample_follows_from_its_seed_and_keeps_the_order_of_the_suite():
    assert ids(10) == ids(10) != ids(10, seed=7)
    assert ids(10) == [case["id"] for case in CASES if case["id"] in ids(10)]
    assert len(ids(10)) == 10
    assert len(ids(1000)) == len(CASES)


def test_every_case_is_about_as_likely_to_be_drawn():
    counts = Counter(case for seed in range(60) for case in ids(50, seed))
    assert len(counts) == len(CASES)
    assert 15 <= min(counts.values()) <= max(counts.values()) <= 45  # 30, give or take 4 deviations


def test_a_larger_sample_and_a_mended_suite_keep_the_cases_that_were_drawn():
    before = ids(10)
    assert set(before) < set(ids(20))
    write_suite("suite", [case | {"expected": "mended"} for case in CASES[::-1]], None)
    assert ids(10) == before[::-1]


@pytest.mark.parametrize("size", [2, 7, 30, 99])
def test_pairs_stay_whole(size):
    write_suite("suite", PAIRED, None)
    for seed in range(5):
        cases = drawn(size, seed)
        assert size - 1 <= len(cases) <= size
        assert set(Counter(case.pair for case in cases if case.pair).values()) <= {2}


@pytest.mark.parametrize("key", ["expected", "family", "kind", "meta.kind"])
def test_strata_get_their_shares_and_the_rarest_is_not_left_out(key):
    for seed in range(3):
        counts = Counter(case.expected for case in drawn(20, seed, stratify=key))
        assert counts in (
            {"common": 14, "usual": 5, "rare": 1},
            {"common": 13, "usual": 6, "rare": 1},
        )


def test_both_halves_of_a_pair_count_among_the_strata():
    second = ["usual"] * 20 + ["rare"]
    halves = [(n, kind) for n, other in enumerate(second) for kind in ("common", other)]
    cases = [{"pair": f"p{n}", "input": f"{kind} {n}", "expected": kind} for n, kind in halves]
    write_suite("suite", cases, None)
    for seed in range(5):
        assert {case.expected for case in drawn(4, seed, stratify="expected")} == set(KINDS)


def test_a_field_of_the_answer_is_a_stratum_too():
    write_suite("sums")
    sample = api.load_suite("sums", sample=3, stratify="expected.even", where={"id": "a1,a2,c"})
    assert {case.expected["even"] for case in sample.cases} == {True, False}


def test_a_sample_is_marked_as_a_subset_and_its_manifest_draws_it_again(harness):
    harness("freeze", "suite", "--sample", 5, "--stratify", "family", "-o", "m.json")
    manifest = read_json("m.json")
    assert manifest["subset"].items() >= {"of": 100, "sample": 5, "seed": 42}.items()
    answers = {case["id"]: right_answers(CASES)[case["id"]] for case in manifest["cases"]}
    run = grade_answers("m.json", answers, "run")
    harness("verify", "m.json", run)
    assert "5 of" in " ".join(harness("report", run).stdout.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--stratify family", "Add --sample"),
        ("--sample 5 --limit 5", "Give one of them"),
        ("--sample 5 --stratify knid", "did you mean 'kind'"),
        ("--sample 0", "--sample"),
    ],
)
def test_options_that_make_no_sample_are_refused(harness, options, message):
    assert message in harness("freeze", "suite", *options.split(), status=2).stderr
