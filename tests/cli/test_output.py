import json

from tests.support.commands import CASES, grade_answers, right_answers, write_suite


def test_advice_names_a_flag_and_a_case_keeps_its_own_words(harness):
    words = "Pass `limit=5`."
    cases = [
        {"id": str(n), "input": f"{n}. {words}", "expected": CASES[4]["expected"]}
        for n in range(51)
    ]
    suite = write_suite("sums", [case | {"rationale": words} for case in cases])
    grade_answers(suite, dict.fromkeys(right_answers(cases), words), "run")
    assert "--all lists every case" in harness("show", "run").stdout
    shown = harness("show", "run", "0").stdout
    assert f"Rationale: {words}" in shown and "--limit" not in shown


def test_a_side_of_a_comparison_has_null_for_a_figure_that_it_lacks(harness):
    run = grade_answers(write_suite("sums"), right_answers(), "run")
    side = json.loads(harness("compare", run, run, "--json").stdout)["first"]
    assert (list(side)[-2:], side["perplexity"]) == (["classes", "perplexity"], None)
