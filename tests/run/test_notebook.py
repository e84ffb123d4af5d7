"""A run and a comparison show their figures in a notebook."""

from harness import api
from tests.support import grading
from tests.support.scores import scored_run, sums


def test_a_run_shows_its_score_and_checks_and_no_markup_of_its_own(harness):
    html = api.open_run(scored_run("a", "1101", name="<b>small"))._repr_html_()
    assert "&lt;b&gt;small (elsewhere)</caption>" in html
    assert "<td>score</td><td>3/4 (75.0%)</td><td>30.1% to 95.4%</td>" in html
    assert "<td>even</td><td>4/4 (100.0%)</td>" in html


def test_an_incomplete_run_shows_no_figure(harness):
    html = api.open_run(scored_run("a", "11", cases=sums(4), status=3))._repr_html_()
    assert "No score: incomplete" in html
    assert "<td>" not in html


def test_a_run_of_texts_shows_each_perplexity(tmp_path):
    html = grading.scored_run(tmp_path, grading.TEXTS, grading.PERPLEXITY)._repr_html_()
    assert "<td>perplexity per token</td><td>4.4817</td>" in html
    assert "<td>bits per byte</td>" in html


def test_a_comparison_shows_its_verdict_and_both_sides(harness):
    found = api.compare(scored_run("a", "111111"), scored_run("b", "000000"))
    assert repr(found).startswith("<Comparison b against a: worse, -100.0 points (-100.0 to ")
    assert "<td>b</td><td>0/6 (0.0%)</td>" in found._repr_html_()
