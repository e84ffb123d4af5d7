import pytest

from harness import api
from harness.analysis.compare import compare_runs
from harness.analysis.ranking import tiers
from harness.legacy.quirks import quirks_of
from harness.statistics.power import size_to_settle
from tests.support.commands import grade_answers, right_answers, write_suite
from tests.support.scores import printed, printed_json, scored_run, sums


def compared(first, second, *options, cases=None):
    runs = scored_run("a", first, cases=cases), scored_run("b", second, cases=cases)
    return printed_json("compare", *runs, *options)


@pytest.mark.parametrize(
    ("flips", "p_value", "verdict"),
    [(3, 0.25, "inconclusive"), (5, 0.0625, "inconclusive"), (6, 0.03125, "worse")],
)
def test_flips_one_way_get_mcnemars_exact_p(harness, flips, p_value, verdict):
    found = compared("1" * 9, ("0" * flips).ljust(9, "1"))
    assert (found["test"], found["p_value"], found["verdict"]) == ("mcnemar", p_value, verdict)
    low, high = found["interval"]
    assert low < 0 <= high if verdict == "inconclusive" else low < high <= 0
    assert (found["cases_needed"] or 0) > 9 or verdict == "worse"
    harness("compare", "a", "b", "--fail-if-worse", status=int(verdict == "worse"))
    harness("compare", "b", "a", "--fail-if-worse", status=0 if 9 - flips >= 6 else 2)


def test_swapping_the_runs_mirrors_the_comparison(harness):
    found, back = compared("1111111102", "0000000020"), printed_json("compare", "b", "a")
    assert (found["verdict"], back["verdict"]) == ("worse", "better")
    assert back["interval"] == [-end for end in reversed(found["interval"])]
    assert back["flips"]["wrong_to_right"] == found["flips"]["right_to_wrong"]


def test_flips_in_one_cluster_are_one_piece_of_evidence(harness):
    found = compared("1" * 12, "0" * 6 + "1" * 6, cases=sums(12, paired=True))
    assert (found["test"], found["p_value"], found["clusters"]) == ("sign-flip", 0.25, 6)
    assert "they differ in 3 of 6 independent groups" in printed("compare", "a", "b")


def test_repeats_add_no_evidence_of_their_own(harness):
    runs = scored_run("a", *["1111"] * 5), scored_run("b", *["0001"] * 5)
    assert printed_json("compare", *runs)["p_value"] == 0.25


@pytest.mark.parametrize(
    ("first", "second", "p_value"), [(9, 5, 0.0824), (9, 7, 0.4706), (5, 4, 1.0), (5, 3, 0.6372)]
)
def test_runs_on_other_cases_get_fishers_test_and_are_marked(harness, first, second, p_value):
    scored_run("a", ("1" * first).ljust(9, "0"))
    scored_run("b", ("1" * second).ljust(9, "0"), cases=sums(9, start=100))
    found = printed_json("compare", "a", "b")
    assert (found["test"], found["paired"]) == ("fisher", False)
    assert round(found["p_value"], 4) == p_value
    assert "the runs are unpaired" in printed("compare", "a", "b")


def test_an_unpaired_test_counts_clusters_too(harness):
    found = compared("1" * 6, "0" * 6, "--unpaired", cases=sums(6, paired=True))
    assert (found["test"], found["p_value"]) == ("fisher", 0.1)  # 3/3 against 0/3


def test_flips_are_counted_by_direction(harness):
    assert compared("110000", "101022")["flips"] == {
        "right_to_wrong": ["c1"],
        "wrong_to_right": ["c2"],
        "wrong_to_other_wrong": ["c4", "c5"],
    }


def test_the_same_wrong_answer_in_other_spelling_is_no_flip(harness):
    suite = write_suite("suite")
    grade_answers(suite, right_answers() | {"c": '{"total": 9, "even": true}'}, "a")
    grade_answers(suite, right_answers() | {"c": '{\n"even":true,"total":9.0}'}, "b")
    assert api.compare("a", "b").flips.wrong_to_other_wrong == []


def test_identical_answers_on_twelve_clusters_prove_no_equivalence(harness):
    found = compared("1" * 24, "1" * 24, cases=sums(24, paired=True))
    assert (found["verdict"], found["cases_needed"]) == ("inconclusive", 146)
    assert printed_json("compare", "a", "b", "--margin", 0.25)["verdict"] == "equivalent"


@pytest.mark.parametrize(("cases", "verdict"), [(72, "inconclusive"), (73, "equivalent")])
def test_identical_answers_are_equivalent_from_the_number_of_cases_promised(
    harness, cases, verdict
):
    assert compared("1" * cases, "1" * cases)["verdict"] == verdict


def test_a_real_difference_within_the_margin_is_still_worse(harness):
    found = compared("1" * 60, "0" * 6 + "1" * 54, "--margin", 0.3)
    assert (found["verdict"], found["within_margin"]) == ("worse", True)


@pytest.mark.parametrize("margin", ["0", "5", "-0.1", "nan"])
def test_a_margin_that_is_no_rate_is_refused(harness, margin):
    scored_run("a", "11")
    assert "margin cannot be" in harness("compare", "a", "a", "--margin", margin, status=2).stderr


def test_runs_of_different_manifests_are_paired_and_say_what_differs(harness):
    scored_run("a", "11110")
    scored_run("b", "1001", "1011", instructions="Add up.")
    found = api.compare("a", "b")
    assert (found.cases, found.difference) == (4, -0.375)
    assert found.first.score.passed == found.first.score.total == 4
    assert found.manifest_differences == [
        "the setting repeats: 1, then 2",
        "the instructions",
        "cases only in the first: 1",
        "cases with another prompt: 4",
    ]
    assert "paired on the 4 cases that they share" in printed("compare", "a", "b")


def test_an_incomplete_run_cannot_be_compared(harness):
    scored_run("a", "111")
    scored_run("b", "11", cases=sums(3), status=3)
    result = harness("compare", "a", "b", status=3)
    assert "no score" in result.stderr
    assert not result.stdout


def tiers_of(*patterns):
    runs = [scored_run(f"run{n}", pattern) for n, pattern in enumerate(patterns)]
    return tiers([api.open_run(run) for run in runs])


def test_nine_cases_cannot_rank_six_models(harness):
    assert tiers_of(*(("1" * n).ljust(9, "0") for n in (9, 9, 7, 5, 4, 3))) == [1] * 6


def test_tiers_part_only_what_the_corrected_tests_part(harness):
    assert tiers_of(*(("1" * n).ljust(30, "0") for n in (0, 30, 15, 28))) == [3, 1, 2, 1]


def test_runs_of_different_manifests_have_no_tiers(harness):
    with pytest.raises(ValueError, match="different manifests"):
        tiers_of("11", "111")


@pytest.mark.parametrize(("size", "flips", "released"), [(24, 1, 331), (100, 2, 200), (30, 3, 688)])
def test_two_runs_that_tie_ask_for_enough_cases(harness, size, flips, released):
    first, second = (("1" * start + "0" * flips).ljust(size, "1") for start in (0, flips))
    found = compared(first, second)
    assert (found["difference"], found["cases_needed"]) == (
        0,
        size_to_settle(0, 2 * flips / size, 0.05),
    )
    old = compare_runs(api.open_run("a"), api.open_run("b"), quirks=quirks_of(sweep_format=1))
    assert old.cases_needed == released < found["cases_needed"]


def test_a_setting_that_one_manifest_leaves_at_its_default_is_named_with_that_value(harness):
    scored_run("a", "11"), scored_run("b", "11", toml="[settings]\nchat = false")
    assert "the setting chat: true, then false" in api.compare("a", "b").manifest_differences
