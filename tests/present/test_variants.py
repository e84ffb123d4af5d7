from pathlib import Path

import pytest

from harness import api
from harness.analysis.variants import variant_grids
from harness.cli.read import print_runs
from harness.present.variants import variants_document
from tests.support.commands import write_lines, write_suite
from tests.support.scores import printed, printed_json

SIZE = 80
TOML = """
[variants.terse]
instructions = "terse.md"

[variants.warm.settings]
temperature = 0.5
"""


@pytest.fixture
def graded(harness):
    """`graded(model, variant, wrong)` is a run whose first `wrong` answers are wrong."""
    cases = [{"id": f"c{n}", "input": f"q{n}", "expected": str(n)} for n in range(SIZE)]
    folder = write_suite("suite", cases, None, TOML)
    (folder / "terse.md").write_text("Answer.")

    def run(model, variant, wrong, out=None, answered=SIZE, **shape):
        suite = api.load_suite(folder, variant=variant, **shape)
        ids = suite.cases.ids[:answered]
        rows = [{"case": c, "text": "no" if n < wrong else c[1:]} for n, c in enumerate(ids)]
        out = f"runs/{out or f'{model}-{variant}'}"
        return api.grade(suite, write_lines("answers.jsonl", rows), model, out=out)

    return run


def comparisons(runs):
    [table] = variant_grids(runs)
    return {(c.row.model, c.column.name): c.corrected for c in table.cells if c.corrected}


def test_one_comparison_is_that_of_compare(graded):
    runs = graded("m", None, 0), graded("m", "terse", 6)
    found, alone = comparisons(runs)["m", "terse"], api.compare(*runs)
    assert found.model_dump() == alone.model_dump(include=set(found.model_dump()))
    assert found.verdict == "worse"


def test_verdicts_allow_for_the_number_of_comparisons(graded):
    wrong = {"a": (0, 6, 0), "b": (20, 0, 20)}
    runs = [
        graded(model, variant, count)
        for model, counts in wrong.items()
        for variant, count in zip((None, "terse", "warm"), counts, strict=True)
    ]
    found = comparisons(runs)
    assert (api.compare(*runs[:2]).verdict, api.compare(runs[0], runs[2]).verdict) == (
        "worse",
        "equivalent",
    )
    assert (found["a", "terse"].verdict, found["a", "terse"].p_value) == ("inconclusive", 3 / 32)
    assert (found["a", "warm"].verdict, found["b", "terse"].verdict) == ("inconclusive", "better")
    text = printed("report", "runs")
    assert "sums: 3 variants by 2 models 80 cases" in text
    assert "terse 74/80 (92.5%) 80/80 (100%) against base -7.5, inconclusive +25, better" in text
    assert "The verdicts allow for making 4 comparisons at once." in text
    assert "): the setting temperature: 0.0, then 0.5" in text
    assert "not ranked together" not in text
    assert printed_json("report", "runs")["variants"] == [variants_document(variant_grids(runs)[0])]


def test_runs_that_were_just_made_print_only_the_table(graded, capsys):
    assert (
        print_runs([graded("m", None, 0), graded("m", "terse", 1)], as_json=False, min_score=1) == 1
    )
    shown = capsys.readouterr()
    assert shown.out.startswith("sums: 2 variants by 1 model")
    assert shown.out.count("produced elsewhere") == 1
    assert "m at terse scored 79/80" in shown.err


def test_a_second_attempt_cannot_buy_a_verdict(graded):
    runs = [graded("m", None, 9), graded("m", "terse", 5), graded("m", "terse", 0, "lucky")]
    assert comparisons(runs)["m", "terse"].difference == 0.05
    assert printed("report", "runs").endswith("older manifests, left out runs/lucky")


def test_a_variant_that_was_edited_is_shown_as_it_is_now(graded):
    runs = [graded("m", None, 9), graded("m", "terse", 0, "old")]
    Path("suite/terse.md").write_text("Answer now.")
    [table] = variant_grids([*runs, new := graded("m", "terse", 5)])
    assert table.cells[1].run == new.info.id
    assert [cell.run for cell in table.left_out] == [runs[1].info.id]


def test_a_missing_or_incomplete_run_gets_no_verdict(graded):
    graded("a", "terse", 0), graded("a", "warm", 0, answered=3), graded("b", "warm", 2)
    text = printed("report", "runs", status=3)
    assert "terse 80/80 (100%) not run warm no score: incomplete 78/80 (97.5%)" in text
    assert "against terse - -" in text


def test_a_sample_has_a_table_of_its_own_and_says_so(graded):
    whole = graded("m", None, 0, "whole")
    runs = [graded("m", variant, 1, sample=10) for variant in (None, "terse")]
    [table] = variant_grids([whole, *runs])
    assert [cell.run for cell in table.cells] == [run.info.id for run in runs]
    assert "by 1 model A subset (a random sample, seed" in printed("report", "runs")
