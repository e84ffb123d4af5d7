"""--sample and --stratify."""

from collections import Counter

import pytest

from harness import api
from harness.legacy.quirks import Quirks, quirks_of
from harness.suite.config import Subset
from harness.suite.subsets import select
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
def test_strata_get_their_shares_to_within_a_case(key):
    for seed in range(3):
        counts = Counter(case.expected for case in drawn(20, seed, stratify=key))
        assert all(abs(counts[kind] - KINDS.count(kind) / 5) <= 1 for kind in set(KINDS))


def common_share(rare, seeds, quirks):
    """In samples of 20 from 100 cases, of which a tenth have one of `rare` values."""
    kinds = ["common"] * 90 + [f"rare{n % rare}" for n in range(10)]
    rows = [case | {"expected": kind} for case, kind in zip(CASES, kinds, strict=True)]
    cases = api.load_suite(write_suite("suite", rows, None)).cases
    samples = (Subset(of=100, sample=20, stratify="expected", seed=seed) for seed in range(seeds))
    found = [case.expected for each in samples for case in select(cases, each, quirks)]
    return found.count("common") / len(found)


@pytest.mark.parametrize("rare", [10, 3])
def test_values_too_rare_for_a_whole_case_weigh_in_a_sample_as_in_the_suite(rare):
    assert common_share(rare, 40, Quirks()) == pytest.approx(0.9, abs=0.03)


def test_an_older_manifest_still_draws_one_case_of_each_value():
    assert common_share(10, 1, quirks_of(grading_version=3)) == 0.5


def test_both_halves_of_a_pair_count_among_the_strata():
    halves = [(n, kind) for n in range(20) for kind in ("common", "usual" if n % 2 else "rare")]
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
