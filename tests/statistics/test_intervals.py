import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, t

from harness.statistics.intervals import effective_size, paired_interval, student, wilson
from tests.support.scores import printed_json, scored_run, sums

SHAPES = {
    "pairs": lambda count: [2] * count,
    "one large": lambda count: [8] + [2] * (count - 1),
    "uneven": lambda count: [1 + n % 5 for n in range(count)],
}


@pytest.mark.parametrize(
    ("passed", "interval"),
    [
        (9, [0.701, 1]),
        (7, [0.453, 0.937]),
        (5, [0.267, 0.811]),
        (4, [0.189, 0.733]),
        (3, [0.121, 0.646]),
        (0, [0, 0.299]),
    ],
)
def test_independent_cases_get_wilsons_interval(harness, passed, interval):
    score = printed_json("report", scored_run("run", ("1" * passed).ljust(9, "0")))["score"]
    assert (score["passed"], score["total"]) == (passed, 9)
    assert [round(end, 3) for end in score["interval"]] == interval


@given(st.integers(1, 10**5), st.floats(0, 1))
def test_wilson_agrees_with_scipy(total, share):
    passed = round(total * share)
    expected = binomtest(passed, total).proportion_ci(method="wilson")
    assert wilson(passed / total, total) == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize(("mark", "interval"), [("1", [0.701, 1]), ("0", [0, 0.299])])
def test_a_perfect_or_zero_score_gets_the_interval_of_its_cluster_count(harness, mark, interval):
    run = scored_run("run", mark * 18, cases=sums(18, paired=True))
    assert [round(end, 3) for end in printed_json("report", run)["score"]["interval"]] == interval


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("pattern", ["10101010", "11100100", "11111111"])
def test_repeating_the_same_answers_does_not_narrow_the_interval(harness, pattern, paired):
    cases = sums(8, paired=paired)
    once = printed_json("report", scored_run("once", pattern, cases=cases))["score"]
    often = printed_json("report", scored_run("often", *[pattern] * 4, cases=cases))["score"]
    assert often == once | {"passed": 4 * once["passed"], "total": 32}


def coverage(sizes, rate, correlation, trials=400):
    """How often the clustered interval, and one that ignores clusters, hold the true rate."""
    rng, spread, cases = random.Random(f"{sizes} {rate}"), 1 / correlation - 1, sum(sizes)
    clustered = naive = 0
    for _ in range(trials):
        chances = [rng.betavariate(rate * spread, (1 - rate) * spread) for _ in sizes]
        clusters = [
            (sum(rng.random() < chance for _ in range(size)), size)
            for chance, size in zip(chances, sizes, strict=True)
        ]
        observed = sum(passed for passed, _ in clusters) / cases
        low, high = wilson(observed, effective_size(clusters, cases))
        clustered += low <= rate <= high
        low, high = wilson(observed, cases)
        naive += low <= rate <= high
    return clustered / trials, naive / trials


@pytest.mark.parametrize("clusters", [12, 200])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_clustered_interval_covers_where_the_plain_one_does_not(clusters, shape):
    settings = [(0.5, 0.1), (0.5, 0.8), (0.8, 0.5), (0.9, 0.8)]
    found = [coverage(SHAPES[shape](clusters), *setting) for setting in settings]
    clustered, naive = zip(*found, strict=True)
    print(f"clustered {min(clustered):.3f} to {max(clustered):.3f}; plain from {min(naive):.3f}")
    assert min(clustered) >= 0.91
    assert 0.93 <= sum(clustered) / len(clustered) <= 0.98
    assert min(naive) < 0.9


@pytest.mark.parametrize("clusters", [12, 200])
@pytest.mark.parametrize(("gains", "losses"), [(0, 0.05), (0.1, 0.15), (0.1, 0.4), (0, 0.9)])
def test_the_interval_of_a_difference_covers(clusters, gains, losses):
    rng, sizes, covered = random.Random(1), SHAPES["uneven"](clusters), 0
    for _ in range(400):
        signs = rng.choices([1, -1, 0], [gains, losses, 1 - gains - losses], k=clusters)
        _, (low, high), *_ = paired_interval(
            [(s * n, n) for s, n in zip(signs, sizes, strict=True)]
        )
        covered += low <= gains - losses <= high
    print(f"covered {covered / 400:.3f}")
    assert covered / 400 >= 0.935


@pytest.mark.parametrize("freedom", [*range(1, 102), 1000, 50_000])
def test_students_t_is_scipys_on_both_sides_of_the_series(freedom):
    assert student(freedom) == pytest.approx(t.ppf(0.975, freedom), rel=1e-10)


@pytest.mark.parametrize(("freedom", "among"), [(1, 2), (1, 40), (7, 3), (150, 12)])
def test_students_t_for_several_intervals_is_scipys(freedom, among):
    assert student(freedom, among) == pytest.approx(t.ppf(1 - 0.025 / among, freedom), rel=1e-9)
